"""Paths to the fields of an object."""

from __future__ import annotations

from functools import cached_property, lru_cache

from k8slint.hints import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
FieldPath: TypeAlias = tuple[str | int, ...]


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path, or None. Safe on data of any shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def holds(container: Any, step: str | int) -> bool:
    """Whether a mapping has the key, or a list the index."""
    if isinstance(container, list):
        return isinstance(step, int) and step < len(container)
    return isinstance(container, dict) and step in container


def overlap(one: FieldPath, other: FieldPath) -> bool:
    """Whether the paths are equal, or one lies inside the other."""
    return one[: len(other)] == other[: len(one)]


class FieldPaths(tuple[FieldPath, ...]):
    """Indexed, since an object may have thousands of faults, and each is held against all the others."""

    def overlap(self, path: FieldPath) -> bool:
        ends, parents = self._index
        return path in parents or any(path[:depth] in ends for depth in range(len(path) + 1))

    @cached_property
    def _index(self) -> tuple[set[FieldPath], set[FieldPath]]:
        return set(self), {path[:depth] for path in self for depth in range(len(path))}


@lru_cache(maxsize=1024)
def format_path(path: FieldPath) -> str:
    """As Kubernetes writes it: `spec.containers[0].resources.limits[nvidia.com/gpu]`."""
    steps = (f"[{step}]" if isinstance(step, int) or "." in step else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
