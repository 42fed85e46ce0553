"""What admission's defaults do to a pod: they fill some gaps, and they can make a valid pod invalid."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube import versions
from k8slint.kube.admission.pods import default_priority_classes, is_sound, subject
from k8slint.kube.limit_ranges import container_defaults, limit_items
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.quantity import format_quantity
from k8slint.kube.scope import Scope
from k8slint.kube.validation import validate
from k8slint.kube.validation.blocks import AdmissionDefaults
from k8slint.kube.workloads import (
    Container,
    Side,
    Workload,
    aggregate,
    allows_overcommit,
    with_default_requests,
    written_containers,
    written_resources,
)

_SOURCES = {"limits": ("default", "max"), "requests": ("defaultRequest", "default", "max", "min")}


def problems_despite_defaults(obj: KubeObject, scope: Scope) -> list[Problem]:
    """What validation passed over in the object alone, and no default in the scope mends."""
    ranges = [limit_range for limit_range in scope.policies("LimitRange", obj) if is_sound(limit_range, scope)]
    classes = [each.data for each in scope.derived(default_priority_classes)]
    defaults = AdmissionDefaults(*container_defaults(ranges), classes)
    reported = {problem.path for problem in validate(obj, scope.version)}
    return [problem for problem in validate(obj, scope.version, defaults) if problem.path not in reported]


def default_problems(workload: Workload, version: int) -> Iterator[Problem]:
    for container in workload.containers:
        for name in container.requests:
            if container.written("limits", name) is None:
                yield from _against_request(container, name, workload)
    if workload.pod_level:
        yield from _against_pod_limits(workload)
        yield from _against_pod_requests(workload, version)


def _against_request(container: Container, name: str, workload: Workload) -> Iterator[Problem]:
    request, limit = container.requests[name], container.limits.get(name)
    must_be_equal = not allows_overcommit(name)
    shown, limit_path = format_quantity(name, request), container.resource_path("limits", name)
    is_written = container.written("requests", name) is not None
    if limit is None and must_be_equal and not is_written:
        fact = f"a default {name} request of {shown} and no limit, which {name} must have"
        yield _problem(workload, limit_path, "requests", name, f"this container {fact}", "Set the limit.")
    elif limit is not None and (limit < request or (must_be_equal and limit != request)):
        fact = (
            f"this container a default {name} limit of {format_quantity(name, limit)}, which "
            f"{'is under' if limit < request else 'must equal'} its request ({shown})"
        )
        path = container.resource_path("requests", name) if is_written else limit_path
        if (maximum := _maximum(workload, name)) is not None and maximum < request:
            cure = f"Lower the request to the maximum, {format_quantity(name, maximum)}."
            yield _problem(workload, path, "limits", name, fact, cure)
            return
        problem = _problem(
            workload, path, "limits", name, fact, f"Set a limit of {shown}{'' if must_be_equal else ' or more'}."
        )
        yield problem._replace(fix=Fix(f"Set the {name} limit to {shown}", (Edit("set", limit_path, shown),)))


def _maximum(workload: Workload, name: str) -> int | None:
    items = (item for limit_range in workload.limit_ranges for item in limit_items(limit_range))
    return min(
        (item.maximum[name] for item in items if item.type == "Container" and name in item.maximum), default=None
    )


def _against_pod_limits(workload: Workload) -> Iterator[Problem]:
    for name, pod_limit in written_resources(workload.pod.spec).limits.items():
        for container in workload.containers:
            limit = container.limits.get(name, 0)
            if container.role == "app" and limit > pod_limit and container.written("limits", name) is None:
                fact = (
                    f"this container a default {name} limit of {format_quantity(name, limit)}, "
                    f"which is above the pod's ({format_quantity(name, pod_limit)})"
                )
                yield _problem(
                    workload, container.resource_path("limits", name), "limits", name, fact, "Set a lower one."
                )


def _against_pod_requests(workload: Workload, version: int) -> Iterator[Problem]:
    pod_requests = written_resources(workload.pod.spec).requests
    if workload.pod_level and version < versions.POD_LEVEL_DEFAULTS_AFTER_ADMISSION:
        pod_requests = workload.pod_level.requests
    before = aggregate(map(with_default_requests, written_containers(workload.pod)), "requests")
    for name, total in aggregate(workload.containers, "requests").items():
        if before.get(name, 0) <= pod_requests.get(name, total) < total:
            fact = (
                f"the containers default {name} requests that bring their total to {format_quantity(name, total)}, "
                f"which is above the pod's request ({format_quantity(name, pod_requests[name])})"
            )
            path = (*workload.pod.spec_path, "resources", "requests", name)
            yield _problem(workload, path, "requests", name, fact, "Raise it, or give each container a request.")


def _problem(workload: Workload, path: FieldPath, side: Side, name: str, fact: str, cure: str) -> Problem:
    source = next(
        SeeAlso((*item.path, field, name), "the default", limit_range)
        for limit_range in workload.limit_ranges
        for item in limit_items(limit_range)
        for field in _SOURCES[side]
        if item.type == "Container" and dig(limit_range.data, *item.path, field, name) is not None
    )
    message = f"{source.owner} gives {fact}, so the API server refuses {subject(workload.obj)}. {cure}"
    return Problem("limit-range-default", path, message, (source,))
