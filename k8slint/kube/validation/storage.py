"""PersistentVolumes, StorageClasses and CSIDrivers."""

from __future__ import annotations

import posixpath

from k8slint.kube.schemas.table import fields
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.claims import check_size, check_volume_terms
from k8slint.kube.validation.formats import ANY_CASE_QUALIFIED_NAME, DNS_LABEL, LABEL_KEY, SUBDOMAIN
from k8slint.kube.validation.selectors import check_node_selector
from k8slint.kube.validation.volume_drivers import check_driver


def check_persistent_volume(root: Block) -> None:
    spec = root["spec"]
    check_volume_terms(spec)
    capacity = spec["capacity"]
    check_size(capacity)
    capacity.forbid(*(name for name in capacity.data if name != "storage"), when="as the capacity of a volume")
    spec.one_of("persistentVolumeReclaimPolicy", ("Retain", "Delete", "Recycle"))
    if affinity := spec.optional("nodeAffinity"):
        check_node_selector(affinity["required"], check_values=spec.version >= gates.NODE_AFFINITY_VALUES_CHECKED)
    types = fields("core.v1.PersistentVolumeSpec", spec.version)
    driver = spec.at_most_one([key for key in spec.data if types[key].endswith("VolumeSource")])
    if driver is None:
        spec.lacks((), "The volume names no storage", "Add `csi`, `nfs`, `local`, `hostPath` or another type.")
        return
    check_driver(spec[driver], driver)
    if driver == "csi":
        _check_csi(spec[driver])
    elif driver == "local":
        spec.require("nodeAffinity", when="for a local volume", cure="Add it, to name the node.")
    elif spec.get("persistentVolumeReclaimPolicy") == "Recycle" and _is_root(spec["hostPath"].get("path")):
        fault = "Recycling this volume would erase the node's `/`"
        spec.refuse("conflicting-fields", "persistentVolumeReclaimPolicy", fault, "Write `Retain`.")
    if "volumeAttributesClassName" in spec and spec.version >= gates.VOLUME_ATTRIBUTES_CLASS:
        spec.require("volumeAttributesClassName", cure="Name a class, or remove the key.")
        if driver != "csi":
            spec.forbid("volumeAttributesClassName", when="without `csi`")


def _is_root(path: str | None) -> bool:
    return bool(path and not posixpath.normpath(path).strip("/"))


def _check_csi(source: Block) -> None:
    source.require("volumeHandle")
    for key in (
        "controllerPublishSecretRef",
        "controllerExpandSecretRef",
        "nodePublishSecretRef",
        "nodeExpandSecretRef",
    ):
        if secret := source.optional(key):
            secret.require_match("name", SUBDOMAIN)
            secret.require_match("namespace", DNS_LABEL)


def check_storage_class(root: Block) -> None:
    root.require_match("provisioner", ANY_CASE_QUALIFIED_NAME)
    root.one_of("reclaimPolicy", ("Delete", "Retain"))
    root.one_of("volumeBindingMode", ("Immediate", "WaitForFirstConsumer"), strict=True)
    root.at_most_items("parameters", 512)
    if "" in root["parameters"]:
        root.refuse("invalid-name", ("parameters", ""), "A parameter has no name", "Give it one.", on_key=True)
    first_with: dict[frozenset[object], Block] = {}
    for term in root.each("allowedTopologies"):
        term.require("matchLabelExpressions")
        requirements = term.each("matchLabelExpressions")
        check_unique(requirements, "key", "requirements")
        for requirement in requirements:
            requirement.require_match("key", LABEL_KEY)
            requirement.require("values")
            requirement.no_repeats("values")
        meaning = frozenset((item.get("key"), frozenset(item.get("values", ()))) for item in requirements)
        if (first := first_with.setdefault(meaning, term)) is not term:
            term.refuse("duplicate-entry", (), "Two topologies are the same", "Remove one.", first.see((), "the first"))


def check_csi_driver(root: Block) -> None:
    spec = root["spec"]
    spec.one_of("fsGroupPolicy", ("ReadWriteOnceWithFSType", "File", "None"), strict=True)
    spec.one_of("volumeLifecycleModes", ("Persistent", "Ephemeral"))
    requests = spec.each("tokenRequests")
    check_unique(requests, "audience", "token requests")
    for request in requests:
        request.between("expirationSeconds", 600, 2**32)
