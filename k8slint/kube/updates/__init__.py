"""What the API server refuses when an object that it holds is applied again with changes."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from k8slint.kube import wording
from k8slint.kube.decoding import decode_object
from k8slint.kube.defaults import defaulted
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig, format_path
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.updates import services, storage, workloads
from k8slint.kube.updates.applying import merge
from k8slint.kube.updates.differences import Difference
from k8slint.kube.updates.update import REFUSED, Update
from k8slint.kube.validation import validate

_IMMUTABLE = {
    "ClusterRoleBinding": "roleRef",
    "ClusterTrustBundle": "spec.signerName",
    "CSIDriver": "spec.attachRequired spec.volumeLifecycleModes",
    "CSIStorageCapacity": "nodeTopology storageClassName",
    "CustomResourceDefinition": "spec.scope spec.names.kind",
    "EndpointSlice": "addressType",
    "IngressClass": "spec.controller",
    "IPAddress": "spec.parentRef",
    "PriorityClass": "value preemptionPolicy",
    "RoleBinding": "roleRef",
    "RuntimeClass": "handler",
    "Secret": "type",
    "StorageClass": "provisioner parameters reclaimPolicy volumeBindingMode",
    "VolumeAttachment": "spec",
    "VolumeAttributesClass": "driverName parameters",
}
_CURES = {
    "CustomResourceDefinition": "Keep it as it was, or add a new CRD. Deleting this one deletes all its resources."
}


def refused_update(old: KubeObject, new: KubeObject, scope: Scope, *, server_side: bool = False) -> list[Problem]:
    """What is refused beyond that which would stop `new` from being created. Only for built-in kinds."""
    if not (old.is_served and new.is_served and new.metadata.get("name")):
        return []
    if any(wording.REFUSED in problem.message for problem in validate(old, scope.version)):
        return []  # With a fault in the old version, the cluster holds something else, or nothing.
    stored = defaulted(old, scope.version)
    merged = _decoded(merge(old.raw, new.raw, stored, server_side=server_side), new, scope.version)
    update = Update(old, new, stored, defaulted(merged, scope.version), scope)
    problems = list(_CHECKS[new.key](update)) if new.key in _CHECKS else []
    for field in _IMMUTABLE.get(new.key, "").split():
        problems += update.immutable(*field.split("."), cure=_CURES.get(new.key, ""))
    return problems or list(_leftovers(update, server_side))


def _leftovers(update: Update, server_side: bool) -> Iterator[Problem]:
    """A default that the old version was given may not suit the new one."""
    if update.new.key == "Service":
        return  # The server itself clears what a Service's new type has no use for.
    fresh = defaulted(update.new, update.version)
    if fresh == update.applied or _faults(update, fresh):
        return
    for fault in _faults(update, update.applied):
        path = next((at for at in (fault.path, *(also.path for also in fault.related)) if _is_kept(update, at)), None)
        if path:
            reason = fault.message.partition(", so ")[0]
            cure = "Change both fields of the live object with `kubectl patch` before you deploy."
            cure = cure if server_side else f"Write `{path[-1]}: null` beside the change."
            message = (
                f"The server filled in `{format_path(path)}` for the old version, and applying keeps it. {reason}, "
                f"{REFUSED}. {cure}"
            )
            yield Problem("leftover-default", next((also.path for also in fault.related), path), message)


def _is_kept(update: Update, path: FieldPath) -> bool:
    return dig(update.new.data, *path) is None and dig(update.applied, *path) is not None


def _faults(update: Update, data: Json) -> list[Problem]:
    return validate(_decoded(data, update.new, update.version), update.version)


def _decoded(data: Json, like: KubeObject, version: int) -> KubeObject:
    return decode_object(data, version, like.home, like.namespace)[0]


def _check_config(update: Update) -> Iterator[Problem]:
    if update.stored.get("immutable"):
        changed = [each for field in ("data", "binaryData", "immutable") for each in update.differences(field)]
        changed = [each._replace(path=written_path(update.new, each.path)) for each in changed]
        cure = f"Give the {update.new.kind} a new name, and use that name in its pods."
        yield from update.refuse(changed, f"the {update.new.kind} was created with `immutable: true`", cure)


def written_path(obj: KubeObject, path: FieldPath) -> FieldPath:
    """The server moves a Secret's `stringData` into its `data`."""
    as_text = ("stringData", *path[1:])
    return as_text if obj.key == "Secret" and path[:1] == ("data",) and dig(obj.data, *as_text) is not None else path


def _check_quota(update: Update) -> Iterator[Problem]:
    old, new = (set(scopes or ()) for scopes in update.values("spec", "scopes"))
    if old != new:
        yield from update.immutable("spec", "scopes")


def _check_definition(update: Update) -> Iterator[Problem]:
    old, new = (versions or [] for versions in update.values("spec", "versions"))
    for index, version in enumerate(old):
        if version.get("storage") and version.get("name") not in [each.get("name") for each in new]:
            removed = Difference(("spec", "versions"), ("spec", "versions", index), version, None)
            cure = "Keep it with `storage: false` until a migration takes it out of `status.storedVersions`."
            yield from update.refuse([removed], f"resources are stored as `{version.get('name')}`", cure)


_CHECKS: dict[str, Callable[[Update], Iterator[Problem]]] = {
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet"), workloads.check_controller),
    **dict.fromkeys(("ConfigMap", "Secret"), _check_config),
    "CustomResourceDefinition": _check_definition,
    "Job": workloads.check_job,
    "PersistentVolume": storage.check_volume,
    "PersistentVolumeClaim": storage.check_claim,
    "Pod": workloads.check_pod,
    "ResourceQuota": _check_quota,
    "Service": services.check_service,
    "StatefulSet": workloads.check_stateful_set,
}
