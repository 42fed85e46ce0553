"""The base class of all that a run returns."""

from __future__ import annotations

from functools import cache

from k8slint.hints import TYPE_CHECKING, Any, ClassVar, NoReturn

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


_set_attribute = object.__setattr__


class _AsInDataclass:
    """An attribute by which `dataclasses.asdict`, `fields` and `replace` know a dataclass."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, _record: object, owner: type) -> Any:
        return getattr(_dataclass_like(owner), self._name)


@dataclass_transform(frozen_default=True)
class Record:
    """Behaves as a frozen dataclass. Importing `dataclasses` and defining them would add a fifth to a short run.

    A field is neither API nor JSON if its name starts with `_`, or the class names it as `internal`.
    """

    __dataclass_fields__: ClassVar[Any] = _AsInDataclass()
    __dataclass_params__: ClassVar[Any] = _AsInDataclass()
    _fields: ClassVar[tuple[str, ...]] = ()
    _names: ClassVar[frozenset[str]]
    _public_fields: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, internal: tuple[str, ...] = (), *, kw_only: bool = False) -> None:
        """`kw_only` is for the type checker."""
        own = tuple(cls.__annotations__)
        cls._fields += own
        cls._names = frozenset(cls._fields)
        cls._public_fields += tuple(name for name in own if name[0] != "_" and name not in internal)
        cls._defaults = cls._defaults | {name: vars(cls)[name] for name in own if name in vars(cls)}
        cls.__match_args__ = cls._fields  # type: ignore[attr-defined, misc]

    def __init__(self, *ordered: Any, **named: Any) -> None:
        values = named if len(named) == len(self._fields) else self._defaults | named
        if ordered:
            values.update(zip(self._fields, ordered))  # noqa: B905  (The keyword would take a fifth of the time.)
        if not (self._names.issuperset(named) and len(ordered) + len(named) <= len(values) == len(self._fields)):
            raise TypeError(f"{type(self).__name__} takes {', '.join(self._fields)}")
        _set_attribute(self, "__dict__", values)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)

    __replace__ = _replace

    def _public(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._public_fields}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._public() == other._public()

    def __hash__(self) -> int:
        return hash(tuple(self._public().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._public().items())})"

    def __setattr__(self, name: str, _value: object = None) -> NoReturn:
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    __delattr__ = __setattr__


@cache
def _dataclass_like(record: type[Record]) -> type:
    from dataclasses import MISSING, field, make_dataclass
    from typing import get_type_hints

    types = get_type_hints(record)
    fields = [(name, types[name], field(default=record._defaults.get(name, MISSING))) for name in record._fields]
    return make_dataclass(record.__name__, fields, frozen=True, kw_only=True)
