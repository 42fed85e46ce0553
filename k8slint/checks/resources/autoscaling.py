"""Utilisation is use divided by the request, so an autoscaler needs one."""

from collections.abc import Iterator
from typing import NamedTuple

from k8slint.checks.base import Context, workload_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scaling import KEDA, autoscaler_of
from k8slint.kube.workloads import QOS_RESOURCES, Workload


class Utilisation(NamedTuple):
    path: FieldPath
    resource: str
    container: str | None
    """None for the whole pod."""


@workload_check("autoscaler-without-request")
def autoscaler_without_request(workload: Workload, context: Context) -> Iterator[Problem]:
    if not (scaler := autoscaler_of(workload.obj, context.scope)):
        return
    pod_requests = workload.pod_level.requests if workload.pod_level else {}
    for target in _utilisation_targets(scaler.obj):
        if target.container is None and target.resource in pod_requests:
            continue
        for container in workload.containers:
            is_measured = container.role != "init" and target.container in (None, container.name)
            if is_measured and target.resource not in container.requests:
                message = (
                    f"{scaler.obj} scales on {target.resource} use as a share of the request, and this container has "
                    f"none, so the metric always fails. Set `resources.requests.{target.resource}`."
                )
                related = (SeeAlso(target.path, "the autoscaler's target", scaler.obj),)
                path = container.resource_path("requests", target.resource)
                yield Problem("autoscaler-without-request", path, message, related)


def _utilisation_targets(scaler: KubeObject) -> Iterator[Utilisation]:
    if scaler.key == KEDA:
        triggers = scaler.spec.get("triggers")
        for index, trigger in enumerate(triggers if isinstance(triggers, list) else ()):
            metric_type = dig(trigger, "metricType") or dig(trigger, "metadata", "type")
            if metric_type == "Utilization" and trigger.get("type") in QOS_RESOURCES:
                container = dig(trigger, "metadata", "containerName")
                yield Utilisation(("spec", "triggers", index), trigger["type"], container or None)
    elif not scaler.is_served or not scaler.is_readable(("spec", "metrics")):
        return
    elif not scaler.spec.get("metrics"):  # Then the server fills in a CPU target.
        if "autoscaling.alpha.kubernetes.io/metrics" not in scaler.metadata.get("annotations", {}):
            yield Utilisation(("spec", "targetCPUUtilizationPercentage"), "cpu", None)
    else:
        for index, metric in enumerate(scaler.spec["metrics"]):
            source = metric.get("resource") or metric.get("containerResource", {})
            target = source.get("target", {})
            if "averageUtilization" in target and "averageValue" not in target and source.get("name") in QOS_RESOURCES:
                yield Utilisation(("spec", "metrics", index), source["name"], source.get("container"))
