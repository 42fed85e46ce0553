"""Finds the CustomResourceDefinition of an object, and the version of it that the object names."""

from __future__ import annotations

from collections import defaultdict

from k8slint.hints import NamedTuple
from k8slint.kube.cel import UndecidedError
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope, closest
from k8slint.kube.wording import listed, quoted

CRD = "CustomResourceDefinition"


class UnusableSchemaError(Exception):
    """The message says why an object's schema cannot be used."""


class UndecidedRule(NamedTuple):
    text: str
    cause: UndecidedError


class ServedVersion(NamedTuple):
    crd: KubeObject
    path: FieldPath
    spec: Json

    @property
    def schema_path(self) -> FieldPath:
        return (*self.path, "schema", "openAPIV3Schema")


def definitions_of(obj: KubeObject, scope: Scope) -> list[KubeObject]:
    """The nearest copies of the object's definition. They may differ, so a refusal is certain only if all agree."""
    if obj.is_builtin:
        return []
    found = scope.derived(definitions_by_key).get(obj.key, [])
    return definitions_of(obj, scope.outer) if scope.outer and not found else closest(found, obj)


def served_versions(crd: KubeObject) -> dict[str, ServedVersion]:
    """By apiVersion."""
    return {
        f"{crd.spec.get('group')}/{version.get('name')}": ServedVersion(crd, ("spec", "versions", index), version)
        for index, version in enumerate(crd.spec.get("versions", ()))
        if version.get("served")
    }


def judge_version(obj: KubeObject, definitions: list[KubeObject]) -> Problem | None:
    served = [version for crd in definitions if (version := served_versions(crd).get(obj.api_version))]
    crd = served[0].crd if served else definitions[0]
    current = [quoted(name) for name, version in served_versions(crd).items() if not version.spec.get("deprecated")]
    cure = f" Use {listed(current, 'or')}." if current else ""
    if not served:
        if any(lost[:2] == ("spec", "versions") and len(lost) <= 4 for crd in definitions for lost in crd.unreadable):
            return None
        message = f"The definition of {obj.kind} does not serve {quoted(obj.api_version)}, so kubectl refuses this."
        return Problem(
            "unknown-api", ("apiVersion",), message + cure, (SeeAlso(("spec", "versions"), "its versions", crd),)
        )
    if all(version.spec.get("deprecated") for version in served):
        message = (
            f"The definition of {obj.kind} marks {quoted(obj.api_version)} as deprecated, and kubectl warns of it."
        )
        mark = SeeAlso((*served[0].path, "deprecated"), "the mark", crd)
        return Problem("deprecated-api", ("apiVersion",), message + cure, (mark,))
    return None


def definitions_by_key(scope: Scope) -> dict[str, list[KubeObject]]:
    """One under a removed apiVersion defines nothing."""
    index = defaultdict(list)
    for crd in scope.own_of_kind(CRD):
        if crd.is_served:
            index[crd.defined_key].append(crd)
    return index
