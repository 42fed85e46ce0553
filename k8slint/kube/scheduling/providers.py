"""What managed Kubernetes services keep back of a machine, by their published formulas."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from k8slint.kube.quantity import GI, LARGEST, MI, UNIT, Amounts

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
