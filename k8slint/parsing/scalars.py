"""What an unquoted scalar means to kubectl, which follows neither YAML 1.1 nor 1.2."""

from __future__ import annotations

import math
import re

from k8slint.hints import TypeAlias

Scalar: TypeAlias = str | int | float | bool | None


def _spellings(meaning: Scalar, *words: str) -> dict[str, Scalar]:
    return {spelling: meaning for word in words for spelling in (word, word.capitalize(), word.upper())}


KEYWORDS = {
    **_spellings(True, "y", "yes", "true", "on"),
    **_spellings(False, "n", "no", "false", "off"),
    **_spellings(None, "", "~", "null"),
    **{sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
NUMBER_STARTS = frozenset("+-.0123456789")

_INTEGER = r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]*)"
_FLOAT = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_NUMBER = f"({_INTEGER})|{_FLOAT}"
_LONGEST_INTEGER = 80
_TAG_PREFIX = "tag:yaml.org,2002:"


def resolve(text: str) -> Scalar:
    """The value of a plain scalar."""
    if text in KEYWORDS:
        return KEYWORDS[text]
    if text[0] not in NUMBER_STARTS:
        return text
    if text[0] != "0" and len(text) < 10 and text.isascii() and text.isdigit():
        return int(text)
    if text[-1] in "im":  # As most quantities do, and no number.
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    match = re.fullmatch(_NUMBER, digits)
    if not match:
        return text
    if match[1] and len(digits) <= _LONGEST_INTEGER:
        integer = int(digits, 8 if match[2] else 0)
        if -(2**63) <= integer < 2**64:
            return integer
    try:
        number = float(digits)
    except ValueError:
        return text
    return as_sent(number) if math.isfinite(number) else text


def as_sent(number: float) -> int | float:
    """kubectl sends JSON, where it writes a whole number without its fraction: 80.0 arrives as 80."""
    return int(number) if number.is_integer() and abs(number) < 1e21 else number


def resolve_tagged(text: str, tag: str) -> Scalar:
    """The value of a scalar with an explicit tag. Raises ValueError where the two disagree."""
    name = tag.removeprefix(_TAG_PREFIX)
    if name == "binary":
        import binascii

        try:
            return binascii.a2b_base64(text).decode(errors="replace")
        except ValueError:
            raise ValueError("the !!binary value is not base64") from None
    allowed = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}.get(name)
    if allowed is None:
        return text
    value = resolve(text)
    if type(value) not in allowed:
        raise ValueError(f"the value is not a valid !!{name}")
    return value


def key_text(key: Scalar) -> str:
    """The JSON key that a scalar becomes: `on` is "true", and `1.10` is "1.1"."""
    if isinstance(key, bool):
        return "true" if key else "false"
    return f"{key:.7g}" if isinstance(key, float) else str(key)
