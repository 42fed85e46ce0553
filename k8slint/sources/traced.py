"""Values that remember where they are written, so that merging them keeps the line that won."""

from __future__ import annotations

from k8slint.hints import Any
from k8slint.sources.origins import Written


class Traced:
    """`value` is a scalar, or a dict or list of Traced."""

    __slots__ = ("at", "key_at", "over", "patch", "removed", "value")

    def __init__(self, value: Any, at: Written | None = None) -> None:
        self.value = value
        self.at = at
        self.key_at: Written | None = None
        """Where the key is, if it is not beside the value."""
        self.over: Traced | None = None
        """What this one replaced, or was merged over."""
        self.patch: Written | None = None
        """The part of the last patch that was merged into this mapping."""
        self.removed: dict[str, Written | None] = {}
        """The keys that a later layer took out, and where."""

    @property
    def entries(self) -> dict[str, Traced]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[Traced]:
        return self.value if isinstance(self.value, list) else []

    @property
    def children(self) -> list[tuple[str | int, Traced]]:
        """In the order of Go's `range`."""
        return [(key, self.entries[key]) for key in sorted(self.entries)] or list(enumerate(self.items))

    def child(self, step: str | int) -> Traced | None:
        if isinstance(step, int):
            return self.items[step] if 0 <= step < len(self.items) else None
        return self.entries.get(step)

    def get(self, *path: str | int) -> Traced | None:
        node: Traced | None = self
        for step in path:
            node = node and node.child(step)
        return node

    def plain(self, *path: str | int) -> Any:
        """The ordinary value at a path, or None."""
        node = self.get(*path)
        if node is None:
            return None
        if isinstance(node.value, dict):
            return {key: child.plain() for key, child in node.value.items()}
        return [child.plain() for child in node.value] if isinstance(node.value, list) else node.value

    def put(self, key: str, node: Traced) -> None:
        node.over = self.entries.get(key)
        self.entries[key] = node
        self.removed.pop(key, None)

    def remove(self, key: str, at: Written | None) -> None:
        if self.entries.pop(key, None):
            self.removed[key] = at


def trace(value: Any, at: Written | None) -> Traced:
    if isinstance(value, dict):
        return Traced({key: trace(item, at and at.below(key)) for key, item in value.items()}, at)
    if isinstance(value, list):
        return Traced([trace(item, at and at.below(index)) for index, item in enumerate(value)], at)
    return Traced(value, at)


def is_same(one: Any, other: Any) -> bool:
    """Equal as YAML values, where `true` is not 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def is_layered(node: Traced) -> bool:
    """Whether a collection is put together from several documents, so that no one edit replaces it."""
    return any(
        not (child.at and node.at) or child.at.document != node.at.document or is_layered(child)
        for _, child in node.children
    )
