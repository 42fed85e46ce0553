"""What k8slint uses of `typing`, in forms that are quick to load. The real ones would add a quarter to a short run.

A type checker sees the real ones. So does a program that has imported `typing` already, except for NamedTuple: the
real one compiles a constructor for each class, and here the classes of one length share the code of theirs.
"""

from __future__ import annotations

import sys
from collections import namedtuple
from functools import cache
from types import FunctionType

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


class _Maker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        return _named_tuple(name, body) if bases else super().__new__(cls, name, bases, body)


def _named_tuple(name: str, body: dict[str, Any]) -> type:
    fields = tuple(body["__annotations__"])
    base = _of_length(len(fields))
    code = base.__new__.__code__.replace(co_varnames=("_cls", *fields))
    defaults = tuple(body[field] for field in fields if field in body)
    made = {
        "__new__": FunctionType(code, base.__new__.__globals__, argdefs=defaults),
        "__slots__": (),
        "__match_args__": fields,
        "_fields": fields,
        **{field: vars(base)[numbered] for field, numbered in zip(fields, base._fields, strict=True)},
    }
    return type(name, (base,), {"__repr__": _repr, "_replace": _replace, **body, **made})


@cache
def _of_length(length: int) -> Any:
    return namedtuple("Numbered", [f"item{index}" for index in range(length)])


def _replace(self: Any, /, **changes: Any) -> Any:
    items = list(self)
    for field, item in changes.items():
        items[self._fields.index(field)] = item
    return tuple.__new__(type(self), items)


def _repr(self: Any) -> str:
    return f"{type(self).__name__}({', '.join(f'{field}={item!r}' for field, item in self._asdict().items())})"


if TYPE_CHECKING:
    from typing import NamedTuple
else:
    NamedTuple = _Maker("NamedTuple", (), {})
