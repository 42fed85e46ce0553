"""Puts jsonschema's errors into words. Only a choice is quoted, since any other value may be a secret."""

from __future__ import annotations

from k8slint.hints import TYPE_CHECKING, Any
from k8slint.kube.custom.structure import INT_OR_STRING, RULE
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.schemas.wrong_types import explain_wrong_type
from k8slint.kube.wording import REFUSED, counted, listed, nearest, quoted

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPE_NAMES = {
    "string": "string",
    "integer": "int64",
    "number": "number",
    "boolean": "bool",
    "array": "[]",
    "object": "{}",
}
_SIZES = {"Length": "character", "Items": "item", "Properties": "field"}
_ALTERNATIVES = {"anyOf": "at least one", "oneOf": "exactly one"}


def explain_error(error: ValidationError) -> Problem:
    path: FieldPath = tuple(error.absolute_path)
    keyword, bound = str(error.validator), error.validator_value
    name = _name(path)
    if keyword in ("type", INT_OR_STRING):
        if error.instance is None:
            return Problem(RULE, path, f"{name} cannot be null, {REFUSED}. Remove it, or give it a value.")
        type_name = "int-or-string" if keyword == INT_OR_STRING else _TYPE_NAMES.get(str(bound))
        if type_name:
            return explain_wrong_type(error.instance, type_name, path)._replace(rule=RULE)
    if keyword == "required":
        return Problem(RULE, path, f"{name} is required, {REFUSED}. Add it.")
    if keyword == "enum":
        return _not_a_choice(error.instance, bound, path)
    return Problem(RULE, path, f"{name} must {_demand(error, keyword, bound)}, {REFUSED}.")


def _name(path: FieldPath) -> str:
    key = next((quoted(step) for step in reversed(path) if isinstance(step, str)), "The object")
    return f"This item of {key}" if path and isinstance(path[-1], int) else key


def _not_a_choice(value: Any, choices: Any, path: FieldPath) -> Problem:
    start = f"{_name(path)} must be {listed(map(quoted, choices), 'or')}, {REFUSED}."
    texts = (choice for choice in choices if isinstance(choice, str))
    meant = nearest(value, texts) if isinstance(value, str) else None
    if meant is None:
        return Problem(RULE, path, start)
    fix = set_value(path, meant, safe=meant.lower() == value.lower())
    return Problem(RULE, path, f"{start} Did you mean {quoted(meant)}?", fix=fix)


def _demand(error: ValidationError, keyword: str, bound: Any) -> str:
    if keyword in ("minimum", "maximum"):
        is_exclusive = dig(error.schema, f"exclusive{keyword.title()}") is True
        words = ("at least", "above") if keyword == "minimum" else ("at most", "below")
        return f"be {words[is_exclusive]} {bound}"
    if noun := _SIZES.get(keyword[3:]):
        return f"have {'at least' if keyword.startswith('min') else 'at most'} {counted(bound, noun)}"
    if keyword in _ALTERNATIVES:
        fields = [dig(branch, "required") for branch in bound]
        if all(fields) and all(branch.keys() == {"required"} for branch in bound):
            choices = (" with ".join(map(quoted, names)) for names in fields)
            return f"have {_ALTERNATIVES[keyword]} of {listed(choices, 'or')}"
        return f"fit {_ALTERNATIVES[keyword]} of the forms in its schema's `{keyword}`"
    return {
        "exclusiveMaximum": f"be below {bound}",
        "exclusiveMinimum": f"be above {bound}",
        "format": f"be {error.message}",
        "multipleOf": f"be a multiple of {bound}",
        "pattern": f"match {quoted(bound)}",
        "type": f"be of type {quoted(bound)}",
    }.get(keyword, f"satisfy its schema's `{keyword}`")
