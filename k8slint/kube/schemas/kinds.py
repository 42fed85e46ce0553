"""Which built-in kind an apiVersion and a kind name."""

from __future__ import annotations

from functools import cache

from k8slint.hints import NamedTuple
from k8slint.kube.schemas.table import read_table, split_releases

CLUSTER_SCOPED = frozenset(
    """
    APIService CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle ComponentStatus
    CSIDriver CSINode CustomResourceDefinition DeviceClass DeviceTaintRule FlowSchema IngressClass IPAddress
    MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node
    PersistentVolume PriorityClass PriorityLevelConfiguration ResourceClass ResourcePoolStatusRequest
    ResourceSlice RuntimeClass SelfSubjectAccessReview SelfSubjectReview SelfSubjectRulesReview ServiceCIDR
    StorageClass StorageVersion StorageVersionMigration SubjectAccessReview TokenReview
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment
    VolumeAttributesClass
    """.split()  # noqa: SIM905
)
_SUBRESOURCES = ("Eviction", "Scale", "TokenRequest")
# Every beta API since this one is off unless the cluster's owner turns it on.
_BETA_ON_BY_DEFAULT = "flowcontrol.apiserver.k8s.io/v1beta3"


class Kind(NamedTuple):
    api_version: str
    type_name: str
    is_namespaced: bool
    is_served: bool
    """False where the manifest's apiVersion is wrong for the release, and this is the one to use."""


def builtin_kinds() -> dict[str, dict[str, str]]:
    """For each kind, its type under each apiVersion, the preferred one first."""
    return read_table("kinds")


@cache
def find_kind(api_version: str, kind: str, version: int) -> Kind | None:
    """None for a custom kind, even one with a built-in name such as Knative's Service."""
    entries = builtin_kinds().get(kind, {})
    group = api_version.rpartition("/")[0]
    # A custom resource's group always holds a dot.
    if "." in group and not any(known.startswith(f"{group}/") for known in entries):
        return None
    types = {}
    for known, entry in entries.items():
        type_name, releases = split_releases(entry)
        if version in releases:
            types[known] = type_name
    if not types:
        return None
    chosen = api_version if api_version in types else next(iter(types))
    return Kind(chosen, types[chosen], kind not in CLUSTER_SCOPED, chosen == api_version)


def is_on_by_default(api_version: str) -> bool:
    return api_version.rpartition("/")[2][1:].isdigit() or api_version == _BETA_ON_BY_DEFAULT


@cache
def served_api_versions(version: int) -> tuple[str, ...]:
    """Each `group/version` and `group/version/Kind` that a release serves by default, as Helm lists them."""
    served = {
        name
        for kind, entries in builtin_kinds().items()
        for api_version, entry in entries.items()
        if kind not in _SUBRESOURCES and is_on_by_default(api_version) and version in split_releases(entry)[1]
        for name in (api_version, f"{api_version}/{kind}")
    }
    return tuple(sorted(served))


def plural_of(kind: str) -> str:
    """The resource's name in URLs and quotas. Exact for built-in kinds, and the usual choice for custom ones."""
    name = kind.lower()
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return f"{name[:-1]}ies"
    return name if name == "endpoints" else name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")
