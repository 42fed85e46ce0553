"""Which pods admission can be predicted for, and the forms in which they may reach it."""

from __future__ import annotations

from itertools import permutations

from k8slint.kube.limit_ranges import container_defaults
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath
from k8slint.kube.scope import Scope
from k8slint.kube.validation import validate
from k8slint.kube.workloads import Container, Side, Workload

# Fewer than `is_verbatim` allows: a quota also needs the number of pods, which a kind that makes jobs does not state.
_FAITHFUL_KINDS = (
    "CloneSet.apps.kruise.io",
    "DaemonSet.apps.kruise.io",
    "DeploymentConfig.apps.openshift.io",
    "Rollout.argoproj.io",
    "StatefulSet.apps.kruise.io",
)
_MOST_RANGES_TO_ORDER = 4


def is_submitted_as_written(obj: KubeObject) -> bool:
    return obj.key != "PodTemplate" if obj.is_builtin else obj.key in _FAITHFUL_KINDS


def subject(obj: KubeObject) -> str:
    """What admission refuses: the API server accepts a workload, and then refuses each pod that it makes."""
    return "this pod" if obj.key == "Pod" else f"the pods of this {obj.kind}"


def is_sound(policy: KubeObject, scope: Scope) -> bool:
    """False for a LimitRange or a ResourceQuota that is refused itself, or that could not be read in full."""
    verdicts = scope.derived(_verdicts)
    if policy not in verdicts:
        verdicts[policy] = (
            policy.is_served and policy.is_readable(("spec",)) and not any(validate(policy, scope.version))
        )
    return verdicts[policy]


def _verdicts(_: Scope) -> dict[KubeObject, bool]:
    return {}


def default_priority_classes(scope: Scope) -> list[KubeObject]:
    return [obj for obj in scope.of_kind("PriorityClass") if obj.data.get("globalDefault")]


def defaulted_forms(workload: Workload, scope: Scope) -> list[Workload]:
    """Each form that defaulting may give the pod. Empty if its resources are not known.

    The server takes LimitRanges in no fixed order, so where their defaults differ, a refusal is
    certain only if it holds for every form.
    """
    obj, ranges = workload.obj, workload.limit_ranges
    if not is_submitted_as_written(obj) or not all(is_sound(limit_range, scope) for limit_range in ranges):
        return []
    if obj.unreadable and not workload.has_readable_resources:
        return []
    if len(ranges) < 2:
        return [workload]
    defaulting = [limit_range for limit_range in ranges if any(container_defaults([limit_range]))]
    if len(defaulting) > _MOST_RANGES_TO_ORDER:
        return []
    others = [limit_range for limit_range in ranges if limit_range not in defaulting]
    return [
        Workload(obj, workload.pod, scope.version, [*order, *others], workload.overhead)
        for order in permutations(defaulting)
    ]


def largest_share(workload: Workload, side: Side, resource: str) -> FieldPath:
    """The line to edit for a pod's total: the pod's own value, else that of the container with the most."""
    if resource in workload.pod.spec.get("resources", {}).get(side, {}) or not workload.containers:
        return (*workload.pod.spec_path, "resources", side, resource)
    return written_path(max(workload.containers, key=lambda c: getattr(c, side).get(resource, -1)), side, resource)


def written_path(container: Container, side: Side, resource: str) -> FieldPath:
    """A request that is not written is the limit, if that is."""
    if container.written(side, resource) is None and container.written("limits", resource) is not None:
        side = "limits"
    return container.resource_path(side, resource)
