"""HorizontalPodAutoscalers."""

from __future__ import annotations

from k8slint.kube.quantity import parse_quantity
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import DNS_LABEL, PATH_SEGMENT, QUALIFIED_NAME
from k8slint.kube.validation.resources import CONTAINER_RESOURCES, HUGE_PAGES, check_amount
from k8slint.kube.wording import quoted

_RULE = "invalid-autoscaler"
_SOURCES = {
    "Resource": "resource",
    "ContainerResource": "containerResource",
    "Pods": "pods",
    "Object": "object",
    "External": "external",
}
_TARGET_FIELDS = {
    "resource": ("averageUtilization", "averageValue"),
    "containerResource": ("averageUtilization", "averageValue"),
    "pods": ("averageValue",),
    "object": ("value", "averageValue"),
    "external": ("value", "averageValue"),
}


def check_autoscaler(root: Block) -> None:
    spec = root["spec"]
    _check_replicas(spec)
    target = spec["scaleTargetRef"]
    _check_reference(target)
    if spec.version >= gates.SCALE_TARGET_GROUP_CHECKED and target.get("kind") != "ReplicationController":
        _check_has_group(target)
    spec.between("targetCPUUtilizationPercentage", 1)
    for metric in spec.each("metrics"):
        _check_metric(metric)
    for direction in ("scaleUp", "scaleDown"):
        _check_scaling_rules(spec["behavior"][direction])


def _check_replicas(spec: Block) -> None:
    spec.require("maxReplicas")
    spec.between("maxReplicas", 1)
    # With no pods, only a metric from outside them could ask for the first one.
    may_reach_zero = spec.version >= gates.SCALE_TO_ZERO and any(
        metric.get("type") in ("Object", "External") for metric in spec.get("metrics", ())
    )
    spec.between("minReplicas", 0 if may_reach_zero else 1)
    least, most = spec.get("minReplicas", 1), spec.get("maxReplicas", 0)
    if 0 < most < least:
        fault = f"`maxReplicas` ({most}) is below `minReplicas` ({least})"
        spec.refuse(_RULE, "maxReplicas", fault, "Raise it, or lower the minimum.", spec.see("minReplicas", "here"))


def _check_reference(reference: Block) -> None:
    reference.require_match("kind", PATH_SEGMENT)
    reference.require_match("name", PATH_SEGMENT)
    if reference.version >= gates.SCALE_TARGET_GROUP_CHECKED and reference.get("apiVersion", "").count("/") > 1:
        fault = f"{quoted(reference.get('apiVersion'))} is not an API version"
        reference.refuse(_RULE, "apiVersion", fault, "Write one like `apps/v1`.")


def _check_has_group(target: Block) -> None:
    cure = "Write one like `apps/v1`."
    if target.require("apiVersion", cure=cure) and not target.get("apiVersion").rpartition("/")[0]:
        target.refuse(_RULE, "apiVersion", f"{quoted(target.get('apiVersion'))} names no API group", cure)


def _check_metric(metric: Block) -> None:
    metric.require_one_of("type", _SOURCES)
    key = _SOURCES.get(metric.get("type"))
    if key is None or not metric.require(key, when=f"with `type: {metric.get('type')}`"):
        return
    metric.forbid(*(other for other in _SOURCES.values() if other != key), when=f"with `type: {metric.get('type')}`")
    source = metric[key]
    if key in ("resource", "containerResource"):
        source.require("name")
    else:
        source["metric"].require_match("name", PATH_SEGMENT)
    if key == "object":
        _check_reference(source["describedObject"])
    elif key == "containerResource":
        source.require_match("container", DNS_LABEL)
        source.matches("name", QUALIFIED_NAME)
        if "/" not in source.get("name", "") and not source.get("name", "").startswith(HUGE_PAGES):
            source.one_of("name", CONTAINER_RESOURCES)
    _check_target(source["target"], key)


def _check_target(target: Block, source: str) -> None:
    target.require_one_of("type", ("Utilization", "Value", "AverageValue"))
    target.between("averageUtilization", 1)
    for key in ("value", "averageValue"):
        if parse_quantity(target.get(key, "1")) <= 0:
            target.refuse("out-of-range", key, f"`{key}` cannot be {target.get(key)}", "Write more than 0.")
    fields = _TARGET_FIELDS[source]
    if len(fields) == 1:
        target.require(*fields)
    elif source != "object" or not all(field in target for field in fields):
        target.exactly_one(fields)


def _check_scaling_rules(rules: Block) -> None:
    rules.between("stabilizationWindowSeconds", 0, 3600)
    rules.one_of("selectPolicy", ("Max", "Min", "Disabled"), strict=True)
    if rules.version >= gates.AUTOSCALER_TOLERANCE:
        check_amount(rules, "tolerance")
    if "policies" in rules:
        rules.require("policies", cure="Add a policy, or remove the key.")
    for policy in rules.each("policies"):
        policy.require_one_of("type", ("Pods", "Percent"))
        policy.require("value", "periodSeconds")
        policy.between("value", 1)
        policy.between("periodSeconds", 1, 1800)
