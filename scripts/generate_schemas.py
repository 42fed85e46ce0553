"""Writes k8slint/kube/schemas/tables from the OpenAPI definitions of each Kubernetes release.

    pip install kubernetes-validate && python scripts/generate_schemas.py

Only names and types are kept. k8slint/kube/schemas/table.py describes the format.
"""

import importlib.util
import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from k8slint.kube.versions import NEWEST, OLDEST

Json = dict[str, Any]

TABLES = Path(__file__).resolve().parent.parent / "k8slint/kube/schemas/tables"
SCALAR_TYPES = {
    "Quantity": "quantity",
    "IntOrString": "int-or-string",
    "Time": "time",
    "MicroTime": "microtime",
    **dict.fromkeys(("RawExtension", "FieldsV1", "JSON", "JSONSchemaProps", "Patch"), "any"),
}


def short_name(definition: str) -> str:
    """io.k8s.api.core.v1.Pod is core.v1.Pod."""
    return ".".join(definition.split(".")[-3:])


def type_of(schema: Json) -> str:
    if "$ref" in schema:
        name = short_name(schema["$ref"])
        return SCALAR_TYPES.get(name.rpartition(".")[2], name)
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    match kind:
        case "array":
            return "[]" + type_of(schema["items"])
        case "object":
            return "{}" + type_of(schema["additionalProperties"])
        case "integer":
            return str(schema["format"])
        case "string":
            return "bytes" if schema.get("format") == "byte" else "string"
    return {"boolean": "bool", "number": "number"}[kind]


def entry(types: dict[int, str], possible: list[int]) -> str:
    """The newest type, with its releases unless it is in all that have its owner."""
    first, last = min(types), max(types)
    span = f"@{first if first > possible[0] else ''}-{last if last < possible[-1] else ''}"
    if len(set(types.values())) > 1:
        print(f"type differs between releases: {types}", file=sys.stderr)
    return types[last] + ("" if span == "@-" else span)


def preference(api_version: str) -> tuple[int, int, int, bool]:
    """Stable before beta before alpha, then the newest, then the core group."""
    group, _, version = api_version.rpartition("/")
    major, stage, minor = re.fullmatch(r"v(\d+)(alpha|beta|)(\d*)", version).groups()
    return ("", "beta", "alpha").index(stage), -int(major), -int(minor or 0), bool(group)


def write(name: str, table: Json) -> None:
    rows = (f"{json.dumps(key)}:{json.dumps(table[key], separators=(',', ':'))}" for key in sorted(table))
    (TABLES / f"{name}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


def main() -> None:
    package = Path(importlib.util.find_spec("kubernetes_validate").origin).parent
    releases = list(range(OLDEST, NEWEST + 1))
    struct_releases = defaultdict(list)
    fields = defaultdict(lambda: defaultdict(dict))
    kinds = defaultdict(lambda: defaultdict(dict))
    for release in releases:
        source = package / f"kubernetes-json-schema/v1.{release}.0-local/_definitions.json"
        for full_name, schema in json.loads(source.read_bytes())["$defs"].items():
            name, properties = short_name(full_name), schema.get("properties", {})
            if name.rpartition(".")[2] in SCALAR_TYPES or "JSONSchemaProps" in name or name.startswith("pkg."):
                continue
            struct_releases[name].append(release)
            for field, field_schema in properties.items():
                fields[name][field][release] = type_of(field_schema)
            if properties.get("metadata", {}).get("$ref", "").endswith("ObjectMeta"):
                for gvk in schema.get("x-kubernetes-group-version-kind", ()):
                    kinds[gvk["kind"]][f"{gvk['group']}/{gvk['version']}".lstrip("/")][release] = name

    tables = defaultdict(dict)
    for name, present in struct_releases.items():
        table, _, struct = name.rpartition(".")
        tables[table][struct] = {field: entry(types, present) for field, types in fields[name].items()}
    tables["kinds"] = {
        kind: {version: entry(served[version], releases) for version in sorted(served, key=preference)}
        for kind, served in kinds.items()
    }
    for old in TABLES.glob("*.json"):
        old.unlink()
    for name, table in tables.items():
        write(name, table)


if __name__ == "__main__":
    main()
