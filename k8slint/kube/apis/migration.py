"""Moves an object to another apiVersion, where the result is certain to be valid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from k8slint.hints import Any
from k8slint.kube.decoding import decode_object
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Edit, Fix
from k8slint.kube.validation import validate

_WEBHOOK_NEEDS = "each webhook needs `sideEffects` and `admissionReviewVersions`"
# Changes that take a person's decision.
_BY_HAND = {
    "CertificateSigningRequest": "`signerName` is required",
    "CustomResourceDefinition": "each entry of `versions` needs a structural schema of its own",
    "MutatingWebhookConfiguration": _WEBHOOK_NEEDS,
    "ValidatingWebhookConfiguration": _WEBHOOK_NEEDS,
}


def migration(obj: KubeObject, api_version: str, version: int) -> tuple[str, Fix | None]:
    """A clause on what else must change, and a fix if k8slint can make all of those changes."""
    if obj.kind in _BY_HAND and "beta" in obj.api_version:
        return f", where {_BY_HAND[obj.kind]}", None
    if obj.kind == "PodDisruptionBudget" and dig(obj.raw, "spec", "selector") in ({}, {"matchLabels": {}}):
        return ", where an empty selector selects every pod", None
    advice, more = "", list[Edit]()
    if obj.kind == "Ingress" and (more := list(_ingress_edits(obj.raw))):
        advice = ", where a path needs `pathType`, and a backend has `service.name` and `service.port`"
    elif obj.kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet") and (more := _selector_edits(obj.raw)):
        advice = ", where `spec.selector` is required"
    edits = (Edit("set", ("apiVersion",), api_version), *more)
    moved, problems = decode_object(_edited(obj.raw, edits), version, obj.home, obj.namespace)
    if problems or any(validate(moved, version)):
        return advice or ", and k8slint will then check the fields against it", None
    return advice, Fix(f"Move to {api_version}", edits)


def _selector_edits(raw: Json) -> list[Edit]:
    """The old APIs took the selector from the pod's labels."""
    labels = dig(raw, "spec", "template", "metadata", "labels")
    if not isinstance(labels, dict) or "selector" in raw["spec"]:
        return []
    return [Edit("set", ("spec", "selector", "matchLabels"), labels)]


def _ingress_edits(raw: Json) -> Iterator[Edit]:
    if default := _service_of(dig(raw, "spec", "backend")):
        yield Edit("set", ("spec", "defaultBackend"), {"service": default})
        yield Edit("remove", ("spec", "backend"))
    for rule in _items(raw, ("spec", "rules")):
        for path in _items(raw, (*rule, "http", "paths")):
            if "pathType" not in dig(raw, *path):
                yield Edit("set", (*path, "pathType"), "ImplementationSpecific")
            if service := _service_of(dig(raw, *path, "backend")):
                yield Edit("set", (*path, "backend"), {"service": service})


def _service_of(backend: Any) -> Json | None:
    if not isinstance(backend, dict) or backend.keys() != {"serviceName", "servicePort"}:
        return None
    port = backend["servicePort"]
    return {"name": backend["serviceName"], "port": {"name" if isinstance(port, str) else "number": port}}


def _items(raw: Json, path: FieldPath) -> Iterator[FieldPath]:
    items = dig(raw, *path)
    if isinstance(items, list):
        yield from ((*path, index) for index, item in enumerate(items) if isinstance(item, dict))


def _edited(raw: Json, edits: Sequence[Edit]) -> Json:
    edited = dict(raw)
    for edit in edits:
        parent: Any = edited
        for step in edit.path[:-1]:
            parent[step] = (parent[step] if isinstance(step, int) else parent.get(step, {})).copy()
            parent = parent[step]
        if edit.action == "set":
            parent[edit.path[-1]] = edit.value
        else:
            del parent[edit.path[-1]]
    return edited
