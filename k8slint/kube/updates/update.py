"""An update under review, and the words in which it is refused."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig, format_path
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.updates.differences import Difference, differences
from k8slint.kube.validation import gates
from k8slint.kube.versions import NEWEST
from k8slint.kube.wording import quoted

REFUSED = "so the API server refuses the update"

_ALPHA = NEWEST + 1
_GATED: dict[str | int, int] = {
    "claims": gates.RESOURCE_CLAIMS,
    "fileKeyRef": gates.ENV_FILES,
    "hostnameOverride": gates.HOSTNAME_OVERRIDE,
    "hostUsers": gates.USER_NAMESPACES,
    "managedBy": gates.JOB_MANAGED_BY,
    "matchLabelKeys": gates.AFFINITY_LABEL_KEYS,
    "mismatchLabelKeys": gates.AFFINITY_LABEL_KEYS,
    "podCertificate": _ALPHA,
    "clusterTrustBundle": _ALPHA,
    "procMount": gates.PROC_MOUNT,
    "recursiveReadOnly": gates.RECURSIVE_READ_ONLY,
    "resizePolicy": gates.RESIZE_POLICY,
    "resourceClaims": gates.RESOURCE_CLAIMS,
    "restartPolicyRules": gates.CONTAINER_RESTART_RULES,
    "seLinuxChangePolicy": gates.SELINUX_CHANGE_POLICY,
    "stopSignal": _ALPHA,
    "successPolicy": gates.JOB_SUCCESS_POLICY,
    "supplementalGroupsPolicy": gates.SUPPLEMENTAL_GROUPS_POLICY,
    "volumeAttributesClassName": gates.VOLUME_ATTRIBUTES_CLASS,
}
"""Fields that the server drops before a release, so that a change to them is none."""


class Update(NamedTuple):
    old: KubeObject
    new: KubeObject
    stored: Json
    """What the server holds."""
    applied: Json
    """What it is asked to hold instead. Its lists are in the order of the new manifest."""
    scope: Scope
    """That of the new version."""

    @property
    def version(self) -> int:
        return self.scope.version

    @property
    def recreate(self) -> str:
        """The cure that fits any kind."""
        return f"Keep it as it was, give the {self.new.kind} a new name, or delete it before you deploy."

    def values(self, *path: str) -> tuple[Any, Any]:
        return dig(self.stored, *path), dig(self.applied, *path)

    def differences(self, *path: str) -> list[Difference]:
        return [each for each in differences(*self.values(*path), path) if self.is_certain(each)]

    def is_certain(self, difference: Difference) -> bool:
        """False where a value could not be read, or where the server may drop the field."""
        if difference.path[0] == "spec" and any(self.version < _GATED.get(step, 0) for step in difference.path):
            return False
        if difference.path[-1] == "restartPolicy" and isinstance(difference.path[-2], int):
            is_sidecar = "Always" in (difference.before, difference.after) and difference.path[-3] == "initContainers"
            if not is_sidecar and self.version < gates.CONTAINER_RESTART_RULES:
                return False
        return self.old.is_readable(difference.old_path) and self.new.is_readable(difference.path)

    def immutable(self, *path: str, cure: str = "") -> Iterator[Problem]:
        rule = f"{self.a_kind}'s `{format_path(path)}` is immutable"
        return self.refuse(self.differences(*path), rule, cure)

    @property
    def a_kind(self) -> str:
        return f"{'an' if self.new.kind[0] in 'AEIO' else 'a'} {self.new.kind}"

    def refuse(self, found: Iterable[Difference], rule: str, cure: str = "") -> Iterator[Problem]:
        """One problem, if there is a difference. It stands on the first that the new manifest spells out."""
        for difference in sorted(found, key=lambda each: dig(self.new.data, *each.path) is None)[:1]:
            message = f"{_described(difference)}, but {rule}, {REFUSED}. {cure or self.recreate}"
            on_key = isinstance(dig(self.new.data, *difference.path), (dict, list))
            yield Problem("immutable-field", difference.path, message, on_key=on_key)


def _described(difference: Difference) -> str:
    _, old_path, before, after, is_reordering = difference
    if is_reordering:
        return f"The items of {_name(difference.path)} change their order"
    if after is None:
        return f"{_name(old_path)} is removed"
    if before is None:
        return f"{_name(difference.path)} is added"
    is_short = not isinstance(before, (dict, list)) and difference.path[0] not in ("data", "binaryData", "stringData")
    return f"{_name(difference.path)} changes" + (f" from {quoted(before)} to {quoted(after)}" if is_short else "")


def _name(path: FieldPath) -> str:
    return quoted(path[-1] if isinstance(path[-1], str) else format_path(path[-2:]))
