"""Keeps advice from changing when an autoscaler adds pods, or what it does to them."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.objects import KubeObject
from k8slint.kube.quantity import ceil_div, format_quantity, format_roughly
from k8slint.kube.scaling import (
    Utilisation,
    autoscaler_of,
    container_policy,
    controlled_resources,
    utilisation_targets,
    value_targets,
    vertical_autoscaler_of,
)
from k8slint.kube.scope import Scope
from k8slint.kube.wording import named
from k8slint.kube.workloads import Container, Workload, written_resources
from k8slint.rightsizing.records import Caveat
from k8slint.rightsizing.sizing import Advice, Size, describe, rounded_up

_REACH_PERCENT = 115
"""An autoscaler waits until use is 10% over its target, so a limit must leave more room than that."""
_HIGHEST_TARGET = 85
"""In percent: the target that still has that room under a limit that equals the request."""


def fit_autoscalers(workload: Workload, advices: Sequence[Advice], scope: Scope) -> None:
    if vertical := vertical_autoscaler_of(workload.obj, scope):
        for advice in advices:
            policy = container_policy(vertical, advice.container.name) if advice.container.role == "app" else None
            for resource in () if policy is None else controlled_resources(policy):
                advice.withdraw(resource, "autoscaler", f"{vertical} sets the request, and the limit in proportion")
    if not (scaler := autoscaler_of(workload.obj, scope)):
        return
    for target in utilisation_targets(scaler.obj):
        _keep_target(workload, advices, scaler.obj, target)
    for resource, name, amount in value_targets(scaler.obj):
        _keep_reachable(workload, advices, scaler.obj, resource, name, amount)


def _measured(workload: Workload, name: str | None) -> list[Container]:
    return [container for container in workload.running if name in (None, container.name)]


def _keep_target(workload: Workload, advices: Sequence[Advice], scaler: KubeObject, target: Utilisation) -> None:
    """The target is a share of the request, so the request stays."""
    _, resource, name, percent = target
    measured = _measured(workload, name)
    own = written_resources(workload.pod.spec).requests if workload.pod_level and name is None else {}
    if resource in own:
        _keep_reachable(workload, advices, scaler, resource, name, own[resource] * (percent or 0) // 100)
        return
    if not all(container.requests.get(resource) for container in measured):  # The metric fails until each has one.
        return
    for advice in advices:
        if advice.container not in measured or resource not in advice.sizes:
            continue
        wanted, current = advice.sizes[resource], advice.current(resource)
        if wanted.request != current.request:
            stays_guaranteed = workload.qos == "Guaranteed"
            limit = current.limit if stays_guaranteed else wanted.limit and max(wanted.limit, current.request)
            advice.sizes[resource] = Size(current.request, limit)
            message = (
                f"Use calls for {describe(resource, wanted)}, but {scaler} aims at a share of the request, so the "
                f"request stays.{_with_new_target(resource, wanted, current, percent) if len(measured) == 1 else ''}"
            )
            advice.caveats.append(Caveat("autoscaler", message))
    requested = sum(container.requests[resource] for container in measured)
    _keep_reachable(workload, advices, scaler, resource, name, requested * (percent or 0) // 100)


def _with_new_target(resource: str, wanted: Size, current: Size, percent: int | None) -> str:
    """The request nearest to what use calls for at which a target that can be reached adds pods at the same use."""
    if not percent or percent < 0:
        return ""
    point = current.request * percent // 100
    request = max(wanted.request, rounded_up(resource, point * 100 // _HIGHEST_TARGET))
    if wanted.request < current.request <= request or not (target := round(100 * point / request)):
        return ""
    return (
        f" A request of {format_quantity(resource, request)} with a target of {target}% also adds pods at "
        f"{format_roughly(resource, point)} each: change both or neither."
    )


def _keep_reachable(
    workload: Workload, advices: Sequence[Advice], scaler: KubeObject, resource: str, name: str | None, point: int
) -> None:
    """Lowers no limit so far that the pod could never use the `point` at which pods are added."""
    measured = _measured(workload, name)
    requested = sum(container.requests.get(resource, 0) for container in measured)
    for advice in advices:
        if advice.container not in measured or resource not in advice.sizes:
            continue
        wanted, current = advice.sizes[resource], advice.current(resource)
        share = point * current.request // requested if requested else point // len(measured)
        least = rounded_up(resource, ceil_div(share * _REACH_PERCENT, 100))
        least = min(least, current.limit or least)
        if 0 < wanted.limit < least:
            advice.sizes[resource] = Size(least if workload.qos == "Guaranteed" else wanted.request, least)
            message = (
                f"{scaler} adds pods at {format_roughly(resource, point)} of {named(resource)} each, so the limit is "
                f"{format_quantity(resource, least)}, not {format_quantity(resource, wanted.limit)}."
            )
            advice.caveats.append(Caveat("autoscaler", message))
