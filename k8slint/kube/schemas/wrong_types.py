"""Says what is wrong with a value's type, and how to mend it."""

from __future__ import annotations

import re

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Edit, Fix, Problem, set_value
from k8slint.kube.schemas.mix_ups import usual_form
from k8slint.kube.schemas.scalars import meant
from k8slint.kube.wording import REFUSED, quoted

QUOTE_IT = " Put it in quotes."
_WANTED = {
    "string": "text",
    "bool": "true or false",
    "int32": "a whole number",
    "int64": "a whole number",
    "number": "a number",
    "int-or-string": "a whole number or text",
    "bytes": "base64 text",
    "time": "a time such as 2024-05-01T10:00:00Z",
    "microtime": "a time such as 2024-05-01T10:00:00.000000Z",
}
_FOUND = {str: "text", bool: "a boolean", int: "a number", float: "a fraction", list: "a list", dict: "a mapping"}


def explain_wrong_type(value: Any, type_name: str, path: FieldPath) -> Problem:
    """Only a quantity's value is quoted, since any other may belong to a Secret."""
    if type_name == "quantity":
        return _invalid_quantity(value, path)
    name = quoted(path[-1]) if isinstance(path[-1], str) else f"Each item of {quoted(path[-2])}"
    wanted = _WANTED.get(type_name, "a list" if type_name[0] == "[" else "a mapping")
    if type(value) is str and type_name in ("bytes", "time", "microtime"):
        cure = " Encode it, or move it to `stringData`." if path[0] == "data" else ""
        return Problem("wrong-type", path, f"{name} is not {wanted}, {REFUSED}.{cure}")
    if type(value) is int and type_name.startswith("int"):
        bits = 64 if type_name == "int64" else 32
        return Problem("wrong-type", path, f"{name} does not fit in {bits} bits, {REFUSED}.")
    cure, fix = _cure(value, type_name, path)
    found = "a number" if type(value) is float and type_name == "string" else _FOUND[type(value)]
    return Problem(
        "wrong-type", path, f"{name} must be {wanted}, but YAML reads {found} here, {REFUSED}.{cure}", fix=fix
    )


def _cure(value: Any, type_name: str, path: FieldPath) -> tuple[str, Fix | None]:
    intended = meant(value, type_name)
    if intended is not None and type_name == "string":
        return QUOTE_IT, Fix("Put the value in quotes", (Edit("quote", path),), safe=True)
    if intended is not None:
        return " Remove the quotes.", set_value(path, intended, safe=True)
    if form := usual_form(value, type_name, path):
        return f" {form}", None
    if type_name[0] == "[":
        return " Start each item with `- `.", None
    if type(value) is list and type_name not in _WANTED:
        return " Remove the `- ` before its keys.", None
    if type(value) is str and type_name not in _WANTED and re.match(r"[\w./-]+:\S", value):
        return " Put a space after the colon.", None
    if type(value) is dict and type_name == "string" and isinstance(path[-1], int):
        return " Quote an item that holds `: `.", None
    return "", None


def _invalid_quantity(value: Any, path: FieldPath) -> Problem:
    is_cpu = str(path[-1]).endswith("cpu")
    shown = quoted(value) if isinstance(value, (str, bool)) and value != "" else _FOUND[type(value)].capitalize()
    start = f"{'Empty text' if value == '' else shown} is not a quantity, {REFUSED}."
    right, certain = _respelt(value, is_cpu) if isinstance(value, str) else (None, False)
    if right:
        return Problem("invalid-quantity", path, f"{start} Write `{right}`.", fix=set_value(path, right, safe=certain))
    examples = "`500m`, `0.5` or `2`" if is_cpu else "`512Mi`, `1Gi` or `1G`"
    return Problem("invalid-quantity", path, f"{start} Write one like {examples}.")


def _respelt(text: str, is_cpu: bool) -> tuple[str | None, bool]:
    """The quantity that was probably meant, and whether no other can have been."""
    form = re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?)\s?([A-Za-z]*)\s*", text)
    if not form:
        return None, False
    number, unit = form.groups()
    if is_cpu:
        if re.fullmatch(r"cores?|v?cpus?|", unit.lower()):
            return number, True
        return (f"{number}m", True) if re.fullmatch(r"m(c|cpu|illi(cores?|cpus?)?)?", unit) else (None, False)
    if binary := re.fullmatch(r"([kmgtpe])ib?", unit.lower()):
        return f"{number}{binary[1].upper()}i", True
    if decimal := re.fullmatch(r"([kmgtpe])b?", unit.lower()):
        return f"{number}{decimal[1].upper()}i", False  # 1GB may mean 1G or 1Gi.
    return None, False
