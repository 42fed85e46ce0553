"""The records of a plan. Their fields are those of the JSON output."""

from __future__ import annotations

from k8slint.hints import Literal, NamedTuple, TypeAlias
from k8slint.kube.workloads import QosClass
from k8slint.record import Record
from k8slint.results import RunResult

Quantities: TypeAlias = dict[str, str]
Scaling: TypeAlias = Literal["at-rest", "autoscaled", "rollout", "peak", "without-jobs"]
Loss: TypeAlias = Literal["node-lost", "zone-lost"]


class WhatIf(NamedTuple):
    """What a scenario assumes: how many pods there are, and what fails while they run."""

    scaling: Scaling = "at-rest"
    loss: Loss | None = None

    @property
    def name(self) -> str:
        if not self.loss:
            return self.scaling
        return self.loss if self.scaling == "at-rest" else f"{self.scaling}+{self.loss}"


class Replicas(Record):
    """Some pods of one workload."""

    kind: str
    name: str
    namespace: str | None
    count: int
    part: str | None
    """Which of a custom resource's several sets of pods these are."""


class Pending(Replicas):
    reason: str
    certain: bool
    """No placement exists. If false, the orders that were tried found none."""
    shortfall: Quantities
    """What one pod lacks on the node that has most of it free."""
    file: str
    line: int | None
    is_job: bool


class Outage(Replicas):
    """A workload with all of its pods on one node, or in one zone."""

    where: str
    recovers: bool
    """At least one pod starts again somewhere else."""


class BrokenBudget(Record):
    """A PodDisruptionBudget that the loss of one node or zone leaves short, until the pods are replaced."""

    name: str
    namespace: str | None
    needs: int
    left: int
    where: str


class ContainerShare(Record):
    name: str
    cpu_when_busy: str
    throttled: bool
    """Its limit holds it there, and not its neighbours."""


class Resident(Replicas):
    """The amounts are those of one pod."""

    qos_class: QosClass
    priority: int
    requests: Quantities
    limits: Quantities
    containers: tuple[ContainerShare, ...]


class Eviction(Replicas):
    reason: str


class NodePlan(Record):
    name: str
    pool: str
    zone: str | None
    allocatable: Quantities
    requests: Quantities
    limits: Quantities
    overcommit: dict[str, float]
    """Limits over allocatable."""
    unlimited: dict[str, int]
    """How many pods have no limit of a resource, and so may use more than `limits` says."""
    pods: tuple[Resident, ...]
    """In the order of `eviction_order`, and then those that are never evicted."""
    eviction_order: tuple[Eviction, ...]


class QuotaLine(Record):
    resource: str
    hard: str
    used: str
    peak: str
    headroom: str
    peak_headroom: str


class QuotaPlan(Record):
    name: str
    file: str
    line: int | None
    resources: tuple[QuotaLine, ...]


class Sums(Record):
    pods: int
    peak_pods: int
    requests: Quantities
    limits: Quantities
    peak_requests: Quantities
    peak_limits: Quantities


class NamespacePlan(Sums):
    name: str | None
    quotas: tuple[QuotaPlan, ...]


class WorkloadPlan(Sums):
    kind: str
    name: str
    namespace: str | None
    part: str | None
    is_job: bool


class PlanTotals(Record):
    all: Sums
    always_running: Sums
    jobs: Sums


class Uncounted(Record):
    """A custom resource that leads to pods, or asks for resources, in a way that is not modelled."""

    kind: str
    name: str
    namespace: str | None
    file: str
    line: int | None
    is_deployer: bool
    """It is Flux's or Argo CD's, and what it deploys could not be rendered in full."""


class Candidate(Record):
    """A cluster of one shape of node alone, sized for the required scenarios."""

    name: str
    count: int | None
    """None if it takes more nodes than a cluster can have."""
    cost: float | None
    allocatable: Quantities
    """Of all the nodes together."""
    idle: Quantities
    """What no pod requests as applied."""
    left_out: tuple[Pending, ...]
    """What stays Pending however many such nodes there are."""

    @property
    def fits(self) -> bool:
        return self.count is not None and not self.left_out


class NodesNeeded(Record):
    count: int | None
    """A placement on this many was found. None if it takes more nodes than a cluster can have."""
    at_least: int
    """Fewer cannot hold the sum of the requests."""
    pools: dict[str, int]
    left_out: int
    """The pods that stayed Pending however many nodes of these kinds were added."""


class Scenario(Record):
    name: str
    fits: bool
    pods: int
    pending: tuple[Pending, ...]
    over_quota: tuple[str, ...]
    tight: bool = False
    """It fits only if the nodes are packed, which the scheduler does not do by default."""
    nodes_needed: NodesNeeded | None = None
    lost_node: str | None = None
    same_as: str | None = None
    """An earlier scenario with the same pods, as `at-rest` is for `autoscaled` if nothing has an autoscaler."""
    lost_zone: str | None = None
    outages: tuple[Outage, ...] = ()
    """Over the loss of each node or zone in turn, and not only of the worst."""
    broken_budgets: tuple[BrokenBudget, ...] = ()


class ClusterPlan(Record, kw_only=True):
    """Of one cluster."""

    environment: str | None
    nodes: tuple[NodePlan, ...]
    namespaces: tuple[NamespacePlan, ...]
    scenarios: tuple[Scenario, ...]
    """The first is `at-rest`, which `nodes` shows."""
    required: tuple[str, ...]
    """The scenarios that decide the exit code, `at-rest` first."""
    workloads: tuple[WorkloadPlan, ...]
    totals: PlanTotals
    uncounted: tuple[Uncounted, ...]
    cost: float | None
    """Of all the nodes, if each has a price."""
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...]
    """How the input was counted, where that is not plain."""

    @property
    def failure(self) -> Scenario | None:
        """The first required scenario that does not fit."""
        return next((each for each in self.scenarios if each.name in self.required and not each.fits), None)

    @property
    def passes(self) -> bool:
        """With no nodes of its own, some candidate must hold it all."""
        has_home = bool(self.nodes) or not self.candidates or any(each.fits for each in self.candidates)
        return has_home and not self.failure


class PlanResult(RunResult, kw_only=True):
    plans: tuple[ClusterPlan, ...]

    @property
    def passes(self) -> bool:
        return all(plan.passes for plan in self.plans)
