"""From the line that sets a field to the line whose edit changed it.

They differ where a template only passes a value on, as it does a chart's version, or where a switch turns a block on.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache

from k8slint.diff.versions import Versions
from k8slint.engine.inventory import Entry
from k8slint.errors import K8slintError
from k8slint.hints import Any, NamedTuple
from k8slint.sources.origins import Location
from k8slint.workspace.base import Workspace

_NEIGHBOURS = 5
_SETTING = re.compile(r"""\s*(?:- )?["']?([\w.-]+)["']?: +["']?([^\s"']{3,})""")


class _Line(NamedTuple):
    """A line that only one version has."""

    file: str
    line: int
    text: str
    in_base: bool


class ChangedLines:
    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._edits: dict[str, list[_Line]] = {}
        self._lines = cache(_lines)

    def cause(
        self, location: Location, in_base: bool, entry: Entry, before: Any, value: Any
    ) -> tuple[str, int | None, bool]:
        """The file, the line, and whether they are the base's. `entry` and `value` are those of the head."""
        given = location.file, location.line, in_base
        if not entry.render or any(given == (each.file, each.line, each.in_base) for each in self._in(location.file)):
            return given
        changed = self._versions.changed_files
        own = [edit for file in sorted(entry.render.inputs & changed) for edit in self._in(file)]
        if isinstance(before, str) and isinstance(value, str) and (copied := self._copied(own, before, value)):
            return copied.file, copied.line, copied.in_base
        settings = [(edit, found) for edit in own if not edit.in_base and (found := _SETTING.match(edit.text))]
        used = location.excerpt.text.lower() if location.excerpt else ""
        if quoted := [(edit, found[1]) for edit, found in settings if isinstance(value, str) and found[2] in value]:
            edit, _ = max(quoted, key=lambda pair: len(pair[1]) if pair[1].lower() in used else 0)
            return edit.file, edit.line, False
        files = sorted({file for render in entry.render.lineage() for file in render.inputs & changed})
        edits = [edit for file in files for edit in self._in(file) if edit.text.strip()[:1] not in ("", "#")]
        added = [edit for edit in edits if not edit.in_base]
        if len(added or edits) == 1 and len(edits) <= 2 and len({edit.file for edit in edits}) == 1:
            edit = (added or edits)[0]
            return edit.file, edit.line, edit.in_base
        return given

    def _copied(self, edits: Sequence[_Line], before: str, after: str) -> _Line | None:
        """An edited line that a template copies into a text, such as the values of an Application."""
        old, new = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (before, after))
        come, gone = new - old, old - new

        def likelihood(edit: _Line) -> tuple[bool, int]:
            """A new line wins. Of equal lines, the one whose neighbours are in the text too."""
            version, text = (self._versions.base, old) if edit.in_base else (self._versions.head, new)
            lines = self._lines(version.settings.workspace, edit.file)
            near = lines[max(0, edit.line - 1 - _NEIGHBOURS) : edit.line + _NEIGHBOURS]
            return not edit.in_base, sum(line.strip() in text for line in near)

        copied = [edit for edit in edits if edit.text.strip() in (gone if edit.in_base else come)]
        return max(copied, key=likelihood, default=None)

    def _in(self, file: str) -> list[_Line]:
        if file not in self._edits:
            edits = self._edits.setdefault(file, [])
            if file in self._versions.changed_files:
                old, new = (
                    self._lines(each.settings.workspace, file) for each in (self._versions.base, self._versions.head)
                )
                for action, old_start, old_stop, start, stop in SequenceMatcher(None, old, new).get_opcodes():
                    if action != "equal":
                        edits += (_Line(file, index + 1, old[index], True) for index in range(old_start, old_stop))
                        edits += (_Line(file, index + 1, new[index], False) for index in range(start, stop))
        return self._edits[file]


def _lines(workspace: Workspace, file: str) -> list[str]:
    try:
        return [line.rstrip() for line in workspace.source(file).text.split("\n")]
    except K8slintError:
        return []
