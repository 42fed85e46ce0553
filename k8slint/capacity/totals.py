"""The totals of each workload, each namespace and the whole cluster, and what is charged to quotas."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from k8slint.capacity.census import SCALINGS, Demand, Member, copies, demand_of, identify
from k8slint.capacity.records import (
    NamespacePlan,
    PlanTotals,
    Quantities,
    QuotaLine,
    QuotaPlan,
    Scaling,
    Sums,
    WorkloadPlan,
)
from k8slint.engine.inventory import Entry
from k8slint.hints import Any, NamedTuple
from k8slint.kube.admission.quota import hard_limits, object_charge, replica_charge
from k8slint.kube.objects import KubeObject
from k8slint.kube.quantity import format_amounts, format_quantity, format_roughly
from k8slint.kube.schemas.kinds import find_kind
from k8slint.kube.versions import NEWEST
from k8slint.kube.wording import in_namespace
from k8slint.kube.workloads import QOS_RESOURCES, Side


class QuotaUse(NamedTuple):
    quota: KubeObject
    used: Mapping[Scaling, Counter[str]]

    def excesses(self, scenario: Scaling) -> Iterator[str]:
        where = in_namespace(self.quota.namespace)
        for name, hard in sorted(hard_limits(self.quota).items()):
            if (used := self.used[scenario][name]) > hard:
                asked, allowed, over = (format_roughly(name, amount) for amount in (used, hard, used - hard))
                yield f"{self.quota}{where}: {name} comes to {asked}, which is {over} over the {allowed} allowed"


def quota_uses(members: Sequence[Member]) -> list[QuotaUse]:
    """Each copy of a quota is charged with the copies that it governs, so dev's is not judged by prod's replicas."""
    governed = defaultdict(list)
    for member in members:
        if member.obj.namespace or member.demands or _is_namespaced(member.obj):
            for quota in member.scope.policies("ResourceQuota", member.obj):
                governed[quota].append(member)
    return [_use(quota, [group[0] for group in copies(subjects)]) for quota, subjects in governed.items()]


def _is_namespaced(obj: KubeObject) -> bool:
    kind = find_kind(obj.api_version, obj.kind, NEWEST)
    return kind is None or kind.is_namespaced


def _use(quota: KubeObject, members: Sequence[Member]) -> QuotaUse:
    hard = hard_limits(quota)
    used = {scenario: Counter[str]() for scenario in SCALINGS}
    for member in members:
        once = object_charge(quota, member.obj, member.scope)
        workloads = {pod.workload for demand in member.demands.values() for pod in demand}
        each = {workload: replica_charge(quota, workload, member.scope) for workload in workloads}
        for scenario, sums in used.items():
            charges = [(once, 1), *((each[pod.workload], n) for pod, n in member.demands.get(scenario, {}).items())]
            for charge, count in charges:
                for name in charge.keys() & hard.keys():
                    sums[name] += charge[name] * count
    return QuotaUse(quota, used)


def namespace_plans(
    members: Sequence[Member], uses: Sequence[QuotaUse], entry_of: Mapping[KubeObject, Entry]
) -> Iterator[NamespacePlan]:
    residents, quotas = defaultdict(list), defaultdict(list)
    for member in members:
        if member.demands:
            residents[member.obj.namespace].append(member)
    for use in uses:
        quotas[use.quota.namespace].append(_quota_plan(use, entry_of[use.quota]))
    for name in sorted(residents.keys() | quotas.keys(), key=lambda name: name or ""):
        sums = _sums(demand_of(residents[name], "at-rest"), demand_of(residents[name], "peak"))
        yield NamespacePlan(**sums, name=name, quotas=tuple(dict.fromkeys(quotas[name])))


def workload_plans(members: Sequence[Member]) -> Iterator[WorkloadPlan]:
    for member in sorted(members, key=lambda member: (member.obj.namespace or "", member.obj.name)):
        for pod, count in member.demands.get("at-rest", {}).items():
            template = pod.workload.pod.path
            peak = {each: most for each, most in member.demands["peak"].items() if each.workload.pod.path == template}
            yield WorkloadPlan(**_sums({pod: count}, peak), **identify(pod.workload), is_job=pod.workload.is_job)


def plan_totals(members: Sequence[Member]) -> PlanTotals:
    demands = demand_of(members, "at-rest"), demand_of(members, "peak")

    def only(*, is_job: bool) -> Sums:
        return Sums(**_sums(*({p: n for p, n in each.items() if p.workload.is_job == is_job} for each in demands)))

    return PlanTotals(Sums(**_sums(*demands)), always_running=only(is_job=False), jobs=only(is_job=True))


def _sums(at_rest: Demand, peak: Demand) -> dict[str, Any]:
    return {
        "pods": sum(at_rest.values()),
        "peak_pods": sum(peak.values()),
        "requests": _total(at_rest, "requests"),
        "limits": _total(at_rest, "limits"),
        "peak_requests": _total(peak, "requests"),
        "peak_limits": _total(peak, "limits"),
    }


def _total(demand: Demand, side: Side) -> Quantities:
    sums = Counter(dict.fromkeys(QOS_RESOURCES, 0))
    for pod, count in demand.items():
        for name, amount in getattr(pod.workload.charged, side).items():
            sums[name] += max(0, amount) * count
    return format_amounts(sums)


def _quota_plan(use: QuotaUse, entry: Entry) -> QuotaPlan:
    lines = []
    for name, hard in sorted(hard_limits(use.quota).items()):
        used, peak = use.used["at-rest"][name], use.used["peak"][name]
        lines.append(QuotaLine(name, *(format_quantity(name, n) for n in (hard, used, peak, hard - used, hard - peak))))
    place = entry.locate(())
    return QuotaPlan(use.quota.name, place.file, place.line, tuple(lines))
