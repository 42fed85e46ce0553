"""Judges a custom resource by its definition, or by a plain JSON Schema."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from k8slint.hints import TYPE_CHECKING, Any, NamedTuple, cast
from k8slint.kube.custom.bounded_patterns import SlowPatternError, bounded_schema
from k8slint.kube.custom.correlation import is_ratcheted
from k8slint.kube.custom.definitions import (
    ServedVersion,
    UndecidedRule,
    UnusableSchemaError,
    definitions_of,
    served_versions,
)
from k8slint.kube.custom.messages import explain_error
from k8slint.kube.custom.schema_rules import review_schema
from k8slint.kube.custom.screening import is_plainly_valid
from k8slint.kube.custom.structure import EMBEDS, ENVELOPE, INT_OR_STRING, PRESERVES, Shaper, unknown_field
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope

if TYPE_CHECKING:
    from jsonschema import ValidationError

# After any of these errors the server runs no CEL rule.
_BLOCKING = ("type", INT_OR_STRING, "required", "enum", "format", "maxLength", "maxItems", "maxProperties")


class ResourceVerdict(NamedTuple):
    problems: list[Problem]
    undecided: list[UndecidedRule]


class _Schema(NamedTuple):
    root: Json
    has_rules: bool


def judge_resource(obj: KubeObject, scope: Scope, old: KubeObject | None = None) -> ResourceVerdict:
    """What the server says to creating `obj`, or to updating `old` to it. Empty if no definition serves it.

    Raises UnusableSchemaError.
    """
    served = (version for crd in definitions_of(obj, scope) if (version := served_versions(crd).get(obj.api_version)))
    return min((_verdict(obj, old, one, scope) for one in served), key=_misfit, default=ResourceVerdict([], []))


def stored_resource(obj: KubeObject, scope: Scope) -> Json:
    """Pruned, and with its defaults. Raises UnusableSchemaError."""
    for crd in definitions_of(obj, scope):
        if served := served_versions(crd).get(obj.api_version):
            return _shaped(obj, Shaper(scope.version), served, _usable_schema(served).root)
    return obj.data


def _misfit(verdict: ResourceVerdict) -> tuple[int, int]:
    """Of several releases of a definition, the one that follows the resource furthest is the one it was written for."""
    return len(verdict.problems), -sum(len(problem.path) for problem in verdict.problems)


def _verdict(obj: KubeObject, old: KubeObject | None, served: ServedVersion, scope: Scope) -> ResourceVerdict:
    schema, has_rules = _usable_schema(served)
    shaper, old_shaper = Shaper(scope.version), Shaper(scope.version)
    shaped, before = _shaped(obj, shaper, served, schema), None
    errors = _errors(schema, shaped)
    if old:
        if old.api_version != obj.api_version and dig(served.crd.spec, "conversion", "strategy") == "Webhook":
            raise UnusableSchemaError("a webhook converts it from its old version")
        before = {**_shaped(old, old_shaper, served, schema), "apiVersion": obj.api_version}
        errors = [error for error in errors if not is_ratcheted(before, shaped, tuple(error.absolute_path), schema)]
    verdict = ResourceVerdict([*shaper.problems, *(() if old_shaper.repeats else shaper.repeats)], [])
    errors = list(_first_for_each_field(errors, shaper.meant))
    for error in errors:
        source = SeeAlso((*served.schema_path, *error.absolute_schema_path), "the schema", served.crd)
        verdict.problems.append(explain_error(error)._replace(related=(source,)))
    if has_rules and not shaper.meant and not any(error.validator in _BLOCKING for error in errors):
        from k8slint.kube.custom.cel_rules import broken_rules, rule_tree

        if tree := rule_tree(served.crd, served.schema_path, scope.version):
            for found in broken_rules(tree, served, shaped, before, obj.unreadable):
                if isinstance(found, Problem):
                    verdict.problems.append(found)
                else:
                    verdict.undecided.append(found)
    return verdict


def _errors(schema: Json, value: Json) -> list[ValidationError]:
    if is_plainly_valid(value, schema):
        return []
    from k8slint.kube.custom.dialect import schema_errors

    return schema_errors(schema, value)


def _shaped(obj: KubeObject, shaper: Shaper, served: ServedVersion, schema: Json) -> Json:
    shaped: Json = shaper.shape(obj.data, schema)
    if dig(served.spec, "subresources", "status") is not None:
        shaped.pop("status", None)  # Only a controller can write it.
    return shaped


def json_schema_problems(obj: KubeObject, schema: Json, scope: Scope) -> list[Problem]:
    """Such a schema says nothing of subresources, and converters close `metadata`, so neither is judged."""
    from jsonschema.exceptions import UnknownType
    from referencing.exceptions import Unresolvable

    from k8slint.kube.custom.dialect import schema_errors

    try:
        if _needs_bounds(schema, scope):
            schema = bounded_schema(schema, obj.data)
        errors = [e for e in schema_errors(schema, _without_nulls(obj.data)) if not _is_in(e, "status", "metadata")]
        unknown = [found for error in errors if error.validator == "additionalProperties" for found in _unknown(error)]
        others = (error for error in errors if error.validator != "additionalProperties")
        meant = [path for _, path in unknown if path]
        return [*(problem for problem, _ in unknown), *map(explain_error, _first_for_each_field(others, meant))]
    except SlowPatternError as error:
        raise UnusableSchemaError(f"in its JSON Schema, {error}") from None
    except Unresolvable:
        raise UnusableSchemaError("its JSON Schema refers to another document, which is never fetched") from None
    except (UnknownType, TypeError, AttributeError, LookupError, ValueError, RecursionError, re.error):
        raise UnusableSchemaError("its JSON Schema is not valid") from None


def _needs_bounds(schema: Json, scope: Scope) -> bool:
    """Few schemas do, and many are too large to copy for each object."""
    known = (scope.outer or scope).derived(_plain_schemas)
    if id(schema) not in known:
        text = repr(schema)
        known[id(schema)] = schema, "'patternProperties'" in text or text.count("'$schema'") > ("$schema" in schema)
    return known[id(schema)][1]


def _plain_schemas(_: Scope) -> dict[int, tuple[Json, bool]]:
    return {}


def _usable_schema(served: ServedVersion) -> _Schema:
    if (schema := _vetted_schema(served.crd, served.schema_path)) is None:
        raise UnusableSchemaError(f"the schema in {served.crd} is not valid")
    return schema


@lru_cache(maxsize=256)
def _vetted_schema(crd: KubeObject, path: FieldPath) -> _Schema | None:
    """Once for all of its resources, in every render."""
    if (review := review_schema(crd, path)).problems:
        return None
    root = dig(crd.data, *path)
    if review.has_null:  # Few have, and a copy of a large schema takes megabytes.
        root = _without_nulls(root, in_lists=True)
    return _Schema(root, bool(review.ways_to_rules))


def _is_in(error: ValidationError, *keys: str) -> bool:
    return bool(error.absolute_path) and error.absolute_path[0] in keys


def _unknown(error: ValidationError) -> Iterator[tuple[Problem, FieldPath | None]]:
    if dig(error.schema, PRESERVES):
        return
    path, mapping = tuple(error.absolute_path), cast(Json, error.instance)
    known = dig(error.schema, "properties") or {}
    patterns = dig(error.schema, "patternProperties") or ()
    envelope = (*ENVELOPE, "status") if not path or dig(error.schema, EMBEDS) else ()
    for key in mapping:
        if key not in known and key not in envelope and not any(re.search(pattern, key) for pattern in patterns):
            yield unknown_field(mapping, (*path, key), known, {})


def _first_for_each_field(errors: Iterable[ValidationError], meant: list[FieldPath]) -> Iterator[ValidationError]:
    """A wrong type comes first. A null that its type allows is not judged further, nor is a misspelt field missed."""
    seen = set(meant)
    for error in sorted(errors, key=lambda error: not _is_about_type(error)):
        path = tuple(error.absolute_path)
        if path not in seen and (error.instance is not None or _is_about_type(error)):
            seen.add(path)
            yield error


def _is_about_type(error: ValidationError) -> bool:
    return error.validator in ("type", INT_OR_STRING)


def _without_nulls(value: Any, *, in_lists: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item, in_lists=in_lists) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item, in_lists=in_lists) for item in value if item is not None or not in_lists]
    return value
