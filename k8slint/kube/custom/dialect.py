"""jsonschema, taught the keywords that Kubernetes adds or reads differently."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from jsonschema import Draft4Validator, ValidationError, validators
from referencing import Registry

from k8slint.hints import Any
from k8slint.kube.custom.formats import unmet_format
from k8slint.kube.custom.patterns import matches
from k8slint.kube.custom.structure import INT_OR_STRING
from k8slint.kube.paths import Json, dig

Errors = Iterator[ValidationError]


def schema_errors(schema: Json, value: Any) -> list[ValidationError]:
    """An empty registry retrieves nothing, so a `$ref` to another document raises Unresolvable."""
    dialect = _dialect(validators.validator_for(schema, default=Draft4Validator))
    # jsonschema would go back to the plain dialect wherever it met `$schema`.
    validator = dialect({key: item for key, item in schema.items() if key != "$schema"}, registry=Registry())
    return list(validator.iter_errors(value))


@cache
def _dialect(base: Any) -> Any:
    keywords = {
        "type": _type,
        INT_OR_STRING: _int_or_string,
        "required": _required,
        "pattern": _pattern,
        "format": _format,
        "multipleOf": _multiple_of,
    }
    return validators.extend(base, keywords)  # type: ignore[no-untyped-call]


def _type(validator: Any, types: str | list[str], value: Any, schema: Json) -> Errors:
    if not types or schema.get(INT_OR_STRING) or (value is None and schema.get("nullable")):
        return
    if types == "string" and schema.get("format") and isinstance(value, list):  # An oversight of the server's.
        return
    if not any(validator.is_type(value, name) for name in ([types] if isinstance(types, str) else types)):
        yield ValidationError("wrong type")


def _int_or_string(_: Any, is_on: bool, value: Any, schema: Json) -> Errors:
    if is_on and type(value) not in (int, str) and not (value is None and schema.get("nullable")):
        yield ValidationError("wrong type")


def _required(_: Any, names: list[str], value: Any, schema: Json) -> Errors:
    """One error for each name, at the path that it would have. The server fills in one that has a default."""
    if not isinstance(value, dict):
        return
    for name in names:
        if name not in value and dig(schema, "properties", name, "default") is None:
            yield ValidationError("missing", path=[name])


def _pattern(_: Any, pattern: str, value: Any, __: Json) -> Errors:
    if isinstance(value, str) and matches(pattern, value) is False:
        yield ValidationError("no match")


def _format(_: Any, name: str, value: Any, __: Json) -> Errors:
    if isinstance(value, str) and (wanted := unmet_format(name, value)):
        yield ValidationError(wanted)


def _multiple_of(_: Any, factor: float, value: Any, __: Json) -> Errors:
    """The server allows for rounding, so only a whole factor is judged."""
    if type(value) in (int, float) and type(factor) is int and factor > 0 and round(value % factor, 6) % factor:
        yield ValidationError("no multiple")
