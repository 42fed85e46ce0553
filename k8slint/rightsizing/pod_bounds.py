"""Keeps the advice for a pod's containers inside what bounds the pod as a whole."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from k8slint.kube.admission.bounds import breaches
from k8slint.kube.limit_ranges import limit_items
from k8slint.kube.quantity import format_quantity
from k8slint.kube.wording import named
from k8slint.kube.workloads import QOS_RESOURCES, Workload, aggregate, written_resources
from k8slint.rightsizing.records import Caveat, CaveatId
from k8slint.rightsizing.resizing import resized
from k8slint.rightsizing.sizing import Advice, describe


class _Breach(NamedTuple):
    id: CaveatId
    clause: str
    is_too_much: bool = True
    """Then the largest rise is withdrawn first, and else the largest cut."""


def has_pod_bounds(workload: Workload) -> bool:
    items = (item for limit_range in workload.limit_ranges for item in limit_items(limit_range))
    return bool(workload.pod_level) or any(item.type == "Pod" for item in items)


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
        advice = by_rise.pop(-1 if breach.is_too_much else 0)
        wanted = describe(resource, advice.sizes.pop(resource))
        message = f"Use calls for {wanted}, but then {breach.clause}. So {named(resource)} is left as it is."
        advice.caveats.append(Caveat(breach.id, message))


def _breaches(before: Workload, after: Workload, resource: str) -> Iterator[_Breach]:
    if after.pod_level:
        yield from _pod_level_breaches(before, after, resource)
    for limit_range in after.limit_ranges:
        for item in limit_items(limit_range):
            if item.type != "Pod":
                continue
            for breach in breaches(item, after.requests, after.limits):
                if breach.resource == resource:
                    clause = f"the pod's total breaks the `{breach.field}` of {limit_range}"
                    yield _Breach("limit-range", clause, is_too_much=breach.field == "max")


def _pod_level_breaches(before: Workload, after: Workload, resource: str) -> Iterator[_Breach]:
    requests, limits = written_resources(after.pod.spec)
    requested = aggregate(after.containers, "requests").get(resource, 0)
    largest_limit = max(container.limits.get(resource, 0) for container in after.containers)
    for side, bounds, amount in (("request", requests, requested), ("limit", limits, max(requested, largest_limit))):
        if amount > bounds.get(resource, amount):
            bound = format_quantity(resource, bounds[resource])
            yield _Breach("pod-resources", f"the containers exceed the pod's own {side} of {bound} in `spec.resources`")
    if before.qos == "Guaranteed" and after.requests.get(resource) != after.limits.get(resource):
        yield _Breach("pod-resources", "the pod's own request follows, and the pod is no longer Guaranteed")
