"""A team's own rules: data that is evaluated, never code that is run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from k8slint.hints import Any, Literal, NamedTuple, TypeAlias
from k8slint.kube.paths import FieldPath

PREFIX = "own/"
"""No built-in rule starts with this, so a later release cannot take a team's id."""

Subject: TypeAlias = Literal["object", "pod", "container"]
SUBJECTS: tuple[Subject, ...] = ("object", "pod", "container")


class Violation(NamedTuple):
    path: FieldPath
    """Within the subject."""
    reason: str
    """In the rule's own terms. It quotes nothing from the manifest, which may be a Secret."""


Test: TypeAlias = Callable[[dict[str, Any]], Iterable[Violation]]
"""Takes `object`, and as far as the subject goes, `pod` and `container`. Raises UndecidedError."""


class OwnRule(NamedTuple):
    subject: Subject
    kinds: tuple[str, ...]
    namespaces: tuple[str, ...]
    message: str
    field: FieldPath
    """Where findings point, within the subject. If empty, the test tells."""
    test: Test
