"""What can be said for certain about the other objects in the input, and about their absence."""

from collections import defaultdict
from collections.abc import Iterator

from k8slint.checks.pods import has_placeholder, is_verbatim
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import makes_pods
from k8slint.kube.paths import Json, dig
from k8slint.kube.scope import Scope, closest
from k8slint.kube.workloads import Workload

_SYSTEM_NAMESPACES = ("kube-system", "gke-", "gmp-", "openshift-")
# Any other custom resource may belong to an operator that makes pods and Services.
_PASSIVE_GROUPS = (
    "autoscaling.k8s.io",
    "bitnami.com",
    "cert-manager.io",
    "cilium.io",
    "cloud.google.com",
    "external-secrets.io",
    "gateway.networking.k8s.io",
    "keda.sh",
    "monitoring.coreos.com",
    "networking.gke.io",
    "networking.istio.io",
    "route.openshift.io",
    "secrets-store.csi.x-k8s.io",
    "security.istio.io",
    "traefik.io",
)


def _surroundings(obj: KubeObject) -> set[tuple[str, ...]]:
    """Two objects' surroundings overlap if their folders are the same, siblings, or parent and child."""
    return {obj.home.folder, obj.home.folder[:-1]}


def deployed_together(near: KubeObject, other: KubeObject, scope: Scope) -> bool:
    """Whether `near` will meet `other`, and not a namesake from another application or environment."""
    if near.home.unit == other.home.unit or near.home.folder == other.home.folder:
        return True
    if not scope.is_complete(near) or near not in scope.find(near.key, near.name, other, near.namespace):
        return False
    in_one_namespace = near.namespace is not None and near.namespace == other.namespace
    return in_one_namespace or not _surroundings(near).isdisjoint(_surroundings(other))


def referred_to(key: str, name: str, near: KubeObject, scope: Scope) -> list[KubeObject]:
    """The copies of the object that `near` certainly means. What is said of it must hold for them all."""
    copies = scope.find(key, name, near)
    return copies if any(deployed_together(near, copy, scope) for copy in copies) else []


def selected_by(selector: Json, near: KubeObject, scope: Scope) -> list[Workload]:
    """The nearest copies of the workloads that a selector matches. Empty unless one of them is certainly meant."""
    found = list(scope.selected(selector, near))
    if len(found) > 1:
        copies = defaultdict(list)
        for workload in found:
            copies[workload.obj.key, workload.obj.name].append(workload.obj)
        nearest = {obj for group in copies.values() for obj in closest(group, near)}
        found = [workload for workload in found if workload.obj in nearest]
    return found if any(_is_meant(workload.obj, near, scope) for workload in found) else []


def _is_meant(selected: KubeObject, near: KubeObject, scope: Scope) -> bool:
    """Among single files, the selected workload may be a bystander, and the intended one may not have been given."""
    is_likely = near.home.unit == selected.home.unit or near.name.startswith(selected.name)
    return (is_likely or scope.is_complete(near)) and deployed_together(near, selected, scope)


def is_absent(key: str, name: str, near: KubeObject, scope: Scope) -> bool:
    """Whether the object that `near` names is not in the input, and nothing in the input can make it."""
    if not name or not scope.is_complete(near) or scope.find(key, name, near):
        return False
    return not has_placeholder(name) and not has_unseen_neighbours(near, scope)


def has_unseen_neighbours(near: KubeObject, scope: Scope) -> bool:
    """Whether an operator, a release or the cluster itself may put objects beside `near` that are not in the input."""
    if (near.namespace or "").startswith(_SYSTEM_NAMESPACES) or has_placeholder(near.namespace):
        return True
    if scope.outer and not scope.derived(_has_workloads):  # An add-on to some other chart or overlay.
        return True
    reach = scope.derived(_reach_of_makers)
    if near.namespace is None:
        is_reached = any(("any", folder) in reach for folder in _surroundings(near))
    else:
        is_reached = near.namespace in reach or any(("unplaced", folder) in reach for folder in _surroundings(near))
    return is_reached or bool(scope.outer and has_unseen_neighbours(near, scope.outer))


def _has_workloads(scope: Scope) -> bool:
    return any(obj.pods for obj in scope.objects)


def _reach_of_makers(scope: Scope) -> set[object]:
    """The namespaces that makers write to. Where one side has no namespace, their folders decide."""
    reach: set[object] = set()
    for obj in scope.objects:
        if _hides_objects(obj, scope):
            reach.update(_namespaces_of(obj))
            reach.update(("any", folder) for folder in _surroundings(obj))
            if obj.namespace is None or has_placeholder(obj.namespace):
                reach.update(("unplaced", folder) for folder in _surroundings(obj))
    return reach


def _namespaces_of(maker: KubeObject) -> Iterator[str]:
    for name in (maker.namespace, maker.spec.get("targetNamespace"), dig(maker.spec, "destination", "namespace")):
        if isinstance(name, str):
            yield name


def _hides_objects(obj: KubeObject, scope: Scope) -> bool:
    """Also true where a name or a label is not known, since a reference to it cannot be recognised."""
    if "{" in f"{obj.name}{obj.namespace}":
        return True
    if obj.pods:
        return any(
            not is_verbatim(workload)
            or not obj.is_readable((*workload.pod.path, "metadata", "labels"))
            or "{" in "".join(workload.pod.labels.values())
            for workload in scope.workloads(obj)
        )
    if obj.is_builtin:
        return not obj.is_readable(("spec", "template"))
    return makes_pods(obj) or obj.kind == "Gateway" or obj.group not in _PASSIVE_GROUPS
