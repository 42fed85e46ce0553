"""Pairs the parts of a custom resource with those of its old version, for transition rules and for ratcheting."""

from __future__ import annotations

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, Json


def child_schema(schema: Json, step: str | int) -> Json:
    child = schema.get("items") if isinstance(step, int) else (schema.get("properties") or {}).get(step)
    child = child or schema.get("additionalProperties")
    return child if isinstance(child, dict) else {}


def old_child(old: Any, new: Any, step: str | int, schema: Json) -> Any:
    """What `new[step]` was, or None. Only a list of type `map` tells which old item a new one is."""
    if isinstance(step, str):
        return old.get(step) if isinstance(old, dict) else None
    keys = schema.get("x-kubernetes-list-map-keys")
    if not (keys and isinstance(old, list) and isinstance(item := new[step], dict)):
        return None
    return next(
        (each for each in old if isinstance(each, dict) and all(each.get(k) == item.get(k) for k in keys)), None
    )


def is_ratcheted(old: Any, new: Any, path: FieldPath, schema: Json) -> bool:
    """The server lets an error pass in a part that an update leaves as it was."""
    for step in path:
        if (isinstance(new, dict) and step not in new) or (child := old_child(old, new, step, schema)) is None:
            break
        old, new, schema = child, new[step], child_schema(schema, step)
    return _is_same(old, new, schema)


def _is_same(old: Any, new: Any, schema: Json) -> bool:
    if old == new or type(old) is not type(new) or not isinstance(new, (dict, list)) or len(old) != len(new):
        return bool(old == new)
    steps = new if isinstance(new, dict) else range(len(new))
    return all(_is_same(old_child(old, new, step, schema), new[step], child_schema(schema, step)) for step in steps)
