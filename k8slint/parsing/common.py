"""Reads the YAML that nearly all manifests are written in, several times as fast as libyaml's events can be made.

That is block mappings and sequences, with plain, quoted and block scalars and flow collections of scalars. For
anything else, and for every fault, it raises UncommonError, and libyaml reads the document. So this module may always
give up, but what it does read must be exactly what libyaml gives. tests/parsing/test_common.py holds it to that.
"""

from __future__ import annotations

import json
import math
import re
from _thread import allocate_lock
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache
from io import BytesIO
from sys import intern

from k8slint.hints import Any, cast
from k8slint.parsing.errors import MAX_DEPTH
from k8slint.parsing.nodes import Node, Step
from k8slint.parsing.scalars import KEYWORDS, resolve

_KEY = r'[A-Za-z_$/][\w$./-]{0,250}|"[\w./-]{1,250}"'
# The dash of an item, a key, both or neither. So it always matches.
_HEAD = rf"(?am) *(?:(-)(?: +|$))?(?:({_KEY}):(?: +|$))?"
_ONLY_COMMENTS = r"(?: +#.*| *)(?:\n *(?:#.*)?(?![^\n]))*"
_SINGLE_QUOTED = r"'[^']*(?:''[^']*)*'"
_DOUBLE_QUOTED = r'"[^"\\]*(?:\\["\\nrt][^"\\]*)*"'
_FLOW_SCALAR = rf"{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|-{{0,2}}[\w./][\w./=-]*"
_FLOW_ITEM = rf"(?a)[ \n]*(?:(?P<key>{_KEY}): +)?(?P<value>{_FLOW_SCALAR})[ \n]*(?P<after>[]}},])"
# Each repeat of a group takes memory, so their number is bounded.
_BLOCK_SCALAR = r"([|>])(-?) *(\n[ \n]*\n|\n)( +)([^ \t\n].*(?:\n+\4.*){0,10000})\n*"
_INDICATORS = "?,[]{}#&*!|>%@`"
_PRINTABLE_ASCII = bytes(range(32, 127)) + b"\t\n"
_MOST_FLOW_ITEMS = 10_000
_MOST_LINES = 16_384
_OPENING = 300
"""Blocks are compared only if this much of their start is the same."""
_MOST_ALIKE = 4

_SEARCHING = allocate_lock()
"""Renders side by side may ask for the nodes of one file."""

_BELOW: Any = object()
"""In place of a value: a collection may follow on the next lines. If none does, the value is null."""
_ALONE: Any = object()
"""In place of a value that has its line to itself, and belongs to the key or dash above."""
_UNREAD: Any = object()
"""In place of a value that its line alone does not give, or that equal lines must not share."""

_Slot = tuple[int, str | None, Any]
"""A key or an item: its level, the key or None, and its value. The level of a key is twice its column. That of a dash
is one more, so that a sequence is deeper than its key even where both stand in one column."""


class UncommonError(Exception):
    """The document needs libyaml."""


def read_common(text: str) -> Any:  # noqa: C901  (A call for each line would double its time.)
    """The value of one document."""
    reader = _Reader(text)
    root: list[Any] = [None]
    enclosing: list[tuple[int, Any]] = []
    collection: Any = root
    current = -1
    awaiting: Step | None = 0  # The key or item that a deeper line would be the value of.
    last_line = b""
    for line in reader.lines:
        for level, key, value in _SLOTS[line]:
            if level > current:
                if awaiting is None:
                    collection[_SLOTS[last_line][-1][1] or -1] = reader.continued(last_line, line)
                    break
                if value is _ALONE and current >= 0:
                    collection[awaiting], awaiting = reader.value(line, current), None
                    last_line = b""
                    break
                if len(enclosing) > MAX_DEPTH - 2:
                    raise UncommonError
                enclosing.append((current, collection))
                collection[awaiting] = [] if key is None else {}
                current, collection = level, collection[awaiting]
            elif level < current:
                while level < current:
                    current, collection = enclosing.pop()
                if level != current:
                    raise UncommonError
            awaiting, last_line = None, line
            if value is _BELOW:
                value = reader.repeated(line, collection, len(enclosing)) if key == "properties" else None
                awaiting = (key or -1) if value is None else None
            elif value is _UNREAD:
                value = reader.value(line, level)
            elif value is _ALONE:
                raise UncommonError
            if not key:
                collection.append(value)
            elif key in collection:
                raise UncommonError
            else:
                collection[key] = value
    return root[0]


class _Reader:
    """Gives the lines of a document, and reads the values that take more than their line to know."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._ascii = text.encode("ascii", "replace")
        """With a `?` for each other character, so that it has the same offsets."""
        if self._ascii.translate(None, _PRINTABLE_ASCII):
            raise UncommonError
        for other in () if text.isascii() else _pattern(rb"\?\?*").finditer(self._ascii):
            if not text[other.start() : other.end()].isprintable():
                raise UncommonError
        self.lines = BytesIO(self._ascii)
        self._by_opening: dict[tuple[bytes, int], list[tuple[int, Any]]] = {}
        self._blocks: dict[int, str] = {}

    def value(self, line: bytes, level: int) -> Any:
        """For the line that was given last. `level` is that of the value's key or dash."""
        return self._value_at(self.lines.tell() - len(line) + _value_column(line), level)

    def continued(self, first: bytes, line: bytes) -> Any:
        """The value on the line `first`, which `line` has turned out to go on with."""
        reached = self.lines.tell()
        if not first or _SLOTS[first][-1][2] in (_BELOW, _UNREAD):
            raise UncommonError
        start = self._ascii.rfind(b"\n" + first, 0, reached - len(line)) + 1
        value = self._value_at(start + _value_column(first), _SLOTS[first][-1][0])
        if self.lines.tell() < reached:
            raise UncommonError
        return value

    def repeated(self, line: bytes, holder: Any, depth: int) -> Any:
        """Most of a large CRD is `properties` that it has had before, letter for letter. They share one value."""
        text, below = self._text, self.lines.tell()
        start, level = below - len(line), _SLOTS[line][-1][0]
        alike = self._by_opening.setdefault((self._ascii[start : below + _OPENING], depth), [])
        for earlier, earlier_holder in alike[-_MOST_ALIKE:]:
            if earlier not in self._blocks:
                end = _end_of_indented(text, earlier, level // 2 + 1)
                self._blocks[earlier] = text[earlier:end] if self._closes(end, level) else ""
            block = self._blocks[earlier]
            if block and text.startswith(block, start) and self._closes(start + len(block), level):
                self.lines.seek(start + len(block))
                return earlier_holder["properties"]
        alike.append((start, holder))
        return None

    def _value_at(self, start: int, level: int) -> Any:
        value, end = _value(self._text, start, level // 2)
        self.lines.seek(end)
        return value

    def _closes(self, line_start: int, level: int) -> bool:
        slots = _SLOTS[self._ascii[line_start : self._ascii.find(b"\n", line_start) + 1]]
        return bool(slots) and slots[0][0] <= level


class _Slots(dict[bytes, tuple[_Slot, ...]]):
    """By line. Manifests repeat most of their lines, so most are read once."""

    def __missing__(self, line: bytes) -> tuple[_Slot, ...]:
        if len(self) > _MOST_LINES:
            self.clear()
        slots = self[line] = _slots(line.decode())
        return slots


_SLOTS = _Slots()


def _slots(line: str) -> tuple[_Slot, ...]:
    dash, key = (head := _head(line, 0)).groups()
    rest = line[head.end() : -1]
    if rest[:1].isalpha() and not (": " in rest or "#" in rest or "?" in rest or "\t" in rest or rest[-1] in " :"):
        value = KEYWORDS.get(rest, rest) if line[-1] == "\n" else _UNREAD
    else:
        value = _rest_of(line, head.end())
    if not key:
        if dash:
            return ((2 * head.start(1) + 1, None, value),)
        return () if value is _BELOW else ((2 * head.end(), None, _ALONE),)
    slot = 2 * head.start(2), _key(key), value
    return ((2 * head.start(1) + 1, None, _BELOW), slot) if dash else (slot,)


def _rest_of(line: str, column: int) -> Any:
    if line[column : column + 1] in "#\n":
        return _BELOW
    if line[column] in "|>[{" or "?" in line:
        return _UNREAD
    try:
        content, end = _scalar(line, column, len(line))
        return _typed(content, line[column]) if line[end:] == "\n" else _UNREAD
    except UncommonError:
        return _UNREAD  # A quote may be closed on a later line.


@lru_cache(maxsize=256)
def _value_column(line: bytes) -> int:
    return _head(line.decode(), 0).end()


@lru_cache(maxsize=1024)
def _key(written: str) -> str:
    if written in KEYWORDS:
        raise UncommonError
    return intern(written.strip('"'))


def _value(text: str, start: int, column: int) -> tuple[Any, int]:
    """The value at `start`, and where the line after it starts. `column` is that of its key or dash."""
    if text[start] in "|>":
        return _block_scalar(text, start, column)
    stop = _end_of_indented(text, start, column + 1)
    value: Any
    if text[start] in "[{":
        items, end = _flow_items(text, start, stop)
        values = [_typed(_scalar(text, *item.span("value"))[0], item["value"][0]) for item in items.values()]
        value = dict(zip(items, values, strict=True)) if text[start] == "{" else values
    else:
        content, end = _scalar(text, start, stop)
        value = _typed(content, text[start])
    if text[end:stop] != "\n" and not _pattern(_ONLY_COMMENTS).fullmatch(text, end, stop):
        raise UncommonError
    return value, stop


def _typed(content: str, first_character: str) -> Any:
    value = content if first_character in "'\"" else resolve(content)
    if type(value) is float and not math.isfinite(value):
        raise UncommonError
    return value


def _scalar(text: str, start: int, stop: int) -> tuple[str, int]:
    """The content and the end of a plain or quoted scalar."""
    if (first := text[start]) in "'\"":
        if not (quoted := _pattern(_SINGLE_QUOTED if first == "'" else _DOUBLE_QUOTED).match(text, start, stop)):
            raise UncommonError
        written = quoted[0]
    else:
        written = text[start:stop].partition(" #")[0].rstrip(" \n")
        is_dash = first == "-" and written[1:2] in " \n"
        if first in _INDICATORS or is_dash or ": " in written or ":\n" in written or written[-1] == ":":
            raise UncommonError
    if "\t" in written:
        raise UncommonError
    content = _pattern(r"(?<! ) *\n[ \n]*").sub(_fold, written) if "\n" in written else written
    if first == "'":
        content = content[1:-1].replace("''", "'")
    elif first == '"':
        content = json.loads(content, strict=False) if "\\" in content else content[1:-1]
    return content, start + len(written)


def _fold(breaks: re.Match[str]) -> str:
    return "\n" * (breaks[0].count("\n") - 1) or " "


def _block_scalar(text: str, start: int, column: int) -> tuple[str, int]:
    if not (block := _pattern(_BLOCK_SCALAR).match(text, start)):
        raise UncommonError
    style, strips, blank_lines, indent, lines = block.groups()
    if len(indent) <= column or f"{indent} " in blank_lines:
        raise UncommonError
    if text[(end := block.end()) : end + len(indent)].lstrip(" ")[:1] not in ("", "\n"):
        content = lines.replace(f"\n{indent}", "\n").rstrip("\n")
    else:  # The pattern has stopped at its bound, at the end of the text, or at a blank line with too few spaces.
        end = _end_of_indented(text, block.start(5), len(indent))
        content = "\n".join([line[len(indent) :] for line in text[block.start(4) : end].split("\n")]).rstrip("\n")
        if text[end - 1] == " ":
            raise UncommonError
    if style == ">":
        if "\n " in content or "\n\t" in content:
            raise UncommonError
        content = _pattern(r"\n+").sub(_fold, content)
    return "\n" * (blank_lines.count("\n") - 1) + content + ("" if strips or text[end - 1] != "\n" else "\n"), end


def _flow_items(text: str, start: int, stop: int) -> tuple[dict[Step, re.Match[str]], int]:
    """The items of a list or mapping that holds only scalars, and its end."""
    if text.startswith(("[]", "{}"), start):
        return {}, start + 2
    is_mapping = text[start] == "{"
    items: dict[Step, re.Match[str]] = {}
    position = start + 1
    while (item := _pattern(_FLOW_ITEM).match(text, position, stop)) and bool(item["key"]) == is_mapping:
        step = _key(item["key"]) if is_mapping else len(items)
        if step in items or len(items) > _MOST_FLOW_ITEMS:
            break
        items[step], position = item, item.end()
        if item["after"] == ("}" if is_mapping else "]"):
            return items, position
        if item["after"] != ",":
            break
    raise UncommonError


def _end_of_indented(text: str, start: int, width: int) -> int:
    """Where the next line starts that is neither blank nor indented by `width`."""
    found = _outdent(width).search(text, start)
    return found.start() + 1 if found else len(text)


@cache
def _outdent(width: int) -> re.Pattern[str]:
    return re.compile(rf"\n(?!{' ' * width}) *[^ \n]")


_pattern = cache(re.compile)
_head = cast("Callable[[str, int], re.Match[str]]", re.compile(_HEAD).match)


def outline(text: str, offset: int) -> Node:
    """The root node of a document that `read_common` has read, and that starts at `offset` in its file."""
    start = _next_token(text, 0, len(text))
    return Node("scalar", offset, offset) if start is None else _LazyCollection(text, offset, start, len(text))


class _LazyCollection(Node):
    """A block collection. It finds its children when they are asked for, since a finding needs only a few."""

    def __init__(self, text: str, offset: int, start: int, end: int) -> None:
        super().__init__("sequence" if text[start] == "-" else "mapping", offset + start, offset + end)
        self._document = text
        self._offset = offset
        self._spans: dict[Step, tuple[int, int]] = {}
        self._made: dict[Step, Node] = {}
        self._searched = start

    @cached_property
    def children(self) -> Mapping[Step, Node]:  # type: ignore[override]
        self._span(None)
        return {step: child for step in self._spans if (child := self.child(step))}

    @cached_property
    def keys(self) -> Mapping[Step, Node]:  # type: ignore[override]
        self._span(None)
        return {step: key for step in self._spans if (key := self.key(step))}

    def child(self, step: Step) -> Node | None:
        if step not in self._made and (span := self._spans.get(step) or self._span(step)):
            self._made[step] = self._child(*span)
        return self._made.get(step)

    def key(self, step: Step) -> Node | None:
        if self.kind == "sequence" or not (span := self._spans.get(step) or self._span(step)):
            return None
        return _inline_node(self._document, self._offset, span[0], self._document.index(":", span[0]))

    def _span(self, step: Step | None) -> tuple[int, int] | None:
        """Searches only as far as that child. All of a child is indented further, except a sequence under a key."""
        text, last = self._document, self.end - self._offset
        next_child = _next_child(_column(text, self.start - self._offset), self.kind)
        with _SEARCHING:
            while step not in self._spans and (start := self._searched) < last:
                self._searched = found.end() - 1 if (found := next_child.search(text, start, last)) else last
                own = len(self._spans) if self.kind == "sequence" else text[start : text.index(":", start)].strip('"')
                self._spans[own] = start, self._searched
        return None if step is None else self._spans.get(step)

    def _child(self, start: int, end: int) -> Node:
        text, offset = self._document, self._offset
        head = _head(text, start)
        if head[1] and head[2]:
            return _LazyCollection(text, offset, head.start(2), end)
        at = head.end()
        if text[at : at + 1] in "#\n":
            if (below := _next_token(text, at, end)) is None:
                after_indicator = offset + start + len(head[0].rstrip())
                return Node("scalar", after_indicator, after_indicator)
            if _head(text, at := below).lastindex:
                return _LazyCollection(text, offset, at, end)
        return _value_node(text, offset, at, _column(text, start))


@cache
def _next_child(column: int, kind: str) -> re.Pattern[str]:
    return re.compile(rf"\n {{{column}}}" + ("-" if kind == "sequence" else r"[^-# \n]"))


def _value_node(text: str, offset: int, start: int, column: int) -> Node:
    if text[start] in "[{":
        items, end = _flow_items(text, start, _end_of_indented(text, start, column + 1))
        node = Node("sequence" if text[start] == "[" else "mapping", offset + start, offset + end)
        node.flow = True
        node.children = {step: _inline_node(text, offset, *item.span("value")) for step, item in items.items()}
        node.keys = {step: _inline_node(text, offset, *item.span("key")) for step, item in items.items() if item["key"]}
        return node
    if text[start] in "|>":
        content, end = _block_scalar(text, start, column)
    else:
        content, end = _scalar(text, start, _end_of_indented(text, start, column + 1))
    return _scalar_node(content, text, offset, start, end)


def _inline_node(text: str, offset: int, start: int, end: int) -> Node:
    return _scalar_node(_scalar(text, start, end)[0], text, offset, start, end)


def _next_token(text: str, start: int, end: int) -> int | None:
    """The first that starts a line."""
    found = _pattern(r"(?m)^ *[^# \n]").search(text, start, end)
    return found.end() - 1 if found else None


def _column(text: str, position: int) -> int:
    return position - text.rfind("\n", 0, position) - 1


def _scalar_node(content: str, text: str, offset: int, start: int, end: int) -> Node:
    node = Node("scalar", offset + start, offset + end)
    node.text, node.style = content, text[start] if text[start] in "'\"|>" else ""
    return node
