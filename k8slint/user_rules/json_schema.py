"""Rules that are a JSON Schema."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from jsonschema import (
    Draft3Validator,
    Draft4Validator,
    Draft6Validator,
    Draft7Validator,
    Draft201909Validator,
    Draft202012Validator,
    ValidationError,
    validators,
)
from referencing import Registry

from k8slint.hints import Any
from k8slint.kube.cel import UndecidedError
from k8slint.kube.custom.bounded_patterns import SlowPatternError, as_written, bounded_schema, search
from k8slint.kube.custom.formats import unmet_format
from k8slint.kube.paths import format_path
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.user_rules import Subject, Test, Violation
from k8slint.user_rules.soundness import check_schema

_UNKNOWN: Any = None
_DIALECTS = (Draft4Validator, Draft6Validator, Draft7Validator, Draft201909Validator, Draft202012Validator)


def schema_test(schema: Any, subject: Subject) -> Test:
    """Raises ValueError with the cause."""
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("the schema must be a mapping, with text for `$schema`")
    try:
        dialect = validators.validator_for(schema, default=_UNKNOWN if "$schema" in schema else Draft202012Validator)
    except ValueError:
        raise ValueError("`$schema` is not a URL") from None
    if dialect is _UNKNOWN:
        known = [each.META_SCHEMA["$schema"] for each in _DIALECTS]
        cure = did_you_mean(schema["$schema"], known) or " Remove it, or name draft 4 or later"
        raise ValueError(f"`$schema` names no dialect of JSON Schema.{cure}")
    if dialect is Draft3Validator:  # Any word passes for a type there, until an object meets it.
        raise ValueError("draft 3 of JSON Schema is too old. Use draft 4 or later")
    check_schema(schema, dialect)
    guarded = validators.extend(dialect, {"pattern": _pattern, "format": _format})  # type: ignore[no-untyped-call]

    def test(variables: dict[str, Any]) -> Iterator[Violation]:
        value = variables[subject]
        try:  # An empty registry fetches nothing.
            errors = list(guarded(bounded_schema(schema, value), registry=Registry()).iter_errors(value))
        except SlowPatternError as error:
            raise UndecidedError(f"was stopped, since {error}") from None
        except re.error:
            raise UndecidedError("has a pattern that is not valid") from None
        for each in errors:
            yield from _violations(each)

    return test


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not search(pattern, value):
        yield ValidationError("no match")


def _format(_: Any, name: str, value: Any, __: Any) -> Iterator[ValidationError]:
    """JSON Schema writes a duration as `P1D`, and Kubernetes as `24h`, so neither is demanded."""
    if isinstance(value, str) and name != "duration" and unmet_format(name, value):
        yield ValidationError("wrong format")


def _violations(error: ValidationError) -> Iterator[Violation]:
    path = tuple(error.absolute_path)
    if error.validator == "required" and isinstance(error.validator_value, list):
        missing = (key for key in error.validator_value if key not in error.instance)  # type: ignore[operator]
        yield from (Violation((*path, key), f"{quoted(format_path((*path, key)))} is missing.") for key in missing)
    else:
        demand = quoted(f"{error.validator}: {json.dumps(as_written(error.validator_value))}")
        name = quoted(format_path(path)) if path else "This"
        yield Violation(path, f"{name} does not meet {demand}." if error.validator else f"{name} is not allowed.")
