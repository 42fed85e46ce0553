"""One rule id in a comment or an annotation."""

from typing import NamedTuple, TypeAlias

from k8slint.sources.origins import Place

Spot: TypeAlias = tuple[str, int | None, str]
"""File, line and name. An annotation in a base is one spot, however many overlays render it."""


class Mark(NamedTuple):
    name: str
    """A rule, a family or another linter's check id. Empty in a malformed comment."""
    place: Place
    lines: range = range(0)
    """What a comment covers. Line 0 stands for a finding whose line is not known."""
    container: str | None = None
    is_text: bool = False

    @property
    def spot(self) -> Spot:
        return self.place.file, self.place.line, self.name
