"""CPU limits that stall a container."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check
from k8slint.checks.neighbours import variables_of
from k8slint.checks.pods import see_limit
from k8slint.kube.cgroups import CFS_PERIOD_US, cfs_quota_us
from k8slint.kube.problems import Problem
from k8slint.kube.quantity import UNIT, format_quantity, whole_units
from k8slint.kube.runtimes import thread_counts
from k8slint.kube.wording import milliseconds, quoted
from k8slint.kube.workloads import Container, Workload

_SMALLEST_USEFUL_QUOTA_US = 10_000
_THREADS_PER_CPU = 4
_PERIOD = milliseconds(CFS_PERIOD_US)


@container_check("tiny-cpu-quota")
def tiny_quota(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    quota = cfs_quota_us(container.limits.get("cpu", 0))
    if quota and quota < _SMALLEST_USEFUL_QUOTA_US and container.role != "init" and container.written("limits", "cpu"):
        message = (
            f"The container is throttled after {milliseconds(quota)} of each {_PERIOD}, so 50ms of work takes about "
            f"{50 * CFS_PERIOD_US / quota / 1000:.1f}s, even on an idle node. Raise or remove the CPU limit."
        )
        yield Problem("tiny-cpu-quota", container.resource_path("limits", "cpu"), message)


@container_check("too-many-threads")
def too_many_threads(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    limit = workload.limit_in_force(container, "cpu")
    if not (quota := cfs_quota_us(limit)):
        return
    for setting in thread_counts(container, variables_of(container, workload, context.scope)):
        threads = setting.amount // UNIT
        if threads >= _THREADS_PER_CPU * whole_units(limit):
            message = (
                f"With {quoted(setting.text)}, busy threads use up the CPU limit ({format_quantity('cpu', limit)}) "
                f"in {milliseconds(quota // threads)}, and are then throttled for the rest of each {_PERIOD}. "
                f"Set it to {whole_units(limit)}, or raise the limit."
            )
            yield Problem("too-many-threads", setting.path, message, (*setting.related, *see_limit(container, "cpu")))
