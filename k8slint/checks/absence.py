"""When an object that is not in the input can be taken not to exist."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.neighbours import surroundings
from k8slint.checks.pods import has_placeholder
from k8slint.kube import gitops
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import makes_pods
from k8slint.kube.paths import dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.scope import Scope

_ASSUMED_RELEASE = "release-name"
_RESOURCE_SET = "ResourceSet.fluxcd.controlplane.io"
_SYSTEM_NAMESPACES = ("kube-system", "gke-", "gmp-", "openshift-")
# Any other custom resource may belong to an operator that makes pods and Services.
_PASSIVE_GROUPS = (
    "autoscaling.k8s.io",
    "bitnami.com",
    "cert-manager.io",
    "cilium.io",
    "cloud.google.com",
    "external-secrets.io",
    "externaldns.k8s.io",
    "gateway.envoyproxy.io",
    "gateway.networking.k8s.io",
    "generators.external-secrets.io",
    "image.toolkit.fluxcd.io",
    "k8s.cni.cncf.io",
    "keda.sh",
    "monitoring.coreos.com",
    "networking.gke.io",
    "networking.istio.io",
    "notification.toolkit.fluxcd.io",
    "route.openshift.io",
    "secrets-store.csi.x-k8s.io",
    "security.istio.io",
    "snapshot.storage.k8s.io",
    "source.toolkit.fluxcd.io",
    "traefik.io",
)
_PASSIVE_KINDS = (
    *(f"{kind}.argoproj.io" for kind in ("AnalysisTemplate", "AppProject", "WorkflowEventBinding", "WorkflowTemplate")),
    *(f"Grafana{kind}.grafana.integreatly.org" for kind in ("Dashboard", "Datasource", "Folder")),
)


def is_absent(key: str, name: str, near: KubeObject, scope: Scope) -> bool:
    """Whether the object that `near` names is not in the input, and nothing in the input can make it."""
    if not name or not scope.is_complete(near) or scope.find(key, name, near):
        return False
    return not (has_placeholder(name) or may_be_rendered(key, name, scope) or has_unseen_neighbours(near, scope))


def may_be_rendered(key: str, value: str, scope: Scope) -> bool:
    """Whether a render has this kind and name, or this label, under some release name. Plain files may refer to it."""
    words = value.split("-")
    endings = ("-".join(words[start:]) for start in range(len(words) + 1))
    return any((key, ending) in scope.derived(_rendered) for ending in endings)


def _rendered(scope: Scope) -> set[tuple[str, str]]:
    pairs = set()
    for obj in (obj for render in scope.renders for obj in render.objects):
        pairs |= {(obj.key, obj.name), *obj.metadata.get("labels", {}).items()}
        pairs.update(label for pod in obj.pods for label in pod.labels.items())
    return {(key, value.removeprefix(_ASSUMED_RELEASE).removeprefix("-")) for key, value in pairs if value}


def has_unseen_neighbours(near: KubeObject, scope: Scope) -> bool:
    """Whether an operator, a release or the cluster itself may put objects beside `near` that are not in the input."""
    if is_system_namespace(near.namespace) or has_placeholder(near.namespace) or has_open_gap(scope):
        return True
    if scope.outer and not scope.derived(_has_workloads):  # An add-on to some other chart or overlay.
        return True
    related = [scope.outer] if scope.outer else scope.renders
    return any(other.derived(_Reach).covers(near) for other in (scope, *related))


def may_be_made_in(namespace: str, scope: Scope) -> bool:
    """As `has_unseen_neighbours`, for a namespace that an object names. The cluster's own objects do not count."""
    related = [scope.outer] if scope.outer else scope.renders
    return has_open_gap(scope) or any(namespace in other.derived(_Reach).namespaces for other in (scope, *related))


def is_all_seen(near: KubeObject, scope: Scope) -> bool:
    """Whether a policy, a budget or a binding that covers `near` would be in the input."""
    return scope.is_complete(near) and not has_open_gap(scope)


def has_open_gap(scope: Scope) -> bool:
    """Whether a deployer that is out of reach may put objects into any namespace of the environment."""
    return scope.derived(_has_open_gap)


def _has_open_gap(scope: Scope) -> bool:
    if not scope.ownership:
        return False
    deployers = (obj for key in (*gitops.DEPLOYERS, _RESOURCE_SET) for obj in scope.of_kind(key))
    return any(obj not in scope.ownership.rendered and not _keeps_to_one_namespace(obj) for obj in deployers)


def _keeps_to_one_namespace(deployer: KubeObject) -> bool:
    """A published chart is taken to. A folder may name any namespace, or hold further deployers."""
    if deployer.key == gitops.APPLICATION:
        sources = deployer.spec.get("sources") or [deployer.spec.get("source")]
        return isinstance(sources, list) and any(dig(source, "chart") for source in sources)
    return deployer.key == gitops.HELM_RELEASE or bool(deployer.spec.get("targetNamespace"))


def is_passive(custom: KubeObject) -> bool:
    """Whether it is of a well-known kind for which no controller makes pods or Services."""
    is_known = custom.group in _PASSIVE_GROUPS or custom.key in _PASSIVE_KINDS
    return is_known and not makes_pods(custom) and custom.kind != "Gateway"


def is_system_namespace(namespace: str | None) -> bool:
    return (namespace or "").startswith(_SYSTEM_NAMESPACES)


def _has_workloads(scope: Scope) -> bool:
    return any(obj.pods for obj in scope.objects)


class _Reach:
    """Where the unseen objects of a scope may land. If either side has no namespace, the folders decide."""

    def __init__(self, scope: Scope) -> None:
        self.namespaces: set[str] = set()
        self._folders: set[tuple[str, ...]] = set()
        self._folders_without_namespace: set[tuple[str, ...]] = set()
        for obj in scope.objects:
            if _hides_objects(obj, scope):
                self.namespaces.update(_namespaces_of(obj))
                self._folders |= surroundings(obj)
                if obj.namespace is None or has_placeholder(obj.namespace):
                    self._folders_without_namespace |= surroundings(obj)

    def covers(self, near: KubeObject) -> bool:
        folders = self._folders if near.namespace is None else self._folders_without_namespace
        return near.namespace in self.namespaces or not folders.isdisjoint(surroundings(near))


def _namespaces_of(maker: KubeObject) -> Iterator[str]:
    for name in (maker.namespace, maker.spec.get("targetNamespace"), dig(maker.spec, "destination", "namespace")):
        if isinstance(name, str):
            yield name


def _hides_objects(obj: KubeObject, scope: Scope) -> bool:
    """Also true where a name or a label is not known, since a reference to it cannot be recognised."""
    if "{" in f"{obj.name}{obj.namespace}":
        return True
    if scope.ownership and obj in scope.ownership.rendered:
        return False
    if obj.pods:
        return not is_verbatim(obj) or not all(
            obj.is_readable((*pod.path, "metadata", "labels")) and "{" not in "".join(pod.labels.values())
            for pod in obj.pods
        )
    if obj.is_builtin:
        return not obj.is_readable(("spec", "template"))
    return not is_passive(obj)
