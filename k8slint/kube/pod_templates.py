"""Where objects hold their pod templates, and how many pods they ask for."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import FieldPath, Json, dig

# The keys of affinity terms.
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

ROLLOUT = "Rollout.argoproj.io"
SCALED_JOB = "ScaledJob.keda.sh"

_USUAL = ("spec", "template")
TEMPLATE_PATHS: dict[str, FieldPath] = {
    "Pod": (),
    "PodTemplate": ("template",),
    "CronJob": ("spec", "jobTemplate", *_USUAL),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"), _USUAL),
}
# Most operators add to a template, security settings and resources above all. These submit it as written.
_VERBATIM_KINDS = (ROLLOUT, "DeploymentConfig.apps.openshift.io", SCALED_JOB)
_DEEPEST_TEMPLATE = 6
_DEEPEST_RESOURCES = 10
# Policies, patches and chart values hold things that look like pod templates and make no pods.
_NOT_WORKLOADS = frozenset({"rules", "patch", "patches", "values", "resources", "parameters", "match", "overrides"})


def is_verbatim(obj: KubeObject) -> bool:
    """Whether its pods are the template and no more."""
    return obj.is_builtin or obj.key in _VERBATIM_KINDS or obj.group == "apps.kruise.io"


def custom_template_paths(data: Json) -> list[FieldPath]:
    """The whole pod templates in a custom resource. One without images is a patch for an operator to fill in."""
    return list(_search(data.get("spec"), ("spec",)))


def _search(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if len(path) > _DEEPEST_TEMPLATE:
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _search(item, (*path, index))
    elif isinstance(value, dict):
        containers = dig(value, "spec", "containers")
        if isinstance(containers, list) and "template" in str(path[-1]).lower():
            if containers and all(dig(container, "image") for container in containers):
                yield path
            return
        for key, child in value.items():
            if isinstance(child, (dict, list)) and key not in _NOT_WORKLOADS:
                yield from _search(child, (*path, key))


def has_resources_block(value: Any, depth: int = 0) -> bool:
    """Whether a custom resource's spec asks for CPU or memory anywhere, as a container does."""
    if depth > _DEEPEST_RESOURCES or not isinstance(value, (dict, list)):
        return False
    if any(dig(value, "resources", side, name) for side in ("requests", "limits") for name in ("cpu", "memory")):
        return True
    children = value if isinstance(value, list) else (value[key] for key in value if key not in _NOT_WORKLOADS)
    return any(has_resources_block(child, depth + 1) for child in children)


def replicas(obj: KubeObject, pod: PodTemplate) -> int | None:
    """How many pods run at once, as written. None for a DaemonSet, which has one on each node."""
    if pod.pod_set:
        return pod.pod_set.replicas
    if obj.key == "DaemonSet":
        return None
    if obj.key in ("Pod", "PodTemplate"):
        return int(obj.key == "Pod")
    owner = dig(obj.data, *pod.path[:-1])
    if obj.is_job or obj.key == SCALED_JOB:
        parallelism = _count(owner, "parallelism", 1)
        return min(parallelism, _count(owner, "completions", parallelism))
    return _count(owner, "replicas", 1)


def _count(owner: Any, key: str, default: int) -> int:
    value = dig(owner, key)
    return max(value, 0) if type(value) is int else default
