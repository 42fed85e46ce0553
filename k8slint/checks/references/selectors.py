"""Selectors that match no pod."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, object_check
from k8slint.checks.neighbours import applied_together, referred_to
from k8slint.checks.pods import has_placeholder
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Workload

_CONTROLLER_LABELS = (
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "deploymentconfig",
    "job-name",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
)
# Vault, Patroni and the like label their own pods as an election turns out.
_ELECTION_WORDS = ("active", "leader", "master", "primary", "replica", "role", "standby")


@object_check("service-selects-nothing", kinds=("Service",))
def service_selector(service: KubeObject, context: Context) -> Iterator[Problem]:
    labels = service.spec.get("selector")
    if labels and service.spec.get("type") != "ExternalName":
        selector, path = {"matchLabels": labels}, ("spec", "selector")
        if found := unmatched(selector, path, service, context.scope, "the Service has no endpoints"):
            yield Problem("service-selects-nothing", path, *found)


@object_check("budget-selects-nothing", kinds=("PodDisruptionBudget",))
def budget_selector(budget: KubeObject, context: Context) -> Iterator[Problem]:
    path = ("spec", "selector")
    if "selector" not in budget.spec:
        message = "With no selector, the budget protects no pod. Select the pods' labels."
        yield Problem("budget-selects-nothing", path, message)
    elif found := unmatched(budget.spec["selector"], path, budget, context.scope, "the budget protects nothing"):
        yield Problem("budget-selects-nothing", path, *found)


def unmatched(
    selector: Json, path: FieldPath, owner: KubeObject, scope: Scope, outcome: str
) -> tuple[str, tuple[SeeAlso, ...]] | None:
    """The message and the related places for a selector that is certain to match no pod."""
    if not scope.is_complete(owner) or may_match_pods(selector, owner.namespace, scope):
        return None
    if not owner.is_readable(path) or has_placeholder(selector):
        return None
    from k8slint.checks.absence import has_unseen_neighbours, may_be_rendered

    labels: dict[str, str] = selector.get("matchLabels", {})
    is_peer = "from" in path or "to" in path  # A NetworkPolicy is named after the pods that it protects.
    namesake = None if is_peer else _namesake(owner, scope)
    is_rendered = any(may_be_rendered(*label, scope) for label in labels.items()) if labels else bool(scope.renders)
    if (is_rendered or has_unseen_neighbours(owner, scope)) and not (namesake and _has_known_labels(namesake)):
        return None
    shown = f"has {quoted(', '.join(f'{key}={value}' for key, value in labels.items()))}"
    place = f"namespace {quoted(owner.namespace)}" if owner.namespace else "the input"
    message = (
        f"No pod in {place} {'matches this selector' if selector.get('matchExpressions') else shown}, so {outcome}."
    )
    meant = namesake or _partly_matched(labels, owner, scope)
    key = next((key for key, value in labels.items() if meant and meant.pod.labels.get(key) != value), None)
    if not meant or key is None:
        return f"{message} Select the labels of a pod template.", ()
    actual = quoted(f"{key}={meant.pod.labels[key]}") if key in meant.pod.labels else f"no {quoted(key)} label"
    see_also = SeeAlso((*meant.pod.path, "metadata", "labels"), "the pods' labels", meant.obj)
    return f"{message} The pods of {meant.obj} have {actual}.", (see_also,)


def may_match_pods(selector: Json, namespace: str | None, scope: Scope) -> bool:
    """Allows for the labels that pods get only once they exist."""
    labels = {key: value for key, value in selector.get("matchLabels", {}).items() if key not in _CONTROLLER_LABELS}
    needs = [need for need in selector.get("matchExpressions", ()) if need.get("key") not in _CONTROLLER_LABELS]
    if not (labels or needs) or any(
        scope.selected_by_any([({"matchLabels": labels, "matchExpressions": needs}, namespace)])
    ):
        return True
    elected = {key for key in labels if key.endswith(_ELECTION_WORDS)}
    rest = {key: value for key, value in labels.items() if key not in elected}
    candidates = scope.selected_by_any([({"matchLabels": rest, "matchExpressions": needs}, namespace)])
    return bool(elected and rest) and any(elected.isdisjoint(workload.pod.labels) for workload in candidates)


def _namesake(owner: KubeObject, scope: Scope) -> Workload | None:
    for key in ("Deployment", "StatefulSet", "DaemonSet"):
        for obj in referred_to(key, owner.name, owner, scope):
            return next(iter(scope.workloads(obj)), None)
    return None


def _has_known_labels(workload: Workload) -> bool:
    path = (*workload.pod.path, "metadata", "labels")
    return workload.obj.is_readable(path) and not has_placeholder(workload.pod.labels, workload.obj.namespace)


def _partly_matched(labels: dict[str, str], owner: KubeObject, scope: Scope) -> Workload | None:
    """A workload of the same render or folder that has all labels but one."""
    if len(labels) < 2:
        return None
    for left_out in labels:
        rest = {key: value for key, value in labels.items() if key != left_out}
        workload = next(scope.selected({"matchLabels": rest}, owner), None)
        if workload and applied_together(workload.obj, owner, scope):
            return workload
    return None
