"""The ConfigMaps and Secrets that a pod needs, and the keys that it takes from them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import normpath

from k8slint.checks.base import Context, object_check, workload_check
from k8slint.checks.neighbours import referred_to
from k8slint.checks.pods import has_placeholder, mounts_of, used_volumes
from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope
from k8slint.kube.wording import did_you_mean, listed, quoted
from k8slint.kube.workloads import Container, Workload

_KINDS = {"configMap": "ConfigMap", "secret": "Secret"}
_DATA_FIELDS = ("data", "binaryData", "stringData")
# Words in the annotations and labels that ask a controller to add keys.
_FILLED_LATER = ("inject", "replicat", "reflect", "generat", "cert-manager.io/", "service-account.name")
# The ending that Kustomize gives to what it generates.
_HASHED_NAME = r"(.+)-[2456789bcdfghkmt]{10}"


class Need(NamedTuple):
    """A reference that is not `optional`."""

    kind: str
    name: str
    name_path: FieldPath
    keys: dict[FieldPath, str]
    outcome: str


def needs_of(workload: Workload) -> Iterator[Need]:
    for container in workload.containers:
        yield from _environment_needs(container)
    for path, volume in used_volumes(workload, *_KINDS, "projected"):
        yield from _volume_needs(volume, path)
        for index, source in enumerate(dig(volume, "projected", "sources") or ()):
            yield from _volume_needs(source, (*path, "projected", "sources", index))


def _environment_needs(container: Container) -> Iterator[Need]:
    outcome = "the container stays in CreateContainerConfigError"
    for source, kind in _KINDS.items():
        for index, variable in enumerate(container.spec.get("env", ())):
            if "valueFrom" in variable and _is_required(ref := variable["valueFrom"].get(f"{source}KeyRef", {})):
                path = (*container.path, "env", index, "valueFrom", f"{source}KeyRef")
                yield Need(kind, ref.get("name", ""), (*path, "name"), {(*path, "key"): ref.get("key", "")}, outcome)
        for index, item in enumerate(container.spec.get("envFrom", ())):
            if _is_required(ref := item.get(f"{source}Ref", {})):
                path = (*container.path, "envFrom", index, f"{source}Ref")
                yield Need(kind, ref.get("name", ""), (*path, "name"), {}, outcome)


def _volume_needs(volume: Json, path: FieldPath) -> Iterator[Need]:
    for source, kind in _KINDS.items():
        if _is_required(ref := volume.get(source, {})):
            field = "secretName" if "secretName" in ref else "name"
            items = enumerate(ref.get("items", ()))
            keys = {(*path, source, "items", index, "key"): item.get("key", "") for index, item in items}
            yield Need(kind, ref.get(field, ""), (*path, source, field), keys, "the pod stays in ContainerCreating")


def _is_required(ref: Json) -> bool:
    return bool(ref) and not ref.get("optional")


@workload_check("missing-key")
def keys(workload: Workload, context: Context) -> Iterator[Problem]:
    for need in needs_of(workload):
        copies = referred_to(need.kind, need.name, workload.obj, context.scope) if need.keys else []
        for path, key in need.keys.items():
            if key and copies and all(_lacks(copy, key, context.scope) for copy in copies):
                present = _keys_of(copies[0])
                yield Problem(
                    "missing-key",
                    path,
                    f"{copies[0]} has no key {quoted(key)}, so {need.outcome}."
                    + (did_you_mean(key, present) or f" It has {listed(map(quoted, present))}."),
                    related=(SeeAlso(("metadata", "name"), f"the {need.kind}", copies[0]),),
                )


@workload_check("unknown-sub-path")
def sub_paths(workload: Workload, context: Context) -> Iterator[Problem]:
    for path, volume in used_volumes(workload, *_KINDS, "downwardAPI", "projected"):
        for mount_path, mount in mounts_of(volume, workload):
            field = "subPath" if mount.get("subPath") else "subPathExpr"
            wanted = normpath(mount.get(field, ""))
            if wanted.startswith(("..", "/")) or wanted == "." or has_placeholder(wanted):
                continue
            files = _files_in(volume, workload.obj, context.scope) if workload.obj.is_readable(path) else None
            if files and not any(f"{normpath(file)}/".startswith(f"{wanted}/") for file in files):
                yield Problem(
                    "unknown-sub-path",
                    (*mount_path, field),
                    f"The volume {quoted(volume.get('name'))} has no file {quoted(wanted)}, so the container gets "
                    f"an empty folder at {quoted(mount.get('mountPath'))}."
                    + (did_you_mean(wanted, files) or f" It has {listed(map(quoted, files))}."),
                    related=(SeeAlso(path, "the volume"),),
                )


def _files_in(volume: Json, owner: KubeObject, scope: Scope) -> list[str] | None:
    """None unless all are known."""
    files: list[str] = []
    for projection in dig(volume, "projected", "sources") or [volume]:
        for source, ref in projection.items():
            if source in _KINDS and not ref.get("items"):
                copies = referred_to(_KINDS[source], ref.get("secretName") or ref.get("name", ""), owner, scope)
                if not copies or ref.get("optional") or not all(_has_all_its_keys(copy, scope) for copy in copies):
                    return None
                files += (key for copy in copies for key in _keys_of(copy))
            elif isinstance(ref, dict):
                entries = ref.get("items") or [ref]
                files += (entry[key] for entry in entries for key in entry if key.lower().endswith("path"))
    return None if has_placeholder(*files) else list(dict.fromkeys(files))


def _keys_of(obj: KubeObject) -> list[str]:
    """From the raw object, which still has the keys whose values were refused."""
    return [key for field in _DATA_FIELDS if isinstance(obj.raw.get(field), dict) for key in obj.raw[field]]


def _lacks(obj: KubeObject, key: str, scope: Scope) -> bool:
    return key not in _keys_of(obj) and _has_all_its_keys(obj, scope)


def _has_all_its_keys(obj: KubeObject, scope: Scope) -> bool:
    """An object with no keys at all is there for a controller or a job to fill."""
    from k8slint.checks.references.products import secret_makers

    present = _keys_of(obj)
    marks = (*obj.metadata.get("annotations", ()), *obj.metadata.get("labels", ()))
    is_filled_later = any(word in mark for mark in marks for word in _FILLED_LATER)
    is_merged_into = obj.key == "Secret" and secret_makers(obj.name, obj, scope)
    return bool(present) and not (is_filled_later or is_merged_into) and not has_placeholder(*present)


@object_check("misses-generated-name", when=lambda scope: scope.derived(_generated))
def generated_names(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if obj.home.unit not in context.scope.derived(_generated):
        return
    seen = set()
    for path, kind, name in _references(obj.data.get("spec"), ("spec",)):
        if (kind, name) not in seen and (meant := generated_for(kind, name, obj, context.scope)):
            seen.add((kind, name))
            if meant.namespace != obj.namespace:
                namespace = quoted(obj.namespace) if obj.namespace else "none"
                cure = f"Give the generator this object's namespace ({namespace})."
            elif not obj.is_builtin:
                cure = "Name this field in a `nameReference` under `configurations`, or set `disableNameSuffixHash`."
            else:
                cure = "Generate it in the same kustomization as this object, or in one that includes both."
            yield Problem(
                "misses-generated-name",
                path,
                f"Kustomize named this {kind} {quoted(meant.name)}, but left this reference as {quoted(name)}, "
                f"which does not exist. {cure}",
                related=(SeeAlso(("metadata", "name"), "the generator", meant),),
            )


def generated_for(kind: str, name: str, near: KubeObject, scope: Scope) -> KubeObject | None:
    """The generated object that `near` means by a name that leads nowhere. Both may have a prefix or suffix."""
    from k8slint.checks.references.products import secret_makers

    if scope.find(kind, name, near) or secret_makers(name, near, scope):
        return None
    for base, obj in scope.derived(_generated).get(near.home.unit, ()):
        prefix, found, suffix = base.rpartition(name)
        is_affixed = prefix[-1:] in ("", "-") and suffix[:1] in ("", "-") and prefix + suffix != near.name
        if found and obj.key == kind and is_affixed and near.name.startswith(prefix) and near.name.endswith(suffix):
            return obj
    return None


def _generated(scope: Scope) -> dict[str, list[tuple[str, KubeObject]]]:
    """By file or render, each with its name before the hash was added."""
    generated: dict[str, list[tuple[str, KubeObject]]] = {}
    for obj in scope.own_of_kind(*_KINDS.values()):
        if hashed := re.fullmatch(_HASHED_NAME, obj.name):
            generated.setdefault(obj.home.unit, []).append((hashed[1], obj))
    return generated


def _references(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str, str]]:
    """What names a ConfigMap or a Secret, going by the words around it, so that it works in any kind."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _references(item, (*path, index))
    for key, child in value.items() if isinstance(value, dict) else ():
        if not isinstance(child, str):
            yield from _references(child, (*path, key))
        elif child and key not in ("kind", "type"):
            outer = next(step for step in reversed(path) if isinstance(step, str))
            word = str(value.get("kind") or value.get("type") or outer) if key == "name" else key
            if about := re.search(r"(?i)(configmap|secret)s?(?:name|(?:key)?ref)?$", word):
                yield (*path, key), "Secret" if about[1].lower() == "secret" else "ConfigMap", child
