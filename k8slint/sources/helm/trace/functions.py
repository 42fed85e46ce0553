"""The template functions that pass values on, choose between them or test them. Any other gives Unknown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from k8slint.sources.traced import Traced

_KINDS: dict[str, type] = {
    "map": dict,
    "map[string]interface {}": dict,
    "slice": list,
    "[]interface {}": list,
    "string": str,
    "bool": bool,
    "invalid": type(None),
}


class Unknown(Traced):
    """A value that we do not work out. `parts` went into it."""

    __slots__ = ("parts",)

    def __init__(self, *parts: Traced) -> None:
        super().__init__(None)
        self.parts = tuple(dict.fromkeys(inner for part in parts for inner in parts_of(part)))


def parts_of(value: Traced) -> tuple[Traced, ...]:
    return value.parts if isinstance(value, Unknown) else (value,)


def truth(value: Traced) -> bool | None:
    return None if isinstance(value, Unknown) else bool(value.value)


def _first_set(*choices: Traced) -> Traced:
    """If none is set, the first is the one that a user would set."""
    for index, choice in enumerate(choices):
        if truth(choice) is None:
            return Unknown(*choices[index:])
        if truth(choice):
            return choice
    return choices[0]


def _default(fallback: Traced, given: Traced) -> Traced:
    is_printed = fallback.value in (0, False) and truth(given) is False
    return fallback if is_printed else _first_set(given, fallback)


def _and(*terms: Traced) -> Traced:
    """The one term that is unset, if setting it would be enough."""
    failing = [term for term in terms if not truth(term)]
    if len(failing) > 1:
        return Traced(False) if any(truth(term) is False for term in failing) else Unknown()
    return failing[0] if failing else terms[-1]


def _ternary(yes: Traced, no: Traced, test: Traced) -> Traced:
    if truth(test) is None:
        return Unknown(yes, no)
    return yes if truth(test) else no


def _dict(*pairs: Traced) -> Traced:
    return Traced({str(key.value): value for key, value in zip(pairs[::2], pairs[1::2], strict=False)})


def _merged_maps(high: Traced, low: Traced) -> Traced:
    if not truth(high):
        return low
    if not (high.entries and low.entries):
        return high
    both = {key: _merged_maps(node, low.entries[key]) for key, node in high.entries.items() if key in low.entries}
    return Traced(low.entries | high.entries | both)


def _filtered(source: Traced, keys: Sequence[Traced], *, keep: bool) -> Traced:
    names = [key.value for key in keys]
    return Traced({key: node for key, node in source.entries.items() if (key in names) == keep})


def _kind_is(name: Traced, value: Traced) -> Traced:
    """A number's kind depends on where it was written, so that is left open."""
    wanted = _KINDS.get(str(name.value))
    return Traced(isinstance(value.value, wanted)) if wanted else Unknown()


LENIENT_FUNCTIONS: dict[str, Callable[..., Traced]] = {
    "default": _default,
    "coalesce": _first_set,
    "or": _first_set,
    "and": _and,
    "ternary": _ternary,
    "dict": _dict,
    "list": lambda *items: Traced(list(items)),
    **dict.fromkeys(("required", "deepCopy", "mustDeepCopy", "toString", "int", "int64"), lambda *args: args[-1]),
}
"""These can do with unknown arguments."""

STRICT_FUNCTIONS: dict[str, Callable[..., Traced]] = {
    "not": lambda value: Traced(not value.value),
    "empty": lambda value: Traced(not value.value),
    "eq": lambda one, *others: Traced(any(one.value == other.value for other in others)),
    "ne": lambda one, other: Traced(one.value != other.value),
    **dict.fromkeys(("kindIs", "typeIs"), _kind_is),
    "hasKey": lambda source, key: Traced(str(key.value) in source.entries),
    **dict.fromkeys(("merge", "mustMerge"), lambda *maps: reduce(_merged_maps, maps)),
    **dict.fromkeys(("mergeOverwrite", "mustMergeOverwrite"), lambda *maps: reduce(_merged_maps, reversed(maps))),
    "omit": lambda source, *keys: _filtered(source, keys, keep=False),
    "pick": lambda source, *keys: _filtered(source, keys, keep=True),
    "join": lambda _, source: Unknown(*(source.items or [source])),
    "concat": lambda *lists: Traced([item for source in lists for item in source.items]),
    "append": lambda source, item: Traced([*source.items, item]),
}
"""These need every argument to be known."""
