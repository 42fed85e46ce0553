"""Refuses a rule's JSON Schema when it is read, if it would fail or never end on some object."""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from jsonschema import SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from k8slint.hints import Any
from k8slint.kube.paths import Json, format_path
from k8slint.kube.wording import quoted

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def check_schema(schema: Json, dialect: Any) -> None:
    """Raises ValueError with the cause."""
    _check_form(schema, dialect, "the schema")
    try:
        TopologicalSorter(_applied_together(schema, dialect)).prepare()
    except CycleError:
        raise ValueError("a `$ref` leads back to itself without entering a field, so it would never end") from None


def _check_form(schema: Any, dialect: Any, name: str) -> None:
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        where = f" at {quoted(format_path(tuple(error.path)))}" if error.path else ""
        raise ValueError(f"{name} is not valid{where}: {error.message}") from None
    except (OverflowError, RecursionError):
        raise ValueError(f"{name} is nested too deeply, or a pattern in it repeats too often") from None


def _applied_together(root: Json, dialect: Any) -> dict[int, list[int]]:
    """For each part of the schema, by `id`, the parts that it applies to the very same value."""
    specification = specification_with(dialect.ID_OF(dialect.META_SCHEMA))
    graph: dict[int, list[int]] = {}
    pending: list[tuple[Any, Any]] = [(root, Registry().resolver_with_root(specification.create_resource(root)))]
    while pending:
        part, resolver = pending.pop()
        if isinstance(part, dict) and id(part) not in graph:
            targets = [_target(part[key], resolver, dialect) for key in _REFERENCES if key in part]
            graph[id(part)] = [*(id(target) for target, _ in targets), *map(id, _branches(part))]
            inner = (
                specification.create_resource(sub) for sub in specification.subresources_of(part) if type(sub) is dict
            )
            pending += [*targets, *((each.contents, resolver.in_subresource(each)) for each in inner)]
    return graph


def _target(reference: Any, resolver: Any, dialect: Any) -> tuple[Any, Any]:
    """The part that a reference names, and the resolver for the references in that."""
    try:
        found = resolver.lookup(str(reference))
    except (Unresolvable, ValueError, TypeError):
        raise ValueError(f"the `$ref` {quoted(reference)} is not in this file, and nothing is fetched") from None
    _check_form(found.contents, dialect, f"the schema that {quoted(reference)} names")
    return found.contents, found.resolver


def _branches(schema: Json) -> Iterator[Any]:
    yield from (schema[key] for key in ("not", "if", "then", "else") if key in schema)
    for key in ("allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"):
        members = schema.get(key)
        yield from members.values() if isinstance(members, dict) else members if isinstance(members, list) else ()
