"""A ResourceQuota in itself."""

from __future__ import annotations

from k8slint.kube.paths import FieldPath
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.resources import HUGE_PAGES, StandardNames, check_amount, check_resource_name, is_extended
from k8slint.kube.validation.selectors import SET_OPERATORS, check_operator
from k8slint.kube.wording import quoted

_COMPUTE = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_COUNTS = (
    *("pods", "services", "services.nodeports", "services.loadbalancers", "configmaps", "secrets"),
    *("persistentvolumeclaims", "replicationcontrollers", "resourcequotas"),
)
_STORAGE = ("requests.storage", "ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage")
QUOTA_NAMES = StandardNames(
    (*_COMPUTE, *_COUNTS, *_STORAGE),
    (HUGE_PAGES, f"requests.{HUGE_PAGES}"),
    "Write one like `requests.storage`, `count/deployments.apps` or `requests.nvidia.com/gpu`.",
)
_FLAG_SCOPES = ("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity")
_TRACKED = {
    **dict.fromkeys((*_FLAG_SCOPES, "PriorityClass"), ("pods", *_COMPUTE)),
    "BestEffort": ("pods",),
    "VolumeAttributesClass": ("persistentvolumeclaims", "requests.storage"),
}


def check_quota(root: Block) -> None:
    spec = root["spec"]
    hard = spec["hard"]
    for name in hard.data:
        if check_resource_name(hard, name, QUOTA_NAMES):
            check_amount(hard, name, is_whole=name in _COUNTS or is_extended(name))
    known = [scope for scope in _TRACKED if scope != "VolumeAttributesClass" or spec.version >= gates.SCOPE_OF_CLAIMS]
    spec.one_of("scopes", known)
    _check_scopes(spec, {scope: ("scopes", index) for index, scope in enumerate(spec.get("scopes", ()))})
    requirements = spec["scopeSelector"].each("matchExpressions")
    for requirement in requirements:
        requirement.require_one_of("scopeName", known)
        check_operator(requirement, ("Exists",) if requirement.get("scopeName") in _FLAG_SCOPES else SET_OPERATORS)
    _check_scopes(spec, {item.get("scopeName"): item.path_of("scopeName")[1:] for item in requirements})


def _check_scopes(spec: Block, places: dict[str, FieldPath]) -> None:
    for scope, place in places.items():
        if f"Not{scope}" in places:
            fault = f"No pod is both `{scope}` and `Not{scope}`"
            spec.refuse(
                "invalid-quota", place, fault, "Keep one of them.", spec.see(places[f"Not{scope}"], "the other")
            )
        if scope not in _TRACKED:
            continue
        for name in spec["hard"].data:
            if name not in _TRACKED[scope] and (name in QUOTA_NAMES.names or name.startswith(QUOTA_NAMES.prefixes)):
                fault = f"The scope `{scope}` does not apply to {quoted(name)}"
                also = spec.see(("hard", name), "the resource")
                spec.refuse("invalid-quota", place, fault, "Move that to a quota without this scope.", also)
