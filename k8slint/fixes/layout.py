"""Where the members of each mapping and list are written, and the habits of whoever wrote them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from operator import itemgetter

import yaml

from k8slint.hints import Any, NamedTuple
from k8slint.parsing.documents import Document
from k8slint.parsing.encoding import without_surrogates
from k8slint.parsing.events import event_reader
from k8slint.parsing.nodes import Node
from k8slint.parsing.values import END_EVENTS

_BLANKS = re.compile(r"[ \t]+")


class Child(NamedTuple):
    """A key with its value, or a list item. Unlike a Node, an alias is where it stands, and no comment trails."""

    start: int
    end: int


class DocumentText:
    """The text of one document that is known to parse. Offsets are its own."""

    def __init__(self, text: str, *, is_json: bool) -> None:
        self.text = text
        self.is_json = is_json
        document = Document(0, len(text), is_json=is_json)
        self.readable = document.as_yaml(without_surrogates(text))
        """The text as libyaml can take it, and as long."""
        self.tree = document.tree(self.readable)
        self._breaks = [found.span() for found in re.finditer(r"\r\n?|\n", text)]
        self._members: dict[int, list[Child]] = {}
        self._quotes: Counter[str] = Counter()
        if self.tree.root.kind != "scalar":
            next_event = event_reader(self.readable)
            next_event()  # The start of the stream.
            next_event()  # The start of the document.
            self._measure(next_event(), next_event)

    def members(self, collection: Node) -> list[Child]:
        """Those written in the collection itself: a `<<` is one, and what it merges is not."""
        return self._members[collection.start]

    def end(self, node: Node) -> int:
        if node.kind == "scalar":
            return self._scalar_end(node.start, node.end, node.style)
        return node.end if node.flow else self.members(node)[-1].end

    def line_start(self, offset: int) -> int:
        before = bisect_right(self._breaks, offset, key=itemgetter(1))
        return self._breaks[before - 1][1] if before else 0

    def line_end(self, offset: int) -> tuple[int, int]:
        """The span of the next line break. It is empty at the end of the text."""
        index = bisect_right(self._breaks, offset, key=itemgetter(1))
        return self._breaks[index] if index < len(self._breaks) else (len(self.text), len(self.text))

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def margin(self, offset: int) -> str:
        """The indentation of the offset's line."""
        blanks = _BLANKS.match(self.text, self.line_start(offset), offset)
        return blanks[0] if blanks else ""

    def is_first_on_line(self, offset: int) -> bool:
        return len(self.margin(offset)) == self.column(offset)

    def newline(self, offset: int) -> str:
        """The line end in use near an offset, since a file may mix them."""
        start, end = self.line_end(offset)
        return self.text[start:end] or self.text[slice(*self.line_end(0))] or "\n"

    @property
    def quote(self) -> str:
        return "'" if self._quotes["'"] > self._quotes['"'] else '"'

    @cached_property
    def indent(self) -> int:
        """How much deeper a nested key stands."""
        return self._commonest_step(r"(?! *(?:#|- )) +(?=\S)") or 2

    @cached_property
    def dash_indent(self) -> int:
        """How much deeper than its key a list's dash stands."""
        step = self._commonest_step(r" *(?=-\s)")
        return self.indent if step is None else step

    def _commonest_step(self, next_line: str) -> int | None:
        pairs = re.finditer(rf"(?m)^((?:- | )*)\w[^\s:]*:[ \t]*\r?\n(?=({next_line}))", self.text)
        steps = Counter(step for pair in pairs if (step := len(pair[2]) - len(pair[1])) >= 0)
        return steps.most_common(1)[0][0] if steps else None

    def _measure(self, event: Any, next_event: Callable[[], Any]) -> int:
        """Records the members of the node that `event` starts, and of all below it. Returns where it ends."""
        kind, start = type(event), event.start_mark.index
        if kind is yaml.ScalarEvent:
            self._quotes[event.style] += 1
            return self._scalar_end(start, event.end_mark.index, event.style)
        if kind is yaml.AliasEvent:
            return int(event.end_mark.index)
        members = self._members[start] = []
        while type(first := next_event()) not in END_EVENTS:
            end = self._measure(first, next_event)
            if kind is yaml.MappingStartEvent:
                end = self._measure(next_event(), next_event)
            members.append(Child(first.start_mark.index, end))
        return int(first.end_mark.index) if event.flow_style else members[-1].end

    def _scalar_end(self, start: int, end: int, style: str | None) -> int:
        """libyaml counts the blank lines after a block scalar in. They are part of it only under `|+`."""
        if style not in ("|", ">"):
            return end
        written = self.text[start:end]
        if re.match(r"[^|>]*[|>]\d?\+", written):
            return start + len(written.removesuffix("\n").removesuffix("\r"))
        return self.line_end(start + len(written.rstrip()))[0]
