"""The record of each node: its sums, its pods' shares of the CPU, and their order of eviction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

from k8slint.capacity.records import ContainerShare, Eviction, NodePlan, Quantities, Resident
from k8slint.hints import NamedTuple
from k8slint.kube import pressure
from k8slint.kube.quantity import Amounts, format_amounts, format_quantity, format_roughly
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.nodes import ZONE, Node, as_scheduled
from k8slint.kube.scheduling.pods import CRITICAL_PRIORITY, Pod
from k8slint.kube.workloads import QOS_RESOURCES


class _Facts(NamedTuple):
    """What holds for a pod on any node."""

    limits: Amounts
    unlimited: list[str]
    written: tuple[Quantities, Quantities]
    cgroup: pressure.Cgroup
    most_memory: int | None
    eviction_reason: str


def node_plans(cluster: Cluster) -> Iterator[NodePlan]:
    facts_of = cache(_facts)
    for node, residents in zip(cluster.index.nodes, cluster.residents, strict=True):
        yield _node_plan(node, residents, {pod: facts_of(pod) for pod in residents})


def _facts(pod: Pod) -> _Facts:
    workload = pod.workload
    requests, limits = map(as_scheduled, workload.charged)
    most_memory = pressure.most_memory(workload)
    request = requests.get("memory", 0)
    if most_memory is None:
        reason = "no limit" if request else "no request or limit"
    elif most_memory > request:
        reason = f"{format_roughly('memory', most_memory - request)} over its request"
    else:
        reason = "within its request"
    return _Facts(
        limits,
        [name for name in QOS_RESOURCES if not workload.is_limited(name)],
        (format_amounts(requests), format_amounts(limits)),
        pressure.pod_cgroup(workload),
        most_memory,
        f"{reason}, priority {pod.priority}" if pod.priority else reason,
    )


def _node_plan(node: Node, residents: Mapping[Pod, int], facts: Mapping[Pod, _Facts]) -> NodePlan:
    requests, limits, unlimited = (Counter(dict.fromkeys(QOS_RESOURCES, 0)) for _ in range(3))
    for pod, count in residents.items():
        for name, amount in pod.requests.items():
            requests[name] += amount * count
        for name, amount in facts[pod].limits.items():
            limits[name] += amount * count
        for name in facts[pod].unlimited:
            unlimited[name] += count

    def rank(pod: Pod) -> tuple[object, ...]:
        usage = facts[pod].most_memory or node.offers("memory")
        order = pressure.eviction_rank(pod.priority, pod.requests.get("memory", 0), usage)
        return pod.priority >= CRITICAL_PRIORITY, order, pod.namespace, repr(pod)

    cgroups = {pod.workload: facts[pod].cgroup._replace(copies=count) for pod, count in residents.items()}
    shares = pressure.busy_shares(node.offers("cpu"), cgroups)
    pods, evictions = [], []
    for pod in sorted(residents, key=rank):
        workload = pod.workload
        who = (workload.obj.kind, workload.obj.name, workload.obj.namespace, residents[pod])
        containers = tuple(_share(each.name, shares[workload, each.name]) for each in workload.running)
        pods.append(Resident(*who, workload.part, workload.qos, pod.priority, *facts[pod].written, containers))
        if pod.priority < CRITICAL_PRIORITY:
            evictions.append(Eviction(*who, workload.part, facts[pod].eviction_reason))
    return NodePlan(
        name=node.name,
        pool=node.pool,
        zone=node.labels.get(ZONE),
        allocatable=format_amounts(node.allocatable),
        requests=format_amounts(requests),
        limits=format_amounts(limits),
        overcommit={name: round(limits[name] / node.offers(name), 2) for name in QOS_RESOURCES if node.offers(name)},
        unlimited=dict(unlimited),
        pods=tuple(pods),
        eviction_order=tuple(evictions),
    )


def _share(name: str, share: pressure.Share) -> ContainerShare:
    return ContainerShare(name, format_quantity("cpu", share.millicores), share.is_throttled)
