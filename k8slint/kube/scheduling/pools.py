"""Nodes that are described rather than listed, and what managed services keep back of such a machine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from k8slint.hints import NamedTuple
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.quantity import GI, LARGEST, MI, UNIT, Amounts
from k8slint.kube.scheduling.nodes import DEFAULT_POD_SLOTS, ZONE, Node, Taint, as_scheduled

_KUBELET_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
# The kubelet and the cloud providers still set each of these under its old name too.
_OLD_LABELS = {
    "kubernetes.io/os": "beta.kubernetes.io/os",
    "kubernetes.io/arch": "beta.kubernetes.io/arch",
    "node.kubernetes.io/instance-type": "beta.kubernetes.io/instance-type",
    "topology.kubernetes.io/region": "failure-domain.beta.kubernetes.io/region",
    ZONE: "failure-domain.beta.kubernetes.io/zone",
}


class Pool(NamedTuple):
    amounts: Amounts
    """Allocatable, or with a provider the size of the machine."""
    name: str = ""
    size: int = 1
    provider: str | None = None
    zones: tuple[str, ...] = ()
    labels: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()
    price: float | None = None
    """Of one node, in the user's own currency and period."""

    def allocatable(self, version: int) -> Amounts:
        amounts = {"pods": DEFAULT_POD_SLOTS * UNIT} | as_scheduled(self.amounts)
        return allocatable_of(amounts, self.provider, version) if self.provider else amounts

    def nodes(self, version: int) -> list[Node]:
        """They take the zones in turn."""
        allocatable = self.allocatable(version)
        nodes = []
        for number in range(self.size):
            name = f"{self.name}-{number + 1}"
            zone = {ZONE: self.zones[number % len(self.zones)]} if self.zones else {}
            labels = {**_KUBELET_LABELS, **zone, **self.labels, HOSTNAME: name}
            labels = {old: labels[key] for key, old in _OLD_LABELS.items() if key in labels} | labels
            nodes.append(
                Node(
                    name,
                    self.name,
                    allocatable,
                    labels,
                    self.taints,
                    bool(self.provider),
                    is_described=True,
                    price=self.price,
                )
            )
        return nodes


_EVICTION_THRESHOLD = 100 * MI
_GKE_RESERVES_BY_POD_SLOTS = 37

# Where each tier starts, and the hundredths of a percent that are reserved of it.
_CPU_TIERS = ((0, 600), (UNIT, 100), (2 * UNIT, 50), (4 * UNIT, 25))
_AKS_CPU_TIERS = ((0, 600), (UNIT, 400), (2 * UNIT, 200), (4 * UNIT, 100))
_MEMORY_TIERS = ((0, 2500), (4 * GI, 2000), (8 * GI, 1000), (16 * GI, 600), (128 * GI, 200))


def allocatable_of(machine: Amounts, provider: str, version: int) -> Amounts:
    """`machine` has `cpu`, `memory` and `pods`. What is left may be negative."""
    cpu, memory = PROVIDERS[provider](machine["cpu"], machine["memory"], machine["pods"] // UNIT, version)
    left = machine["memory"] - memory - _EVICTION_THRESHOLD
    return machine | {"cpu": machine["cpu"] - cpu, "memory": left // MI * MI}


def _gke(cpu: int, memory: int, pod_slots: int, version: int) -> tuple[int, int]:
    of_cpu = _tiered(cpu, _CPU_TIERS)
    of_memory = _tiered(memory, _MEMORY_TIERS) if memory >= GI else 255 * MI
    if version >= _GKE_RESERVES_BY_POD_SLOTS:
        return min(of_cpu, UNIT), min(of_memory, (15 * pod_slots + 500) * MI)
    return of_cpu, of_memory


def _eks(cpu: int, memory: int, pod_slots: int, version: int) -> tuple[int, int]:
    return _tiered(cpu, _CPU_TIERS), (11 * pod_slots + 255) * MI


def _aks(cpu: int, memory: int, pod_slots: int, version: int) -> tuple[int, int]:
    """The documentation says MB, and treats the threshold of 100Mi as 100 of them."""
    return _tiered(cpu, _AKS_CPU_TIERS), min((20 * pod_slots + 50) * MI, memory // 4)


def _tiered(amount: int, tiers: Sequence[tuple[int, int]]) -> int:
    spans = pairwise((*tiers, (LARGEST, 0)))
    return sum(max(0, min(amount, end) - start) * share // 10_000 for (start, share), (end, _) in spans)


PROVIDERS: dict[str, Callable[[int, int, int, int], tuple[int, int]]] = {"gke": _gke, "eks": _eks, "aks": _aks}
"""Each gives the CPU and the memory that are reserved."""
