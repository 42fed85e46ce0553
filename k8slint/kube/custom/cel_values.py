"""A custom resource as its CEL rules see it: each value has the type that its schema gives it."""

from __future__ import annotations

import base64
import re
from datetime import datetime

from k8slint.hints import Any
from k8slint.kube.cel import UndecidedError
from k8slint.kube.cel.runtime import Duration, Timestamp, cel_value
from k8slint.kube.custom.correlation import child_schema
from k8slint.kube.paths import Json

_SECOND = 10**9
_UNITS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": _SECOND, "m": 60 * _SECOND}
_UNITS |= {"h": 3600 * _SECOND, "d": 86400 * _SECOND, "w": 7 * 86400 * _SECOND}
_GO_PART = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h)"
_SPELT_PART = (
    r"([0-9]+) *(ms|[smhdw])(?:(?<=s)ec(?:ond)?s?|(?<=m)in(?:ute)?s?|(?<=h)(?:r|ours?)|(?<=d)ays?|(?<=w)(?:k|eeks?))? *"
)


def typed_value(value: Any, schema: Json) -> Any:
    if isinstance(value, dict):
        keeps_nulls = not schema.get("properties")
        return {
            cel_value(key): typed_value(item, child_schema(schema, key))
            for key, item in value.items()
            if item is not None or keeps_nulls
        }
    if isinstance(value, list):
        items = child_schema(schema, 0)
        return [typed_value(item, items) for item in value]
    if type(value) is str and schema.get("type") == "string" and (parse := _PARSERS.get(schema.get("format", ""))):
        try:
            return parse(value)
        except ValueError:
            raise UndecidedError(f"cannot be given a `{schema['format']}` in so unusual a form") from None
    if type(value) in (int, float) and abs(value) < 2**63 and (number := _NUMBERS.get(schema.get("type", ""))):
        return number(value)
    return cel_value(value)


def _duration(text: str) -> Duration:
    """Go's form, or counts of units such as `3 days`."""
    unsigned = text[1:] if text.startswith(("-", "+")) else text
    if unsigned == "0" or re.fullmatch(f"(?:{_GO_PART})+", unsigned):
        parts = re.findall(_GO_PART, unsigned)
    elif re.fullmatch(f"(?:{_SPELT_PART})+", text):
        parts = re.findall(_SPELT_PART, text)
    else:
        raise ValueError(text)
    from fractions import Fraction

    nanos = int(sum(Fraction(count) * _UNITS[unit] for count, unit in parts))
    if nanos >= 2**63:
        raise ValueError(text)
    return Duration(*divmod(-nanos if text.startswith("-") else nanos, _SECOND))


def _time(text: str) -> Timestamp:
    if not (form := re.fullmatch(r"(.{10}T.{8})(?:\.([0-9]{1,9}))?(Z|[-+].{5})", text)):
        raise ValueError(text)
    moment = datetime.fromisoformat(form[1] + form[3].replace("Z", "+00:00"))
    return Timestamp(int(moment.timestamp()), int((form[2] or "").ljust(9, "0")))


_NUMBERS: dict[str, type] = {"integer": int, "number": float}
_PARSERS: dict[str, Any] = {
    "byte": lambda text: bytearray(base64.b64decode(text, altchars=b"-_")),
    "date": lambda text: _time(f"{text}T00:00:00Z"),
    "date-time": _time,
    "duration": _duration,
}
