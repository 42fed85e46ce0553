"""Decides whether a value or the template is to blame for a rendered field."""

import re
from typing import Any, NamedTuple

from k8slint.kube.paths import FieldPath, dig
from k8slint.sources.helm.matching import Match, as_text, contributors, existing_depth, lookalike, matches
from k8slint.sources.helm.printing import Spot
from k8slint.sources.helm.trails import Trail
from k8slint.sources.helm.values import Values
from k8slint.sources.traced import Traced

_HOLD_STRINGS = ("labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "args", "command")


class Blame(NamedTuple):
    path: FieldPath
    rendered: Any
    """The field's value."""
    trail: Trail
    match: Match | None
    """The one value that is all of the field, or that would supply it."""
    values: list[Traced]
    """Those that go into it."""

    @property
    def spot(self) -> Spot | None:
        """The action that prints a collection or would print a missing field, else the nearest key."""
        output = self.match and self.match.output
        if self.match and output and (output.style == "dumped" or self.trail.depth < len(self.path)):
            return output.spot or self.trail.spot
        return self.trail.spot

    def culprit(self, *, on_key: bool) -> Traced | None:
        """None where it is the template that has to change."""
        if self.match is None:
            return None if on_key else self._decisive_part()
        if self.match.is_inside or self.trail.depth < len(self.path):
            return self.match.value
        if on_key:
            is_printed = any(slot.key == "" for slot in self.trail.slots)
            is_unset = self.rendered is None and self.match.value.at and self.match.value.at.path[-1:] == self.path[-1:]
            return self.match.value if is_printed or is_unset else None
        return None if self._has_lost_its_quotes(self.match.value) else self.match.value

    def _has_lost_its_quotes(self, value: Traced) -> bool:
        wants_string = self.path[-1:] == ("value",) or any(step in _HOLD_STRINGS for step in self.path[-2:-1])
        return wants_string and isinstance(value.value, str) and not isinstance(self.rendered, str)

    def _decisive_part(self) -> Traced | None:
        """Of an image its tag, and of a name the part that no name may hold."""
        if self.path[-1:] == ("image",):
            return next((part for part in self.values if str(self.rendered).endswith(f":{as_text(part.value)}")), None)
        unfit = [part for part in self.values if not re.fullmatch(r"[a-z0-9.-]*", as_text(part.value))]
        return unfit[0] if self.path[-1:] == ("name",) and len(unfit) == 1 else None


def blame(trail: Trail, values: Values, document: Any, path: FieldPath) -> Blame:
    in_slot, rest = dig(document, *path[: trail.depth]), path[trail.depth :]
    nobody = Blame(path, dig(document, *path), trail, None, [])
    by_slot = [
        [match for match in matches(slot, in_slot, rest) if match.value in values.key_of] for slot in trail.slots
    ]
    found = [match for candidates in by_slot for match in candidates]
    if len({match.value for match in found}) == 1:
        # If another use of the same template line gets its value elsewhere, this may be that use.
        is_exact = (trail.depth == 0 or all(by_slot)) and any(match.is_exact for match in found)
        return nobody._replace(match=found[0]._replace(is_exact=is_exact), values=[found[0].value])
    if existing_depth(in_slot, rest):
        return nobody if found else nobody._replace(match=lookalike(values, document, path))
    if rest or isinstance(in_slot, (dict, list)):
        return nobody
    return nobody._replace(values=[part for part in contributors(trail.slots, in_slot) if part in values.key_of])
