"""Marks carry a template's positions through a render.

A mark is a YAML anchor, as in `&k8slint-3-120 image: nginx`. It changes no value, so a template that parses its own
output with `fromYaml` behaves as before.
"""

from __future__ import annotations

import re

from k8slint.hints import NamedTuple
from k8slint.sources.helm.trace.syntax import ACTION, prints

_PRINTED, _SILENT = "\x01", "\x02"
_KEY = r"""(?:[\w\x01][\w./\x01\x02-]*|"[^"\n]*"|'[^'\n]*')"""
_LINE = re.compile(
    rf"(?m)^[ \x02]*(?:(?P<dash>-) +\x02*)?(?:(?P<key>{_KEY}) *:(?=[\s\x02]|$)|(?P<item>(?<=- )[\w\x01\"'/$.{{\[|>-]))"
)
ANCHOR = re.compile(r"&k8slint-(\d+)-(\d+)")

MarkId = tuple[int, int]
"""The template's number, and the offset in it."""


class Mark(NamedTuple):
    """A key of a template, or a list item that does not start with a key."""

    offset: int
    key: str | None
    """As it is written, without quotes. Empty if an action prints some of it, and None for an item."""
    width: int


def find_marks(text: str) -> list[Mark]:
    masked = ACTION.sub(lambda action: (_PRINTED if prints(action) else _SILENT) * len(action[0]), text)
    marks = []
    for line in _LINE.finditer(masked):
        if key := line["key"]:
            name = "" if _PRINTED in key or _SILENT in key else key.strip("\"'")
            marks.append(Mark(line.start("key"), name, len(key)))
        elif line["dash"] and not masked.startswith("- ", line.start("item")):
            marks.append(Mark(line.start("item"), None, 0))
    return marks


def with_marks(text: str, number: int, marks: list[Mark]) -> str:
    """`number` stands for the template."""
    starts = [mark.offset for mark in marks]
    rest = (
        f"&k8slint-{number}-{start} {text[start:end]}" for start, end in zip(starts, [*starts[1:], None], strict=False)
    )
    return text[: starts[0]] + "".join(rest) if starts else text


def mark_at(rendered: str, offset: int) -> MarkId | None:
    anchor = ANCHOR.match(rendered, offset)
    return (int(anchor[1]), int(anchor[2])) if anchor else None
