"""How many pods a workload has: as written, under an autoscaler, and during a rollout."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.quantity import ceil_div
from k8slint.kube.scope import Copies, Scope
from k8slint.kube.workloads import QOS_RESOURCES, Workload

HPA = "HorizontalPodAutoscaler"
KEDA = "ScaledObject.keda.sh"
_DEFAULT_CPU_TARGET = 80


class Autoscaler(NamedTuple):
    obj: KubeObject
    minimum: int
    maximum: int


class Utilisation(NamedTuple):
    path: FieldPath
    resource: str
    container: str | None
    """None for the whole pod."""
    percent: int | None


def autoscaler_of(target: KubeObject, scope: Scope) -> Autoscaler | None:
    """The HorizontalPodAutoscaler or KEDA ScaledObject that sets the target's replicas."""
    obj = next((scaler for scaler in _scalers_near(target, scope) if _means(scaler, target, scope)), None)
    if obj is None:
        return None
    if obj.key == HPA:
        minimum: int = obj.spec.get("minReplicas", 1)
        return Autoscaler(obj, minimum, max(minimum, obj.spec.get("maxReplicas", minimum)))
    return Autoscaler(obj, _whole(obj.spec.get("minReplicaCount"), 0), _whole(obj.spec.get("maxReplicaCount"), 100))


def _scalers_near(target: KubeObject, scope: Scope) -> list[KubeObject]:
    scalers = scope.derived(_scalers_by_target).get((target.kind, target.name))
    found = scalers.nearest(target, target.namespace) if scalers else []
    return _scalers_near(target, scope.outer) if scope.outer and not found else found


def _means(scaler: KubeObject, target: KubeObject, scope: Scope) -> bool:
    """False for one that has a namesake of the target nearer to it, as `prod/hpa.yaml` has for `dev/web.yaml`."""
    if scaler.home.folder == target.home.folder:
        return True
    meant = scope.derived(_meant_targets)
    if (key := (scaler, target.key, target.namespace)) not in meant:
        meant[key] = set(scope.find(target.key, target.name, scaler, target.namespace))
    return target in meant[key]


def _meant_targets(_: Scope) -> dict[tuple[KubeObject, str, str | None], set[KubeObject]]:
    """Filled as they are asked about, since each of many copies of a workload asks the same."""
    return {}


def utilisation_targets(scaler: KubeObject) -> Iterator[Utilisation]:
    """The targets that are a share of the request."""
    if scaler.key == KEDA:
        triggers = scaler.spec.get("triggers")
        for index, trigger in enumerate(triggers if isinstance(triggers, list) else ()):
            metric_type = dig(trigger, "metricType") or dig(trigger, "metadata", "type")
            if metric_type == "Utilization" and trigger.get("type") in QOS_RESOURCES:
                container = dig(trigger, "metadata", "containerName")
                value = str(dig(trigger, "metadata", "value"))
                percent = int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
                yield Utilisation(("spec", "triggers", index), trigger["type"], container or None, percent)
    elif not scaler.is_served or not scaler.is_readable(("spec", "metrics")):
        return
    elif not scaler.spec.get("metrics"):  # Then the server fills in a CPU target.
        if "autoscaling.alpha.kubernetes.io/metrics" not in scaler.metadata.get("annotations", {}):
            field = "targetCPUUtilizationPercentage"
            yield Utilisation(("spec", field), "cpu", None, scaler.spec.get(field, _DEFAULT_CPU_TARGET))
    else:
        for index, metric in enumerate(scaler.spec["metrics"]):
            source = metric.get("resource") or metric.get("containerResource", {})
            target = source.get("target", {})
            if "averageUtilization" in target and "averageValue" not in target and source.get("name") in QOS_RESOURCES:
                path = ("spec", "metrics", index)
                yield Utilisation(path, source["name"], source.get("container"), target["averageUtilization"])


def least_replicas(workload: Workload, scope: Scope) -> int | None:
    """The count at rest: an autoscaler's minimum, else as written. None for a DaemonSet."""
    scaler = autoscaler_of(workload.obj, scope)
    return scaler.minimum if scaler and workload.replicas else workload.replicas


def most_replicas(workload: Workload, scope: Scope) -> int | None:
    """An autoscaler leaves a workload with zero replicas alone."""
    scaler = autoscaler_of(workload.obj, scope)
    return scaler.maximum if scaler and workload.replicas else workload.replicas


def rollout_bounds(deployment: KubeObject, replicas: int) -> tuple[int, int]:
    """How many pods a Deployment's rollout may add, and how many it may take away."""
    strategy = deployment.spec.get("strategy", {})
    if strategy.get("type") == "Recreate":
        return 0, replicas
    rolling = strategy.get("rollingUpdate", {})
    surge = scaled(rolling.get("maxSurge", "25%"), replicas, round_up=True) or 0
    unavailable = scaled(rolling.get("maxUnavailable", "25%"), replicas, round_up=False) or 0
    return min(surge, replicas), min(unavailable if surge or unavailable else 1, replicas)


def scaled(count_or_percent: int | str, total: int, *, round_up: bool) -> int | None:
    """None for text that is not a percentage."""
    if isinstance(count_or_percent, int):
        return count_or_percent
    if not re.fullmatch(r"[0-9]{1,10}%", count_or_percent):
        return None
    hundredths = int(count_or_percent[:-1]) * total
    return ceil_div(hundredths, 100) if round_up else hundredths // 100


def _whole(value: Any, default: int) -> int:
    return value if type(value) is int else default


def _scalers_by_target(scope: Scope) -> dict[tuple[str, str], Copies]:
    index = defaultdict(list)
    for obj in scope.objects:
        if obj.key in (HPA, KEDA):
            target = obj.spec.get("scaleTargetRef")
            index[str(dig(target, "kind") or "Deployment"), str(dig(target, "name"))].append(obj)
    return {target: Copies(scalers) for target, scalers in index.items()}
