"""Names, labels, annotations and the rest of `metadata`."""

from __future__ import annotations

from k8slint.kube.objects import KubeObject
from k8slint.kube.schemas.kinds import CLUSTER_SCOPED
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import (
    ANY_CASE_QUALIFIED_NAME,
    DNS_LABEL,
    LABEL_KEY,
    LABEL_VALUE,
    LETTER_FIRST_LABEL,
    PATH_SEGMENT,
    QUALIFIED_NAME,
    SUBDOMAIN,
    TextFormat,
    generated_name,
    masked_prefix,
)
from k8slint.kube.wording import quoted

ANNOTATION_KEY = ANY_CASE_QUALIFIED_NAME.called("annotation key", "invalid-annotation")
_NAMESPACE = DNS_LABEL.called("namespace")
MOST_ANNOTATION_BYTES = 256 * 1024
_STANDARD_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")
# The groups that insist on a domain in a finalizer's name, by the first word of their own.
_STRICT_GROUPS = ("", "apps", "autoscaling", "batch", "discovery", "networking", "rbac", "scheduling", "storage")
_NAME_FORMATS = {
    "Namespace": DNS_LABEL,
    "StatefulSet": DNS_LABEL,
    **dict.fromkeys(("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"), PATH_SEGMENT),
    **dict.fromkeys(("APIService", "CertificateSigningRequest", "ClusterTrustBundle"), PATH_SEGMENT),
    **dict.fromkeys(("Event", "IPAddress", "PodDisruptionBudget", "StorageVersion"), PATH_SEGMENT),
}


def check_metadata(root: Block) -> None:
    obj = root.review.obj
    if not _is_stored(obj):
        return
    metadata = root["metadata"]
    _check_name(metadata)
    if obj.key not in CLUSTER_SCOPED:
        metadata.matches("namespace", _NAMESPACE)
    check_labels_and_annotations(metadata)
    if "finalizers" in metadata:
        is_strict = obj.is_builtin and obj.group.partition(".")[0] in _STRICT_GROUPS
        check_finalizers(metadata, need_domain=is_strict)
    if "ownerReferences" in metadata:
        _check_owners(metadata)


def _is_stored(obj: KubeObject) -> bool:
    """False for questions to the server, and for what only tools read: Kustomize's plug-ins, kpt's functions."""
    if obj.is_builtin:
        return not obj.kind.endswith("Review")
    return "." in obj.group and "config.kubernetes.io/local-config" not in obj.metadata.get("annotations", ())


def _check_name(metadata: Block) -> None:
    obj = metadata.review.obj
    form = _name_format(obj, metadata.version)
    metadata.matches("name", form)
    if prefix := metadata.get("generateName"):
        made = metadata.get("name") or generated_name(prefix)
        if not form.accepts(made) or not (form is PATH_SEGMENT or form.accepts(masked_prefix(prefix))):
            metadata.refuse_format("generateName", prefix, form.called("start of a name"))
    elif (obj.is_builtin or obj.spec) and obj.key != "LimitRange":  # That gets a random name.
        metadata.require("name")


def _name_format(obj: KubeObject, version: int) -> TextFormat:
    if obj.key == "Service":
        return DNS_LABEL if version >= gates.RELAXED_SERVICE_NAMES else LETTER_FIRST_LABEL
    if obj.group.endswith(".openshift.io"):  # Served by an API server of its own.
        return PATH_SEGMENT
    return _NAME_FORMATS.get(obj.key, SUBDOMAIN)


def check_labels_and_annotations(metadata: Block) -> None:
    check_labels(metadata, "labels")
    check_annotations(metadata, "annotations")


def check_labels(owner: Block, key: str) -> None:
    for name, value in owner.get(key, {}).items():
        if not LABEL_KEY.accepts(name):
            owner.refuse_format((key, name), name, LABEL_KEY, on_key=True)
        if not LABEL_VALUE.accepts(value):
            owner.refuse_format((key, name), value, LABEL_VALUE)


def check_annotations(owner: Block, key: str) -> None:
    if annotations := owner.optional(key):
        annotations.keys_match(ANNOTATION_KEY)
        size = sum(byte_length(name) + byte_length(value) for name, value in annotations.data.items())
        if size > MOST_ANNOTATION_BYTES:
            fault = f"The annotations take {size:,} bytes, of {MOST_ANNOTATION_BYTES:,} allowed"
            owner.refuse("too-large", key, fault, "Move the bulk to a ConfigMap.", on_key=True)


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def check_finalizers(owner: Block, *, need_domain: bool) -> None:
    finalizers = owner.get("finalizers", ())
    owner.matches("finalizers", QUALIFIED_NAME.called("finalizer"))
    for index, name in enumerate(finalizers):
        if need_domain and "/" not in name and name not in _STANDARD_FINALIZERS:
            fault = f"The finalizer {quoted(name)} has no domain"
            owner.refuse("invalid-name", ("finalizers", index), fault, "Write it like `example.com/cleanup`.")
    if owner.path == ("metadata",) and "orphan" in finalizers and "foregroundDeletion" in finalizers:
        fault = "`orphan` and `foregroundDeletion` contradict each other"
        owner.refuse("conflicting-fields", "finalizers", fault, "Keep one of them.")


def _check_owners(metadata: Block) -> None:
    # The server drops exact repeats.
    owners = list({repr(sorted(owner.data.items())): owner for owner in metadata.each("ownerReferences")}.values())
    for owner in owners:
        owner.require("apiVersion", "kind", "name", "uid")
        if (api_version := owner.get("apiVersion", "")).count("/") > 1 or api_version.endswith("/"):
            fault = f"{quoted(api_version)} is not an API version"
            owner.refuse("invalid-value", "apiVersion", fault, "Write one like `apps/v1`.")
        if (api_version, owner.get("kind")) == ("v1", "Event"):
            owner.refuse("invalid-value", "kind", "An Event cannot own an object", "Remove this owner.")
    controllers = [owner for owner in owners if owner.get("controller")]
    for owner in controllers[1:]:
        first = controllers[0].see("controller", "the first")
        owner.refuse("conflicting-fields", "controller", "Two owners are the controller", "Keep one.", first)
