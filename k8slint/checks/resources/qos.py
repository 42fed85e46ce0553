"""A QoS class that is lower than was wanted."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, workload_check
from k8slint.kube.problems import Problem
from k8slint.kube.workloads import Container, Workload, qos_class

_RANKS = ("BestEffort", "Burstable", "Guaranteed")
_CURES = {
    "Burstable": "Set a CPU or memory request.",
    "Guaranteed": "Give every container CPU and memory limits, and requests equal to them.",
}


@workload_check("qos-below-required")
def below_required(workload: Workload, context: Context) -> Iterator[Problem]:
    required = context.options["qos-below-required"]["class"]
    if _RANKS.index(workload.qos) < _RANKS.index(required) and workload.containers and workload.has_readable_resources:
        message = f"The pod is {workload.qos}, and the config requires {required}."
        if workload.pod_level:
            path, cure = workload.pod.spec_path, "Only the pod-level `resources` decide its class."
        else:
            path, cure = _short_of_guaranteed(workload)[0].path, _CURES[required]
        yield Problem("qos-below-required", (*path, "resources"), f"{message} {cure}", on_key=True)


@workload_check("init-spoils-guaranteed")
def init_spoils_guaranteed(workload: Workload, context: Context) -> Iterator[Problem]:
    if workload.qos != "Burstable" or workload.pod_level or workload.containers[0].role == "app":
        return
    spoilers = _short_of_guaranteed(workload)
    has_app = workload.containers[-1].role == "app"
    if has_app and all(container.role != "app" for container in spoilers) and workload.has_readable_resources:
        for container in spoilers:
            message = (
                f"The app containers are Guaranteed, but this {container.role} container makes the pod Burstable. "
                "Give it CPU and memory limits, and requests equal to them."
            )
            yield Problem("init-spoils-guaranteed", (*container.path, "resources"), message, on_key=True)


def _short_of_guaranteed(workload: Workload) -> list[Container]:
    return [container for container in workload.containers if qos_class([container]) != "Guaranteed"]
