"""The rule ids in comments and annotations."""

from __future__ import annotations

from k8slint.hints import NamedTuple, TypeAlias
from k8slint.sources.origins import Location

MentionKey: TypeAlias = tuple[str, int | None, str]
"""File, line and name. An annotation in a base is one mention, however many overlays render it."""


class Mention(NamedTuple):
    name: str
    """A rule, a family or another linter's check id. Empty in a malformed comment."""
    location: Location
    is_text: bool = False

    @property
    def key(self) -> MentionKey:
        return self.location.file, self.location.line, self.name


class Cover:
    """The mentions that apply to one stretch of lines, one container or one whole object."""

    def __init__(self) -> None:
        self.mentions: list[Mention] = []
