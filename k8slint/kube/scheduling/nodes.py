"""A node as the scheduler sees it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from k8slint.hints import NamedTuple
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.objects import KubeObject
from k8slint.kube.quantity import LARGEST, UNIT, Amounts, format_roughly, parse_amounts, whole_units

ZONE = "topology.kubernetes.io/zone"
DEFAULT_POD_SLOTS = 110
MOST_NODES = 5_000
"""The largest cluster that Kubernetes supports."""

_MANAGED_POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "karpenter.sh/nodepool",
)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Node(NamedTuple):
    name: str
    pool: str
    allocatable: Amounts
    labels: Mapping[str, str]
    taints: tuple[Taint, ...] = ()
    is_managed: bool = False
    """GKE, EKS and AKS let a pod tolerate a taint that is named after an extended resource which it requests."""
    is_described: bool = False
    """Made from a pool's description: its name is invented, and the size of its disk may be unknown."""
    price: float | None = None

    def offers(self, resource: str) -> int:
        is_unknown = self.is_described and resource == "ephemeral-storage"
        return self.allocatable.get(resource, LARGEST if is_unknown else 0)

    def renamed(self, name: str) -> Node:
        labels = {**self.labels, HOSTNAME: name} if HOSTNAME in self.labels else self.labels
        return self._replace(name=name, labels=labels)


def nodes_of(objects: Iterable[KubeObject]) -> list[Node]:
    """A Node with no amounts in its `status` only labels or taints some node, and is passed over."""
    return [node for obj in objects if obj.key == "Node" and (node := _node(obj))]


def as_scheduled(amounts: Amounts) -> Amounts:
    """The scheduler counts CPU in thousandths, and all else in whole units."""
    return {name: max(0, amount if name == "cpu" else whole_units(amount) * UNIT) for name, amount in amounts.items()}


def _node(obj: KubeObject) -> Node | None:
    status = obj.data.get("status", {})
    if not (quantities := status.get("allocatable") or status.get("capacity")):
        return None
    allocatable = {"pods": DEFAULT_POD_SLOTS * UNIT} | as_scheduled(parse_amounts(quantities))
    taints = [Taint(*(taint.get(field, "") for field in Taint._fields)) for taint in obj.spec.get("taints", ())]
    if obj.spec.get("unschedulable") and CORDON not in taints:
        taints.append(CORDON)
    labels = obj.metadata.get("labels", {})
    managed_pool = next(filter(None, map(labels.get, _MANAGED_POOL_LABELS)), None)
    cpu, memory = (format_roughly(name, allocatable.get(name, 0)) for name in ("cpu", "memory"))
    pool = managed_pool or labels.get("node.kubernetes.io/instance-type") or f"{cpu} CPU, {memory}"
    return Node(obj.name, pool, allocatable, labels, tuple(taints), is_managed=bool(managed_pool))
