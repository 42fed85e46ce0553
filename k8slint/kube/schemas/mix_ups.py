"""What people write by analogy with another field, an older API or Docker Compose. Spelling alone misleads on these."""

from __future__ import annotations

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.schemas.table import fields


class MixUp(NamedTuple):
    cure: str
    meant: str = ""
    """The field beside it that the cure supplies, so that it is not also reported as missing."""
    is_renaming: bool = False


_POD_SECURITY = "core.v1.PodSecurityContext"
_CONTAINER_SECURITY = "core.v1.SecurityContext"
_OTHER_NAMES = {
    ("ConfigMapVolumeSource", "configMapName"): "name",
    ("PersistentVolumeClaimVolumeSource", "name"): "claimName",
    ("SecretVolumeSource", "name"): "secretName",
    ("ServicePort", "containerPort"): "targetPort",
    ("ContainerPort", "port"): "containerPort",
    ("VolumeMount", "path"): "mountPath",
    ("Container", "entrypoint"): "command",
}
_SERVICE_BACKEND = "In this API a backend is `service: {name: ..., port: {number: ...}}`."
_RESOURCE = MixUp("Put it under `requests` or `limits`.", "requests")
_METRIC_TARGETS = {
    "targetAverageUtilization": "type: Utilization, averageUtilization",
    "targetAverageValue": "type: AverageValue, averageValue",
    "targetValue": "type: Value, value",
}
_OTHER_SHAPES = {
    ("CronJobSpec", "template"): MixUp("It belongs under `jobTemplate.spec`.", "jobTemplate"),
    ("HorizontalPodAutoscalerSpec", "targetCPUUtilizationPercentage"): MixUp(
        "It is a field of `autoscaling/v1`. Use that API, or write the target under `metrics`.", "metrics"
    ),
    ("IngressBackend", "serviceName"): MixUp(_SERVICE_BACKEND, "service"),
    ("IngressBackend", "servicePort"): MixUp(_SERVICE_BACKEND, "service"),
    ("IngressSpec", "backend"): MixUp(f"Write `defaultBackend`. {_SERVICE_BACKEND}", "defaultBackend"),
    ("ResourceRequirements", "cpu"): _RESOURCE,
    ("ResourceRequirements", "memory"): _RESOURCE,
    ("VolumeResourceRequirements", "storage"): MixUp("Put it under `requests`.", "requests"),
}
_MAPPINGS = {
    "ContainerPort": "containerPort: ...",
    "EnvVar": "{name: ..., value: ...}",
    "LocalObjectReference": "name: ...",
    "ServiceBackendPort": "number: ...` or `name: ...",
    "ServicePort": "port: ...",
    "VolumeMount": "{name: ..., mountPath: ...}",
}


def known_mix_up(type_name: str, struct: Json, key: str, version: int) -> MixUp | None:
    """For a key that the type does not have."""
    name = type_name.rpartition(".")[2]
    if (meant := _OTHER_NAMES.get((name, key))) and meant not in struct:
        return MixUp(f"Did you mean `{meant}`?", meant, is_renaming=True)
    if type_name == _POD_SECURITY and key in fields(_CONTAINER_SECURITY, version):
        return MixUp("It belongs in each container's `securityContext`.")
    if type_name == _CONTAINER_SECURITY and key in fields(_POD_SECURITY, version):
        return MixUp("It belongs in the pod's `securityContext`, beside `containers`.")
    if name.endswith("MetricSource") and key in _METRIC_TARGETS:
        return MixUp(f"In this API it is `target: {{{_METRIC_TARGETS[key]}: ...}}`.", "target")
    if name == "LabelSelector" and isinstance(struct[key], str):
        return MixUp("Put labels under `matchLabels`.", "matchLabels")
    if name == "EnvVar" and len(struct) == 1 and key.isupper():
        return MixUp("Write a variable as `{name: ..., value: ...}`.", "name")
    return _OTHER_SHAPES.get((name, key))


def usual_form(value: Any, type_name: str, path: FieldPath) -> str | None:
    """For a value of the wrong type. It is never quoted, since it may be a secret."""
    if type_name == "[]core.v1.EnvVar" and isinstance(value, dict) and "name" not in value:
        return "Write each variable as `- {name: ..., value: ...}`."
    if path[-1] in ("command", "args") and isinstance(value, str):
        return "Make each word an item, as in `[sh, -c, ...]`."
    if type_name == "string" and path[-1] == "matchLabels":
        return "This selector takes the labels directly: remove the `matchLabels` line."
    if type_name.startswith("int") and str(path[-1]).endswith("Seconds") and isinstance(value, str):
        return "Write the seconds with no unit."
    is_word = isinstance(value, (str, int)) and ":" not in str(value)
    if is_word and not type_name.startswith("[") and (form := _MAPPINGS.get(type_name.rpartition(".")[2])):
        return f"Write it as `{form}`."
    return None
