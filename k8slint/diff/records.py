"""The records of a diff. Their fields are those of the JSON output."""

from __future__ import annotations

from k8slint.hints import Any, Literal
from k8slint.kube.workloads import QosClass
from k8slint.record import Record
from k8slint.results import LintResult


class Totals(Record):
    """Of all the pods of an environment."""

    pods: int
    requests: dict[str, str]
    limits: dict[str, str]
    fits: bool | None = None
    """Into the quotas and onto the nodes. None where neither is known."""
    cost: float | None = None


class Pods(Record):
    """The amounts are those of one pod."""

    replicas: int | None
    """None for one on each node."""
    qos_class: QosClass
    requests: dict[str, str]
    limits: dict[str, str]


class FieldChange(Record, internal=("label", "is_reordering")):
    """`before` or `after` is None where the field is absent."""

    path: str
    before: Any
    after: Any
    file: str
    line: int | None
    in_base: bool
    """The line is gone, so `file` and `line` are those of the base."""
    label: str = ""
    """The path for people: shorter, and with the names of list items."""
    is_reordering: bool = False


class Change(Record):
    kind: str
    name: str
    namespace: str | None
    change: Literal["added", "removed", "changed"]
    restarts: bool
    refused: bool
    before: Pods | None
    after: Pods | None
    fields: tuple[FieldChange, ...]
    risks: tuple[str, ...]
    """What is lost or goes unnoticed, although the cluster accepts the change."""
    kept_by: str | None
    """For a removed object: the setting that leaves it in the cluster."""


class EnvironmentDiff(Record):
    name: str | None
    """None for what no environment deploys."""
    before: Totals | None
    after: Totals | None
    """None where the change does not reach the environment, so that it was not rendered."""
    changes: tuple[Change, ...]
    not_compared: tuple[str, ...]
    """Why some objects are in neither the changes nor the totals."""
    misfits: tuple[str, ...]
    """Why the head does not fit."""


class DiffResult(LintResult, kw_only=True):
    """`findings` are the new ones, and those of objects that could not be compared."""

    base: str
    head: str
    """Each is a commit, an environment's name, or `the working tree`."""
    environments: tuple[EnvironmentDiff, ...]
    fixed: int

    @property
    def is_all_compared(self) -> bool:
        return not any(environment.not_compared for environment in self.environments)
