"""Rules that are a JSON Schema."""

import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry

from k8slint.kube.paths import format_path
from k8slint.kube.wording import quoted
from k8slint.own import Breach, Subject, Test


def schema_test(schema: Any, subject: Subject) -> Test:
    """Raises ValueError with the cause."""
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("the schema must be a mapping, with text for `$schema`")
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        raise ValueError(
            f"the schema is not valid at {quoted(format_path(tuple(error.path)))}: {error.message}"
        ) from None
    _check_references(schema, schema)
    validator = dialect(schema, registry=Registry())  # An empty registry fetches nothing.

    def test(variables: dict[str, Any]) -> Iterator[Breach]:
        for error in validator.iter_errors(variables[subject]):
            yield from _breaches(error)

    return test


def _check_references(part: Any, schema: dict[str, Any]) -> None:
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if isinstance(part, dict) and isinstance(reference := part.get("$ref"), str):
        try:
            Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference)
        except Unresolvable:
            raise ValueError(f"the `$ref` {quoted(reference)} is not in this file, and nothing is fetched") from None
    for child in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        _check_references(child, schema)


def _breaches(error: ValidationError) -> Iterator[Breach]:
    path = tuple(error.absolute_path)
    if error.validator == "required" and isinstance(error.validator_value, list):
        missing = (key for key in error.validator_value if key not in error.instance)  # type: ignore[operator]
        yield from (Breach((*path, key), f"{quoted(format_path((*path, key)))} is missing.") for key in missing)
    else:
        demand = quoted(f"{error.validator}: {json.dumps(error.validator_value)}")
        name = quoted(format_path(path)) if path else "This"
        yield Breach(path, f"{name} does not meet {demand}." if error.validator else f"{name} is not allowed.")
