"""From parsed YAML to a KubeObject, as the API server decodes a request."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.objects import Home, KubeObject, PodTemplate
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.pod_templates import TEMPLATE_PATHS, custom_template_paths
from k8slint.kube.problems import Problem
from k8slint.kube.schemas.kinds import find_kind
from k8slint.kube.schemas.walker import Walker

_METADATA = "meta.v1.ObjectMeta"
_POD_TEMPLATE = "core.v1.PodTemplateSpec"


def decode_object(raw: Json, version: int, home: Home, namespace: str | None) -> tuple[KubeObject, list[Problem]]:
    """The object, and what its schema refuses. `namespace` is for an object that names none."""
    obj = KubeObject(raw, _text(raw.get("apiVersion")), _text(raw.get("kind")), home)
    if dig(raw, "sops", "mac"):
        obj.data = {key: value for key, value in raw.items() if key != "sops"}
        obj.mark_unreadable(list(_encrypted(obj.data, ())))
    walker = Walker(version)
    kind = find_kind(obj.api_version, obj.kind, version)
    if kind:
        obj.key, obj.is_served = obj.kind, kind.is_served
        obj.data = walker.decode(obj.data, kind.type_name, ())
        if (path := TEMPLATE_PATHS.get(obj.key)) is not None and (template := dig(obj.data, *path)):
            obj.pods = (_pod(path, template),)
    else:
        obj.data = {**obj.data, "metadata": walker.decode(raw.get("metadata") or {}, _METADATA, ("metadata",)) or {}}
        obj.pods = tuple(_custom_pod(obj, path, version) for path in custom_template_paths(obj.data))
    # Under a removed apiVersion the fields had another schema, so only the apiVersion is at fault.
    problems = [] if kind and not kind.is_served else [p for p in walker.problems if not _is_encrypted(raw, p.path)]
    obj.mark_unreadable(walker.lost)
    obj.name = obj.metadata.get("name") or obj.metadata.get("generateName", "")
    if kind is None or kind.is_namespaced:
        obj.namespace = obj.metadata.get("namespace") or namespace
    return obj, problems


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _pod(path: FieldPath, template: Json) -> PodTemplate:
    return PodTemplate(path, template.get("metadata", {}), template.get("spec", {}))


def _custom_pod(obj: KubeObject, path: FieldPath, version: int) -> PodTemplate:
    """A custom kind may add fields to its pod template, so what is unknown there is no fault."""
    walker = Walker(version, explain=False)
    pod = _pod(path, walker.decode(dig(obj.data, *path), _POD_TEMPLATE, path))
    obj.mark_unreadable(walker.lost)
    return pod


def _is_encrypted(value: Any, path: FieldPath = ()) -> bool:
    return _text(dig(value, *path)).startswith("ENC[")


def _encrypted(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if isinstance(value, (dict, list)):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _encrypted(child, (*path, step))
    elif _is_encrypted(value):
        yield path
