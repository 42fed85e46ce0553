"""The small kinds that set a cluster up: Namespaces, classes, Leases and APIServices."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import API_GROUP, DNS_LABEL, LETTER_FIRST_LABEL, patterned
from k8slint.kube.validation.metadata import check_finalizers, check_labels
from k8slint.kube.workloads import SYSTEM_PRIORITIES

_POD_SECURITY = "pod-security.kubernetes.io/"
_MODES = ("enforce", "audit", "warn")
_POLICY_VERSION = patterned(
    "invalid-label", "Pod Security version", "Write `latest`, or one like `v1.34`.", r"latest|v1\.(?:0|[1-9][0-9]*)"
)
_HIGHEST_PRIORITY = 1_000_000_000


def check_namespace(root: Block) -> None:
    check_finalizers(root["spec"], need_domain=True)
    labels = root["metadata"]["labels"]
    for mode in _MODES:
        labels.one_of(f"{_POD_SECURITY}{mode}", ("privileged", "baseline", "restricted"), strict=True)
        labels.matches(f"{_POD_SECURITY}{mode}-version", _POLICY_VERSION, strict=True)


def check_priority_class(root: Block) -> None:
    root.one_of("preemptionPolicy", ("PreemptLowerPriority", "Never"), strict=True)
    name = root.review.obj.name
    if not name.startswith("system-"):
        root.between("value", -(2**31), _HIGHEST_PRIORITY)
    elif SYSTEM_PRIORITIES.get(name) != root.get("value", 0) or root.get("globalDefault"):
        fault = "Names that start with `system-` belong to the built-in classes"
        root["metadata"].refuse("invalid-name", "name", fault, "Choose another.")


def check_runtime_class(root: Block) -> None:
    from k8slint.kube.validation.placement import check_toleration
    from k8slint.kube.validation.resources import check_overhead

    root.require_match("handler", DNS_LABEL)
    check_overhead(root["overhead"]["podFixed"])
    check_labels(root["scheduling"], "nodeSelector")
    first_with: dict[tuple[str, ...], Block] = {}
    for toleration in root["scheduling"].each("tolerations"):
        check_toleration(toleration)
        meaning = tuple(toleration.get(key, "") for key in ("key", "operator", "value", "effect"))
        if (first := first_with.setdefault(meaning, toleration)) is not toleration:
            also = first.see((), "the first")
            toleration.refuse("duplicate-entry", (), "Two tolerations are the same", "Remove one.", also)


def check_lease(root: Block) -> None:
    root["spec"].between("leaseDurationSeconds", 1)
    root["spec"].not_negative("leaseTransitions")


def check_api_service(root: Block) -> None:
    spec, metadata = root["spec"], root["metadata"]
    spec.require_match("version", LETTER_FIRST_LABEL.called("version"))
    if spec.get("version") != "v1":
        spec.require("group")
    spec.matches("group", API_GROUP)
    name = f"{spec.get('version')}.{spec.get('group', '')}"
    if not root.review.problems and metadata.get("name") != name:
        parts = spec.see("version", "the version"), spec.see("group", "the group")
        metadata.refuse("invalid-name", "name", "The name is not the version and the group", f"Write `{name}`.", *parts)
    spec.require("groupPriorityMinimum", "versionPriority")
    spec.between("groupPriorityMinimum", 1, 20_000)
    spec.between("versionPriority", 1, 1000)
    if service := spec.optional("service"):
        service.require("name", "namespace")
        service.between("port", 1, 65535, rule="invalid-port")
        if spec.get("caBundle"):
            spec.forbid_filled("insecureSkipTLSVerify", when="together with `caBundle`")
    else:
        spec.forbid_filled("caBundle", "insecureSkipTLSVerify", when="without `service`")
