"""Compiles an expression into a program that gives the API server's answer."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from k8slint.hints import Any
from k8slint.kube.cel import CompileError, EvaluationError, UndecidedError, runtime
from k8slint.kube.cel.checking import DYN, Type, check, unescaped
from k8slint.kube.cel.functions import FUNCTIONS
from k8slint.kube.cel.reads import Pattern, growth, overlaps, reads
from k8slint.kube.cel.runtime import python_call
from k8slint.kube.cel.signatures import USER_RULES
from k8slint.kube.cel.syntax import Expr, call, constant, let, list_of, name
from k8slint.kube.paths import Json
from k8slint.kube.wording import quoted

_MOST_GROWTH = 100_000
_LONGEST_MESSAGE = 5 * 1024
_TAKE_PATTERNS = ("find", "findAll", "matches")
_TAKE_LITERALS = (*_TAKE_PATTERNS, "bool", "double", "duration", "int", "timestamp", "uint")
_MARK = "\ufdd0"  # A noncharacter, which no text should hold.
_SCALAR_TYPES = list_of(*map(name, ("null_type", "string", "int", "bool", "double")))

_parse = lru_cache(maxsize=4096)(runtime.parse)


class Activation:
    """The variables of some expressions, as `cel_value` gives them."""

    def __init__(self, values: Json, unknown: Mapping[Pattern, str] | None = None) -> None:
        self.values = values
        self.unknown = unknown or {}
        """Fields that only a cluster knows, each with the words for it."""

    @cached_property
    def converted(self) -> Any:
        return runtime.activate(self.values)


class CelProgram:
    def __init__(
        self,
        text: str,
        variables: Mapping[str, Type],
        version: int,
        *,
        gives: str = "bool",
        definitions: Mapping[str, str] | None = None,
    ) -> None:
        """`definitions` are a policy's `variables`. Raises CompileError or UndecidedError."""
        self.text = text
        self._source = "\n".join([text, *(definitions or {}).values()])
        try:
            self._tree = _with_definitions(_parse(text), definitions) if definitions is not None else _parse(text)
            self._types = check(self._tree, variables, version)
        except RecursionError:
            raise UndecidedError("is too deeply nested for k8slint to read") from None
        if gives != "dyn" and self._types[self._tree].name not in (gives, "dyn"):
            raise CompileError(f"it must be {'true or false' if gives == 'bool' else 'text'}")
        if version != USER_RULES:
            if gives == "bool" and _is_untyped_field(self._tree):
                raise CompileError("a policy cannot tell the type of a field. Compare it with `true`")
            _check_literals(self._tree)
        self._optional = {variable for variable, of in variables.items() if of.name == "optional"}
        self._plans: dict[object, Any] = {}

    @cached_property
    def reads(self) -> dict[Expr, frozenset[Pattern]]:
        return reads(self._tree)

    @cached_property
    def patterns(self) -> frozenset[Pattern]:
        return frozenset().union(*self.reads.values())

    def uses(self, variable: str) -> bool:
        return any(pattern[0] == variable for pattern in self.patterns)

    def require_readable(self, unreadable: Iterable[Pattern]) -> None:
        if any(overlaps(pattern, path) for path in unreadable for pattern in self.patterns):
            raise UndecidedError("reads a field that is encrypted or not valid")

    def evaluate(self, activation: Activation, *, traced: bool = False) -> bool | str | None:
        """Raises EvaluationError or UndecidedError. An optional variable is given as a list of none or one."""
        key = (traced, *activation.unknown.items())
        if key not in self._plans:
            self._plans[key] = self._plan(activation.unknown, traced)
        return runtime.run(self._plans[key], activation.converted, self._source)

    def last_reads(self) -> Iterator[frozenset[Pattern]]:
        """What the traced evaluation just now read, the latest first."""
        patterns = list(self.reads.values())
        return (patterns[mark] for mark in reversed(runtime.last_marks()))

    def _plan(self, unknown: Mapping[Pattern, str], traced: bool) -> Any:
        if growth(self._tree) > _MOST_GROWTH:
            return runtime.plan(runtime.undecided("was not run, since its values could grow too large"))
        marks = {node: mark for mark, node in enumerate(self.reads)}

        def rewrite(node: Expr, copy: Expr) -> Expr:
            for path, what in unknown.items() if node in marks else ():
                if any(len(pattern) >= len(path) and overlaps(pattern, path) for pattern in self.reads[node]):
                    return runtime.undecided(f"needs {what}")
            if node.kind == "name" and node.name in self._optional:
                copy = _first(copy)
            else:
                copy = _as_in_kubernetes(copy, [self._types.get(child, DYN) for child in node.children])
            return runtime.marked(marks[node], copy) if traced and node in marks and node.name[:1] != "@" else copy

        return runtime.plan(self._tree.rewritten(rewrite))


def _is_untyped_field(node: Expr) -> bool:
    while node.kind == "select":
        node = node.children[0]
    return node.kind == "name" and node.name in ("object", "oldObject", "params")


def _check_literals(tree: Expr) -> None:
    """The server reads a regular expression, a duration and the like when it compiles."""
    for node in tree.walk():
        literal = (
            node.children[1 if node.name in _TAKE_PATTERNS else 0]
            if node.name in _TAKE_LITERALS and node.kind in ("call", "method")
            else None
        )
        if literal and literal.kind == "constant" and literal.name == "string":
            _check_literal(node.name, literal.value)


@lru_cache(maxsize=1024)
def _check_literal(function: str, text: str) -> None:
    is_pattern = function in _TAKE_PATTERNS
    use = call("matches", constant(""), constant(text)) if is_pattern else call(function, constant(text))
    try:
        runtime.run(runtime.plan(use), runtime.activate({}), "")
    except EvaluationError:
        raise CompileError(
            f"{quoted(text)} is not a valid {'regular expression in Go' if is_pattern else function}"
        ) from None


def _with_definitions(tree: Expr, definitions: Mapping[str, str]) -> Expr:
    """Puts a let around the tree for each of a policy's variables that it needs. Each sees the earlier ones."""
    needed = set()

    def rename(_: Expr, node: Expr) -> Expr:
        if node.kind not in ("select", "has") and node.name != "_?._":
            return node
        owner, *key = node.children
        if (owner.kind, owner.name) != ("name", "variables"):
            return node
        needed.add(variable := key[0].value if key else node.name)
        value = name(f"variables.{variable}")
        if node.kind == "has":  # True, unless computing it fails.
            return Expr("method", "hasValue", (call("optional.of", value),))
        return call("optional.of", value) if key else value

    tree = tree.rewritten(rename)
    for variable, text in reversed(list(definitions.items())):
        if variable in needed:
            tree = let(f"variables.{variable}", _parse(text).rewritten(rename), tree)
    return tree


def _as_in_kubernetes(node: Expr, types: list[Type]) -> Expr:
    """`types` are those of its children."""
    if node.kind in ("select", "has") or node.name in ("_?._", "_[?_]"):
        return _field_access(node, types[0])
    if node.kind not in ("call", "method"):
        return node
    if node.name in ("_==_", "_!=_", "_+_") and types[0].schema and (shape := _shape(types[0].schema)):
        return _unordered(node, shape)
    if node.name in ("or", "orValue") and types[0].name == "dyn":
        return _or_itself(node)
    if node.name in ("find", "findAll"):
        return _find(node)
    if node.name == "format" and node.kind == "method":
        return _format(node)
    if node.name == "string" and types[0].name in ("ip", "cidr"):
        return call("_[_]", node.children[0], constant(f"@{types[0].name}"))
    if node.name in ("int", "uint", "double") and types[0].name in ("string", "dyn"):
        return _without_trimming(node)
    if node.name in ("string", "getMilliseconds") and types[0].name == "duration":
        return python_call(f"@duration.{node.name}", *node.children)
    result = python_call(node.name, *node.children) if node.name in FUNCTIONS else node
    return _first(result) if node.name in ("validate", "format.named") else result


def _or_itself(node: Expr) -> Expr:
    """In Go, `or` and `orValue` pass on what is no optional. Published policies rely on it."""
    value = name("@maybe")
    is_optional = call("_==_", call("type", value), call("type", call("optional.none")))
    return let(
        value.name, node.children[0], call("_?_:_", is_optional, node.with_children(value, node.children[1]), value)
    )


def _without_trimming(conversion: Expr) -> Expr:
    """The library reads `"3\\n"` as a number, and Go does not."""
    value = name("@number")
    is_text = call("_==_", call("type", value), name("string"))
    is_padded = call("_&&_", is_text, call("_!=_", Expr("method", "trim", (value,)), value))
    return let(
        value.name, conversion.children[0], call(conversion.name, call("_?_:_", is_padded, constant("?"), value))
    )


def _field_access(node: Expr, owner: Type) -> Expr:
    operand, *index = node.children
    if "object" in (owner.name, owner.inner and owner.name == "optional" and owner.inner.name):
        if node.name == "_?._":
            return call("_?._", operand, constant(unescaped(index[0].value)))
        return Expr(node.kind, unescaped(node.name), node.children, node.value)
    if node.kind != "select" and owner.name == "dyn":
        # In Go, null and other scalars simply lack the field.
        is_scalar = call("@in", call("type", name("@owner")), _SCALAR_TYPES)
        operand = let("@owner", operand, call("_?_:_", is_scalar, Expr("map", value=()), name("@owner")))
    return node.with_children(operand, *index)


def _shape(schema: Any) -> Json:
    """Where a value holds sets, and lists of type `map`. Empty if it holds none."""
    if not isinstance(schema, dict):
        return {}
    fields = {key: inner for key, child in (schema.get("properties") or {}).items() if (inner := _shape(child))}
    parts = {"properties": fields, **{key: _shape(schema.get(key)) for key in ("items", "additionalProperties")}}
    shape: Json = {key: part for key, part in parts.items() if part}
    if schema.get("x-kubernetes-list-type") in ("set", "map"):
        shape["keys"] = schema.get("x-kubernetes-list-map-keys") or []
    return shape


def _unordered(node: Expr, shape: Json) -> Expr:
    if node.name == "_+_":
        return (
            python_call("@merge", *node.children, list_of(*map(constant, shape["keys"]))) if "keys" in shape else node
        )
    equal = python_call("@equal", *node.children, constant(json.dumps(shape)))
    return equal if node.name == "_==_" else call("!_", equal)


def _find(node: Expr) -> Expr:
    """The library has RE2, but only replaces with it."""
    text, pattern, *limit = node.children
    matches = python_call(
        "@matches", call("regex.replace", text, pattern, constant(rf"{_MARK}\0{_MARK}")), constant(_MARK), *limit
    )
    return matches if node.name == "findAll" else Expr("method", "orValue", (_first(matches), constant("")))


def _format(node: Expr) -> Expr:
    """Go quotes the strings in a list or a map that it formats, and the library does not."""
    return node.with_children(node.children[0], python_call("@formatted", node.children[1]))


def _first(items: Expr) -> Expr:
    return call("_[?_]", items, constant(0))


def message_of(compiled: Callable[[], CelProgram], activation: Activation) -> str | None:
    """What a `messageExpression` gives. None where the server falls back on `message`, or k8slint has to."""
    try:
        text = compiled().evaluate(activation)
    except (CompileError, EvaluationError, UndecidedError):
        return None
    return (
        text.strip() if isinstance(text, str) and len(text) <= _LONGEST_MESSAGE and "\n" not in text.strip() else None
    )
