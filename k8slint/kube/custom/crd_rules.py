"""What the server demands of a CustomResourceDefinition."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.kube.custom.definitions import UndecidedRule
from k8slint.kube.custom.schema_rules import JUNCTORS, refusal, review_schema
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Problem, SeeAlso, set_value
from k8slint.kube.wording import listed, quoted

_APPROVAL = "api-approved.kubernetes.io"
_COLUMN_TYPES = ("boolean", "date", "integer", "number", "string")


def crd_problems(crd: KubeObject, release: int) -> Iterator[Problem | UndecidedRule]:
    spec = crd.spec
    yield from _name_problems(crd)
    if spec.get("scope") not in (None, "", "Cluster", "Namespaced"):
        yield refusal(("spec", "scope"), "`scope` must be `Cluster` or `Namespaced`")
    if spec.get("preserveUnknownFields"):
        cure = "Set `x-kubernetes-preserve-unknown-fields: true` in the schema instead."
        yield refusal(("spec", "preserveUnknownFields"), "`preserveUnknownFields` cannot be true", cure)
    if dig(spec, "conversion", "strategy") == "Webhook":
        for key in ("clientConfig", "conversionReviewVersions"):
            if not dig(spec, "conversion", "webhook", key):
                yield refusal(("spec", "conversion", "webhook", key), f"A conversion webhook has no `{key}`", "Add it.")
    if versions := spec.get("versions"):
        yield from _versions_problems(crd, versions)
        for index in range(len(versions)):
            path = ("spec", "versions", index, "schema", "openAPIV3Schema")
            if not (review := review_schema(crd, path)).problems and review.ways_to_rules:
                from k8slint.kube.custom.cel_rules import rule_problems, rule_tree

                if tree := rule_tree(crd, path, release):
                    yield from rule_problems(tree)


def _name_problems(crd: KubeObject) -> Iterator[Problem]:
    group, names = crd.spec.get("group", ""), crd.spec.get("names", {})
    faults = [
        fault
        for key in ("kind", "listKind", "plural", "singular")
        if (name := names.get(key))
        for fault in _label_problems(name.lower() if key in ("kind", "listKind") else name, ("spec", "names", key))
    ]
    for key in ("categories", "shortNames"):
        for index, name in enumerate(names.get(key, ())):
            faults += _label_problems(name, ("spec", "names", key, index))
    if group and "." not in group:
        faults.append(refusal(("spec", "group"), "The group has no dot", "Use a domain such as `example.com`."))
    yield from faults
    wanted = f"{names.get('plural')}.{group}"
    if not faults and group and names.get("plural") and crd.name not in ("", wanted):
        path = ("metadata", "name")
        problem = refusal(path, "The name must be the plural and the group", f"Write {quoted(wanted)}.")
        yield problem._replace(fix=set_value(path, wanted), related=(SeeAlso(("spec", "group"), "the group"),))
    if f".{group}".endswith((".k8s.io", ".kubernetes.io")) and not dig(crd.metadata, "annotations", _APPROVAL):
        yield refusal(
            ("spec", "group"), f"A group of Kubernetes' own needs the annotation `{_APPROVAL}`", "Use another."
        )


def _label_problems(name: str, path: FieldPath) -> Iterator[Problem]:
    if not re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", name):
        cure = "Use lower-case letters, digits and `-`, with a letter first."
        yield refusal(path, f"{quoted(name) if name else 'Empty text'} is not a valid name", cure)


def _versions_problems(crd: KubeObject, versions: list[Json]) -> Iterator[Problem]:
    stored = [index for index, version in enumerate(versions) if version.get("storage")]
    if len(stored) != 1:
        path = ("spec", "versions", stored[1] if stored else 0, "storage")
        yield refusal(path, f"{len(stored) or 'No'} versions have `storage: true`", "Set it on exactly one.")
    names = [version.get("name", "") for version in versions]
    for index, version in enumerate(versions):
        path_of_version = ("spec", "versions", index)
        yield from _label_problems(names[index], (*path_of_version, "name"))
        if names[index] in names[:index]:
            yield refusal((*path_of_version, "name"), f"The version {quoted(names[index])} is given twice", "Keep one.")
        yield from _version_problems(crd, version, path_of_version)


def _version_problems(crd: KubeObject, version: Json, path: FieldPath) -> Iterator[Problem]:
    schema_path = (*path, "schema", "openAPIV3Schema")
    if (schema := dig(version, "schema", "openAPIV3Schema")) is None:
        yield refusal(schema_path, "This version has no `schema.openAPIV3Schema`", "Add one.")
    else:
        yield from review_schema(crd, schema_path).problems
    has_status = dig(version, "subresources", "status") is not None
    for keyword in (*JUNCTORS, "default", "not"):
        if has_status and dig(schema, keyword):
            fault = f"With the status subresource, the root of a schema cannot have `{keyword}`"
            yield refusal((*schema_path, keyword), fault, "Move it under `spec`.", on_key=True)
    for index, column in enumerate(version.get("additionalPrinterColumns", ())):
        column_path = (*path, "additionalPrinterColumns", index)
        if not column.get("name"):
            yield refusal((*column_path, "name"), "This column has no `name`", "Add one.")
        if column.get("type") not in _COLUMN_TYPES:
            yield refusal((*column_path, "type"), f"A column's type must be {listed(map(quoted, _COLUMN_TYPES), 'or')}")
        if not column.get("jsonPath", "").startswith("."):
            yield refusal((*column_path, "jsonPath"), "A column needs a `jsonPath` that starts with a dot")
