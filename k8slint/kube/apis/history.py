"""In which releases each built-in kind has each apiVersion, back to before the oldest release that is modelled."""

from __future__ import annotations

from functools import cache

from k8slint.kube.schemas.kinds import builtin_kinds
from k8slint.kube.schemas.table import split_releases

_WORKLOADS = "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"
_ROLES = "ClusterRole ClusterRoleBinding Role RoleBinding"
_FLOW_CONTROL = "FlowSchema PriorityLevelConfiguration"
_ACCESS_REVIEWS = "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"
# By the first release that lacks them.
_REMOVED_EARLIER = {
    16: {
        "apps/v1beta1": _WORKLOADS,
        "apps/v1beta2": _WORKLOADS,
        "extensions/v1beta1": "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet",
    },
    20: {"settings.k8s.io/v1alpha1": "PodPreset"},
    21: {"batch/v2alpha1": "CronJob"},
    22: {
        "admissionregistration.k8s.io/v1beta1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
        "apiextensions.k8s.io/v1beta1": "CustomResourceDefinition",
        "apiregistration.k8s.io/v1beta1": "APIService",
        "authentication.k8s.io/v1beta1": "TokenReview",
        "authorization.k8s.io/v1beta1": _ACCESS_REVIEWS,
        "certificates.k8s.io/v1beta1": "CertificateSigningRequest",
        "coordination.k8s.io/v1beta1": "Lease",
        "extensions/v1beta1": "Ingress",
        "networking.k8s.io/v1beta1": "Ingress IngressClass",
        "rbac.authorization.k8s.io/v1beta1": _ROLES,
        "scheduling.k8s.io/v1beta1": "PriorityClass",
        "storage.k8s.io/v1beta1": "CSIDriver CSINode StorageClass VolumeAttachment",
    },
    23: {"rbac.authorization.k8s.io/v1alpha1": _ROLES, "scheduling.k8s.io/v1alpha1": "PriorityClass"},
    25: {
        "autoscaling/v2beta1": "HorizontalPodAutoscaler",
        "batch/v1beta1": "CronJob",
        "discovery.k8s.io/v1beta1": "EndpointSlice",
        "events.k8s.io/v1beta1": "Event",
        "node.k8s.io/v1beta1": "RuntimeClass",
        "policy/v1beta1": "PodDisruptionBudget PodSecurityPolicy",
    },
    26: {"autoscaling/v2beta2": "HorizontalPodAutoscaler", "flowcontrol.apiserver.k8s.io/v1beta1": _FLOW_CONTROL},
    27: {"storage.k8s.io/v1beta1": "CSIStorageCapacity"},
    29: {"flowcontrol.apiserver.k8s.io/v1beta2": _FLOW_CONTROL},
}


@cache
def lifetimes() -> dict[str, dict[str, range]]:
    """For each kind, the releases that have each of its apiVersions, the preferred one first."""
    kinds = {
        kind: {api_version: split_releases(entry)[1] for api_version, entry in entries.items()}
        for kind, entries in builtin_kinds().items()
    }
    for release, removed in _REMOVED_EARLIER.items():
        for api_version, names in removed.items():
            for kind in names.split():
                kinds.setdefault(kind, {})[api_version] = range(release)
    return kinds


def is_builtin_api(api_version: str) -> bool:
    """Whether the group is one of Kubernetes' own. Other tools' files use versions with no group too."""
    group = api_version.rpartition("/")[0]
    return group in _builtin_groups() if group else api_version == "v1"


@cache
def _builtin_groups() -> frozenset[str]:
    return frozenset(api_version.rpartition("/")[0] for versions in lifetimes().values() for api_version in versions)


def best_api_version(kind: str, version: int) -> str | None:
    return next((name for name, releases in lifetimes().get(kind, {}).items() if version in releases), None)
