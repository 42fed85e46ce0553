"""The records of `resources` and `environments`. A check does not import these."""

from __future__ import annotations

from k8slint.hints import Literal
from k8slint.record import Record
from k8slint.results import NotChecked, RunResult


class ContainerResources(Record):
    """Values after all defaulting. None means that there is no such setting, or that it is not known."""

    name: str
    role: Literal["init", "sidecar", "app"]
    file: str
    line: int | None
    requests: dict[str, str]
    limits: dict[str, str]
    cpu_shares: int
    cpu_weight: int
    cpu_weight_linear: int
    cfs_quota_us: int | None
    cfs_period_us: int
    memory_limit_bytes: int | None
    oom_score_adj: int | None


class WorkloadResources(Record):
    """`requests` and `limits` are one pod's totals, overhead included."""

    file: str
    line: int | None
    kind: str
    name: str
    namespace: str | None
    replicas: int | None
    qos_class: Literal["Guaranteed", "Burstable", "BestEffort"]
    priority_class: str | None
    requests: dict[str, str]
    limits: dict[str, str]
    unlimited: tuple[str, ...]
    """`cpu` or `memory`, if some container has no such limit: then neither has the pod, whatever `limits` says."""
    refusal: str | None
    """Why the API server refuses the workload, in which case the numbers never take effect."""
    render: str | None
    """The name of the task that rendered it."""
    containers: tuple[ContainerResources, ...]
    part: str | None = None
    """Which of a custom resource's several sets of pods this is, such as an Elasticsearch's node set."""
    environment: str | None = None


class ResourcesResult(RunResult, kw_only=True):
    """One entry for each pod template."""

    workloads: tuple[WorkloadResources, ...]


class RenderSummary(Record):
    """`objects` is None where it could not be rendered. `renders` are those that its deployers ask for."""

    name: str
    folder: str
    objects: int | None
    renders: tuple[RenderSummary, ...]


class EnvironmentSummary(Record):
    name: str
    roots: tuple[str, ...]
    objects: int
    workloads: int
    not_checked: tuple[NotChecked, ...]
    renders: tuple[RenderSummary, ...]


class EnvironmentsResult(RunResult, kw_only=True):
    environments: tuple[EnvironmentSummary, ...]
    undeployed_objects: int
