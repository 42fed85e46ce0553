"""Quantities, held exactly as whole thousandths: 500m is 500, and 1Ki is 1024000.

The API server rounds every resource up to a thousandth before it compares or adds, so no finer
unit is needed.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from k8slint.hints import TypeAlias

Amounts: TypeAlias = dict[str, int]
"""Thousandths by resource name."""

UNIT = 1000
KI = 1024 * UNIT
MI = 1024 * KI
GI = 1024 * MI
LARGEST = (2**63 - 1) * UNIT

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_FORM = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?([KMGTPE]i|[numkMGTPE]?|[eE][-+]?[0-9]{1,18})")
# kubectl's JSON escapes tabs and line breaks, so the server does not see those as space.
_SPACE = " \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
# Past this many digits a number is nonsense, and computing it exactly could take for ever.
_MOST_DIGITS = 100


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> int:
    """Thousandths, rounded away from zero. Raises ValueError for what the API server refuses."""
    text = text.strip(_SPACE)
    form = _FORM.fullmatch(text)
    if not text or not form:
        raise ValueError(f"not a quantity: {text[:40]}")
    sign, whole, fraction, suffix = form.groups("")
    digits = (whole + fraction).lstrip("0")
    exponent = 3 - len(fraction) + (0 if suffix in _BINARY else _exponent(suffix))
    if len(digits) > _MOST_DIGITS:
        exponent += len(digits) - _MOST_DIGITS - 1
        digits = digits[:_MOST_DIGITS] + ("1" if digits[_MOST_DIGITS:].strip("0") else "0")
    exponent = max(-2 * _MOST_DIGITS, min(exponent, _MOST_DIGITS))
    number = int(digits or "0") << _BINARY.get(suffix, 0)
    amount: int = number * 10**exponent if exponent >= 0 else ceil_div(number, 10**-exponent)
    if suffix in _BINARY:
        amount = min(amount, LARGEST)
    return -amount if sign == "-" else amount


def _exponent(suffix: str) -> int:
    return _DECIMAL[suffix] if suffix in _DECIMAL else int(suffix[1:])


def suffix_of(text: str) -> str:
    """The unit of a valid quantity."""
    return text.strip(_SPACE).lstrip("+-.0123456789")


def parse_amounts(quantities: Mapping[str, str]) -> Amounts:
    """A resource list of a decoded object, whose quantities are known to be valid."""
    return {name: parse_quantity(text) for name, text in quantities.items()}


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def whole_units(amount: int) -> int:
    """Bytes or devices, rounded up."""
    return ceil_div(amount, UNIT)


def is_bytes(resource: str) -> bool:
    return resource.endswith(("memory", "storage")) or "hugepages-" in resource


def format_quantity(resource: str, amount: int) -> str:
    """An exact Kubernetes quantity, as short as it can be: `1300m`, `2`, `400Mi`, `1G`."""
    if amount % UNIT:
        return f"{amount}m"
    number = amount // UNIT
    spellings = [str(number)]
    if number and is_bytes(resource):
        units = {unit: 1 << bits for unit, bits in _BINARY.items()}
        units |= {unit: 10**power for unit, power in _DECIMAL.items() if power > 0}
        spellings += [f"{number // size}{unit}" for unit, size in units.items() if number % size == 0]
    return min(spellings, key=lambda text: len(text.rstrip("KkMGTPEi")))


def format_amounts(amounts: Mapping[str, int]) -> dict[str, str]:
    return {name: format_quantity(name, amounts[name]) for name in sorted(amounts)}


def format_roughly(resource: str, amount: int) -> str:
    """For people: exact where that is short, else to one decimal, as in `14.6Gi`."""
    exact = format_quantity(resource, amount)
    if not is_bytes(resource) or len(exact.rstrip("KkMGTPEi")) <= 4 or amount < KI:
        return exact
    unit, bits = next(pair for pair in reversed(_BINARY.items()) if amount >= UNIT << pair[1])
    tenths = (amount * 10 + (UNIT << bits) // 2) // (UNIT << bits)
    return f"{tenths // 10}.{tenths % 10}{unit}"
