"""Tells manifests from other YAML, and finds the objects in a document."""

import re
from collections.abc import Iterator
from typing import Any

from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.schemas.kinds import builtin_kinds
from k8slint.parsing.documents import Document

_MARKS = ("apiVersion", "kind", "metadata")
_TOOL_GROUPS = (
    "kustomize.config.k8s.io/",
    "skaffold/",
    "kind.x-k8s.io/",
    "kubeadm.k8s.io/",
    "backstage.io/",
    "tanka.dev/",
)


def may_be_manifest(text: str) -> bool:
    """A cheap test, before parsing. NULs are what UTF-16 without a byte order mark looks like."""
    if "\0" in text[:100]:
        text = text.replace("\0", "")
    return sum(mark in text for mark in _MARKS) >= 2


def is_manifest(text: str, documents: list[Document]) -> bool:
    if any(_is_api_object(item) for document in documents for _, item in objects_in(document.value)):
        return True
    broken = "".join(text[document.start : document.end] for document in documents if document.is_broken)
    return all(re.search(rf"\b{mark}\b[\"']? ?:", broken.replace("\0", "")) for mark in _MARKS[:2])


def _is_api_object(value: Any) -> bool:
    return isinstance(value, dict) and sum(mark in value for mark in _MARKS) >= 2 and not is_tool_config(value)


def is_tool_config(value: Json) -> bool:
    """kind, kubeadm, Skaffold and kubeconfig files borrow `apiVersion` and `kind`, but no server sees them."""
    api_version, kind = str(value.get("apiVersion")), str(value.get("kind"))
    if api_version.startswith(_TOOL_GROUPS):
        return True
    if kind in builtin_kinds() or _is_list(value):
        return False
    if "apiVersion" not in value:
        return "kind" in value and "spec" not in value
    return "kind" in value and "metadata" not in value


def _is_list(value: Json) -> bool:
    return str(value.get("kind")).endswith("List") and isinstance(value.get("items", 0), (list, type(None)))


def objects_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """What kubectl would send, with each one's path in the document. A `PodList` lends its items their kind."""
    if isinstance(value, list) and not path:
        for index, item in enumerate(value):
            yield from objects_in(item, (index,))
    elif isinstance(value, dict) and _is_list(value):
        kind = value["kind"].removesuffix("List")
        for index, item in enumerate(value["items"] or ()):
            if kind and isinstance(item, dict) and "kind" not in item and "apiVersion" not in item:
                yield (*path, "items", index), {"apiVersion": value.get("apiVersion"), "kind": kind, **item}
            else:
                yield from objects_in(item, (*path, "items", index))
    else:
        yield path, value
