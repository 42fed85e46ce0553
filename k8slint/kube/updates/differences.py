"""Where two versions of an object differ, field by field."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath
from k8slint.kube.quantity import parse_quantity

_IDENTIFIERS = ("mountPath", "name", "containerPort", "port", "ip", "topologyKey", "secretKey", "host", "path", "key")
_RESOURCE_LISTS = ("requests", "limits", "hard", "capacity", "podFixed", "default", "defaultRequest", "max", "min")
_QUANTITIES = ("sizeLimit", "divisor", "averageValue", "capacity")


class Difference(NamedTuple):
    """None stands for a field or an item that is absent."""

    path: FieldPath
    """In the new version. For a removed item, that of its list."""
    old_path: FieldPath
    """In the old version. For an added item, that of its list."""
    before: Any
    after: Any
    is_reordering: bool = False
    """The items that both lists have stand in another order."""


def differences(before: Any, after: Any, path: FieldPath = (), old_path: FieldPath | None = None) -> list[Difference]:
    return list(_compare(before, after, path, path if old_path is None else old_path))


def _compare(before: Any, after: Any, path: FieldPath, old_path: FieldPath) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**after, **before}:
            yield from _compare(before.get(key), after.get(key), (*path, key), (*old_path, key))
    elif isinstance(before, list) and isinstance(after, list):
        if repr(before) != repr(after):
            yield from _compare_lists(before, after, path, old_path)
    elif _frozen(before) != _frozen(after) and not _is_same_quantity(before, after, path):
        yield Difference(path, old_path, before, after)


def _is_same_quantity(before: Any, after: Any, path: FieldPath) -> bool:
    """Goes by the field's name, which also serves in custom resources."""
    if len(path) < 2 or not (
        path[-2] in _RESOURCE_LISTS or path[-1] in _QUANTITIES or path[-2:] == ("target", "value")
    ):
        return False
    try:
        return parse_quantity(str(before)) == parse_quantity(str(after))
    except ValueError:
        return False


def _compare_lists(before: list[Any], after: list[Any], path: FieldPath, old_path: FieldPath) -> Iterator[Difference]:
    partners = pair_items(before, after)
    for index, item in enumerate(after):
        if (old := partners.get(index)) is None:
            yield Difference((*path, index), old_path, None, item)
        else:
            yield from _compare(before[old], item, (*path, index), (*old_path, old))
    order = [partners[index] for index in sorted(partners)]
    for old in sorted(set(range(len(before))) - set(order)):
        yield Difference(path, (*old_path, old), before[old], None)
    if order != sorted(order):
        yield Difference(path, old_path, before, after, is_reordering=True)


def pair_items(before: list[Any], after: list[Any]) -> dict[int, int]:
    """For each item of `after` that `before` has too, changed or not, its index there."""
    if key := identifier_of(before, after):
        old_index = {item[key]: index for index, item in enumerate(before)}
        return {index: old_index[item[key]] for index, item in enumerate(after) if item[key] in old_index}
    old, new = [_frozen(item) for item in before], [_frozen(item) for item in after]
    if Counter(old) == Counter(new):
        places: dict[Hashable, list[int]] = {}
        for index in reversed(range(len(old))):
            places.setdefault(old[index], []).append(index)
        return {index: places[item].pop() for index, item in enumerate(new)}
    partners: dict[int, int] = {}
    for _, old_start, old_stop, start, stop in SequenceMatcher(None, old, new).get_opcodes():
        partners.update(zip(range(start, stop), range(old_start, old_stop), strict=False))
    return partners


def identifier_of(*lists: list[Any]) -> str | None:
    """The field that tells the items of each list apart, as `name` does for containers."""
    return next((key for key in _IDENTIFIERS if all(_is_identifier(key, items) for items in lists)), None)


def _is_identifier(key: str, items: list[Any]) -> bool:
    values = {item[key] for item in items if isinstance(item, dict) and isinstance(item.get(key), (str, int))}
    return len(values) == len(items)


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else (isinstance(value, bool), value)
