"""The only use of cel-expr-python: parsing, running, and the values that pass between it and Python."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import cache
from types import SimpleNamespace

from k8slint.hints import Any, NamedTuple
from k8slint.kube.cel import CompileError, EvaluationError, MissingExtraError, UndecidedError
from k8slint.kube.cel.functions import FUNCTIONS
from k8slint.kube.cel.signatures import SIGNATURES
from k8slint.kube.cel.syntax import Expr, call, constant, decode, encode, let, list_of, name

_VARIABLES = ("self", "oldSelf", "object", "oldObject", "params", "request", "namespaceObject", "pod", "container")
_EXTENSIONS = ("lists", "math", "optional", "regex", "sets", "strings", "two-var-comprehensions")
_INT64 = range(-(2**63), 2**63)
_WRONG_TYPE = "a value has the wrong type"
_OUR_ERROR = "k8slint: "
# The library's errors that Go's implementation has too. Any other may be the library's own shortcoming.
_SHARED_ERRORS = {
    # Go is more lenient with optional values, but refuses the field of a list too.
    r"No matching overloads found : (?!_\?\._\((?!list)|_\[\?_\]|.*opaque)": _WRONG_TYPE,
    r"Applying SELECT|Invalid (map key|container) type|expected integer type": _WRONG_TYPE,
    r"divide by zero|modulus by zero": "it divides by zero",
    r"overflow": "a number is too large",
    r"index out of|out of (range|bounds)|index=|charAt|substring|slice": "an index or a number is out of range",
    r"cannot convert|conversion failed|Type conversion error": "a value cannot be converted",
    r"optional.none\(\) dereference": "an optional value is absent",
    r"invalid regular expression: (?!pattern too large)": "a regular expression is not valid",
}


class Duration(NamedTuple):
    """The library takes any class of this name and shape for protobuf's."""

    seconds: int
    nanos: int
    DESCRIPTOR: Any = SimpleNamespace(full_name="google.protobuf.Duration")


class Timestamp(NamedTuple):
    seconds: int
    nanos: int
    DESCRIPTOR: Any = SimpleNamespace(full_name="google.protobuf.Timestamp")


class _RunState(threading.local):
    """What the running expression has told Python."""

    undecided: UndecidedError | None = None
    marks: list[int]


_evaluation = _RunState()


def require_library() -> None:
    _environment()


def parse(text: str) -> Expr:
    try:
        tree = decode(_environment().compile(text, disable_check=True).serialize())
    except (RuntimeError, TypeError, ValueError) as error:
        found = re.search(r"<input>:[-\d:]+ (.*)", str(error))
        if not found or re.search("(?i)recursion|exceed|limit|too many", found[1]):
            raise UndecidedError("is too deeply nested or too unusual for k8slint to read") from None
        raise CompileError(re.sub(r" expecting .*| \[\w+\]$", "", found[1]).replace("Syntax", "syntax")) from None
    return tree.rewritten(_with_namespace)


def _with_namespace(_: Expr, node: Expr) -> Expr:
    """To the parser, `sets.contains(a, b)` is a method of the variable `sets`."""
    if node.kind == "method" and node.children[0].kind == "name":
        function = f"{node.children[0].name}.{node.name}"
        if function in SIGNATURES:
            return call(function, *node.children[1:])
    return node


def python_call(function: str, *arguments: Expr) -> Expr:
    """A call of one of FUNCTIONS.

    The library crashes on handing Python an optional. `format` refuses one, however deep it lies, so it looks first.
    """
    shown = Expr("method", "format", (constant("%s"), list_of(name("@arguments"))))
    checked = call("_?_:_", call("_==_", shown, constant("")), list_of(), name("@arguments"))
    return call("@python", constant(function), let("@arguments", list_of(*arguments), checked))


def undecided(reason: str) -> Expr:
    """Has no value. As in any CEL error, the other side of `&&` or `||` can still decide."""
    return call("@undecided", constant(reason))


def marked(mark: int, node: Expr) -> Expr:
    """`node`, whose evaluation `last_marks` then shows."""
    return call("_?_:_", call("@mark", constant(mark)), node, constant(None))


def last_marks() -> list[int]:
    return _evaluation.marks


def plan(tree: Expr) -> Any:
    return _environment().deserialize(encode(tree))


def activate(values: Mapping[str, Any]) -> Any:
    """For values from `cel_value`. The library converts each once, when an expression first reads it."""
    return _environment().Activation(values)


def run(planned: Any, activation: Any, text: str) -> bool | str | None:
    """None for a result that is neither a boolean nor a string."""
    _evaluation.undecided, _evaluation.marks = None, []
    try:
        result = planned.eval(activation)
    except RuntimeError as error:
        if "Iteration budget" in str(error):
            raise UndecidedError("was stopped after 10,000 iterations") from None
        raise UndecidedError("is beyond what k8slint can evaluate") from None
    type_name = result.type().name()
    if type_name == "ERROR":
        raise _evaluation.undecided or _explained(result.value(), text)
    value: bool | str | None = result.value() if type_name in ("BOOL", "STRING") else None
    return value


def _explained(error: str, text: str) -> Exception:
    if missing := re.search(r'Key not found in map : "?(.*?)"?$', error, re.DOTALL):
        is_in_text = missing[1] and re.search(rf"(?<!\w){re.escape(missing[1])}(?!\w)", text)
        return EvaluationError(f"there is no `{missing[1]}`" if is_in_text else "a key is missing")
    if _OUR_ERROR in error:
        return EvaluationError(error.partition(_OUR_ERROR)[2])
    for pattern, cause in _SHARED_ERRORS.items():
        if re.search(pattern, error):
            return EvaluationError(cause)
    return UndecidedError("is beyond what k8slint can evaluate")


def cel_value(value: Any) -> Any:
    """A copy that the library takes: it crashes on half a surrogate pair, and its integers have 64 bits."""
    if type(value) is str:
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {cel_value(key): cel_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [cel_value(item) for item in value]
    if isinstance(value, timedelta):
        return Duration(value // timedelta(seconds=1), value.microseconds * 1000)
    if isinstance(value, datetime):
        return Timestamp(int(value.replace(microsecond=0).timestamp()), value.microsecond * 1000)
    return float(value) if type(value) is int and value not in _INT64 else value


def _call_python(function: str, arguments: list[Any]) -> Any:
    try:
        return cel_value(FUNCTIONS[function](*arguments))
    except EvaluationError as error:
        raise ValueError(f"{_OUR_ERROR}{error}") from None
    except UndecidedError as error:
        _evaluation.undecided = error
        raise


def _give_up(reason: str) -> bool:
    _evaluation.undecided = UndecidedError(reason)
    raise _evaluation.undecided


def _mark(mark: int) -> bool:
    _evaluation.marks.append(mark)
    return True


@cache
def _environment() -> Any:
    try:
        from cel_expr_python import cel
    except ImportError:
        raise MissingExtraError from None

    def declare(function: str, implementation: Callable[..., Any], *parameters: Any) -> Any:
        return cel.FunctionDecl(function, [cel.Overload(function, cel.Type.DYN, parameters, impl=implementation)])

    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(f"extensions: [{', '.join(f'{{name: {each}}}' for each in _EXTENSIONS)}]"),
        variables=dict.fromkeys(_VARIABLES, cel.Type.DYN),
        functions=[
            declare("@python", _call_python, cel.Type.STRING, cel.Type.LIST),
            declare("@undecided", _give_up, cel.Type.STRING),
            declare("@mark", _mark, cel.Type.INT),
        ],
        options=cel.Options(enable_pratt_parser=True),
    )
