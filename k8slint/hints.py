"""What k8slint uses of `typing`, in forms that are quick to load. The real ones would add a quarter to a short run.

A type checker sees the real ones. So does a program that has imported `typing` already, except for NamedTuple: the
real one compiles a constructor for each class, and here those with as many fields share one.
"""

from __future__ import annotations

import sys
from collections import namedtuple
from functools import cache
from types import CodeType, FunctionType

__all__ = [
    "TYPE_CHECKING", "Any", "ClassVar", "Generic", "Literal", "NamedTuple", "NoReturn", "Protocol",
    "TextIO", "TypeAlias", "TypeVar", "cast",
]  # fmt: skip

TYPE_CHECKING = False

if TYPE_CHECKING or "typing" in sys.modules:
    from typing import Any, ClassVar, Generic, Literal, NoReturn, Protocol, TextIO, TypeAlias, TypeVar, cast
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
    Any = NoReturn = TextIO = TypeAlias = object


_new_tuple = tuple.__new__
_Field: Any = type(vars(namedtuple("One", "field"))["field"])
"""Twice as quick as a property."""


class _Maker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, body)
        fields = tuple(body["__annotations__"])
        defaults = tuple(body[field] for field in fields if field in body)
        code = _constructor(len(fields)).replace(co_varnames=("_cls", *fields))  # So they can be given by name.
        body |= {field: _Field(index, None) for index, field in enumerate(fields)}
        body |= {"__slots__": (), "__match_args__": fields, "_fields": fields}
        return type(name, (_Named,), body | {"__new__": FunctionType(code, globals(), name, defaults)})


@cache
def _constructor(size: int) -> CodeType:
    fields = "".join(f"_{index}, " for index in range(size))
    code: CodeType = eval(f"lambda _cls, {fields}: _new_tuple(_cls, ({fields}))").__code__
    return code


class _Named(tuple[Any, ...]):
    __slots__ = ()
    _fields: tuple[str, ...]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), self[:]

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
