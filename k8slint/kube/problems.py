"""What a rule reports: a path in an object and a message. Lines are found later, by whoever knows the source."""

from __future__ import annotations

from k8slint.hints import TYPE_CHECKING, Any, Literal, NamedTuple
from k8slint.kube.paths import FieldPath

if TYPE_CHECKING:
    from k8slint.kube.objects import KubeObject


class Edit(NamedTuple):
    """`set` writes `value`, making any missing parents. `quote` makes the text as written a string.
    `rename` gives the key the name `value`. `remove` takes the field out.
    """

    action: Literal["set", "quote", "rename", "remove"]
    path: FieldPath
    value: Any = None


class Fix(NamedTuple):
    description: str
    edits: tuple[Edit, ...]
    safe: bool = False
    """True only where there is one thing that the author can have meant."""


class SeeAlso(NamedTuple):
    path: FieldPath
    label: str
    owner: KubeObject | None = None
    """The object that the path is in, if it is not the one reported on."""


class Problem(NamedTuple):
    rule: str
    path: FieldPath
    """For something missing, the path that it would have."""
    message: str
    related: tuple[SeeAlso, ...] = ()
    fix: Fix | None = None
    on_key: bool = False
    """Point at the key, not at its value."""
    is_certain: bool = True
    """False makes it a warning at most, whatever its rule's severity."""
    is_literal: bool = False
    """It is about a part of the value that is written out, so a placeholder elsewhere in the value changes nothing."""


def set_value(path: FieldPath, value: Any, *, safe: bool = False) -> Fix:
    """The commonest fix: one new scalar."""
    shown = str(value).lower() if isinstance(value, bool) else value
    name = next(step for step in reversed(path) if isinstance(step, str))
    return Fix(f"Set {name} to {shown}", (Edit("set", path, value),), safe)
