"""The words and figures that all the formats of a plan share."""

from collections.abc import Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from k8slint.capacity.records import (
    NamespacePlan,
    NodePlan,
    Pending,
    PlanResult,
    QuotaLine,
    Replicas,
    Resident,
    Scenario,
)
from k8slint.kube.quantity import format_roughly, parse_quantity
from k8slint.kube.scheduling.nodes import MOST_NODES
from k8slint.kube.wording import counted, in_namespace, listed, location, named
from k8slint.kube.workloads import QOS_RESOURCES
from k8slint.report.amounts import roughly

PRESSURE = (
    "The order of eviction assumes that each pod uses memory up to its limit, or with no limit all that the node has. "
    "CPU is what each container gets if all want as much as they can have; throttled means that its limit holds it."
)
PEAK = "The peak is a rollout of every Deployment, with autoscalers at their maximum. Limits are the sum of those set."
NO_NODES = "No nodes are known, so nothing was placed. Give --nodes FILE or --node count=3,cpu=4,memory=16Gi."
NAMESPACE_HEADERS = ("Pods", "CPU requests", "Memory requests", "CPU limits", "Memory limits")

_TITLES = {
    "at-rest": "As applied",
    "autoscaled": "Autoscalers at maximum",
    "rollout": "All Deployments roll out",
    "peak": "Rollout at maximum",
    "node-lost": "One node is lost",
}


class Load(NamedTuple):
    """One resource of one node."""

    resource: str
    requested: int
    allocatable: int
    limited: int
    unlimited_pods: int

    @property
    def name(self) -> str:
        return "Memory" if self.resource == "memory" else named(self.resource)

    @property
    def share(self) -> float:
        return ratio(self.requested, self.allocatable)

    @property
    def amounts(self) -> str:
        return f"{format_roughly(self.resource, self.requested)} of {format_roughly(self.resource, self.allocatable)}"

    @property
    def limits(self) -> str:
        if self.resource not in QOS_RESOURCES:
            return ""
        unlimited = f", {counted(self.unlimited_pods, 'pod')} unlimited" if self.unlimited_pods else ""
        return f"{ratio(self.limited, self.allocatable):.0%}{unlimited}"


def ratio(part: int, whole: int) -> float:
    """Capped, since a float cannot hold every quotient of two quantities."""
    return min(part, whole * 1000) / whole if whole > 0 else float(part > 0)


def loads(node: NodePlan) -> list[Load]:
    """CPU and memory, and whatever else the pods request. Pod slots only once half are taken."""
    found = []
    for name in dict.fromkeys((*QOS_RESOURCES, *node.requests)):
        requested, allocatable, limited = (
            parse_quantity(side.get(name, "0")) for side in (node.requests, node.allocatable, node.limits)
        )
        load = Load(name, requested, allocatable, limited, node.unlimited.get(name, 0))
        if name in QOS_RESOURCES or (load.allocatable and (name != "pods" or load.share >= 0.5)):
            found.append(load)
    return found


def headline(result: PlanResult) -> str:
    at_rest = result.scenarios[0]
    pods, nodes = counted(at_rest.pods, "pod"), counted(len(result.nodes), "node")
    if waiting := sum(pending.count for pending in at_rest.pending):
        verdict = "It does not fit" if any(pending.certain for pending in at_rest.pending) else "No fit was found"
        return f"{verdict}: {waiting:,} of {pods} {'stays' if waiting == 1 else 'stay'} Pending on {nodes}."
    if at_rest.over_quota:
        return f"It does not fit: a quota is exceeded, with {pods} asked for."
    if not result.nodes:
        return f"{pods} in {counted(len(result.namespaces), 'namespace')}."
    return f"It fits{', but only if packed tightly' if at_rest.tight else ''}: {pods} on {nodes}."


def scenarios(result: PlanResult) -> list[Scenario]:
    return [scenario for scenario in result.scenarios if not scenario.same_as]


def title(scenario: Scenario) -> str:
    return _TITLES[scenario.name] + (f" ({scenario.lost_node})" if scenario.lost_node else "")


def outcome(scenario: Scenario, result: PlanResult) -> str:
    if waiting := sum(pending.count for pending in scenario.pending):
        return f"{waiting:,} Pending{', over quota' if scenario.over_quota else ''}"
    if scenario.over_quota:
        return "over quota"
    if not result.nodes:
        return "within quota" if any(namespace.quotas for namespace in result.namespaces) else ""
    return "fits if packed" if scenario.tight else "fits"


def nodes_needed(scenario: Scenario) -> str:
    if not (needed := scenario.nodes_needed):
        return ""
    text = f"{needed.count:,}" if needed.count is not None else f"over {max(needed.at_least - 1, MOST_NODES):,}"
    if len(needed.pools) > 1:
        text += f" ({listed((f'{count:,} of {name}' for name, count in needed.pools.items()), most=4)})"
    return text + (f", which leaves {needed.left_out:,} Pending" if needed.left_out else "")


def troubles(scenario: Scenario, result: PlanResult) -> Iterator[tuple[str, str]]:
    """A subject and a sentence for each thing that does not fit. A what-if does not repeat those of `at-rest`."""
    at_rest = result.scenarios[0]
    known = set() if scenario is at_rest else {*map(_subject, at_rest.pending), *at_rest.over_quota}
    yield from ((_subject(each), each.reason) for each in scenario.pending if _subject(each) not in known)
    excesses = (excess.partition(": ") for excess in scenario.over_quota if excess not in known)
    for quota, faults in groupby(excesses, key=lambda parts: parts[0]):
        yield quota, "; ".join(fault for _, _, fault in faults) + "."


def _subject(pending: Pending) -> str:
    return f"{workload(pending)}, {counted(pending.count, 'pod')} ({location(pending.file, pending.line)})"


def workload(replicas: Replicas) -> str:
    return f"{replicas.kind}/{replicas.name}{in_namespace(replicas.namespace)}"


def in_eviction_order(node: NodePlan) -> Iterator[tuple[Resident, str, str]]:
    """Each pod with its turn, and the reason for that."""
    for turn, (pod, eviction) in enumerate(zip_longest(node.pods, node.eviction_order), 1):
        yield (pod, str(turn), eviction.reason) if eviction else (pod, "never", "system-critical")


def cpu_shares(pod: Resident) -> tuple[str, ...]:
    """A pod's only container is not named."""
    phrases = []
    for container in pod.containers:
        share = f"{parse_quantity(container.cpu_when_busy) or '<1'}m{' throttled' if container.throttled else ''}"
        phrases.append(f"{container.name} {share}" if len(pod.containers) > 1 else share)
    return tuple(phrases)


def namespace_name(namespace: NamespacePlan) -> str:
    return namespace.name or "(not named)"


def namespace_figures(namespace: NamespacePlan) -> list[tuple[str, str]]:
    """At rest and at the peak, for each of NAMESPACE_HEADERS."""
    sides = ((namespace.requests, namespace.peak_requests), (namespace.limits, namespace.peak_limits))
    amounts = [(roughly(name, now[name]), roughly(name, peak[name])) for now, peak in sides for name in QOS_RESOURCES]
    return [(f"{namespace.pods:,}", f"{namespace.peak_pods:,}"), *amounts]


def quota_share(line: QuotaLine, used: str) -> float:
    return ratio(parse_quantity(used), parse_quantity(line.hard))


def headroom(resource: str, quantity: str) -> str:
    return f"{roughly(resource, quantity.removeprefix('-'))} {'over' if quantity.startswith('-') else 'left'}"
