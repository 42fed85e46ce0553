"""Arranges what a template prints by its indentation, as YAML would, and follows a path through that outline."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

from k8slint.hints import NamedTuple
from k8slint.kube.paths import FieldPath, dig, holds
from k8slint.parsing.nodes import Node
from k8slint.sources.helm.trace.marks import MarkId, mark_at
from k8slint.sources.helm.trace.output import Alternative, Piece, PrintedMark, PrintedValue
from k8slint.sources.helm.trace.templates import Template, TemplateOffset, Templates
from k8slint.sources.origins import FileOrigin, embedded_at, is_inside
from k8slint.sources.traced import Traced


class ValueSource(NamedTuple):
    output: PrintedValue
    unset_conditions: tuple[Traced, ...]
    """The unset values that keep it from being printed."""


class OutlineNode:
    """A document, a list item or a key."""

    def __init__(self, column: int, key: str | None = None, unset_conditions: tuple[Traced, ...] = ()) -> None:
        self.column = column
        self.key = key
        self.unset_conditions = unset_conditions
        self.marks: set[MarkId] = set()
        """A key's own mark. A list item or a document goes by those of its keys too."""
        self.first_mark: MarkId | None = None
        self.children: list[OutlineNode] = []
        self.sources: list[ValueSource] = []
        self.text = ""
        """What is written out after the key, around the outputs."""


def outline(pieces: list[Piece]) -> list[OutlineNode]:
    """A node for each document."""
    builder = _Builder()
    builder.add(pieces, ())
    return builder.documents


class _Builder:
    def __init__(self) -> None:
        self.documents = [OutlineNode(-1)]
        self._open = [self.documents[0]]
        self._line = ""
        self._in_key = False

    def add(self, pieces: list[Piece], unset_conditions: tuple[Traced, ...]) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                self._add_text(piece, unset_conditions)
            elif isinstance(piece, PrintedMark):
                self._add_mark(piece, unset_conditions)
            elif isinstance(piece, PrintedValue):
                self._add_output(piece, unset_conditions)
            else:
                self._add_branch(piece, unset_conditions)

    def _add_branch(self, branch: Alternative, unset_conditions: tuple[Traced, ...]) -> None:
        before = list(self._open), self._line, self._in_key
        self.add(
            branch.pieces, (*unset_conditions, branch.unset_condition) if branch.unset_condition else unset_conditions
        )
        if branch.unset_condition:
            self._open, self._line, self._in_key = before

    def _add_text(self, text: str, unset_conditions: tuple[Traced, ...]) -> None:
        for index, part in enumerate(text.split("\n")):
            if index:
                self._line, self._in_key = "", False
            if not self._line and part.startswith("---") and not unset_conditions:
                self.documents.append(OutlineNode(-1))
                self._open = [self.documents[-1]]
            elif self._in_key:
                _, colon, rest = part.partition(":")
                self._in_key = not colon
                self._open[-1].text += rest
            elif self._line.strip() and unset_conditions == self._open[-1].unset_conditions:
                self._open[-1].text += part
            self._line += part

    def _add_mark(self, marked: PrintedMark, unset_conditions: tuple[Traced, ...]) -> None:
        """An item counts as one column right of its dash, since a list may be as far left as its key."""
        name = (marked.template.number, marked.mark.offset)
        if (dash := self._line.rfind("-")) >= 0 and not self._line.strip(" -"):
            self._enter(OutlineNode(dash + 1, None, unset_conditions), name)
        if marked.mark.key is not None:
            self._enter(OutlineNode(len(self._line), marked.mark.key, unset_conditions), name)
            self._in_key = True
            if self._open[-2].key is None:
                self._open[-2].marks.add(name)
        self._open[-1].marks.add(name)

    def _enter(self, node: OutlineNode, name: MarkId) -> None:
        node.first_mark = name
        self._close(node.column)
        self._open[-1].children.append(node)
        self._open.append(node)

    def _close(self, column: int) -> None:
        while self._open[-1].column >= column:
            self._open.pop()

    def _add_output(self, output: PrintedValue, unset_conditions: tuple[Traced, ...]) -> None:
        if not self._line.strip():
            last = self._open[-1]
            self._close(len(self._line) + 1)
            top, value = self._open[-1], output.value.value
            is_list = isinstance(value, list) or not (isinstance(value, dict) or top.sources or top.text.strip())
            if not is_list:
                self._close(len(self._line))
            if last.key and last not in self._open and not (last.children or last.sources or last.text.strip()):
                output = output._replace(is_misindented=True)
        if not (self._in_key or self._line.lstrip().startswith("#")):
            self._open[-1].sources.append(ValueSource(output, unset_conditions))
        self._line += "?"


class NearestKey(NamedTuple):
    """How far along a path the template's own keys go."""

    depth: int
    position: TemplateOffset | None
    nodes: list[OutlineNode]
    """Several where the template prints the key more than once, and we cannot tell which time this is."""


def document_nodes(documents: list[FileOrigin], nodes: list[OutlineNode]) -> list[list[OutlineNode]]:
    """For each marked document of a template, the nodes that it may be. It is known by the mark on its `kind`."""
    alike = defaultdict(list)
    for origin in documents:
        alike[_kind_mark(origin)].append(origin)
    result = {}
    for name, origins in alike.items():
        found = [node for node in nodes if name in node.marks]
        # Helm sorts documents by kind, so only those of one kind are in the template's order.
        is_ordered = len({str(dig(origin.document.value, "kind")) for origin in origins}) == 1
        for index, origin in enumerate(origins):
            result[origin] = _nth(found, index, len(origins)) if is_ordered else found
    return [result[origin] for origin in documents]


def follow_marks(
    templates: Templates, marked: FileOrigin, nodes: list[OutlineNode], rendered: object, path: FieldPath
) -> NearestKey:
    """The result's depth does not count the steps that enter a string."""
    text, yaml_node, value = marked.source.text, marked.source.tree(marked.document).root, marked.document.value
    nearest, depth = NearestKey(0, templates.position_of(mark_at(text, yaml_node.start)), nodes), 0
    for step in path:
        if is_inside(step):
            inner, plain = embedded_at(value, step), embedded_at(rendered, step)
            if not (inner and plain):
                break
            text, yaml_node, value = inner.source.text, inner.source.tree(inner.document).root, inner.document.value
            rendered = plain.document.value
            continue
        value, rendered, depth = dig(value, step), dig(rendered, step), depth + 1
        # Sprig's `keys` gives another order in each render, so one list's index may not hold in the other.
        if step not in yaml_node.children or (isinstance(step, int) and dig(value, "name") != dig(rendered, "name")):
            break
        name, ordinal, alike = _marks_below(yaml_node, text)[step]
        if position := templates.position_of(name):
            above = nearest.nodes if nearest.depth == depth - 1 else _descendants(nearest.nodes)
            wanted = name, isinstance(step, int)
            found = [node for parent in above for node in _children_by_mark(parent).get(wanted, ())]
            nearest = NearestKey(depth, position, _nth(found, ordinal, alike))
        yaml_node = yaml_node.children[step]
    return nearest


def follow_certain_marks(
    templates: Templates, template: Template, nodes: list[OutlineNode], rendered: object, path: FieldPath
) -> NearestKey | None:
    """As `follow_marks`, without the marked render. None unless the template alone shows which keys those are.

    `rendered` is the template's only document, and repeats no key.
    """
    documents = [node for node in nodes if node.children]
    if len(documents) != 1 or "<<" in template.source.text:
        return None
    node, nearest = documents[0], None
    for depth, step in enumerate(path, 1):
        if not holds(rendered, step):
            return None if is_inside(step) else nearest
        certain = [child for child in node.children if child.first_mark in template.certain_marks]
        if isinstance(rendered, list):
            is_whole = len(certain) == len(node.children) == len(rendered)
            found = [child for index, child in enumerate(certain) if is_whole and index == step and child.key is None]
        else:
            found = [child for child in certain if child.key == step]
        if len(found) != 1:
            return None
        node, rendered = found[0], dig(rendered, step)
        nearest = NearestKey(depth, templates.position_of(node.first_mark), found)
    return nearest


def _kind_mark(origin: FileOrigin) -> MarkId | None:
    key = origin.source.tree(origin.document).root.keys.get("kind")
    return mark_at(origin.source.text, key.start) if key else None


@lru_cache(maxsize=32)
def _marks_below(node: Node, text: str) -> dict[str | int, tuple[MarkId | None, int, int]]:
    """For each child: its mark, which use of that mark it is, and how many uses there are."""
    uses = defaultdict(list)
    for step, child in node.children.items():
        uses[mark_at(text, node.keys.get(step, child).start)].append(step)
    return {step: (name, ordinal, len(steps)) for name, steps in uses.items() for ordinal, step in enumerate(steps)}


@lru_cache(maxsize=32)
def _children_by_mark(parent: OutlineNode) -> dict[tuple[MarkId | None, bool], list[OutlineNode]]:
    """By each of their marks, and by whether they are list items."""
    children: dict[tuple[MarkId | None, bool], list[OutlineNode]] = {}
    for node in parent.children:
        for name in () if node.unset_conditions else node.marks:
            children.setdefault((name, node.key is None), []).append(node)
    return children


def _nth(nodes: list[OutlineNode], index: int, count: int) -> list[OutlineNode]:
    return [nodes[index]] if len(nodes) == count else nodes


def _descendants(nodes: list[OutlineNode]) -> list[OutlineNode]:
    found = list(nodes)
    for node in found:
        found += node.children
    return found
