"""Utilisation is use divided by the request, so an autoscaler needs one."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, workload_check
from k8slint.checks.neighbours import deployed_together
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scaling import HPA, KEDA, autoscaler_of, utilisation_targets
from k8slint.kube.wording import named
from k8slint.kube.workloads import Workload


@workload_check("autoscaler-without-request", needs=(HPA, KEDA))
def autoscaler_without_request(workload: Workload, context: Context) -> Iterator[Problem]:
    scaler = autoscaler_of(workload.obj, context.scope)
    if not scaler or not deployed_together(workload.obj, scaler.obj, context.scope):
        return
    pod_requests = workload.pod_level.requests if workload.pod_level else {}
    for target in utilisation_targets(scaler.obj):
        if target.container is None and target.resource in pod_requests:
            continue
        for container in workload.running:
            if target.container in (None, container.name) and target.resource not in container.requests:
                message = (
                    f"{scaler.obj} scales on {named(target.resource)} usage as a percentage of the request, and this "
                    f"container has none, so the metric always fails. Set `resources.requests.{target.resource}`."
                )
                related = (SeeAlso(target.path, "the autoscaler's target", scaler.obj),)
                path = container.resource_path("requests", target.resource)
                yield Problem("autoscaler-without-request", path, message, related)
