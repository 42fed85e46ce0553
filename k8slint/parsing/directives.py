"""`# k8slint: ignore[...]` comments, and the lines that each one covers.

What a comment covers is read from the indentation, so it works the same in a template, which does not parse.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress

import yaml

from k8slint.hints import NamedTuple
from k8slint.parsing.events import event_reader
from k8slint.parsing.source import Source

_DIRECTIVE = re.compile(r"(?<!\S)#+[ \t]*k8slint:[ \t]*(ignore(?:-file)?(?![\w-]))?[ \t]*(?:\[([^\[\]\r\n]*)\])?")
_LINE_BREAK = re.compile(r"\r\n?|\n")


class Directive(NamedTuple):
    names: tuple[tuple[str, int], ...]
    """Each rule id with its offset. None at all if the comment is malformed."""
    offset: int
    lines: range
    is_text: bool
    """It stands inside a scalar, where it may belong to an inline patch or be mere data."""


def read_directives(source: Source) -> Iterator[Directive]:
    lines = _LINE_BREAK.split(source.text)
    scalar_bounds = _scalar_bounds(source.text)
    covered = range(0)
    for found in _DIRECTIVE.finditer(source.text):
        is_text = bisect_right(scalar_bounds, found.start()) % 2 == 1
        listed = re.finditer(r"[^\s,]+", found[2] or "") if found[1] else ()
        names = tuple((name[0], found.start(2) + name.start()) for name in listed)
        if found[1] != "ignore-file":
            line = source.position(found.start())[0] - 1
            if not covered.stop or line > covered.start:  # Else it stands above the same node as the last comment.
                covered = _covered(lines, line)
            yield Directive(names, found.start(), range(covered.start + 1, covered.stop + 1), is_text)
        elif not is_text:
            yield Directive(names, found.start(), range(len(lines) + 1), is_text)


def _scalar_bounds(text: str) -> list[int]:
    """The start and end of each scalar, as far as the text parses."""
    bounds: list[int] = []
    next_event = event_reader(text)
    with suppress(yaml.YAMLError):
        while event := next_event():
            if type(event) is yaml.ScalarEvent and event.start_mark and event.end_mark:
                bounds += event.start_mark.index, event.end_mark.index
    return bounds


def _covered(lines: list[str], comment: int) -> range:
    """The outermost node that starts on the comment's line, or else on the next line with content."""
    first = next((n for n in range(comment, len(lines)) if _has_content(lines[n]) and lines[n][:3] != "---"), None)
    if first is None:
        return range(len(lines), len(lines))
    above = next((lines[n] for n in range(first - 1, -1, -1) if _has_content(lines[n])), "---")
    is_document = above.startswith("---") and _is_object_field(lines[first])
    depth, is_item = _indent(lines[first]), _is_item(lines[first])
    for number in range(first + 1, len(lines)):
        line = lines[number]
        if line.startswith("---"):
            return range(first, number)
        if is_document or not _has_content(line) or _indent(line) > depth:
            continue
        # A list may stand at the indentation of its key.
        if _indent(line) < depth or is_item or not _is_item(line):
            return range(first, number)
    return range(first, len(lines))


def _has_content(line: str) -> bool:
    """Template actions on lines of their own are indented at will, so they count as little as comments."""
    text = line.strip()
    return bool(text) and not text.startswith(("#", "{{"))


def _is_object_field(line: str) -> bool:
    """The first key of a values file is just a key. That of a manifest stands for the object."""
    return line.lstrip().lstrip("\"'").startswith(("apiVersion", "kind", "metadata", "{"))


def _is_item(line: str) -> bool:
    return line.split(maxsplit=1)[0] == "-"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
