"""Passes a custom resource that is plainly valid, as most are, without the time that jsonschema takes.

It may always say no, and then jsonschema judges. tests/kube/custom/test_screening.py holds each yes to jsonschema's.
"""

from __future__ import annotations

from collections.abc import Callable

from k8slint.hints import Any
from k8slint.kube.custom.formats import unmet_format
from k8slint.kube.custom.patterns import matches
from k8slint.kube.custom.structure import EMBEDS, INT_OR_STRING, PRESERVES, VALIDATIONS
from k8slint.kube.paths import Json

_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
_JUDGED_ELSEWHERE = frozenset(
    {"description", "title", "example", "default", "nullable", EMBEDS, PRESERVES, VALIDATIONS}
    | {"x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type"}
)


def is_plainly_valid(value: Any, schema: Json) -> bool:
    """For a schema that `review_schema` accepts, without its nulls."""
    for keyword, bound in schema.items():
        if keyword not in _JUDGED_ELSEWHERE and not (keyword in _TESTS and _TESTS[keyword](value, bound)):
            return False
    return True


def _has_valid_fields(value: Any, properties: Json) -> bool:
    return type(value) is dict and all(
        is_plainly_valid(value[key], properties[key]) for key in value if key in properties
    )


def _has_valid_values(value: Any, schema: Json | bool) -> bool:
    if isinstance(schema, bool):
        return schema
    return type(value) is dict and all(is_plainly_valid(item, schema) for item in value.values())


def _has_valid_items(value: Any, schema: Json) -> bool:
    return type(value) is list and type(schema) is dict and all(is_plainly_valid(item, schema) for item in value)


_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "type": lambda value, name: _TYPE_NAMES.get(type(value)) == name or (type(value) is int and name == "number"),
    INT_OR_STRING: lambda value, _: type(value) in (int, str),
    "properties": _has_valid_fields,
    "additionalProperties": _has_valid_values,
    "items": _has_valid_items,
    "anyOf": lambda value, branches: any(is_plainly_valid(value, branch) for branch in branches),
    "required": lambda value, names: type(value) is dict and all(name in value for name in names),
    "enum": lambda value, choices: type(value) is str and value in choices,
    "pattern": lambda value, pattern: type(value) is not str or matches(pattern, value) is not False,
    "format": lambda value, name: type(value) is not str or not unmet_format(name, value),
    "minimum": lambda value, least: type(value) in (int, float) and value >= least,
    "maximum": lambda value, most: type(value) in (int, float) and value <= most,
    "minLength": lambda value, least: type(value) is str and len(value) >= least,
    "maxLength": lambda value, most: type(value) is str and len(value) <= most,
    "minItems": lambda value, least: type(value) is list and len(value) >= least,
    "maxItems": lambda value, most: type(value) is list and len(value) <= most,
    "maxProperties": lambda value, most: type(value) is dict and len(value) <= most,
}
