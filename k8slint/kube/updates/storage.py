"""What may change in claims and volumes."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.paths import Json, dig
from k8slint.kube.problems import Problem
from k8slint.kube.quantity import parse_quantity
from k8slint.kube.updates.differences import Difference, differences
from k8slint.kube.updates.update import Update

_SIZE = ("spec", "resources", "requests", "storage")
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_NEW_CLAIM = (
    "Keep it as it was, or add a claim with a new name and copy the data. Deleting this one may delete its data."
)
_SOURCES = ("dataSource", "dataSourceRef")
_KNOWN_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
_NOT_THE_SOURCE = (
    *("accessModes", "capacity", "claimRef", "mountOptions", "persistentVolumeReclaimPolicy", "storageClassName"),
    *("nodeAffinity", "volumeAttributesClassName"),
)


def check_claim(update: Update) -> Iterator[Problem]:
    """Takes the claim to be bound. One that is not cannot even be resized."""
    stored, applied = update.values("spec")
    # The cluster fills these in, so a value that is only now written may be the one that it chose.
    free = [field for field in ("volumeName", "storageClassName") if field not in stored]
    free += ["volumeAttributesClassName", *_SOURCES]
    changed = [each for each in update.differences("spec") if each.path != _SIZE and each.path[1] not in free]
    changed += filter(update.is_certain, _changed_source(stored, applied))
    yield from update.refuse(changed, "a claim's `spec` is immutable except for its size", _NEW_CLAIM)
    annotated, still_annotated = update.values("metadata", "annotations", _CLASS_ANNOTATION)
    if annotated and (still_annotated or dig(update.applied, "spec", "storageClassName")) != annotated:
        where = ("metadata", "annotations", _CLASS_ANNOTATION)
        yield from update.refuse(update.differences(*where), "a claim's class is immutable", _NEW_CLAIM)
    if all(update.values(*_SIZE)) and not changed:
        yield from _check_resize(update, annotated or stored.get("storageClassName"))


def _changed_source(stored: Json, applied: Json) -> list[Difference]:
    """The server copies `dataSource` to `dataSourceRef` and back, so either may go as long as the other stays."""
    if any(dig(spec, "dataSourceRef", "namespace") for spec in (stored, applied)):
        return []  # Behind a gate, without which the whole reference is dropped.
    old, new = _source(stored), _source(applied)
    if new is None and not all(field in stored for field in _SOURCES):
        return []
    return differences(old, new, ("spec", "dataSourceRef" if "dataSourceRef" in applied else "dataSource"))


def _source(spec: Json) -> Json | None:
    """A `dataSource` of any other kind is dropped."""
    source: Json = spec.get("dataSource", {})
    is_known = (source.get("apiGroup", ""), source.get("kind")) in _KNOWN_SOURCES
    return spec.get("dataSourceRef") or (source if is_known else None)


def _check_resize(update: Update, class_name: str | None) -> Iterator[Problem]:
    old, new = map(parse_quantity, update.values(*_SIZE))
    resized = update.differences(*_SIZE)
    storage_class = update.scope.find_one("StorageClass", class_name or "", update.new)
    if new < old:
        yield from update.refuse(resized, "a volume cannot shrink", _NEW_CLAIM)
    elif class_name == "":
        yield from update.refuse(resized, "a claim with no StorageClass cannot grow", _NEW_CLAIM)
    elif storage_class and not storage_class.data.get("allowVolumeExpansion"):
        cure = "If its driver can expand volumes, set `allowVolumeExpansion: true` on the StorageClass."
        yield from update.refuse(resized, f"the StorageClass `{class_name}` does not allow expansion", cure)


def check_volume(update: Update) -> Iterator[Problem]:
    stored = update.stored.get("spec", {})
    cure = "Keep it as it was, or add a PersistentVolume with a new name and move the claim to it."
    changed = [
        each
        for each in update.differences("spec")
        if each.path[1] not in _NOT_THE_SOURCE
        and not (each.path[-1] == "controllerExpandSecretRef" and each.before is None)
    ]
    yield from update.refuse(changed, "a PersistentVolume's source and mode are immutable", cure)
    # Labels may be renamed from their beta form.
    if "nodeAffinity" in stored and "beta.kubernetes.io/" not in repr(stored["nodeAffinity"]):
        yield from update.immutable("spec", "nodeAffinity", cure=cure)
    removed = [each for each in update.differences("spec", "volumeAttributesClassName") if each.after is None]
    yield from update.refuse(removed, "a PersistentVolume that has an attributes class needs one", "Name a class.")
