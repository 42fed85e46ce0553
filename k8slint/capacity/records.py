"""The records of a plan. Their fields are those of the JSON output."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from k8slint.kube.workloads import QosClass
from k8slint.results import RunResult

Quantities: TypeAlias = dict[str, str]
ScenarioName: TypeAlias = Literal["at-rest", "autoscaled", "rollout", "peak", "node-lost"]


@dataclass(frozen=True, slots=True)
class Replicas:
    """Some pods of one workload."""

    kind: str
    name: str
    namespace: str | None
    count: int


@dataclass(frozen=True, slots=True)
class Pending(Replicas):
    reason: str
    certain: bool
    """No placement exists. If false, the orders that were tried found none."""
    shortfall: Quantities
    """What one pod lacks on the node that has most of it free."""
    file: str
    line: int | None


@dataclass(frozen=True, slots=True)
class ContainerShare:
    name: str
    cpu_when_busy: str
    throttled: bool
    """Its limit holds it there, and not its neighbours."""


@dataclass(frozen=True, slots=True)
class Resident(Replicas):
    """The amounts are those of one pod."""

    qos_class: QosClass
    priority: int
    requests: Quantities
    limits: Quantities
    containers: tuple[ContainerShare, ...]


@dataclass(frozen=True, slots=True)
class Eviction(Replicas):
    reason: str


@dataclass(frozen=True, slots=True)
class NodePlan:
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


@dataclass(frozen=True, slots=True)
class QuotaLine:
    resource: str
    hard: str
    used: str
    peak: str
    headroom: str
    peak_headroom: str


@dataclass(frozen=True, slots=True)
class QuotaPlan:
    name: str
    file: str
    line: int | None
    resources: tuple[QuotaLine, ...]


@dataclass(frozen=True, slots=True)
class NamespacePlan:
    name: str | None
    pods: int
    peak_pods: int
    requests: Quantities
    limits: Quantities
    peak_requests: Quantities
    peak_limits: Quantities
    quotas: tuple[QuotaPlan, ...]


@dataclass(frozen=True, slots=True)
class NodesNeeded:
    count: int | None
    """A placement on this many was found. None if it takes more nodes than a cluster can have."""
    at_least: int
    """Fewer cannot hold the sum of the requests."""
    pools: dict[str, int]
    left_out: int
    """The pods that stayed Pending however many nodes of these kinds were added."""


@dataclass(frozen=True, slots=True)
class Scenario:
    name: ScenarioName
    fits: bool
    pods: int
    pending: tuple[Pending, ...]
    over_quota: tuple[str, ...]
    tight: bool = False
    """It fits only if the nodes are packed, which the scheduler does not do by default."""
    nodes_needed: NodesNeeded | None = None
    lost_node: str | None = None
    same_as: ScenarioName | None = None
    """An earlier scenario with the same pods, as `at-rest` is for `autoscaled` if nothing has an autoscaler."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanResult(RunResult):
    nodes: tuple[NodePlan, ...]
    namespaces: tuple[NamespacePlan, ...]
    scenarios: tuple[Scenario, ...]
    """The first is `at-rest`, which `nodes` shows."""
    notes: tuple[str, ...]
    """How the input was counted, where that is not plain."""
