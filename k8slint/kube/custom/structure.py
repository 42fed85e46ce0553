"""What the server does with a custom resource before it judges the values: pruning, nulls and defaults."""

from __future__ import annotations

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, Json, format_path
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.schemas.unknown_fields import empty_unknown_field
from k8slint.kube.schemas.walker import Walker
from k8slint.kube.wording import REFUSED, listed, nearest, quoted

RULE = "invalid-custom-resource"
ENVELOPE = ("apiVersion", "kind", "metadata")
PRESERVES = "x-kubernetes-preserve-unknown-fields"
EMBEDS = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
VALIDATIONS = "x-kubernetes-validations"


class Shaper:
    """For a schema that `review_schema` accepts."""

    def __init__(self, version: int) -> None:
        self.problems: list[Problem] = []
        self.meant: list[FieldPath] = []
        """Where an unknown field probably belongs."""
        self.repeats: list[Problem] = []
        self._version = version

    def shape(self, value: Any, schema: Json, path: FieldPath = (), outer: Json | None = None) -> Any:
        """A copy as it would be stored. `outer` is the schema one level up."""
        if isinstance(value, dict) and schema.get("type", "object") == "object" and not schema.get(INT_OR_STRING):
            return self._mapping(value, schema, path, outer or {})
        if isinstance(value, list) and schema.get("type", "array") == "array":
            return self._list(value, schema, path, outer)
        return value

    def _mapping(self, value: Json, schema: Json, path: FieldPath, outer: Json) -> Json:
        properties, others = schema.get("properties") or {}, schema.get("additionalProperties")
        is_resource = not path or schema.get(EMBEDS)
        shaped = {}
        for key, item in value.items():
            child = properties.get(key, {} if others is True else others)
            if is_resource and key in ENVELOPE:
                shaped[key] = item
            elif not isinstance(child, dict):
                if schema.get(PRESERVES):
                    shaped[key] = item
                else:
                    self._unknown(value, (*path, key), properties, outer)
            elif item is not None or child.get("nullable") or others is True:
                shaped[key] = self.shape(item, child, (*path, key), schema)
            elif child.get("default") is not None:
                shaped[key] = self._default(child)
        for key, child in properties.items():
            if key not in shaped and child.get("default") is not None:
                shaped[key] = self._default(child)
        if path and is_resource:
            self._embedded(shaped, path)
        return shaped

    def _list(self, value: list[Any], schema: Json, path: FieldPath, outer: Json | None) -> list[Any]:
        items = schema.get("items") or {}
        if schema.get(PRESERVES):
            items = {**items, PRESERVES: True}
        has_default = items.get("default") is not None and not items.get("nullable")
        shaped = [
            self._default(items) if item is None and has_default else self.shape(item, items, (*path, index), outer)
            for index, item in enumerate(value)
        ]
        if schema.get("x-kubernetes-list-type") in ("set", "map"):
            self._repeats(shaped, schema.get("x-kubernetes-list-map-keys") or [], path)
        return shaped

    def _default(self, schema: Json) -> Any:
        """A default gets the defaults below it too. Its faults are the definition's, not this object's."""
        return Shaper(self._version).shape(schema["default"], schema, ("default",))

    def _repeats(self, items: list[Any], keys: list[str], path: FieldPath) -> None:
        first_at: dict[str, int] = {}
        for index, item in enumerate(items):
            if keys and not (isinstance(item, dict) and all(key in item for key in keys)):
                continue
            first = first_at.setdefault(repr([item[key] for key in keys] if keys else item), index)
            if first != index:
                what = f"has the same {listed(map(quoted, keys))} as" if keys else "repeats"
                message = f"This item {what} an earlier one, {REFUSED}. Remove or change one of them."
                self.repeats.append(Problem(RULE, (*path, index), message, (SeeAlso((*path, first), "the first"),)))

    def _embedded(self, resource: Json, path: FieldPath) -> None:
        for key in ("apiVersion", "kind"):
            if not (resource.get(key) and isinstance(resource[key], str)):
                message = f"An object inside another needs `{key}` too, {REFUSED}."
                self.problems.append(Problem(RULE, (*path, key), message))
        if (metadata := resource.pop("metadata", None)) is not None:
            walker = Walker(self._version)
            resource["metadata"] = walker.decode(metadata, "meta.v1.ObjectMeta", (*path, "metadata")) or {}
            self.problems += walker.problems

    def _unknown(self, mapping: Json, path: FieldPath, properties: Json, outer: Json) -> None:
        problem, meant = unknown_field(mapping, path, properties, outer.get("properties") or {})
        self.problems.append(problem)
        if meant:
            self.meant.append(meant)


def unknown_field(mapping: Json, path: FieldPath, known: Json, known_above: Json) -> tuple[Problem, FieldPath | None]:
    """The problem, and the path that was probably meant."""
    parent, key = path[:-1], str(path[-1])
    where = f"in `{format_path(parent)}`" if parent else "at the top level"
    start = f"The schema has no field {quoted(key)} {where}"
    if mapping[key] is None:
        return empty_unknown_field(path, start), None

    def problem(cure: str, fix: Fix | None = None) -> Problem:
        return Problem(RULE, path, f"{start}, {REFUSED}. {cure}", fix=fix, on_key=True)

    if key in known_above:
        above = parent[: -2 if isinstance(parent[-1], int) else -1]
        return problem("It belongs one level up: check the indentation."), (*above, key)
    if spelling := nearest(key, (name for name in known if name not in mapping)):
        fix = Fix(f"Rename {key} to {spelling}", (Edit("rename", path, spelling),), spelling.lower() == key.lower())
        return problem(f"Did you mean `{spelling}`?", fix), (*parent, spelling)
    for name, child in known.items():
        if name in mapping and isinstance(child, dict) and key in (child.get("properties") or ()):
            return problem(f"It belongs under {quoted(name)}: check the indentation."), (*parent, name, key)
    return problem("Remove it."), None
