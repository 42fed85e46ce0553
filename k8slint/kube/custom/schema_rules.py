"""What the server demands of the schema in a CustomResourceDefinition."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from k8slint.hints import Any
from k8slint.kube.custom.structure import EMBEDS, INT_OR_STRING, PRESERVES, VALIDATIONS
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Problem
from k8slint.kube.wording import REFUSED, did_you_mean, listed, quoted

_LIST_TYPE = "x-kubernetes-list-type"
_MAP_KEYS = "x-kubernetes-list-map-keys"
_MAP_TYPE = "x-kubernetes-map-type"
_EXTENSIONS = frozenset({EMBEDS, PRESERVES, _LIST_TYPE, _MAP_KEYS})
JUNCTORS = ("allOf", "anyOf", "oneOf")
_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}
_KEYWORDS_BY_TYPE = {
    "array": f"allOf anyOf enum oneOf required {_MAP_KEYS} x-kubernetes-validations",
    "boolean": f"exclusiveMaximum exclusiveMinimum nullable uniqueItems {EMBEDS} {INT_OR_STRING} {PRESERVES}",
    "integer": "maxItems maxLength maxProperties minItems minLength minProperties",
    "number": "maximum minimum multipleOf",
    "object": "definitions dependencies externalDocs items not patternProperties properties",
    "string": f"$ref $schema description format id pattern title type {_LIST_TYPE} {_MAP_TYPE}",
}
_KEYWORDS = {
    **{keyword: _TYPES[name] for name, keywords in _KEYWORDS_BY_TYPE.items() for keyword in keywords.split()},
    **dict.fromkeys(("additionalItems", "additionalProperties"), (dict, bool)),
    **dict.fromkeys(("default", "example"), (dict, list, str, int, float, bool)),
}
_EVERYDAY = {
    **dict.fromkeys(("description", "format", "type", _LIST_TYPE, _MAP_TYPE), str),
    **dict.fromkeys(("additionalProperties", "items", "properties"), dict),
    **dict.fromkeys(("maxItems", "maxLength", "maximum", "minItems", "minLength", "minimum"), int),
}
"""Nearly all keywords of a large definition are these, and any value of the type will do."""
_UNSUPPORTED = frozenset(
    {"$ref", "$schema", "additionalItems", "definitions", "dependencies", "id", "patternProperties", "uniqueItems"}
)


def refusal(path: FieldPath, fault: str, cure: str = "", *, on_key: bool = False) -> Problem:
    return Problem("invalid-crd", path, f"{fault}, {REFUSED}. {cure}".rstrip(), on_key=on_key)


class SchemaReview:
    """All that one walk through a schema tells. It may have many thousand fields."""

    def __init__(self, schema: Any, path: FieldPath) -> None:
        self.problems: list[Problem] = []
        self.has_null = False
        self.ways_to_rules: set[FieldPath] = set()
        """The paths of the schemas that have CEL rules in or below them."""
        self._rules_seen = 0
        self._faultless: set[tuple[object, ...]] = set()
        self._walk(schema, path, is_strict=True, is_structural=True)
        self.problems = self.problems or list(_root_problems(schema, path))

    def _walk(self, schema: Any, path: FieldPath, *, is_strict: bool, is_structural: bool) -> None:
        """Not strict below `items` and `additionalProperties`, where the server drops unknown keywords."""
        if not isinstance(schema, dict):
            self.problems.append(refusal(path, "A schema must be a mapping that has at least a `type`"))
            return
        rare = {keyword: value for keyword, value in schema.items() if type(value) is not _EVERYDAY.get(keyword)}
        if type(names := rare.get("required")) is list and set(map(type, names)) == {str}:  # Common, and sound.
            del rare["required"]
        if rare and (faults := list(_keyword_problems(rare, path, is_strict))):
            self.problems += faults
            return
        self.problems += _structural_problems(schema, path) if is_structural else _branch_problems(schema, path)
        if properties := schema.get("properties"):
            self._walk_properties(properties, (*path, "properties"), is_strict=is_strict, is_structural=is_structural)
        for keyword in ("items", "additionalProperties"):
            if isinstance(schema.get(keyword), dict):
                self._walk(schema[keyword], (*path, keyword), is_strict=False, is_structural=is_structural)
        if rare:
            self._walk_rare(rare, path, is_strict=is_strict, is_structural=is_structural)

    def _walk_properties(self, properties: Json, path: FieldPath, *, is_strict: bool, is_structural: bool) -> None:
        """Where a definition repeats them, the parser gives the very same mapping, which one walk settles."""
        if (key := (id(properties), is_strict, is_structural, "additionalProperties" in path)) in self._faultless:
            return
        before = len(self.problems), self._rules_seen
        for name, child in properties.items():
            if not (is_structural and _is_plain_scalar(child)):
                self._walk(child or {}, (*path, name), is_strict=is_strict, is_structural=is_structural)
        if before == (len(self.problems), self._rules_seen):
            self._faultless.add(key)

    def _walk_rare(self, keywords: Json, path: FieldPath, *, is_strict: bool, is_structural: bool) -> None:
        self.has_null = self.has_null or _has_null(keywords)
        if is_structural and keywords.get(VALIDATIONS):
            self._rules_seen += 1
            self.ways_to_rules.update(path[: depth + 1] for depth in range(len(path)))
        for keyword in JUNCTORS:
            for index, branch in enumerate(keywords.get(keyword) or ()):
                self._walk(branch or {}, (*path, keyword, index), is_strict=is_strict, is_structural=False)
        if keywords.get("not"):
            self._walk(keywords["not"], (*path, "not"), is_strict=is_strict, is_structural=False)


@lru_cache(maxsize=256)
def review_schema(crd: KubeObject, path: FieldPath) -> SchemaReview:
    """Remembered, since the definition's own check and its first resource both ask."""
    return SchemaReview(dig(crd.data, *path), path)


def _root_problems(schema: Json, path: FieldPath) -> Iterator[Problem]:
    if schema.get("type") not in ("object", None):
        yield refusal((*path, "type"), "The root of a schema must be of type `object`")
    for keyword in ("additionalProperties", "nullable"):
        if schema.get(keyword):
            yield refusal((*path, keyword), f"The root of a schema cannot have `{keyword}`", "Remove it.", on_key=True)
    for name in dig(schema, "properties", "metadata", "properties") or ():
        if name not in ("name", "generateName"):
            fault = "A schema may restrict only `name` and `generateName` in `metadata`"
            yield refusal((*path, "properties", "metadata", "properties", name), fault, on_key=True)


def _has_null(schema: Json) -> bool:
    values: list[Any] = [schema]
    for value in values:
        if type(value) is dict:
            values += value.values()
        elif type(value) is list:
            values += value
    return None in values


def _is_plain_scalar(schema: Any) -> bool:
    """A type and a description, as in most of the many thousand fields of a large definition."""
    return (
        type(schema) is dict
        and schema.get("type") in ("string", "boolean", "integer")
        and len(schema) == (2 if type(schema.get("description")) is str else 1)
    )


def _keyword_problems(schema: Json, path: FieldPath, is_strict: bool) -> Iterator[Problem]:
    for keyword, value in schema.items():
        types = _KEYWORDS.get(keyword)
        if value is None or (keyword == "items" and value == []):
            continue
        if types is None:
            if is_strict:
                cure = did_you_mean(keyword, _KEYWORDS).strip() or "Remove it, or move it under `properties`."
                yield refusal((*path, keyword), f"A schema has no keyword {quoted(keyword)}", cure, on_key=True)
        elif type(value) not in types or (
            keyword in ("required", _MAP_KEYS) and not all(type(v) is str for v in value)
        ):
            wanted = listed((name for name, kinds in _TYPES.items() if kinds[-1] in types), "or")
            items = " of strings" if keyword in ("required", _MAP_KEYS) else ""
            yield refusal((*path, keyword), f"`{keyword}` must be of type {wanted}{items}")
        elif value and keyword in _UNSUPPORTED:
            cure = f"Use `{_LIST_TYPE}: set`." if keyword == "uniqueItems" else "Write the schema out without it."
            yield refusal((*path, keyword), f"Kubernetes does not support `{keyword}`", cure, on_key=True)
        elif keyword == "pattern" and ("(?" in value or "\\" in value):
            from k8slint.kube.custom.patterns import unsupported_syntax

            if piece := unsupported_syntax(value):
                yield refusal(
                    (*path, keyword), f"Go's regular expressions have no {quoted(piece)}", "Write it without."
                )


def _structural_problems(schema: Json, path: FieldPath) -> Iterator[Problem]:
    name = schema.get("type")
    if not name and not (schema.get(INT_OR_STRING) or schema.get(PRESERVES)):
        yield refusal((*path, "type"), "This schema has no `type`", f"Add one, or `{PRESERVES}: true`.")
    elif name and name not in _TYPES:
        yield refusal((*path, "type"), f"{quoted(name)} is not a type", f"Use {listed(map(quoted, _TYPES), 'or')}.")
    elif name == "array" and not isinstance(schema.get("items"), dict):
        yield refusal((*path, "items"), "The schema of an array has no `items`", "Add it.")
    elif schema.get("default") is not None and "additionalProperties" not in path:  # The server does not look there.
        yield from _default_problems(schema, path)
    if schema.get("properties") and schema.get("additionalProperties") not in (None, True):
        fault = "A schema cannot have both `properties` and `additionalProperties`"
        yield refusal((*path, "additionalProperties"), fault, "Unknown fields are refused without it.", on_key=True)
    if not _EXTENSIONS.isdisjoint(schema):
        yield from _extension_problems(schema, path)


def _extension_problems(schema: Json, path: FieldPath) -> Iterator[Problem]:
    if schema.get(PRESERVES) is False:
        yield refusal((*path, PRESERVES), f"`{PRESERVES}` cannot be false", "Remove it.")
    elif schema.get(PRESERVES) and schema.get(INT_OR_STRING):
        yield refusal((*path, PRESERVES), "An int-or-string has no unknown fields to preserve", "Remove this.")
    if schema.get(EMBEDS) and (
        schema.get("type") != "object" or not (schema.get("properties") or schema.get(PRESERVES))
    ):
        yield refusal((*path, EMBEDS), f"An embedded resource must be an object with `properties` or `{PRESERVES}`")
    if schema.get(_MAP_KEYS) and schema.get(_LIST_TYPE) != "map":
        yield refusal(
            (*path, _MAP_KEYS), "Only a list of type `map` has keys", f"Set `{_LIST_TYPE}: map`.", on_key=True
        )
    elif schema.get(_LIST_TYPE) is not None:
        yield from _list_problems(schema, path)


def _default_problems(schema: Json, path: FieldPath) -> Iterator[Problem]:
    default, name = schema["default"], schema.get("type")
    if name and type(default) not in _TYPES[name] and not schema.get(INT_OR_STRING):
        yield refusal((*path, "default"), f"The default is not of type `{name}`")
    elif schema.get("enum") and default not in schema["enum"]:
        yield refusal((*path, "default"), "The default is not among the choices in `enum`")


def _list_problems(schema: Json, path: FieldPath) -> Iterator[Problem]:
    items = schema.get("items") or {}
    if schema[_LIST_TYPE] not in ("atomic", "map", "set") or schema.get("type") != "array":
        yield refusal((*path, _LIST_TYPE), f"`{_LIST_TYPE}` must be `atomic`, `map` or `set`, and on an array")
    elif schema[_LIST_TYPE] == "map" and not schema.get(_MAP_KEYS):
        yield refusal((*path, _LIST_TYPE), f"A list of type `map` has no `{_MAP_KEYS}`", "Add them.")
    elif schema[_LIST_TYPE] != "atomic" and items.get("nullable"):
        yield refusal((*path, "items", "nullable"), "The items of a set or a map cannot be nullable", "Remove this.")
    elif schema[_LIST_TYPE] == "set" and items.get("type") == "object" and items.get(_MAP_TYPE) != "atomic":
        yield refusal((*path, _LIST_TYPE), "The objects in a set must be atomic", f"Give them `{_MAP_TYPE}: atomic`.")
    required = items.get("required")
    for index, key in enumerate(schema.get(_MAP_KEYS) or ()):
        is_required = isinstance(required, list) and key in required
        if not is_required and dig(items, "properties", key, "default") is None:
            fault = f"The key {quoted(key)} may be missing from an item"
            yield refusal((*path, _MAP_KEYS, index), fault, "Make it required, or give it a default.")
        elif dig(items, "properties", key, "nullable"):
            yield refusal((*path, "items", "properties", key, "nullable"), "A key cannot be nullable", "Remove this.")


def _branch_problems(schema: Json, path: FieldPath) -> Iterator[Problem]:
    """The types of an int-or-string are the one exception."""
    for keyword in ("additionalProperties", "default", "description", "nullable", "type"):
        if schema.get(keyword) and schema not in ({"type": "integer"}, {"type": "string"}):
            fault = f"`{keyword}` cannot stand inside `allOf`, `anyOf`, `oneOf` or `not`"
            yield refusal((*path, keyword), fault, "Move it to the schema around them.", on_key=True)
