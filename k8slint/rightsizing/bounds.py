"""Keeps advice inside what bounds it: thin evidence, LimitRanges, the pod's own resources, and quotas."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf

from k8slint.hints import NamedTuple
from k8slint.kube.admission.bounds import breaches
from k8slint.kube.admission.quota import hard_limits, replica_charge
from k8slint.kube.limit_ranges import LimitItem, limit_items
from k8slint.kube.objects import KubeObject
from k8slint.kube.quantity import UNIT, Amounts, format_quantity, format_roughly
from k8slint.kube.scaling import replica_range
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import QOS_RESOURCES, Workload, aggregate, written_resources
from k8slint.rightsizing.matching import Subject
from k8slint.rightsizing.records import Caveat, CaveatId
from k8slint.rightsizing.sizing import Advice, Size, describe, resized, rounded_up


class _PodExcess(NamedTuple):
    id: CaveatId
    clause: str
    is_too_much: bool = True
    """Then the largest rise is withdrawn first, and else the largest cut."""


def has_pod_bounds(workload: Workload) -> bool:
    items = (item for limit_range in workload.limit_ranges for item in limit_items(limit_range))
    return bool(workload.pod_level) or any(item.type == "Pod" for item in items)


def keep_limits(advice: Advice) -> None:
    """Lowers no limit and adds none. A request stays with its limit, so that the QoS class stays too."""
    for resource, (request, limit) in advice.sizes.items():
        current = advice.current(resource)
        if 0 < limit < (current.limit or inf):
            advice.sizes[resource] = Size(max(request, current.request), current.limit)


def fit_container(workload: Workload, advice: Advice) -> None:
    for limit_range in workload.limit_ranges:
        for item in limit_items(limit_range):
            if item.type == "Container":
                _keep_inside(advice, item, str(limit_range))


def _keep_inside(advice: Advice, item: LimitItem, limit_range: str) -> None:
    for resource in QOS_RESOURCES:
        if not (wanted := advice.sizes.get(resource)):
            continue
        request, limit = (_clamped(amount, item, resource) for amount in wanted)
        # Lowering the limit to meet a ratio would throttle or kill, where raising the request only costs.
        if (ratio := item.max_ratio.get(resource)) and _breaks_ratio(item, resource, request, limit):
            request = min(limit, rounded_up(resource, limit * UNIT // ratio))
            if _breaks_ratio(item, resource, request, limit):
                request = min(limit, rounded_up(resource, request + 1))
        if (request, limit) != wanted:
            advice.sizes[resource] = Size(request, limit)
            message = (
                f"Use calls for {describe(resource, wanted)}, which {limit_range} does not allow. "
                "The advice is the nearest that it does."
            )
            advice.caveats.append(Caveat("limit-range", message))


def _clamped(amount: int, item: LimitItem, resource: str) -> int:
    """Zero means none, and stays."""
    if not amount:
        return 0
    amount = max(amount, item.minimum.get(resource, 0))
    return min(amount, item.maximum.get(resource) or amount)


def _breaks_ratio(item: LimitItem, resource: str, request: int, limit: int) -> bool:
    found = breaches(item, {resource: request}, {resource: limit})
    return limit > 0 and any(each.field == "maxLimitRequestRatio" and each.resource == resource for each in found)


def fit_pod(workload: Workload, advices: Sequence[Advice], version: int) -> None:
    """Withdraws advice, one container at a time, until the pod breaks no bound that it keeps today."""
    if has_pod_bounds(workload):
        for resource in QOS_RESOURCES:
            _fit(workload, advices, version, resource)


def _fit(workload: Workload, advices: Sequence[Advice], version: int, resource: str) -> None:
    already = set(_breaches(workload, workload, resource))
    changed = [advice for advice in advices if advice.advised(resource) != advice.current(resource)]
    by_rise = sorted(changed, key=lambda advice: advice.sizes[resource].request - advice.current(resource).request)
    while by_rise:
        found = _breaches(workload, resized(workload, advices, version), resource)
        if not (breach := next((each for each in found if each not in already), None)):
            return
        by_rise.pop(-1 if breach.is_too_much else 0).withdraw(resource, breach.id, f"then {breach.clause}")


def _breaches(before: Workload, after: Workload, resource: str) -> Iterator[_PodExcess]:
    if after.pod_level:
        yield from _pod_level_breaches(before, after, resource)
    for limit_range in after.limit_ranges:
        for item in limit_items(limit_range):
            if item.type != "Pod":
                continue
            for breach in breaches(item, after.requests, after.limits):
                if breach.resource == resource:
                    clause = f"the pod's total breaks the `{breach.field}` of {limit_range}"
                    yield _PodExcess("limit-range", clause, is_too_much=breach.field == "max")


def _pod_level_breaches(before: Workload, after: Workload, resource: str) -> Iterator[_PodExcess]:
    requests, limits = written_resources(after.pod.spec)
    requested = aggregate(after.containers, "requests").get(resource, 0)
    largest_limit = max(container.limits.get(resource, 0) for container in after.containers)
    for side, bounds, amount in (("request", requests, requested), ("limit", limits, max(requested, largest_limit))):
        if amount > bounds.get(resource, amount):
            bound = format_quantity(resource, bounds[resource])
            yield _PodExcess(
                "pod-resources", f"the containers exceed the pod's own {side} of {bound} in `spec.resources`"
            )
    if before.qos == "Guaranteed" and after.requests.get(resource) != after.limits.get(resource):
        yield _PodExcess("pod-resources", "the pod's own request follows, and the pod is no longer Guaranteed")


def fit_quotas(advised: Mapping[Subject, Sequence[Advice]], scopes: Iterable[Scope]) -> None:
    """Withdraws the largest rises until no quota is exceeded that is kept today."""
    governed: dict[KubeObject, dict[object, tuple[Workload, Scope]]] = defaultdict(dict)
    subjects = {subject.workload: subject for subject in advised}
    for scope in scopes:
        for workload in scope.all_workloads():
            for quota in scope.policies("ResourceQuota", workload.obj):
                identity = workload.obj.key, workload.obj.name, workload.part
                if workload in subjects or identity not in governed[quota]:
                    governed[quota][identity] = workload, scope
    for quota, found in governed.items():
        inside = (subjects[workload] for workload, _ in found.values() if workload in subjects)
        account = _QuotaAccount(quota, found.values(), {subject: advised[subject] for subject in inside})
        for name, hard in hard_limits(quota).items():
            if name.rpartition(".")[2] in QOS_RESOURCES:
                account.fit(name, hard, at_most=False)
                account.fit(name, hard, at_most=True)


class _QuotaAccount:
    def __init__(
        self, quota: KubeObject, governed: Iterable[tuple[Workload, Scope]], advised: Mapping[Subject, Sequence[Advice]]
    ) -> None:
        self._quota = quota
        self._advised = advised
        observed = {subject.workload: subject.pod_counts() for subject in advised}
        self._charges: dict[Workload, tuple[Amounts, tuple[int, int]]] = {}
        for workload, scope in governed:
            counts = replica_range(workload, scope) or observed.get(workload, (1, 1))
            self._charges[workload] = replica_charge(quota, workload, scope), counts

    def fit(self, name: str, hard: int, *, at_most: bool) -> None:
        """With `at_most`, autoscalers are at their maximum: they must still get there, if they can today."""
        used = sum(charge.get(name, 0) * counts[at_most] for charge, counts in self._charges.values())
        if at_most and used > hard:
            return
        resource = name.rpartition(".")[2]
        rises = {subject: self._rise(subject, name, at_most) for subject in self._advised}
        for subject in sorted(rises, key=rises.__getitem__, reverse=True):
            if (total := used + sum(rises.values())) <= max(hard, used):
                return
            when = " with autoscalers at their maximum" if at_most else ""
            clause = (
                f"then `{name}` comes to {format_roughly(resource, total)}{when}, "
                f"and {self._quota} allows {format_roughly(resource, hard)}"
            )
            for advice in self._advised[subject]:
                advice.withdraw(resource, "quota", clause)
            rises[subject] = 0

    def _rise(self, subject: Subject, name: str, at_most: bool) -> int:
        charge, counts = self._charges[subject.workload]
        after = resized(subject.workload, self._advised[subject], subject.scope.version)
        rise = (replica_charge(self._quota, after, subject.scope).get(name, 0) - charge.get(name, 0)) * counts[at_most]
        return max(0, rise) if subject.rivals else rise  # A cut that may not be written makes no room.
