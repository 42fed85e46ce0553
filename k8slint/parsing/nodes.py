"""Where each key and value of a document stands in its text."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

from k8slint.hints import Literal, NamedTuple
from k8slint.parsing.errors import ParseError

Step = str | int


class Node:
    """A scalar, mapping or sequence. An alias is the very node of its anchor, where the text to edit is."""

    # Most nodes are plain scalars, which keep these defaults and so are cheap to make.
    text = ""
    """A scalar's content before it is given a type: `1.10` is "1.10"."""
    style = ""
    """A scalar's quote or block indicator; empty if it is plain."""
    flow = False
    children: Mapping[Step, Node] = MappingProxyType({})
    keys: Mapping[Step, Node] = MappingProxyType({})

    def __init__(self, kind: Literal["scalar", "mapping", "sequence"], start: int, end: int) -> None:
        self.kind = kind
        self.start = start
        """An offset in the file's text. The span takes in the node's anchor and tag."""
        self.end = end

    def child(self, step: Step) -> Node | None:
        return self.children.get(step)

    def key(self, step: Step) -> Node | None:
        return self.keys.get(step)


class Reached(NamedTuple):
    """How far a path leads: to the node that it names, or to its nearest ancestor."""

    node: Node
    key: Node | None
    depth: int


class NodeTree(NamedTuple):
    root: Node
    duplicates: list[ParseError]

    def follow(self, path: tuple[Step, ...]) -> Reached:
        parent, node, depth = None, self.root, 0
        while depth < len(path) and (child := node.child(path[depth])):
            parent, node, depth = node, child, depth + 1
        return Reached(node, parent.key(path[depth - 1]) if parent else None, depth)
