"""PersistentVolumeClaims, and the templates of them."""

from __future__ import annotations

from k8slint.kube.quantity import parse_quantity
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import API_GROUP, DNS_LABEL, SUBDOMAIN
from k8slint.kube.validation.selectors import check_selector
from k8slint.kube.wording import quoted

_ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
_CLASS_NAME = SUBDOMAIN.called("class name")


def check_claim(root: Block) -> None:
    check_claim_spec(root["spec"])


def check_claim_spec(spec: Block) -> None:
    check_volume_terms(spec)
    check_selector(spec, "selector")
    check_size(spec["resources"]["requests"])
    _check_data_sources(spec)


def check_volume_terms(spec: Block) -> None:
    """What a claim and a PersistentVolume both state."""
    spec.require_one_of("accessModes", _ACCESS_MODES)
    modes = set(spec.get("accessModes", ())).intersection(_ACCESS_MODES)
    if "ReadWriteOncePod" in modes and len(modes) > 1:
        spec.refuse("conflicting-fields", "accessModes", "`ReadWriteOncePod` goes with no other mode", "Keep one.")
    spec.one_of("volumeMode", ("Filesystem", "Block"), strict=True)
    spec.matches("storageClassName", _CLASS_NAME)
    if spec.version >= gates.VOLUME_ATTRIBUTES_CLASS:
        spec.matches("volumeAttributesClassName", _CLASS_NAME)


def check_size(amounts: Block) -> None:
    if amounts.require("storage", cure="Write a size like `1Gi`.") and parse_quantity(amounts.get("storage")) <= 0:
        amounts.refuse("out-of-range", "storage", f"The size cannot be {amounts.get('storage')}", "Write more than 0.")


def _check_data_sources(spec: Block) -> None:
    source, reference = spec.optional("dataSource"), spec.optional("dataSourceRef")
    is_unchecked_template = spec.kind == "StatefulSet" and spec.version < gates.STATEFUL_SET_TEMPLATE_CHECKED
    if spec.kind == "PersistentVolumeClaim" or is_unchecked_template:
        # From a claim, though not from a template of one, the server first drops the sources that it does not support.
        reference = None if reference and reference.get("namespace") else reference
        source = source if source and (reference or _is_classic(source)) else None
    if reference:
        reference.matches("namespace", DNS_LABEL)
    for given in filter(None, (source, reference)):
        given.require("name", "kind")
        given.matches("apiGroup", API_GROUP)
        if not given.get("apiGroup") and given.get("kind") not in (None, "", "PersistentVolumeClaim"):
            given.require("apiGroup", when=f"for the kind {quoted(given.get('kind'))}")
    if source and reference and any(source.get(key) != reference.get(key) for key in ("apiGroup", "kind", "name")):
        fault, also = "`dataSource` differs from `dataSourceRef`", spec.see("dataSourceRef", "the other")
        spec.refuse("conflicting-fields", "dataSource", fault, "Keep one of them.", also, on_key=True)


def _is_classic(source: Block) -> bool:
    named = (source.get("apiGroup", ""), source.get("kind"))
    return named in (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
