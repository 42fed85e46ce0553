"""The Secrets and ConfigMaps that are in no manifest, because a controller makes them from another object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from k8slint.checks.absence import is_passive
from k8slint.checks.neighbours import deployed_together
from k8slint.hints import Any
from k8slint.kube.gitops import DEPLOYERS
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.scope import Scope, may_share

# Where these name the Secret that they make. Without that field, the Secret gets their own name.
_SECRET_NAMES = {
    "Certificate.cert-manager.io": ("spec", "secretName"),
    "ExternalSecret.external-secrets.io": ("spec", "target", "name"),
    "SealedSecret.bitnami.com": ("spec", "template", "metadata", "name"),
}
_CLUSTER_EXTERNAL_SECRET = "ClusterExternalSecret.external-secrets.io"
_ISSUER_ANNOTATIONS = ("cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme")
# Words in the annotations that ask a controller to copy an object to other namespaces.
_COPIED = ("reflect", "replicat", "kubed.appscode.com/sync")


def secret_makers(name: str, near: KubeObject, scope: Scope) -> list[KubeObject]:
    """The custom resources that are certain to make or fill the Secret that `near` names."""
    makers = scope.derived(_secret_makers).get(name, ())
    return [maker for maker in makers if may_share(maker.namespace, near.namespace)]


def _secret_makers(scope: Scope) -> dict[str, list[KubeObject]]:
    makers = defaultdict(list)
    for key in _SECRET_NAMES:
        for obj in scope.of_kind(key):
            makers[_secret_name(obj)].append(obj)
    return makers


def _secret_name(maker: KubeObject) -> str:
    return str(dig(maker.data, *_SECRET_NAMES[maker.key]) or maker.name)


def may_be_made(name: str, near: KubeObject, scope: Scope) -> bool:
    """Whether a controller may put a Secret or a ConfigMap of this name beside `near`."""
    namespaces = scope.derived(_namespaces_by_product).get(name, ())
    is_made = any(may_share(namespace, near.namespace) for namespace in namespaces)
    return is_made or bool(scope.outer and may_be_made(name, near, scope.outer))


def may_create_secrets(near: KubeObject, scope: Scope) -> bool:
    """Whether a Role lets some program create Secrets beside `near`. A ClusterRole says too little of where."""
    roles = scope.derived(_roles_that_create_secrets)
    return any(may_share(role.namespace, near.namespace) and deployed_together(near, role, scope) for role in roles)


def _roles_that_create_secrets(scope: Scope) -> list[KubeObject]:
    return [
        role
        for role in scope.of_kind("Role")
        for rule in role.data.get("rules", ())
        if "secrets" in rule.get("resources", ()) and not {"create", "*"}.isdisjoint(rule.get("verbs", ()))
    ]


def _namespaces_by_product(scope: Scope) -> dict[str, set[str | None]]:
    """None stands for any."""
    namespaces: dict[str, set[str | None]] = defaultdict(set)
    for obj in scope.objects:
        for name in _local_products(obj):
            namespaces[str(name)].add(None if _is_copied(obj) else obj.namespace)
        for name in _cluster_wide_products(obj):
            namespaces[str(name)].add(None)
    return namespaces


def _local_products(obj: KubeObject) -> Iterator[Any]:
    annotations = obj.metadata.get("annotations", {})
    if obj.key in _SECRET_NAMES:
        yield _secret_name(obj)
    elif obj.key in ("Secret", "ConfigMap") and _is_copied(obj):
        yield obj.name
    elif obj.key == "Ingress" and any(key in annotations for key in _ISSUER_ANNOTATIONS):
        yield from (entry.get("secretName") for entry in obj.spec.get("tls", ()))
    elif obj.key == "Service":  # OpenShift issues these.
        yield from (name for key, name in annotations.items() if key.endswith("/serving-cert-secret-name"))
    elif obj.kind == "SecretProviderClass" and isinstance(synced := obj.spec.get("secretObjects"), list):
        yield from (dig(entry, "secretName") for entry in synced)


def _cluster_wide_products(obj: KubeObject) -> Iterator[Any]:
    if obj.key == _CLUSTER_EXTERNAL_SECRET:
        yield dig(obj.spec, "externalSecretSpec", "target", "name") or obj.spec.get("externalSecretName") or obj.name
    elif not (obj.is_builtin or is_passive(obj) or obj.key in DEPLOYERS):  # Such as trust-manager's Bundle.
        yield obj.name


def _is_copied(obj: KubeObject) -> bool:
    templates = (dig(obj.spec, *path) for path in (("secretTemplate",), ("template",), ("target", "template")))
    marks = str([list(obj.metadata.get("annotations", ())), *templates])
    return any(word in marks for word in _COPIED)
