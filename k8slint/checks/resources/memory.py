"""Memory settings that outgrow a container's limit, or that its runtime cannot read."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check, workload_check
from k8slint.checks.neighbours import variables_of
from k8slint.checks.pods import see_limit
from k8slint.kube.problems import Problem
from k8slint.kube.quantity import GI, MI, format_roughly, parse_quantity
from k8slint.kube.runtimes import RuntimeSetting, go_memory_limit, jvm_heap, malformed_go_memory_limit, node_heap
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Container, Workload

_HEADROOM_PERCENT = 15
_AMPLE_HEADROOM = GI


@container_check(
    "heap-above-limit", "no-heap-headroom", "gomemlimit-above-limit", "invalid-gomemlimit", with_operators=True
)
def heap(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    variables = variables_of(container, workload, context.scope)
    if text := malformed_go_memory_limit(variables):
        message = (
            f"A Go program crashes at start with {quoted(f'GOMEMLIMIT={text.value}')}. "
            "Write a whole number with `B`, `KiB`, `MiB`, `GiB` or `TiB`, such as `900MiB`."
        )
        yield Problem("invalid-gomemlimit", text.path, message, text.related)
    limit = workload.limit_in_force(container, "memory")
    if limit < MI:  # None, or a slip of unit that has its own finding.
        return
    if (go := go_memory_limit(variables)) and go.amount > limit:
        yield _go_problem(go, container, limit)
    jvm = jvm_heap(container, variables, limit)
    if not (setting := jvm or node_heap(container, variables)):
        return
    related = (*setting.related, *see_limit(container, "memory"))
    allows = f"{quoted(setting.text)} lets the heap grow to {_size(setting.amount)}"
    cure = f"Keep the heap to about {limit * 3 // 4 // MI}Mi, or raise the limit."
    headroom = limit - setting.amount
    if headroom < 0:
        message = (
            f"{allows}, above the memory limit ({_size(limit)}), so the container is killed before the heap fills."
        )
        # Node.js users raise the flag to mean "no cap of your own", and the heap grows only with live data.
        rule = "heap-above-limit" if jvm else "no-heap-headroom"
        yield Problem(rule, setting.path, f"{message} {cure}", related, is_literal=True)
    elif headroom < min(limit * _HEADROOM_PERCENT // 100, _AMPLE_HEADROOM):
        message = (
            f"{allows}, which leaves {_size(headroom) if headroom else 'nothing'} of the memory limit "
            f"({_size(limit)}) for stacks, code and buffers, so the container is killed under load."
        )
        yield Problem("no-heap-headroom", setting.path, f"{message} {cure}", related, is_literal=True)


def _go_problem(setting: RuntimeSetting, container: Container, limit: int) -> Problem:
    message = (
        f"{quoted(setting.text)} is above the memory limit ({_size(limit)}), so the container is OOM-killed "
        f"before the setting takes effect. Set it to about {limit * 9 // 10 // MI}MiB, or raise the limit."
    )
    return Problem("gomemlimit-above-limit", setting.path, message, (*setting.related, *see_limit(container, "memory")))


@workload_check("memory-volume-above-limit")
def memory_volume(workload: Workload, context: Context) -> Iterator[Problem]:
    for index, volume in enumerate(workload.pod.spec.get("volumes", ())):
        empty_dir = volume.get("emptyDir", {})
        if empty_dir.get("medium") != "Memory" or "sizeLimit" not in empty_dir:
            continue
        writers = [container for container in workload.containers if _writes_to(container, volume.get("name"))]
        limits = [workload.limit_in_force(container, "memory") for container in writers]
        size = parse_quantity(empty_dir["sizeLimit"])
        if limits and min(limits) >= MI and size > sum(limits):
            message = (
                f"This volume holds up to {_size(size)} in memory, which counts against the memory limit of the "
                f"containers that write to it ({_size(sum(limits))}), so one is killed before the volume fills. "
                "Lower `sizeLimit` or raise the limit."
            )
            path = (*workload.pod.spec_path, "volumes", index, "emptyDir", "sizeLimit")
            yield Problem("memory-volume-above-limit", path, message, see_limit(writers[-1], "memory"))


def _writes_to(container: Container, volume: str | None) -> bool:
    mounts = container.spec.get("volumeMounts", ())
    return any(mount.get("name") == volume and not mount.get("readOnly") for mount in mounts)


def _size(amount: int) -> str:
    return format_roughly("memory", amount)
