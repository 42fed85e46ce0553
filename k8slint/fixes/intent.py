"""What edits are meant to do to a document's value. The edited text is held to this."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, dig, holds
from k8slint.kube.problems import Edit


class CannotFixError(Exception):
    """The message says why, as a clause, and quotes nothing from the file."""


def unshared(value: Any) -> Any:
    """A deep copy in which the uses of an anchor are no longer one object."""
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    return [unshared(item) for item in value] if isinstance(value, (list, tuple)) else value


def differences(one: Any, other: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """The paths at which two values differ. Unlike `==`, this tells `true` from 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        yield from ((*path, key) for key in one.keys() ^ other.keys())
        for key in one.keys() & other.keys():
            yield from differences(one[key], other[key], (*path, key))
    elif isinstance(one, list) and isinstance(other, list):
        yield from ((*path, index) for index in range(*sorted((len(one), len(other)))))
        for index, (item, counterpart) in enumerate(zip(one, other, strict=False)):
            yield from differences(item, counterpart, (*path, index))
    elif one != other or isinstance(one, bool) != isinstance(other, bool):
        yield path


def same(one: Any, other: Any) -> bool:
    return next(differences(one, other), None) is None


def nested(path: FieldPath, value: Any) -> Any:
    """`value`, inside the parents that `path` names."""
    for step in reversed(path):
        if isinstance(step, int) and step:
            raise CannotFixError("the list item is not written in this file")
        value = {step: value} if isinstance(step, str) else [value]
    return value


def in_order(edits: list[Edit]) -> list[Edit]:
    """List items go last, and from the back, so that every index means what it meant at the start."""
    drops = {edit.path: edit for edit in edits if edit.action == "remove" and isinstance(edit.path[-1], int)}
    backwards = sorted(drops, key=lambda path: (len(path), path[-1]), reverse=True)
    return [edit for edit in edits if edit != drops.get(edit.path)] + [drops[path] for path in backwards]


def smallest(edit: Edit, document: Any) -> Iterator[Edit]:
    """Breaks the replacement of a mapping or a list into edits of just the members that differ."""
    parent, old, new = dig(document, *edit.path[:-1]), dig(document, *edit.path), unshared(edit.value)
    if edit.action != "set":
        yield edit
    elif old and new and isinstance(old, (dict, list)) and type(old) is type(new):
        for step in _steps(new):
            yield from smallest(Edit("set", (*edit.path, step), new[step]), document)
        yield from (Edit("remove", (*edit.path, step)) for step in reversed(_steps(old)) if not holds(new, step))
    elif not (holds(parent, edit.path[-1]) and same(old, new)):
        yield edit._replace(value=new)


def _steps(container: Any) -> list[Any]:
    return list(container if isinstance(container, dict) else range(len(container)))


def with_edits(value: Any, edits: list[Edit]) -> Any:
    """An edited copy. The text that a `quote` keeps is not known here, so the value stands in for it."""
    copy = unshared(value)
    for edit in in_order(list({repr(edit): edit for edit in edits}.values())):
        carry_out(edit._replace(value=str(dig(copy, *edit.path))) if edit.action == "quote" else edit, copy)
    return copy


def carry_out(edit: Edit, document: Any) -> None:
    """Changes `document` in place. A `quote` must carry the text as its value."""
    if edit.action in ("set", "quote"):
        _put(document, edit.path, unshared(edit.value))
        return
    parent, step = dig(document, *edit.path[:-1]), edit.path[-1]
    if not holds(parent, step):
        raise CannotFixError("the field is not written in this file")
    if edit.action == "remove":
        del parent[step]
    elif holds(parent, edit.value) or not isinstance(parent, dict):
        raise CannotFixError("a field of the new name is there already")
    else:
        parent[edit.value] = parent.pop(step)


def _put(container: Any, path: FieldPath, value: Any) -> None:
    step, rest = path[0], path[1:]
    if rest and dig(container, step) is not None:
        _put(container[step], rest, value)
    elif holds(container, step) or (isinstance(container, dict) and isinstance(step, str)):
        container[step] = nested(rest, value)
    elif isinstance(container, list) and step == len(container):
        container.append(nested(rest, value))
    else:
        raise CannotFixError("the file has no place for the field")


class Claims:
    """Paths that are spoken for, with everything above and below them."""

    def __init__(self) -> None:
        self._paths: set[tuple[object, ...]] = set()
        self._ancestors: set[tuple[object, ...]] = set()

    def add(self, path: tuple[object, ...]) -> None:
        self._paths.add(path)
        self._ancestors.update(path[:depth] for depth in range(len(path)))

    def touches(self, path: tuple[object, ...]) -> bool:
        return path in self._ancestors or any(path[:depth] in self._paths for depth in range(len(path) + 1))
