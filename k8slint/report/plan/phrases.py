"""The words and figures that all the formats of a plan share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest

from k8slint.capacity.records import (
    BrokenBudget,
    Candidate,
    ClusterPlan,
    NamespacePlan,
    NodePlan,
    Outage,
    Pending,
    PlanResult,
    QuotaLine,
    Replicas,
    Resident,
    Scenario,
    Sums,
    Uncounted,
    WorkloadPlan,
)
from k8slint.hints import NamedTuple
from k8slint.kube.quantity import LARGEST, UNIT, format_roughly, parse_quantity
from k8slint.kube.scheduling.nodes import MOST_NODES
from k8slint.kube.wording import counted, in_namespace, listed, location, named
from k8slint.kube.workloads import QOS_RESOURCES
from k8slint.report.amounts import roughly

PRESSURE = (
    "The order of eviction assumes that each pod uses memory up to its limit, or with no limit all that the node has. "
    "CPU is what each container gets if all want as much as they can have; throttled means that its limit holds it."
)
PEAK = (
    "The peak is a rollout of everything at once, with autoscalers at their maximum. Limits are the sum of those set."
)
NO_NODES = "No nodes are known, so nothing was placed. Give --nodes FILE or --node count=3,cpu=4,memory=16Gi."
ZONAL_VOLUMES = "A pod whose volume is a disk in the lost zone cannot start in another. Volumes are not modelled."
CASUALTY_HEADERS = ("Who", "Lost with", "Effect")
CANDIDATE_HEADERS = ("Shape", "Nodes", "Cost", "Idle CPU", "Idle memory", "Result")
SUM_HEADERS = ("Pods", "CPU requests", "Memory requests", "CPU limits", "Memory limits")

_MOST_NAMED = 4
_TITLES = {
    "at-rest": "As applied",
    "autoscaled": "Autoscalers at maximum",
    "rollout": "Everything rolls out",
    "peak": "Rollout at maximum",
    "without-jobs": "Without Jobs and CronJobs",
    "node-lost": "One node is lost",
    "zone-lost": "One zone is lost",
}
_CONDITIONS = {
    "autoscaled": "with autoscalers at their maximum",
    "rollout": "during a rollout",
    "peak": "during a rollout at the autoscalers' maximum",
    "node-lost": "when a node is lost",
    "zone-lost": "when a zone is lost",
}


class NodeLoad(NamedTuple):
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


def loads(node: NodePlan) -> list[NodeLoad]:
    """CPU and memory, and whatever else the pods request. Pod slots only once half are taken."""
    found = []
    for name in dict.fromkeys((*QOS_RESOURCES, *node.requests)):
        requested, allocatable, limited = (
            parse_quantity(side.get(name, "0")) for side in (node.requests, node.allocatable, node.limits)
        )
        load = NodeLoad(name, requested, allocatable, limited, node.unlimited.get(name, 0))
        if name in QOS_RESOURCES or (load.allocatable and (name != "pods" or load.share >= 0.5)):
            found.append(load)
    return found


def headline(result: PlanResult) -> str:
    """It agrees with the exit code."""
    if not result.is_complete:
        return "The plan is incomplete: not all of the input could be read."
    if len(result.plans) == 1:
        return verdict(result.plans[0])
    if failed := [environment(plan) for plan in result.plans if not plan.passes]:
        return f"It does not fit in {listed(failed)}."
    if not all(plan.nodes for plan in result.plans):
        sizes = (f"{counted(plan.scenarios[0].pods, 'pod')} in {environment(plan)}" for plan in result.plans)
        return f"{listed(sizes)}."
    subject = "What is counted fits" if any(plan.uncounted for plan in result.plans) else "It fits"
    return f"{subject} in {listed(map(environment, result.plans))}."


def environment(plan: ClusterPlan) -> str:
    return plan.environment or "what no environment deploys"


def in_environment(note: str, plan: ClusterPlan, result: PlanResult) -> str:
    return note if len(result.plans) == 1 else f"In {environment(plan)}: {note}"


def verdict(plan: ClusterPlan) -> str:
    at_rest, nodes = plan.scenarios[0], counted(len(plan.nodes), "node")
    pods = counted(at_rest.pods, "pod")
    if failure := plan.failure:
        return _failure(failure, nodes)
    if not plan.passes:
        return f"It does not fit: no candidate holds all of the {pods}."
    if not plan.nodes:
        return f"{pods} in {counted(len(plan.namespaces), 'namespace')}."
    subject = "What is counted fits" if plan.uncounted else "It fits"
    return f"{subject}{', but only if packed tightly' if at_rest.tight else ''}: {pods} on {nodes}."


def _failure(scenario: Scenario, nodes: str) -> str:
    pods = counted(scenario.pods, "pod")
    when = "".join(f" {_CONDITIONS[word]}" for word in scenario.name.split("+") if word != "at-rest")
    if not (waiting := sum(pending.count for pending in scenario.pending)):
        return f"It does not fit{when}: a quota is exceeded, with {pods} asked for."
    start = "It does not fit" if any(pending.certain for pending in scenario.pending) else "No fit was found"
    where = "" if scenario.lost_node or scenario.lost_zone else f" on {nodes}"
    return f"{start}{when}: {waiting:,} of {pods} {'stays' if waiting == 1 else 'stay'} Pending{where}."


def qualifiers(plan: ClusterPlan, *, most: int = 5) -> Iterator[str]:
    """What a reader must know beside the verdict."""
    if unknown := [each for each in plan.uncounted if not each.is_deployer]:
        names = (f"{workload(each)} ({location(each.file, each.line)})" for each in unknown)
        yield (
            f"Not counted: the pods of {listed(names, most=most)}. "
            "If an operator makes them, describe the kind under `custom-workloads` in the config."
        )
    if unseen := [workload(each) for each in plan.uncounted if each.is_deployer]:
        yield (
            f"Not counted: all or part of what {listed(unseen, most=most)} {'deploy' if unseen[1:] else 'deploys'}. "
            "`k8slint environments` says what is missing, and how to get it."
        )
    if jobs := plan.totals.jobs.pods:
        steady = next((each for each in plan.scenarios if each.name == "without-jobs"), None)
        fate = " What always runs fits without them." if steady and steady.fits and not plan.scenarios[0].fits else ""
        yield (
            f"{counted(plan.totals.always_running.pods, 'pod always runs', 'pods always run')}, and {jobs:,} "
            f"{'is that' if jobs == 1 else 'are those'} of Jobs and CronJobs, counted as if all ran at once.{fate}"
        )
    if plan.cost is not None:
        yield f"The nodes cost {money(plan.cost)}."


def notes(plan: ClusterPlan) -> list[str]:
    hints = [] if plan.nodes or plan.candidates else [NO_NODES]
    if any(scenario.lost_zone for scenario in plan.scenarios):
        hints.append(ZONAL_VOLUMES)
    return [*hints, *plan.notes]


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 10 or round(amount, 2) == amount else f"{amount:.4f}".removesuffix("0")


def scenarios(plan: ClusterPlan) -> list[Scenario]:
    return [scenario for scenario in plan.scenarios if not scenario.same_as]


def title(scenario: Scenario) -> str:
    first, *rest = (_TITLES[word] for word in scenario.name.split("+"))
    lost = scenario.lost_node or scenario.lost_zone
    return first + "".join(f", and {each.lower()}" for each in rest) + (f" ({lost})" if lost else "")


def outcome(scenario: Scenario, plan: ClusterPlan) -> str:
    if waiting := sum(pending.count for pending in scenario.pending):
        whose = " (only Jobs)" if all(pending.is_job for pending in scenario.pending) else ""
        return f"{waiting:,} Pending{whose}{', over quota' if scenario.over_quota else ''}"
    if scenario.over_quota:
        return "over quota"
    if not plan.nodes:
        return "within quota" if any(namespace.quotas for namespace in plan.namespaces) else ""
    return "fits if packed" if scenario.tight else "fits"


def casualties(plan: ClusterPlan) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
    """For a node and for a zone: a heading, and who suffers, with the place and the consequence."""
    for scenario in plan.scenarios:
        is_shown = scenario.name in ("node-lost", "zone-lost", *plan.required) and not scenario.same_as
        if is_shown and (scenario.outages or scenario.broken_budgets):
            when = " ".join(_CONDITIONS[word] for word in scenario.name.split("+"))
            grave = [each for each in scenario.outages if each.count > 1 or not each.recovers]
            rest = scenario.outages[len(grave) :]
            rows = [*map(_outage, grave), *map(_broken_budget, scenario.broken_budgets), *map(_outage, rest)]
            yield f"Who goes down {when}", rows


def _outage(outage: Outage) -> tuple[str, str, str]:
    effect = "down until restarted" if outage.recovers else "stays down"
    return workload(outage), outage.where, f"{effect} ({counted(outage.count, 'pod')})"


def _broken_budget(budget: BrokenBudget) -> tuple[str, str, str]:
    name = f"PodDisruptionBudget/{budget.name}{in_namespace(budget.namespace)}"
    return name, budget.where, f"budget broken: {budget.left:,} left, {budget.needs:,} needed"


def candidates_title(plan: ClusterPlan) -> str:
    also = f", also for {listed(plan.required[1:])}" if plan.required[1:] else ""
    return f"Node shapes{also}"


def candidate_rows(plan: ClusterPlan) -> Iterator[tuple[str, ...]]:
    """Under CANDIDATE_HEADERS, the best first."""
    ranked = sorted(plan.candidates, key=lambda each: (not each.fits, each.cost is None, each.cost or 0))
    costs = [each.cost for each in ranked if each.fits and each.cost is not None]
    for each in ranked:
        if each.count is None:
            yield each.name, f"over {MOST_NODES:,}", "", "", "", "too small"
            continue
        result = "cheapest" if len(costs) > 1 and each.cost == costs[0] else "fits"
        if each.left_out:
            result = f"{sum(pending.count for pending in each.left_out):,} Pending"
        cost = "" if each.cost is None else money(each.cost)
        yield each.name, f"{each.count:,}", cost, _idle(each, "cpu"), _idle(each, "memory"), result


def candidate_troubles(plan: ClusterPlan, *, is_brief: bool = False) -> Iterator[tuple[str, str]]:
    for candidate in plan.candidates:
        for subject, reason in _pending_items(candidate.left_out, is_brief):
            yield f"On {candidate.name}: {subject}", reason


def _idle(candidate: Candidate, resource: str) -> str:
    idle, whole = (parse_quantity(side[resource]) for side in (candidate.idle, candidate.allocatable))
    return f"{_sum(resource, candidate.idle[resource])} ({ratio(idle, whole):.0%})"


def nodes_needed(scenario: Scenario) -> str:
    if not (needed := scenario.nodes_needed):
        return ""
    text = f"{needed.count:,}" if needed.count is not None else f"over {max(needed.at_least - 1, MOST_NODES):,}"
    if len(needed.pools) > 1:
        text += f" ({listed((f'{count:,} of {name}' for name, count in needed.pools.items()), most=4)})"
    return text + (f", which leaves {needed.left_out:,} Pending" if needed.left_out else "")


def troubles(scenario: Scenario, plan: ClusterPlan, *, is_brief: bool = False) -> Iterator[tuple[str, str]]:
    """A subject and a sentence for each thing that does not fit. A what-if does not repeat those of `at-rest`."""
    at_rest = plan.scenarios[0]
    known = set() if scenario is at_rest else {*map(_subject, at_rest.pending), *at_rest.over_quota}
    yield from _pending_items((each for each in scenario.pending if _subject(each) not in known), is_brief)
    excesses = (excess.partition(": ") for excess in scenario.over_quota if excess not in known)
    for quota, faults in groupby(excesses, key=lambda parts: parts[0]):
        yield quota, "; ".join(fault for _, _, fault in faults) + "."


def _pending_items(pending: Iterable[Pending], is_brief: bool) -> Iterator[tuple[str, str]]:
    """With `is_brief`, many workloads that have one reason share an item."""
    by_reason = defaultdict(list)
    for each in pending:
        by_reason[each.reason].append(each)
    for reason, group in by_reason.items():
        if is_brief and len(group) > _MOST_NAMED:
            pods = counted(sum(each.count for each in group), "pod")
            yield f"{listed(map(workload, group), most=_MOST_NAMED)}, {pods}", reason
        else:
            yield from ((_subject(each), reason) for each in group)


def _subject(pending: Pending) -> str:
    return f"{workload(pending)}, {counted(pending.count, 'pod')} ({location(pending.file, pending.line)})"


def workload(record: Replicas | WorkloadPlan | Uncounted) -> str:
    part = "" if isinstance(record, Uncounted) or not record.part else f" ({record.part})"
    return f"{record.kind}/{record.name}{part}{in_namespace(record.namespace)}"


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


def total_rows(plan: ClusterPlan) -> list[tuple[str, Sums]]:
    totals = plan.totals
    parts = [("Always running", totals.always_running), ("Jobs and CronJobs", totals.jobs)]
    return [*(parts if totals.jobs.peak_pods else ()), ("Total", totals.all)]


def figures(sums: Sums) -> list[tuple[str, str]]:
    """As applied and at the peak, for each of SUM_HEADERS."""
    sides = ((sums.requests, sums.peak_requests), (sums.limits, sums.peak_limits))
    amounts = [(_sum(name, now[name]), _sum(name, peak[name])) for now, peak in sides for name in QOS_RESOURCES]
    return [(f"{sums.pods:,}", f"{sums.peak_pods:,}"), *amounts]


def _sum(resource: str, quantity: str) -> str:
    """Many cores read better than their thousandths."""
    if resource == "cpu" and 10 * UNIT <= (amount := parse_quantity(quantity)) <= LARGEST:
        return f"{amount / UNIT:,.1f}".removesuffix(".0")
    return roughly(resource, quantity)


def quota_share(line: QuotaLine, used: str) -> float:
    return ratio(parse_quantity(used), parse_quantity(line.hard))


def headroom(resource: str, quantity: str) -> str:
    return f"{roughly(resource, quantity.removeprefix('-'))} {'over' if quantity.startswith('-') else 'left'}"
