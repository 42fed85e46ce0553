"""Builds the value of any YAML document from libyaml's events, and its nodes.

`build` records no positions. `compose` finds those later, and only for the documents that have something to report.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from itertools import islice
from sys import intern

import yaml
from yaml import AliasEvent, MappingStartEvent, ScalarEvent, SequenceStartEvent

from k8slint.hints import Any, NamedTuple
from k8slint.parsing.errors import (
    CHARACTERS_PER_NODE,
    MAX_ALIAS_NODES,
    MAX_DEPTH,
    BrokenError,
    ParseError,
    too_deep,
    too_many_aliases,
)
from k8slint.parsing.events import broken, event_reader
from k8slint.parsing.nodes import Node, NodeTree, Step
from k8slint.parsing.scalars import KEYWORDS, NUMBER_STARTS, key_text, resolve, resolve_tagged

END_EVENTS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_UNFINISHED = object()


class Built(NamedTuple):
    value: Any
    may_repeat_keys: bool
    rest: int | None
    """Where more content starts after the document's end, if there is any."""
    alias_nodes: int = 0


def build(text: str) -> Built:
    """The first document of `text`. Raises BrokenError or LimitError."""
    next_event = event_reader(text)
    builder = _ValueBuilder(text, next_event)
    try:
        next_event()
        if type(next_event()) is yaml.StreamEndEvent:
            return Built(None, False, None)
        value = builder.node(next_event(), 0)
        end = next_event().end_mark.index
    except yaml.YAMLError as error:
        if "nesting depth" in (getattr(error, "problem", None) or ""):  # Newer libyaml looks ahead, and notices first.
            raise too_deep() from None
        raise broken(error, text) from None
    rest = re.search(r"(?:^|(?<=[\r\n]))[ \t]*(?!\.\.\.\s|---\s)([^#\s])", text[end:] + "\n") if text[end:] else None
    return Built(value, builder.may_repeat_keys, end + rest.start(1) if rest else None, builder.alias_nodes)


class _ValueBuilder:
    """Recursion is safe here because it stops at MAX_DEPTH."""

    def __init__(self, text: str, next_event: Callable[[], Any]) -> None:
        self.may_repeat_keys = False
        self._text = text
        self._next = next_event
        self._anchors: dict[str, Any] = {}
        self.alias_nodes = 0
        self._flow_depth = 0
        # libyaml accepts two things that kubectl's parser refuses; most documents can hold neither.
        self._suspect = "\\/" in text or "?" in text

    def node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self._alias(event, depth)
        if kind is ScalarEvent:
            value = self._scalar(event)
        else:
            if depth >= MAX_DEPTH:
                raise too_deep()
            if event.anchor:
                self._anchors[event.anchor] = _UNFINISHED
            flow = event.flow_style
            if flow:
                self._flow_depth += 1
            value = self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1)
            if flow:
                self._flow_depth -= 1
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) not in END_EVENTS:
            items.append(self.node(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        only_merged: set[str] = set()  # To write one of these is no repeat.
        next_event = self._next
        while type(event := next_event()) not in END_EVENTS:
            if type(event) is ScalarEvent and (key := event.value)[:1] > "?" and event.tag is event.anchor:
                # Almost every key: it starts with a letter, and has neither tag nor anchor.
                key = self._key(event, depth) if key in KEYWORDS else intern(key)
            elif is_merge_key(event):
                size = len(mapping)
                self._merge(mapping, next_event(), depth)
                only_merged.update(islice(reversed(mapping), len(mapping) - size))
                continue
            else:
                key = self._key(event, depth)
            if key in mapping:
                self.may_repeat_keys = self.may_repeat_keys or key not in only_merged
                only_merged.discard(key)
            if type(event := next_event()) is ScalarEvent and event.anchor is None:
                mapping[key] = self._scalar(event)
            else:
                mapping[key] = self.node(event, depth)
        return mapping

    def _key(self, event: Any, depth: int) -> str:
        key = None if type(event) in (MappingStartEvent, SequenceStartEvent) else self.node(event, depth)
        if key is None or isinstance(key, (dict, list)):
            raise BrokenError(event.start_mark.index, "a key must be text, not null, a list or a mapping. Quote it.")
        return key_text(key)

    def _merge(self, mapping: dict[str, Any], event: Any, depth: int) -> None:
        """Unlike in YAML 1.1, merged keys replace those that stand before the `<<`."""
        value = self.node(event, depth)
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise BrokenError(event.start_mark.index, "`<<` takes a mapping, or a list of mappings.")
            mapping.update(source)

    def _scalar(self, event: Any) -> Any:
        value = event.value
        if self._suspect:
            self._refuse_what_kubectl_refuses(event)
        if event.tag:
            try:
                value = resolve_tagged(value, event.tag)
            except ValueError as error:
                raise BrokenError(event.start_mark.index, f"{error}.") from None
        elif event.style or (value not in KEYWORDS and value[0] not in NUMBER_STARTS):
            return value
        else:
            value = resolve(value)
        if type(value) is float and not math.isfinite(value):
            raise BrokenError(event.start_mark.index, "JSON has no infinity and no NaN. Quote the value.")
        return value

    def _refuse_what_kubectl_refuses(self, event: Any) -> None:
        if event.style == '"' and "/" in event.value:
            written = self._text[event.start_mark.index : event.end_mark.index]
            if "\\/" in written.replace("\\\\", ""):
                raise BrokenError(event.start_mark.index, "kubectl does not know the escape `\\/`. Write `/`.")
        elif self._flow_depth and not event.style and "?" in event.value:
            raise BrokenError(event.start_mark.index, "a value that holds `?` needs quotes inside [ ] or { }.")

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise BrokenError(
                event.start_mark.index,
                "no anchor of this name stands earlier in the document. Quote a value that starts with *.",
            )
        value = self._anchors[event.anchor]
        if value is _UNFINISHED:
            raise BrokenError(event.start_mark.index, "this alias stands inside its own anchor.")
        self._count_expansion(value, depth)
        return value

    def _count_expansion(self, value: Any, depth: int) -> None:
        self.alias_nodes += 1 + (len(value) // CHARACTERS_PER_NODE if type(value) is str else 0)
        if self.alias_nodes > MAX_ALIAS_NODES:
            raise too_many_aliases()
        if isinstance(value, (dict, list)):
            if depth >= MAX_DEPTH:
                raise too_deep()
            for child in value.values() if isinstance(value, dict) else value:
                self._count_expansion(child, depth + 1)


def is_merge_key(event: Any) -> bool:
    return type(event) is ScalarEvent and event.value == "<<" and not event.style


def compose(text: str, offset: int = 0) -> NodeTree:
    """The nodes of a document that `build` has accepted, and that starts at `offset` in its file."""
    next_event = event_reader(text)
    composer = _Composer(next_event, offset)
    try:
        next_event()
        if type(next_event()) is not yaml.StreamEndEvent:
            return NodeTree(composer.node(next_event(), ()), composer.duplicates)
    except yaml.YAMLError:
        pass  # JSON that is not YAML, such as a key of over 1024 characters: all of it is placed at its start.
    return NodeTree(Node("scalar", offset, offset), [])


class _Composer:
    def __init__(self, next_event: Callable[[], Any], offset: int) -> None:
        self.duplicates: list[ParseError] = []
        self._next = next_event
        self._offset = offset
        self._anchors: dict[str, Node] = {}

    def node(self, event: Any, path: tuple[Step, ...]) -> Node:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._anchors[event.anchor]
        start = event.start_mark.index + self._offset
        if kind is yaml.ScalarEvent:
            node = Node("scalar", start, event.end_mark.index + self._offset)
            node.text, node.style = event.value, event.style or ""
        else:
            node = Node("mapping" if kind is yaml.MappingStartEvent else "sequence", start, start)
            node.flow = bool(event.flow_style)
            last = self._fill_mapping(node, path) if node.kind == "mapping" else self._fill_sequence(node, path)
            # A block collection ends where the next token starts, after any comments and blank lines.
            node.end = last.end_mark.index + self._offset
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _fill_sequence(self, node: Node, path: tuple[Step, ...]) -> Any:
        """Returns the event that ends it."""
        items: dict[Step, Node] = {}
        while type(event := self._next()) not in END_EVENTS:
            items[len(items)] = self.node(event, (*path, len(items)))
        node.children = items
        return event

    def _fill_mapping(self, node: Node, path: tuple[Step, ...]) -> Any:
        """Returns the event that ends it."""
        children: dict[Step, Node] = {}
        keys: dict[Step, Node] = {}
        written: dict[str, Node] = {}
        while type(event := self._next()) not in END_EVENTS:
            key = self.node(event, path)
            name = key.text
            if name == "<<" and is_merge_key(event):
                merged = self.node(self._next(), path)
                for source in reversed([*merged.children.values()]) if merged.kind == "sequence" else [merged]:
                    children.update(source.children)
                    keys.update(source.keys)
                continue
            if not key.style and (name in KEYWORDS or name[0] in NUMBER_STARTS):
                name = key_text(resolve(name))
            if name in written:
                self.duplicates.append(ParseError("duplicate", key.start, name, (*path, name), written[name].start))
            written[name] = keys[name] = key
            children[name] = self.node(self._next(), (*path, name))
        node.children, node.keys = children, keys
        return event
