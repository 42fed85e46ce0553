"""Checks a value against its type, and returns it cleaned so that no later step meets a wrong type."""

from __future__ import annotations

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem
from k8slint.kube.schemas.scalars import ACCEPTS, ZERO_VALUES, meant
from k8slint.kube.schemas.table import fields, is_struct

_MOST_PROBLEMS = 25_000
"""Of one object. A file with so many is refused whole, so the rest need no words."""
_DROPPED = object()


class Walker:
    def __init__(self, version: int, *, explain: bool = True) -> None:
        self.problems: list[Problem] = []
        self.lost: list[FieldPath] = []
        """Where a value was dropped, or would stand if its key were right."""
        self._version = version
        self._explain = explain
        self._enclosing: list[tuple[str, FieldPath]] = []

    def decode(self, value: Any, type_name: str, path: FieldPath) -> Any:
        """A value that is not null, cleaned, or None if nothing of it can be used.

        Most need no cleaning, and then it is the very same value: keeping both would double the memory of a run.
        """
        if type_name in ACCEPTS:
            if ACCEPTS[type_name](value):
                return str(value) if type_name == "quantity" else value
        elif type_name[0] == "[":
            if type(value) is list:
                return self._list(value, type_name[2:], path)
        elif type(value) is dict:
            changes = (
                self._map(value, type_name[2:], path) if type_name[0] == "{" else self._struct(value, type_name, path)
            )
            return _changed(value, changes) if changes else value
        return self._wrong_type(value, type_name, path)

    def _list(self, value: list[Any], type_name: str, path: FieldPath) -> list[Any]:
        """An unusable item keeps its place, so that the paths of the others stay right."""
        items = value
        for index, item in enumerate(value):
            if type_name == "string" and type(item) is str:
                continue
            cleaned = None if item is None else self.decode(item, type_name, (*path, index))
            if cleaned is None or cleaned is not item:
                items = list(value) if items is value else items
                items[index] = _zero_value(type_name) if cleaned is None else cleaned
        return items

    def _map(self, value: Json, type_name: str, path: FieldPath) -> Json:
        """The entries that change."""
        changes = {}
        for key, item in value.items():
            if type_name == "string" and type(item) is str:
                continue
            if item is None:
                changes[key] = _zero_value(type_name)
            elif (cleaned := self.decode(item, type_name, (*path, key))) is not item:
                changes[key] = _DROPPED if cleaned is None else cleaned
        return changes

    def _struct(self, value: Json, type_name: str, path: FieldPath) -> Json:
        """The fields that change."""
        types = fields(type_name, self._version)
        changes = {}
        self._enclosing.append((type_name, path))
        for key, item in value.items():
            item_type = types.get(key)
            if item_type == "string" and type(item) is str:
                continue
            if item_type is None:
                self._unknown_field(value, key)
            if item_type is None or item is None:
                changes[key] = _DROPPED
            elif (cleaned := self.decode(item, item_type, (*path, key))) is not item:
                changes[key] = _DROPPED if cleaned is None else cleaned
        self._enclosing.pop()
        return changes

    def _unknown_field(self, struct: Json, key: str) -> None:
        if self._explain and len(self.problems) < _MOST_PROBLEMS:
            from k8slint.kube.schemas.unknown_fields import explain_unknown_field

            problem, intended = explain_unknown_field(struct, key, self._enclosing, self._version)
            self.problems.append(problem)
            if intended:
                self.lost.append(intended)

    def _wrong_type(self, value: Any, type_name: str, path: FieldPath) -> Any:
        if self._explain and len(self.problems) < _MOST_PROBLEMS:
            from k8slint.kube.schemas.wrong_types import explain_wrong_type

            self.problems.append(explain_wrong_type(value, type_name, path))
        self.lost.append(path)
        return meant(value, type_name)


def _changed(value: Json, changes: Json) -> Json:
    return {key: item for key, item in (value | changes).items() if item is not _DROPPED}


def _zero_value(type_name: str) -> Any:
    if type_name[0] == "[":
        return []
    return {} if type_name[0] == "{" or is_struct(type_name) else ZERO_VALUES.get(type_name, 0)
