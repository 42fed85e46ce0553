"""What k8slint uses of `typing`, in forms that are quick to load. The real ones would add a quarter to a short run.

A type checker sees the real ones. So does a program that has imported `typing` already, except for NamedTuple: the
real one compiles a constructor for each class, and here they all share one.
"""

from __future__ import annotations

import sys
from collections import namedtuple

__all__ = [
    "TYPE_CHECKING", "Any", "BinaryIO", "ClassVar", "Generic", "Literal", "NamedTuple", "NoReturn", "Protocol",
    "TextIO", "TypeAlias", "TypeVar", "cast",
]  # fmt: skip

TYPE_CHECKING = False

if TYPE_CHECKING or "typing" in sys.modules:
    from typing import Any, BinaryIO, ClassVar, Generic, Literal, NoReturn, Protocol, TextIO, TypeAlias, TypeVar, cast
else:

    class Generic:
        def __class_getitem__(cls, _parameters):
            return cls

    class Literal:
        def __class_getitem__(cls, _texts):
            return str

    def TypeVar(_name, **_variance):  # noqa: N802
        return object

    def cast(_type, value):
        return value

    ClassVar = Protocol = Generic
    Any = BinaryIO = NoReturn = TextIO = TypeAlias = object


_new_tuple = tuple.__new__
_Field: Any = type(vars(namedtuple("One", "field"))["field"])
"""Twice as quick as a property."""


class _Maker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, body)
        fields = tuple(body["__annotations__"])
        defaults = {field: body[field] for field in fields if field in body}
        last = tuple(defaults.values())
        endings = {len(fields) - len(last) + given: last[given:] for given in range(len(last) + 1)}
        body |= {field: _Field(index, None) for index, field in enumerate(fields)}
        body |= {"__slots__": (), "__match_args__": fields, "_fields": fields, "_defaults": defaults}
        return type(name, (_Named,), body | {"_endings": endings})


class _Named(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]
    _defaults: dict[str, Any]
    _endings: dict[int, tuple[Any, ...]]
    """For each number of items that may be given, the defaults that follow them."""

    def __new__(cls, /, *items: Any, **named: Any) -> Any:
        try:
            if not named:
                return _new_tuple(cls, items + cls._endings[len(items)])
            rest = [named.pop(field) if field in named else cls._defaults[field] for field in cls._fields[len(items) :]]
            if not named:
                return _new_tuple(cls, (*items, *rest))
        except KeyError:
            pass
        raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{field}={item!r}' for field, item in self._asdict().items())})"

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> Any:
        items = list(self)
        for field, item in changes.items():
            items[self._fields.index(field)] = item
        return _new_tuple(type(self), items)


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = _Maker("NamedTuple", (), {})
