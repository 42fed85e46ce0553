"""The LimitRanger plug-in's bounds: minimum, maximum and ratio, for containers, pods and claims."""

from __future__ import annotations

from collections.abc import Iterator
from operator import gt, lt

from k8slint.hints import NamedTuple
from k8slint.kube.admission.claims import Claim
from k8slint.kube.admission.pods import largest_share, subject, written_path
from k8slint.kube.limit_ranges import LimitItem, limit_items
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.quantity import UNIT, Amounts, format_quantity
from k8slint.kube.workloads import Container, Side, Workload

_BOUNDS = {"min": "minimum", "max": "maximum", "maxLimitRequestRatio": "largest ratio"}


class BrokenBound(NamedTuple):
    field: str
    """The key of the LimitRange's item."""
    resource: str
    bound: int
    side: Side
    amount: int | None
    """None if the value is missing."""


def pod_problems(workload: Workload) -> Iterator[Problem]:
    refused = subject(workload.obj)
    for limit_range in workload.limit_ranges:
        for item in limit_items(limit_range):
            if item.type == "Container":
                for container in workload.containers:
                    for breach in breaches(item, container.requests, container.limits):
                        yield _container_problem(breach, container, item, limit_range, refused)
            elif item.type == "Pod":
                for breach in breaches(item, workload.requests, workload.limits):
                    fact = _fact(breach, "The pod's total", workload.requests)
                    path = largest_share(workload, breach.side, breach.resource)
                    yield _problem(breach, path, fact, item, limit_range, refused)


def claim_problems(claim: Claim, limit_range: KubeObject) -> Iterator[Problem]:
    refused = "each claim made from this template" if claim.path else "this claim"
    for item in limit_items(limit_range):
        if item.type != "PersistentVolumeClaim":
            continue
        for field, bounds, breaks in (("min", item.minimum, lt), ("max", item.maximum, gt)):
            for name, bound in bounds.items():
                amount = claim.requests.get(name)
                if amount is None or breaks(amount, bound):
                    breach, path = BrokenBound(field, name, bound, "requests", amount), claim.request_path(name)
                    problem = _problem(breach, path, _fact(breach, "The", {}), item, limit_range, refused)
                    yield problem._replace(fix=_to_bound(breach, path))


def breaches(item: LimitItem, requests: Amounts, limits: Amounts) -> Iterator[BrokenBound]:
    """At most one for each bound. A limit under the minimum has a request that is under it too, and so on."""
    for name, bound in item.minimum.items():
        if requests.get(name, -1) < bound:
            yield BrokenBound("min", name, bound, "requests", requests.get(name))
        elif limits.get(name, bound) < bound and item.type == "Pod":
            yield BrokenBound("min", name, bound, "limits", limits[name])
    for name, bound in item.maximum.items():
        if name not in limits or limits[name] > bound:
            yield BrokenBound("max", name, bound, "limits", limits.get(name))
        elif requests.get(name, 0) > bound and item.type == "Pod":
            yield BrokenBound("max", name, bound, "requests", requests[name])
    for name, bound in item.max_ratio.items():
        if not limits.get(name):
            yield BrokenBound("maxLimitRequestRatio", name, bound, "limits", None)
        elif not requests.get(name):
            yield BrokenBound("maxLimitRequestRatio", name, bound, "requests", None)
        # In floating point, as the server has it: a ratio of 2.007 is above a bound of 2.007.
        elif limits[name] / requests[name] * UNIT > bound:
            yield BrokenBound("maxLimitRequestRatio", name, bound, "limits", limits[name])


def _container_problem(
    breach: BrokenBound, container: Container, item: LimitItem, limit_range: KubeObject, refused: str
) -> Problem:
    path = written_path(container, breach.side, breach.resource)
    is_default = container.written(breach.side, breach.resource) is None
    fact = _fact(breach, "The default" if is_default else "The", container.requests)
    if breach.field == "maxLimitRequestRatio":
        if is_default and container.written("requests", breach.resource):
            path = container.resource_path("requests", breach.resource)
        return _problem(breach, path, fact, item, limit_range, refused)
    other = (container.limits if breach.side == "requests" else container.requests).get(breach.resource, breach.bound)
    keeps_order = other >= breach.bound if breach.side == "requests" else other <= breach.bound
    problem = _problem(breach, path, fact, item, limit_range, refused)
    return problem._replace(fix=_to_bound(breach, path)) if keeps_order and "/" not in breach.resource else problem


def _fact(breach: BrokenBound, whose: str, requests: Amounts) -> str:
    name = f"{breach.resource} {breach.side[:-1]}"
    if breach.amount is None:
        return f"There is no {name}{' above zero' if breach.field == 'maxLimitRequestRatio' else ''}"
    fact = f"{whose} {name} is {format_quantity(breach.resource, breach.amount)}"
    if breach.field != "maxLimitRequestRatio":
        return fact
    request = requests[breach.resource]
    return f"{fact}, {breach.amount / request:.4g} times the request ({format_quantity(breach.resource, request)})"


def _problem(
    breach: BrokenBound, path: FieldPath, fact: str, item: LimitItem, limit_range: KubeObject, refused: str
) -> Problem:
    if breach.field == "maxLimitRequestRatio":
        bound, cure = f"{breach.bound / UNIT:g}", "Raise the request or lower the limit."
    else:
        bound = format_quantity(breach.resource, breach.bound)
        cure = "Raise it." if breach.field == "min" else "Lower it."
    per = "claim" if item.type == "PersistentVolumeClaim" else item.type.lower()
    return Problem(
        "limit-range-violation",
        path,
        f"{fact}, and the {_BOUNDS[breach.field]} for a {per} is {bound}, so {limit_range} refuses {refused}. "
        f"{'Set one.' if breach.amount is None else cure}",
        (SeeAlso((*item.path, breach.field, breach.resource), f"the {_BOUNDS[breach.field]}", limit_range),),
    )


def _to_bound(breach: BrokenBound, path: FieldPath) -> Fix:
    bound = format_quantity(breach.resource, breach.bound)
    return Fix(f"Set the {breach.resource} {str(path[-2])[:-1]} to {bound}", (Edit("set", path, bound),))
