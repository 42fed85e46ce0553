"""The string formats of a schema. Each test is no stricter than the server's, and other formats pass."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date
from ipaddress import ip_address

from k8slint.hints import NamedTuple
from k8slint.kube.schemas.scalars import ACCEPTS


class StringFormat(NamedTuple):
    noun: str
    accepts: Callable[[str], object]


def _is_date(text: str) -> bool:
    form = re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", text, re.ASCII)
    try:  # Go has a year 0, and the calendar repeats every 400 years.
        return bool(form and date(2000 + int(form[1]) % 400, int(form[2]), int(form[3])))
    except ValueError:
        return False


def _is_date_time(text: str) -> bool:
    day, _, rest = text.lower().partition("t")
    time = rest.partition("t")[0]  # The server ignores whatever follows a second one.
    return _is_date(day) and bool(re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[-+]\d\d:\d\d)", time))


def _is_duration(text: str) -> bool:
    """Go's form, or any text with a count of a unit in it, such as `3 days`."""
    return text in ("0", "+0", "-0") or bool(re.search(r"[\d.]\s*(ns|nano|us|µs|μs|[smhdw])", text.lower()))


def _address_bits(text: str) -> int:
    """Zero if it is no address. The server allows leading zeros."""
    try:
        return ip_address(re.sub(r"\b0+(?=[0-9a-fA-F])", "", text)).max_prefixlen
    except ValueError:
        return 0


def _is_cidr(text: str) -> bool:
    form = re.fullmatch(r"(.*)/0*([0-9]{1,3})", text)
    return bool(form and (bits := _address_bits(form[1])) and int(form[2]) <= bits)


def _patterned(noun: str, pattern: str) -> StringFormat:
    return StringFormat(noun, lambda text: re.fullmatch(pattern, text, re.DOTALL | re.IGNORECASE))


_FORMATS = {
    "byte": StringFormat("base64 text", ACCEPTS["bytes"]),
    "cidr": StringFormat("a range such as 10.0.0.0/8", _is_cidr),
    "date": StringFormat("a date such as 2024-05-01", _is_date),
    "datetime": StringFormat("a time such as 2024-05-01T10:00:00Z", _is_date_time),
    "duration": StringFormat("a duration such as 1h30m", _is_duration),
    "email": _patterned("an email address", r"[^@]+@.+"),
    "hostname": _patterned("a host name", r"[^\s/:_@,]+"),
    "ipv4": StringFormat("an IPv4 address", lambda text: "." in text and _address_bits(text)),
    "ipv6": StringFormat("an IPv6 address", lambda text: ":" in text and _address_bits(text)),
    "mac": _patterned("a MAC address", r"[0-9a-f:.-]{12,59}"),
    "uri": _patterned("an absolute URI", r"\*|(/|[a-z][-+.a-z0-9]*:).*"),
    **dict.fromkeys(
        ("uuid", "uuid3", "uuid4", "uuid5"), _patterned("a UUID", r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
    ),
}


def unmet_format(name: str, text: str) -> str | None:
    """What the text should be, if it is not."""
    form = _FORMATS.get(name.replace("-", ""))
    return form.noun if form and not form.accepts(text) else None
