"""The scalar types of the API: what each accepts, and what a wrong value was meant to be."""

from __future__ import annotations

import re
from collections.abc import Callable

from k8slint.hints import Any
from k8slint.kube.quantity import parse_quantity

_TIME = r"\d{4}-(0\d|1[0-2])-([0-2]\d|3[01])T([01]?\d|2[0-3]):[0-5]\d:[0-5]\d%s(Z|[-+]\d\d:\d\d)"

ZERO_VALUES = {"string": "", "bytes": "", "quantity": "0", "bool": False, "time": "", "microtime": "", "any": None}


def _is_int(bits: int) -> Callable[[Any], bool]:
    bound = 1 << (bits - 1)
    return lambda value: type(value) is int and -bound <= value < bound


def _is_quantity(value: Any) -> bool:
    if type(value) not in (str, int, float):
        return False
    try:
        parse_quantity(str(value))
    except ValueError:
        return False
    return True


def _is_bytes(value: Any) -> bool:
    """Padded standard base64, in which line breaks are skipped. Go also takes a list of byte values."""
    if type(value) is not str:
        return type(value) is list and all(type(item) is int and 0 <= item < 256 for item in value)
    text = value.replace("\n", "").replace("\r", "")
    return len(text) % 4 == 0 and re.fullmatch(r"[A-Za-z0-9+/]*={0,2}", text) is not None


def _is_time(fraction: str) -> Callable[[Any], bool]:
    return lambda value: type(value) is str and re.fullmatch(_TIME % fraction, value, re.ASCII) is not None


_is_int32 = _is_int(32)

ACCEPTS: dict[str, Callable[[Any], bool]] = {
    "string": lambda value: type(value) is str,
    "bool": lambda value: type(value) is bool,
    "int32": _is_int32,
    "int64": _is_int(64),
    "number": lambda value: type(value) in (int, float),
    "int-or-string": lambda value: type(value) is str or _is_int32(value),
    "quantity": _is_quantity,
    "bytes": _is_bytes,
    "time": _is_time(r"([.,]\d+)?"),
    "microtime": _is_time(r"[.,]\d{6}"),
    "any": lambda value: True,
}


def meant(value: Any, type_name: str) -> Any:
    """What a scalar of the wrong type stands for, so that other rules can go on. None if that is unclear."""
    if type_name == "string" and type(value) in (int, float, bool):
        return str(value).lower()
    if type_name == "bool" and type(value) is str:
        return {"true": True, "false": False}.get(value.lower())
    if type_name in ("int32", "int64") and type(value) is str and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value):
        return int(value) if ACCEPTS[type_name](int(value)) else None
    return None
