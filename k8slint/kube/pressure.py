"""What a node's pods get when all want more: shares of the CPU, and a place in the order of eviction."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from k8slint.hints import NamedTuple
from k8slint.kube.cgroups import CFS_PERIOD_US, MIN_SHARES, cpu_shares, kernel_settings
from k8slint.kube.quantity import UNIT
from k8slint.kube.workloads import Workload


class Cgroup(NamedTuple):
    shares: int
    most: float
    """The millicores that it can use."""
    children: Sequence[Cgroup] = ()
    copies: int = 1
    owner: tuple[Workload, str] | None = None
    """For a container: its workload and its name."""


class Share(NamedTuple):
    millicores: int
    is_throttled: bool


def pod_cgroup(workload: Workload) -> Cgroup:
    containers = []
    for container in workload.running:
        shares, quota, _ = kernel_settings(workload, container)
        most = quota * UNIT / CFS_PERIOD_US if quota else math.inf
        containers.append(Cgroup(shares, most, owner=(workload, container.name)))
    pod_limit = workload.pod_level and workload.pod_level.limits.get("cpu")
    most = min(sum(container.most for container in containers), pod_limit or math.inf)
    return Cgroup(cpu_shares(workload.charged.requests.get("cpu", 0)), most, containers)


def busy_shares(millicores: int, pods: Mapping[Workload, Cgroup]) -> dict[tuple[Workload, str], Share]:
    """Guaranteed pods stand beside one cgroup for all Burstable pods and one, with the least shares, for the rest."""
    top = [cgroup for workload, cgroup in pods.items() if workload.qos == "Guaranteed"]
    for qos in ("Burstable", "BestEffort"):
        if group := [cgroup for workload, cgroup in pods.items() if workload.qos == qos]:
            shares = sum(pod.shares * pod.copies for pod in group) if qos == "Burstable" else MIN_SHARES
            top.append(Cgroup(shares, sum(pod.most * pod.copies for pod in group), group))
    return dict(_divide(millicores, top))


def _divide(millicores: float, siblings: Sequence[Cgroup]) -> Iterator[tuple[tuple[Workload, str], Share]]:
    """By shares. What a limit keeps one from using goes to the others."""
    shares = sum(cgroup.shares * cgroup.copies for cgroup in siblings)
    for cgroup in sorted(siblings, key=lambda cgroup: cgroup.most / cgroup.shares):
        each = min(cgroup.most, millicores * cgroup.shares / shares)
        millicores -= each * cgroup.copies
        shares -= cgroup.shares * cgroup.copies
        if cgroup.owner:
            yield cgroup.owner, Share(round(each), math.isclose(each, cgroup.most))
        else:
            yield from _divide(each, cgroup.children)


def most_memory(workload: Workload) -> int | None:
    """What the pod can use once it has started. None if nothing limits it."""
    limits = [workload.limit_in_force(container, "memory") for container in workload.running]
    if not all(limit > 0 for limit in limits):
        return None
    pod_limit = workload.pod_level and workload.pod_level.limits.get("memory")
    return min(sum(limits), pod_limit or sum(limits)) + workload.overhead.get("memory", 0)


def eviction_rank(priority: int, request: int, usage: int) -> tuple[bool, int, int]:
    """The kubelet's order: those above their request, then the lowest priority, then the furthest above it."""
    return usage <= request, priority, request - usage
