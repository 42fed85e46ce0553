"""The ConfigMaps and Secrets that a pod needs before it can start."""

from collections.abc import Iterator
from typing import NamedTuple

from k8slint.checks.base import Context, workload_check
from k8slint.checks.neighbours import referred_to
from k8slint.checks.pods import has_placeholder, used_volumes
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.wording import did_you_mean, listed, quoted
from k8slint.kube.workloads import Container, Workload

_KINDS = {"configMap": "ConfigMap", "secret": "Secret"}
_DATA_FIELDS = ("data", "binaryData", "stringData")
# Words in the annotations and labels that ask a controller to add keys.
_FILLED_LATER = ("inject", "replicat", "reflect", "generat", "cert-manager.io/", "service-account.name")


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
            if key and copies and all(_lacks(copy, key) for copy in copies):
                present = _keys_of(copies[0])
                yield Problem(
                    "missing-key",
                    path,
                    f"{copies[0]} has no key {quoted(key)}, so {need.outcome}."
                    + (did_you_mean(key, present) or f" It has {listed(map(quoted, present))}."),
                    related=(SeeAlso(("metadata", "name"), f"the {need.kind}", copies[0]),),
                )


def _keys_of(obj: KubeObject) -> list[str]:
    """From the raw object, which still has the keys whose values were refused."""
    return [key for field in _DATA_FIELDS if isinstance(obj.raw.get(field), dict) for key in obj.raw[field]]


def _lacks(obj: KubeObject, key: str) -> bool:
    """An object with no keys at all is there for a controller or a job to fill."""
    present = _keys_of(obj)
    if key in present:
        return False
    marks = (*obj.metadata.get("annotations", ()), *obj.metadata.get("labels", ()))
    is_filled_later = any(word in mark for mark in marks for word in _FILLED_LATER)
    return bool(present) and not is_filled_later and not has_placeholder(*present)
