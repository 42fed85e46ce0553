"""House policy on requests and limits. None of it is in the default profile."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from k8slint.checks.base import Context, container_check
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.quantity import MI, format_roughly
from k8slint.kube.wording import listed
from k8slint.kube.workloads import Container, Workload


@container_check("memory-overcommit")
def memory_overcommit(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    request, limit = container.requests.get("memory", 0), container.limits.get("memory", 0)
    ratio = context.options["memory-overcommit"]["ratio"]
    if request >= MI and limit > request * Fraction(str(ratio)) and container.role != "init":
        message = (
            f"The memory limit ({format_roughly('memory', limit)}) is more than {ratio} times the request "
            f"({format_roughly('memory', request)}). The node reserves only the request, and may evict the pod "
            "when memory runs short. Raise the request."
        )
        related = (SeeAlso(container.resource_path("limits", "memory"), "the limit"),)
        yield Problem("memory-overcommit", container.resource_path("requests", "memory"), message, related)


@container_check("request-not-limit")
def request_not_limit(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    requests, limits = container.requests, container.limits
    unequal = [name for name in context.options["request-not-limit"]["resources"] if name in limits]
    unequal = [name for name in unequal if requests[name] < limits[name]]
    if unequal:
        pairs = (f"{n} ({format_roughly(n, requests[n])} of {format_roughly(n, limits[n])})" for n in unequal)
        message = (
            f"The request is below the limit for {listed(pairs)}, so what the container gets depends on the "
            "other pods on its node. Make them equal."
        )
        yield Problem("request-not-limit", container.resource_path("requests", unequal[0]), message)


@container_check("missing-ephemeral-storage-limit")
def missing_ephemeral_storage_limit(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    if not container.limits.get("ephemeral-storage"):
        message = (
            "There is no ephemeral-storage limit, so logs and scratch files can fill the node's disk and get other "
            "pods evicted. Set `resources.limits.ephemeral-storage`."
        )
        yield Problem(
            "missing-ephemeral-storage-limit", container.resource_path("limits", "ephemeral-storage"), message
        )


@container_check("missing-cpu-limit")
def missing_cpu_limit(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    if not workload.limit_in_force(container, "cpu"):
        message = (
            "There is no CPU limit, so the container may use all of the node's idle CPU. Set `resources.limits.cpu`."
        )
        yield Problem("missing-cpu-limit", container.resource_path("limits", "cpu"), message)
