"""What the kubelet, with its default settings, makes of a container's resources."""

from __future__ import annotations

import math

from k8slint.hints import Literal, NamedTuple
from k8slint.kube import versions
from k8slint.kube.quantity import LARGEST, UNIT, whole_units
from k8slint.kube.workloads import Container, Workload, aggregate

WeightFormula = Literal["quadratic", "linear"]

CFS_PERIOD_US = 100_000
MIN_CFS_QUOTA_US = 1_000
MIN_SHARES = 2
MAX_SHARES = 262_144
LARGEST_CPU = (2**63 - 1) // CFS_PERIOD_US
"""Above this many millicores the kubelet's arithmetic overflows."""

_PROTECTED_OOM_SCORE = -997
_BEST_EFFORT_OOM_SCORE = 1000


class KernelSettings(NamedTuple):
    cpu_shares: int
    cfs_quota_us: int | None
    memory_limit_bytes: int | None


def kernel_settings(workload: Workload, container: Container) -> KernelSettings:
    cpu_limit = workload.limit_in_force(container, "cpu")
    memory_limit = workload.limit_in_force(container, "memory")
    return KernelSettings(
        cpu_shares(container.requests.get("cpu", cpu_limit)),
        cfs_quota_us(cpu_limit),
        whole_units(memory_limit) if 0 < memory_limit <= LARGEST else None,
    )


def cpu_shares(millicores: int) -> int:
    return max(MIN_SHARES, min(millicores * 1024 // UNIT, MAX_SHARES))


def cfs_quota_us(millicores: int) -> int | None:
    return max(millicores * CFS_PERIOD_US // UNIT, MIN_CFS_QUOTA_US) if 0 < millicores <= LARGEST_CPU else None


def cpu_weight(shares: int, formula: WeightFormula = "quadratic") -> int:
    """cgroup v2's `cpu.weight`. Quadratic from runc 1.3.2 and crun 1.23; linear before, and for a pod's cgroup."""
    if formula == "linear":
        return 1 + (shares - MIN_SHARES) * 9999 // (MAX_SHARES - MIN_SHARES)
    if shares in (MIN_SHARES, MAX_SHARES):
        return 1 if shares == MIN_SHARES else 10_000
    # The runtimes define this one in floating point, so floats are what reproduces it.
    bits = math.log2(shares)
    return math.ceil(math.pow(10, (bits * bits + 125 * bits) / 612 - 7 / 34))


def oom_score_adj(workload: Workload, container: Container, node_bytes: int | None, version: int) -> int | None:
    """None for a Burstable container when the node's memory is not known."""
    if workload.qos == "Guaranteed" or workload.pod.spec.get("priorityClassName") == "system-node-critical":
        return _PROTECTED_OOM_SCORE
    if workload.qos == "BestEffort":
        return _BEST_EFFORT_OOM_SCORE
    if not node_bytes:
        return None
    request = _memory_request(container)
    if container.role == "sidecar" and version >= versions.SIDECAR_OOM_SCORE:
        apps = (_memory_request(other) for other in workload.containers if other.role == "app")
        request = max(request, min(apps, default=0))
    score = 1000 - 1000 * (request + _share_of_pod_request(workload)) // node_bytes
    return max(1000 + _PROTECTED_OOM_SCORE, min(score, _BEST_EFFORT_OOM_SCORE - 1))


def _memory_request(container: Container) -> int:
    return whole_units(container.requests.get("memory", 0))


def _share_of_pod_request(workload: Workload) -> int:
    """What the pod requests beyond its containers is split evenly between them."""
    if not workload.pod_level or not workload.pod_level.requests.get("memory"):
        return 0
    claimed = aggregate(workload.containers, "requests").get("memory", 0)
    return (whole_units(workload.pod_level.requests["memory"]) - whole_units(claimed)) // len(workload.containers)
