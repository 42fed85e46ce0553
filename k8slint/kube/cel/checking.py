"""Types an expression, and finds what the API server's compiler is certain to refuse.

This is laxer than the server: where a type is not plain to see it is `dyn`, which fits everywhere.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from k8slint.hints import NamedTuple
from k8slint.kube.cel import CompileError, UndecidedError
from k8slint.kube.cel.signatures import SIGNATURES, TWO_VARIABLE_LOOPS, USER_RULES, Signature
from k8slint.kube.cel.syntax import Expr, is_let
from k8slint.kube.paths import Json
from k8slint.kube.versions import NEWEST
from k8slint.kube.wording import did_you_mean, listed, quoted

_TYPE_NAMES = frozenset(
    "bool bytes double google int list map net null_type optional_type string type uint kubernetes".split()  # noqa: SIM905
)
_SCHEMA_TYPES = {"array": "list", "boolean": "bool", "integer": "int", "number": "double"}
_FORMAT_TYPES = {"byte": "bytes", "date": "timestamp", "date-time": "timestamp", "duration": "duration"}
_ESCAPES = {"__underscores__": "__", "__dot__": ".", "__dash__": "-", "__slash__": "/"}
_RESERVED = """
    as break const continue else false for function if import in let loop namespace null package return true var void
    while
    """.split()  # noqa: SIM905
_GATHERED = "@result"
_TEXT = {"type": "string"}
_METADATA = {"type": "object", "properties": {"name": _TEXT, "generateName": _TEXT}}


class Type(NamedTuple):
    name: str
    schema: Json | None = None
    """Where the value comes from a custom resource."""
    inner: Type | None = None
    """What an optional holds, or a list that has no schema."""

    @property
    def element(self) -> Type:
        if self.inner or not self.schema:
            return self.inner or DYN
        return schema_type(self.schema.get("items" if self.name == "list" else "additionalProperties"))


DYN = Type("dyn")
BOOL = Type("bool")


def schema_type(schema: object, *, is_root: bool = False) -> Type:
    if not isinstance(schema, dict) or schema.get("x-kubernetes-int-or-string") or not schema.get("type"):
        return DYN
    if schema["type"] == "string":
        return Type(_FORMAT_TYPES.get(schema.get("format", ""), "string"))
    if schema["type"] != "object":
        return Type(_SCHEMA_TYPES.get(schema["type"], "dyn"), schema)
    if is_root or schema.get("x-kubernetes-embedded-resource"):
        properties = schema.get("properties") or {}
        declared = (properties.get("metadata") or {}).get("properties") or {}
        metadata = {**_METADATA, "properties": {**declared, "name": _TEXT, "generateName": _TEXT}}
        return Type("object", {"properties": {**properties, "apiVersion": _TEXT, "kind": _TEXT, "metadata": metadata}})
    if (others := schema.get("additionalProperties")) and not schema.get("properties"):
        return Type("map", schema) if isinstance(others, dict) else DYN
    return Type("object", schema)


def unescaped(field: str) -> str:
    """The property that a rule means by `max__dash__age` or `__namespace__`."""
    if field.startswith("__") and field.endswith("__") and field[2:-2] in _RESERVED:
        return field[2:-2]
    return re.sub("|".join(_ESCAPES), lambda escape: _ESCAPES[escape[0]], field)


def check(tree: Expr, variables: Mapping[str, Type], version: int) -> dict[Expr, Type]:
    """The type of each node."""
    checker = _Checker(version, has_format=any(node.name == "format" for node in tree.walk()))
    checker.visit(tree, variables)
    return checker.types


class _Checker:
    def __init__(self, version: int, *, has_format: bool) -> None:
        self.types: dict[Expr, Type] = {}
        self._version = version
        self._may_mix = has_format or version == USER_RULES

    def visit(self, node: Expr, scope: Mapping[str, Type]) -> Type:
        self.types[node] = self._type(node, scope)
        return self.types[node]

    def _type(self, node: Expr, scope: Mapping[str, Type]) -> Type:
        if node.kind == "constant":
            return DYN if node.name == "null" else Type(node.name)
        if node.kind == "name":
            if node.name not in scope and node.name.lstrip(".") not in _TYPE_NAMES:
                raise CompileError(f"undeclared reference to '{node.name}'")
            return scope.get(node.name, DYN)
        if node.kind == "loop":
            return self._loop(node, scope)
        if node.name == "exists_one" and len(node.children) == 4:
            raise UndecidedError("has `exists_one` with two variables, which k8slint reads only as `existsOne`")
        types = [self.visit(child, scope) for child in node.children]
        if node.kind in ("select", "has"):
            field = _field(types[0], node.name)
            return BOOL if node.kind == "has" else field
        if node.kind == "list":
            return Type("list", inner=DYN if node.value else self._common(types))
        if node.kind == "map":
            return Type("map", inner=DYN if node.value else self._common(types[1::2]))
        return _operator(node, types) or self._function(node, types)

    def _common(self, types: list[Type]) -> Type:
        names = {each.name for each in types}
        if len(names - {"dyn"}) > 1 and not self._may_mix:
            raise CompileError(f"a list or map mixes {listed(sorted(names - {'dyn'}))}")
        return types[0] if len(names) == 1 and all(each == types[0] for each in types) else DYN

    def _loop(self, node: Expr, scope: Mapping[str, Type]) -> Type:
        source, first, condition, step, result = node.children
        items = self.visit(source, scope)
        if items.name not in ("list", "map", "dyn"):
            raise CompileError(f"a loop needs a list or a map, and has {_a(items)}")
        if len(node.value) == 2 and self._version < TWO_VARIABLE_LOOPS:
            raise CompileError(f"a loop with two variables needs Kubernetes 1.{TWO_VARIABLE_LOOPS}")
        key = Type("string") if items.name == "map" and items.schema else DYN
        element = items.element if items.name != "dyn" else DYN
        bound = (key, element) if len(node.value) == 2 else (element if items.name == "list" else key,)
        outer = {**scope, node.name: self.visit(first, scope)}
        inner = {**outer, **dict(zip(node.value, bound, strict=True))}
        self.visit(condition, inner)
        gathered = self.visit(step, inner)
        return self.visit(result, outer if is_let(node) or gathered.name == "dyn" else {**scope, node.name: gathered})

    def _function(self, node: Expr, types: list[Type]) -> Type:
        if node.name not in SIGNATURES:
            raise CompileError(
                f"there is no function {quoted(node.name)}.{did_you_mean(node.name, SIGNATURES)}".rstrip(".")
            )
        fitting = [each for each in SIGNATURES[node.name] if _fits(each, node, types)]
        if not fitting:
            raise _no_overload(node, types)
        if (since := min(each.since for each in fitting)) > self._version:
            when = f"needs Kubernetes 1.{since}" if since <= NEWEST else "is not in Kubernetes' CEL"
            raise CompileError(f"{quoted(node.name.replace('@sortByAssociatedKeys', 'sortBy'))} {when}")
        if node.name in ("value", "orValue"):
            return types[0].element if all(each.name != "dyn" for each in types) else DYN
        results = {each.result for each in fitting}
        if results == {"list"} and node.name == "_+_" and all(each.name == "list" for each in types):
            if node.children[0].name == _GATHERED:
                return Type("list", inner=types[1].element)
            return types[0] if types[1].element != DYN else Type("list")
        return Type(results.pop()) if len(results) == 1 else DYN


def _operator(node: Expr, types: list[Type]) -> Type | None:
    """The operators whose types no signature can tell."""
    if node.name in ("_==_", "_!=_", "_?_:_"):
        *conditions, one, other = types
        if len({one.name, other.name} - {"dyn"}) > 1 or any(each.name not in ("bool", "dyn") for each in conditions):
            raise _no_overload(node, types)
        if not conditions:
            return BOOL
        if one == other or node.children[2].name == _GATHERED:
            return one
        return DYN if DYN in (one, other) else Type(one.name)
    if node.name == "_?._":
        field = _field(types[0], node.children[1].value)
        return field if types[0].name == "optional" else Type("optional", inner=field)
    if node.name in ("_[_]", "_[?_]"):
        owner = types[0].element if types[0].name == "optional" else types[0]
        if owner.name not in ("list", "map", "dyn"):
            raise _no_overload(node, types)
        is_optional = node.name == "_[?_]" or types[0].name == "optional"
        return Type("optional", inner=owner.element) if is_optional else owner.element
    return None


def _field(owner: Type, field: str) -> Type:
    if owner.name == "optional":
        return Type("optional", inner=_field(owner.element, field))
    if owner.name in ("map", "dyn") or (owner.name == "object" and owner.schema is None):
        return owner.element
    if owner.name != "object" or owner.schema is None:
        raise CompileError(f"{_a(owner)} has no field {quoted(field)}")
    properties = owner.schema.get("properties") or {}
    if unescaped(field) not in properties:
        raise CompileError(f"the schema has no field {quoted(field)}.{did_you_mean(field, properties)}".rstrip("."))
    return schema_type(properties[unescaped(field)])


def _fits(signature: Signature, node: Expr, types: list[Type]) -> bool:
    return (
        signature.is_method == (node.kind == "method")
        and len(signature.parameters) == len(types)
        and all(
            "dyn" in (wanted, given.name) or given.name in wanted.split("|")
            for wanted, given in zip(signature.parameters, types, strict=True)
        )
    )


def _no_overload(node: Expr, types: list[Type]) -> CompileError:
    operator = node.name.replace("_", "").lstrip("@") if not node.name[0].isalpha() else node.name
    return CompileError(f"{quoted(operator)} cannot be applied to ({', '.join(each.name for each in types)})")


def _a(of: Type) -> str:
    return f"{'an' if of.name[0] in 'io' else 'a'} {of.name}"
