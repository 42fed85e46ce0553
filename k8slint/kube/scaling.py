"""How many pods a workload has, and how large: as written, under an autoscaler, and during a rollout."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.pod_templates import ROLLOUT, SCALED_JOB
from k8slint.kube.quantity import ceil_div, format_quantity, parse_quantity
from k8slint.kube.scope import Namesakes, Scope
from k8slint.kube.workloads import QOS_RESOURCES, Container, Workload

HPA = "HorizontalPodAutoscaler"
KEDA = "ScaledObject.keda.sh"
VPA = "VerticalPodAutoscaler.autoscaling.k8s.io"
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
    obj = _scaler_of(target, scope, is_vertical=False)
    if obj is None:
        return None
    if obj.key == HPA:
        minimum: int = obj.spec.get("minReplicas", 1)
        return Autoscaler(obj, minimum, max(minimum, obj.spec.get("maxReplicas", minimum)))
    return Autoscaler(obj, _whole(obj.spec.get("minReplicaCount"), 0), _whole(obj.spec.get("maxReplicaCount"), 100))


def vertical_autoscaler_of(target: KubeObject, scope: Scope) -> KubeObject | None:
    """The VerticalPodAutoscaler that sets the target's requests. One that only recommends does not count."""
    return _scaler_of(target, scope, is_vertical=True)


def scale_target(scaler: KubeObject) -> tuple[str, str]:
    """The kind and the name that an autoscaler of any sort refers to."""
    target = scaler.spec.get("targetRef" if scaler.key == VPA else "scaleTargetRef")
    return str(dig(target, "kind") or "Deployment"), str(dig(target, "name"))


def _scaler_of(target: KubeObject, scope: Scope, *, is_vertical: bool) -> KubeObject | None:
    near = _scalers_near(target, scope, is_vertical)
    return next((scaler for scaler in near if _means(scaler, target, scope)), None)


def _scalers_near(target: KubeObject, scope: Scope, is_vertical: bool) -> list[KubeObject]:
    scalers = scope.derived(_scalers_by_target).get((is_vertical, target.kind, target.name))
    found = scalers.nearest(target, target.namespace) if scalers else []
    return _scalers_near(target, scope.outer, is_vertical) if scope.outer and not found else found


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


def value_targets(scaler: KubeObject) -> Iterator[tuple[str, str | None, int]]:
    """The targets that are an amount of CPU or memory for each pod: the resource, any container, and the amount."""
    items = scaler.spec.get("triggers" if scaler.key == KEDA else "metrics")
    for item in items if isinstance(items, list) else ():
        if scaler.key == KEDA:
            is_value = (dig(item, "metricType") or dig(item, "metadata", "type")) == "AverageValue"
            resource, container = dig(item, "type"), dig(item, "metadata", "containerName")
            value = dig(item, "metadata", "value") if is_value else None
        else:
            source = dig(item, "resource") or dig(item, "containerResource")
            resource, container = dig(source, "name"), dig(source, "container")
            value = dig(source, "target", "averageValue")
        if resource in QOS_RESOURCES and (amount := _amount(value)) > 0:
            yield resource, container or None, amount


def least_replicas(workload: Workload, scope: Scope) -> int | None:
    """The count at rest: an autoscaler's minimum, else as written. None for a DaemonSet."""
    scaler = autoscaler_of(workload.obj, scope)
    return scaler.minimum if scaler and workload.replicas else workload.replicas


def most_replicas(workload: Workload, scope: Scope) -> int | None:
    """An autoscaler leaves a workload with zero replicas alone."""
    scaler = autoscaler_of(workload.obj, scope)
    return scaler.maximum if scaler and workload.replicas else workload.replicas


def replica_range(workload: Workload, scope: Scope) -> tuple[int, int] | None:
    """The pods as applied, and with the autoscaler at its maximum. None for one pod on each node.

    An autoscaler first brings the count within its range, and leaves zero alone.
    """
    obj, written = workload.obj, workload.replicas
    if written is None:
        return None
    if _is_idle(obj) or _is_scaled_down(obj, scope):
        return 0, 0
    if obj.key == SCALED_JOB:
        most = max(0, _whole(obj.spec.get("maxReplicaCount"), 100))
        return min(max(0, _whole(obj.spec.get("minReplicaCount"), 0)), most) * written, most * written
    if not written or not (scaler := autoscaler_of(obj, scope)):
        return written, written
    shards = workload.pod.pod_set and workload.pod.pod_set.shards
    step = written // shards if shards else 1
    least, most = max(0, scaler.minimum) * step, max(0, scaler.minimum, scaler.maximum) * step
    return max(least, min(written, most)), most


def _is_idle(obj: KubeObject) -> bool:
    if obj.key == "Pod":
        return dig(obj.data, "status", "phase") in ("Succeeded", "Failed")
    return obj.is_job and bool(obj.spec.get("suspend") or dig(obj.data, "status", "completionTime"))


def _is_scaled_down(obj: KubeObject, scope: Scope) -> bool:
    rollouts = scope.derived(rollouts_by_lender).get(obj, ())
    return any(dig(each.spec, "workloadRef", "scaleDown") in ("onsuccess", "progressively") for each in rollouts)


def rollouts_by_lender(scope: Scope) -> dict[KubeObject, list[KubeObject]]:
    """The Argo Rollouts that take their template from each Deployment. Use `scope.derived(rollouts_by_lender)`."""
    found = defaultdict(list)
    for rollout in scope.of_kind(ROLLOUT):
        for workload in scope.workloads(rollout):
            if pod_set := workload.pod.pod_set:
                found[pod_set.holder].append(rollout)
    return dict(found)


def rollout_surge(obj: KubeObject, replicas: int) -> int:
    """How many pods a rollout starts beside those that run."""
    if obj.key == "Deployment":
        return max(0, rollout_bounds(obj, replicas)[0])
    strategy = obj.spec.get("strategy") if obj.key == ROLLOUT else None
    if isinstance(dig(strategy, "blueGreen"), dict):  # A preview grows to full size before the traffic switches.
        return max(replicas, _whole(dig(strategy, "blueGreen", "previewReplicaCount"), 0)) if replicas else 0
    canary = dig(strategy, "canary")
    if not isinstance(canary, dict) or not replicas:
        return 0
    if canary.get("trafficRouting") is not None:
        return _routed_canary_surge(canary, replicas)
    most = canary.get("maxSurge")
    surge = scaled(most if isinstance(most, (int, str)) else "25%", replicas, round_up=True)
    return max(0, min(surge or 0, replicas))


def _routed_canary_surge(canary: Json, replicas: int) -> int:
    """The stable pods stay until the end, or with `dynamicStableScale` until each step's traffic has moved."""
    steps = canary["steps"] if isinstance(canary.get("steps"), list) else []
    pinned = (_whole(dig(step, "setCanaryScale", "replicas"), 0) for step in steps)
    if not canary.get("dynamicStableScale"):
        return max([replicas, *pinned])
    full = max(1, _whole(dig(canary, "trafficRouting", "maxTrafficWeight"), 100))
    weights = [0, *(step["setWeight"] for step in steps if type(dig(step, "setWeight")) is int), full]
    together = (
        ceil_div(replicas * (full - before), full) + ceil_div(replicas * after, full)
        for before, after in pairwise(weights)
    )
    return max([max(together) - replicas, *pinned])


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


def vertically_scaled(workload: Workload, scope: Scope, *, at_most: bool) -> Workload:
    """The pod with its requests raised to a VerticalPodAutoscaler's minimum, or with `at_most` to its maximum.

    Nothing is lowered, since the first pods start before there is a recommendation.
    """
    if not (scaler := vertical_autoscaler_of(workload.obj, scope)):
        return workload
    apps = [container for container in workload.containers if container.role == "app"]
    specs = [_raised(container, container_policy(scaler, container.name), at_most) for container in apps]
    if specs == [container.spec for container in apps]:
        return workload
    pod = workload.pod._replace(spec=workload.pod.spec | {"containers": specs})
    return Workload(workload.obj, pod, scope.version, workload.limit_ranges, workload.overhead)


def container_policy(scaler: KubeObject, container: str) -> Json | None:
    """What a VerticalPodAutoscaler says of a container. None if it leaves the container alone."""
    policies = dig(scaler.spec, "resourcePolicy", "containerPolicies")
    by_name = {str(dig(each, "containerName")): each for each in (policies if isinstance(policies, list) else ())}
    policy: Json = by_name.get(container) or by_name.get("*") or {}
    return None if policy.get("mode") in ("Off", False) else policy


def controlled_resources(policy: Json) -> list[str]:
    named = policy.get("controlledResources")
    return [name for name in QOS_RESOURCES if not isinstance(named, list) or name in named]


def _raised(container: Container, policy: Json | None, at_most: bool) -> Json:
    if not policy:
        return container.spec
    requests, limits = {}, {}
    for name in controlled_resources(policy):
        bounds = ("minAllowed", "maxAllowed") if at_most else ("minAllowed",)
        wanted = max(_amount(dig(policy, bound, name)) for bound in bounds)
        request, limit = container.requests.get(name, 0), container.limits.get(name, 0)
        if policy.get("controlledValues") == "RequestsOnly":
            wanted = min(wanted, limit or wanted)
        elif limit and wanted > request:  # The limit keeps its ratio to the request.
            limits[name] = format_quantity(name, limit * wanted // (request or limit))
        if wanted > request:
            requests[name] = format_quantity(name, wanted)
    if not requests:
        return container.spec
    written = container.spec.get("resources", {})
    resources = {"requests": written.get("requests", {}) | requests, "limits": written.get("limits", {}) | limits}
    return container.spec | {"resources": resources}


def _amount(quantity: Any) -> int:
    try:
        return parse_quantity(str(quantity))
    except ValueError:
        return 0


def _scalers_by_target(scope: Scope) -> dict[tuple[bool, str, str], Namesakes]:
    index = defaultdict(list)
    for obj in scope.objects:
        # YAML reads a bare `Off` as false.
        if obj.key in (HPA, KEDA, VPA) and dig(obj.spec, "updatePolicy", "updateMode") not in ("Off", False):
            index[(obj.key == VPA, *scale_target(obj))].append(obj)
    return {target: Namesakes(scalers) for target, scalers in index.items()}
