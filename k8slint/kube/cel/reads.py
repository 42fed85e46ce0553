"""Which fields an expression reads, and how large its values can grow. Both follow values through loops and lets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from k8slint.hints import Any, NamedTuple, TypeAlias
from k8slint.kube.cel.syntax import Expr, is_let
from k8slint.kube.paths import FieldPath

Pattern: TypeAlias = tuple[str | int | None, ...]
"""A variable, then steps into it. None stands for any item or key."""

_INDEXES = ("_[_]", "_[?_]", "_?._")
_PASS_ON = ("_?_:_", "_+_", "dyn", "or", "orValue", "value", "optional.of", "distinct", "reverse", "slice", "sort")
_GIVE_LITTLE = ("_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_", "_&&_", "_||_", "!_", "@in", "size")
_TYPICAL_LENGTH = 100


class _FieldRead(NamedTuple):
    pattern: Pattern
    depth: int = 0
    """How many lists of the expression's own making lie around the field."""


def reads(tree: Expr) -> dict[Expr, frozenset[Pattern]]:
    """Each node that ends a chain such as `c.image`, with the fields that it may stand for."""
    found: dict[Expr, frozenset[Pattern]] = {}

    def visit(node: Expr, scope: Mapping[str, set[_FieldRead]]) -> set[_FieldRead]:
        if node.kind == "loop":
            source, first, condition, step, result = node.children
            items, gathered = _step(visit(source, scope), None), visit(first, scope)
            inner = {**scope, node.name: set(), node.value[0]: set(), node.value[-1]: items}
            visit(condition, inner)
            return visit(result, {**scope, node.name: gathered | visit(step, inner)})
        children = [visit(child, scope) for child in node.children]
        if node.kind == "name":
            origins = scope.get(node.name, {_FieldRead((node.name,))})
        elif node.kind in ("select", "has") or node.name in _INDEXES:
            found.pop(node.children[0], None)
            origins = _step(children[0], _key(node))
        elif node.kind == "list":
            for child in node.children:
                if child.kind == "name":  # As `filter` passes an item on.
                    found.pop(child, None)
            return {_FieldRead(origin.pattern, origin.depth + 1) for child in children for origin in child}
        else:
            return set().union(*children) if node.name in _PASS_ON else set()
        if patterns := frozenset(origin.pattern for origin in origins if not origin.depth):
            found[node] = patterns
        return set() if node.kind == "has" else origins

    visit(tree, {})
    return found


def _key(node: Expr) -> str | int | None:
    if len(node.children) == 1:
        return node.name
    index = node.children[1]
    return index.value if index.kind == "constant" and index.name in ("string", "int") else None


def _step(origins: set[_FieldRead], key: str | int | None) -> set[_FieldRead]:
    return {_FieldRead(pattern, depth - 1) if depth else _FieldRead((*pattern, key)) for pattern, depth in origins}


def overlaps(pattern: Pattern, path: Pattern) -> bool:
    """Whether one may be the other, or lie inside it."""
    return all(one == other or None in (one, other) for one, other in zip(pattern, path, strict=False))


def expand(pattern: Pattern, value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Each field that exists and fits the pattern, with its value."""
    if not pattern:
        yield path, value
    elif isinstance(value, (dict, list)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if pattern[0] in (None, step):
                yield from expand(pattern[1:], item, (*path, step))


def growth(tree: Expr) -> int:
    """Roughly the most copies of its input that a value can hold. A few lines can double a string forty times."""
    largest = 1

    def visit(node: Expr, scope: Mapping[str, int]) -> int:
        nonlocal largest
        if node.kind == "name":
            return scope.get(node.name, 1)
        if node.kind == "loop":
            source, first, _, step, result = node.children
            length, size = max(visit(source, scope), 1), max(visit(first, scope), is_let(node))
            if not is_let(node):
                inner = {**scope, node.name: 0}
                repeated = visit(step, {**inner, **dict.fromkeys(node.value, 0)})
                size += visit(step, {**inner, **dict.fromkeys(node.value, length)}) + repeated * _TYPICAL_LENGTH
            size = visit(result, {**scope, node.name: size})
        else:
            sizes = [visit(child, scope) for child in node.children]
            size = 0 if node.name in _GIVE_LITTLE else _combined(node, sizes)
        largest = max(largest, size)
        return size

    visit(tree, {})
    return largest


def _combined(node: Expr, sizes: list[int]) -> int:
    if node.name == "_?_:_":
        return max(sizes[1:])
    if node.kind == "method" and node.name in ("replace", "join") and len(sizes) > 1:
        inserted = node.children[2 if node.name == "replace" else 1]
        factor = len(inserted.value) if isinstance(inserted.value, str) else _TYPICAL_LENGTH * max(1, *sizes[1:])
        return max(sizes[0], 1) * max(factor, 1)
    return sum(sizes)
