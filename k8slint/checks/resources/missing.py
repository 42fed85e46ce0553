"""Requests and limits that are not there. A pod or a container with none at all gets one finding."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from k8slint.checks.base import Context, workload_check
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Edit, Fix, Problem
from k8slint.kube.wording import listed, named
from k8slint.kube.workloads import QOS_RESOURCES, Container, Workload, qos_class

_STARTING_REQUESTS = {"cpu": "100m", "memory": "128Mi"}
_WITHOUT_REQUEST = {
    "cpu": "it gets the least CPU (2 shares) when the node is busy",
    "memory": "the pod is among the first to be evicted when memory runs short",
}


@workload_check("best-effort-pod", "missing-request", "missing-memory-limit")
def missing_resources(workload: Workload, context: Context) -> Iterator[Problem]:
    if workload.qos == "BestEffort" and context.is_selected("best-effort-pod"):
        if workload.containers and workload.has_readable_resources:
            yield _best_effort(workload)
        return
    pod_requests = workload.pod_level.requests if workload.pod_level else {}
    for container in workload.containers:
        unrequested = [name for name in QOS_RESOURCES if name not in container.requests and name not in pod_requests]
        is_unlimited = not workload.limit_in_force(container, "memory")
        if is_unlimited and len(unrequested) == len(QOS_RESOURCES) and context.is_selected("missing-request"):
            # An init container runs alone, and so has all of the pod's share of CPU.
            starved = "" if container.role == "init" else "gets the least CPU when the node is busy, and "
            message = (
                f"This container has no requests and no memory limit. It {starved}"
                "can take all of the node's memory. Set CPU and memory requests, and a memory limit."
            )
            path = (*container.path, "resources")
            yield Problem("missing-request", path, message, fix=_add_requests(workload, [container]), on_key=True)
            continue
        if unrequested:
            yield _missing_request(workload, container, unrequested)
        if is_unlimited:
            message = (
                "There is no memory limit, so a leak here takes the node's memory and gets other pods evicted. "
                "Set `resources.limits.memory`."
            )
            yield Problem("missing-memory-limit", container.resource_path("limits", "memory"), message)


def _best_effort(workload: Workload) -> Problem:
    fate = "it is BestEffort: the first to be evicted or killed when memory runs short, and the last to get CPU."
    if workload.pod.spec.get("priorityClassName") == "system-node-critical":
        fate = "it is BestEffort: the last to get CPU, and the scheduler reserves nothing for it."
    if qos_class(workload.containers) != "BestEffort":
        message = f"The pod's own `resources` is empty and overrides those of its containers, so {fate} Remove it."
        path = (*workload.pod.spec_path, "resources")
        fix = Fix("Remove the pod's resources", (Edit("remove", path),))
        return Problem("best-effort-pod", path, message, fix=fix, on_key=True)
    apps = [container for container in workload.containers if container.role == "app"] or workload.containers
    message = f"The pod has no requests or limits, so {fate} Set CPU and memory requests, and a memory limit."
    path = (*apps[0].path, "resources")
    return Problem("best-effort-pod", path, message, fix=_add_requests(workload, workload.containers), on_key=True)


def _missing_request(workload: Workload, container: Container, names: list[str]) -> Problem:
    outcome = "" if container.role == "init" else f", and {_WITHOUT_REQUEST[names[0]]}"
    message = (
        f"There is no {listed(map(named, names), 'or')} request, so the scheduler reserves none for this "
        f"container{outcome}. Set {listed(f'`resources.requests.{name}`' for name in names)}."
    )
    path = container.resource_path("requests", names[0])
    return Problem("missing-request", path, message, fix=_add_requests(workload, [container]))


def _add_requests(workload: Workload, containers: list[Container]) -> Fix | None:
    """Never a limit: a guessed one kills. Under a LimitRange or a pod-level limit, a guess could be refused."""
    paths = tuple(
        container.resource_path("requests", name)
        for container in containers
        for name in _STARTING_REQUESTS
        if name not in container.requests
    )
    return None if not paths or workload.limit_ranges or workload.pod_level else _starting_requests(paths)


@lru_cache(maxsize=256)
def _starting_requests(paths: tuple[FieldPath, ...]) -> Fix:
    edits = tuple(Edit("set", path, _STARTING_REQUESTS[str(path[-1])]) for path in paths)
    added = dict.fromkeys(f"{edit.value} {named(str(edit.path[-1]))}" for edit in edits)
    return Fix(f"Request {listed(added)}, as a starting point", edits)
