"""Kubernetes' own CEL libraries, and the few standard functions that cel-expr-python lacks.

The library has no way to define a type, so a quantity, URL, address, range, format or version is a map with one
tagged key. A function that gives an optional returns a list of none or one.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import pairwise
from urllib.parse import parse_qsl, quote, unquote

from k8slint.hints import Any, NamedTuple, TypeVar
from k8slint.kube.cel import EvaluationError, UndecidedError
from k8slint.kube.cel.signatures import FORMATS
from k8slint.kube.custom.formats import unmet_format
from k8slint.kube.paths import Json
from k8slint.kube.validation import formats

T = TypeVar("T")

_NANO = 10**9
_LARGEST = 2**63 - 1
_LONGEST_RANGE = 10_000


def _of_type(value: Any, wanted: type[T]) -> T:
    if type(value) is not wanted:
        raise EvaluationError("a value has the wrong type")
    return value


def _untagged(value: Any, tag: str) -> Any:
    if tag not in _of_type(value, dict):
        raise EvaluationError("a value has the wrong type")
    return value[tag]


def _parses(parse: Callable[..., object]) -> Callable[..., bool]:
    def test(text: Any, *options: Any) -> bool:
        _of_type(text, str)
        try:
            parse(text, *options)
        except EvaluationError:
            return False
        return True

    return test


# Quantities

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE])i|([numkMGTPE]?)|[eE]([-+]?[0-9]+))"


def _tagged_quantity(nanos: int, is_integer: bool) -> Json:
    """Go's `1000m` equals `1`, but is no integer. So `0` marks an integer, and `0.0`, which equals it, any other."""
    return {"@quantity": str(nanos), "form": 0 if is_integer and abs(nanos) <= _LARGEST * _NANO else 0.0}


def _quantity(text: Any) -> Json:
    from fractions import Fraction

    if not _of_type(text, str) or not (form := re.fullmatch(_QUANTITY, text)):
        raise EvaluationError("a value is not a quantity")
    sign, whole, fraction, binary, decimal, exponent = form.groups("")
    if len(text) > 100 or len(exponent) > 3:
        raise UndecidedError("has a quantity that is too large to compute")
    amount = Fraction(int(whole + fraction or "0"), 10 ** len(fraction))
    digits = len(whole.lstrip("0")) or 1
    if binary:
        bits = 10 * ("KMGTPE".index(binary) + 1)
        amount, is_integer = min(amount * 2**bits, Fraction(_LARGEST)), not fraction and digits + bits * 3 // 10 < 15
    else:
        power = int(exponent) if exponent else _DECIMAL[decimal]
        amount, is_integer = amount * Fraction(10) ** power, power >= len(fraction) and digits + len(fraction) <= 18
    nanos = -(-amount * _NANO // 1)
    return _tagged_quantity(-nanos if sign == "-" else nanos, is_integer)


def _nanos(quantity: Any) -> int:
    return int(_untagged(quantity, "@quantity"))


def _is_integer(quantity: Any) -> bool:
    _nanos(quantity)
    return type(quantity["form"]) is int


def _as_integer(quantity: Any) -> int:
    if not _is_integer(quantity):
        raise EvaluationError("a quantity is not an integer")
    return _nanos(quantity) // _NANO


def _add(quantity: Any, other: Any, sign: int = 1) -> Json:
    other = _tagged_quantity(other * _NANO, True) if type(other) is int else other
    return _tagged_quantity(_nanos(quantity) + sign * _nanos(other), _is_integer(quantity) and _is_integer(other))


# Semantic versions

_NUMBER = "(?:0|[1-9][0-9]*)"
_SEMVER = rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-([-0-9A-Za-z.]+))?(?:\+[-0-9A-Za-z]+(?:\.[-0-9A-Za-z]+)*)?"


def _semver(text: Any, normalize: Any = False) -> Json:
    _of_type(text, str)
    if normalize:
        parts = [re.sub("^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
        text = ".".join([*parts, "0", "0"][:3])
    form = re.fullmatch(_SEMVER, text) if len(text) < 1000 else None
    labels = form[4].split(".") if form and form[4] else []
    if not form or any(re.fullmatch("0[0-9]+|", label) for label in labels):
        raise EvaluationError("a value is not a semantic version")
    return {"@semver": [int(form[1]), int(form[2]), int(form[3]), *labels]}


def _precedence(value: Any) -> Any:
    """What orders a quantity or a version."""
    if "@quantity" in _of_type(value, dict):
        return _nanos(value)
    parts = _untagged(value, "@semver")
    return parts[:3], not parts[3:], [(0, int(label)) if label.isdigit() else (1, label) for label in parts[3:]]


def _compare(one: Any, other: Any) -> int:
    first, second = _precedence(one), _precedence(other)
    return int(_of_type(second, type(first)) < first) - int(first < second)


# Addresses


def _parse_ip(text: Any) -> IPv4Address | IPv6Address:
    try:
        address = ip_address(_of_type(text, str))
    except ValueError:
        raise EvaluationError("a value is not an IP address") from None
    if isinstance(address, IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise EvaluationError("an IP address has a zone, or is IPv4 mapped to IPv6")
    return address


def _ip(value: Any) -> Json:
    """Of a text, or of a range."""
    return {"@ip": str(_parse_ip(_untagged(value, "@cidr").partition("/")[0] if type(value) is dict else value))}


def _address(value: Any) -> IPv4Address | IPv6Address:
    return ip_address(_untagged(value, "@ip"))


def _is_link_local_multicast(value: Any) -> bool:
    first, second, third, *_ = (address := _address(value)).packed
    return (first, second, third) == (224, 0, 0) if address.version == 4 else (first, second & 0xF) == (0xFF, 2)


def _is_global_unicast(value: Any) -> bool:
    address = _address(value)
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and str(address) != "255.255.255.255"


def _cidr(text: Any) -> Json:
    address, _, bits = _of_type(text, str).rpartition("/")
    if not re.fullmatch("0|[1-9][0-9]{0,2}", bits) or int(bits) > _parse_ip(address).max_prefixlen:
        raise EvaluationError("a value is not a range such as 10.0.0.0/8")
    return {"@cidr": f"{_parse_ip(address)}/{bits}"}


def _network(value: Any) -> Any:
    return ip_network(_untagged(value, "@cidr"), strict=False)


def _contains_cidr(outer: Any, inner: Any) -> bool:
    network, other = _network(outer), _network(_cidr(inner) if type(inner) is str else inner)
    return bool(network.version == other.version and other.subnet_of(network))


# URLs

_ESCAPE = "%[0-9a-fA-F]{2}"
_SUB_DELIMITERS = "-._~!$&'()*+,;="
_HOST_LETTER = rf'[{_SUB_DELIMITERS}A-Za-z0-9:\[\]<>"\x80-\U0010ffff]|%(?:25|[89a-fA-F][0-9a-fA-F])'


class _Url(NamedTuple):
    scheme: str
    host: str
    path: str
    query: str


def _split_url(text: str) -> _Url:
    """As Go's url.ParseRequestURI, which takes an absolute URL or an absolute path."""
    scheme = found[1] if (found := re.match("([A-Za-z][-+.A-Za-z0-9]*):", text)) else ""
    rest, _, query = text[len(scheme) + bool(scheme) :].partition("?")
    user = host = ""
    if scheme and not rest.startswith("/"):
        rest = ""
    elif scheme and rest.startswith("//"):
        authority, slash, rest = rest[2:].partition("/")
        (user, _, host), rest = authority.rpartition("@"), slash + rest
    if (
        not (scheme or rest.startswith("/") or text == "*")
        or re.search(r"[\x00-\x1f\x7f]", text)
        or "%" in re.sub(_ESCAPE, "", rest + user)
        or not re.fullmatch(f"[{_SUB_DELIMITERS}A-Za-z0-9:%@]*", user)
        or not re.fullmatch(f"(?:{_HOST_LETTER})*", host)
        or not re.fullmatch(r"\[.*\](:[0-9]*)?" if host.startswith("[") else "[^:]*|.*:[0-9]*", host)
    ):
        raise EvaluationError("a value is not a URL")
    return _Url(scheme.lower(), unquote(host), rest, query)


def _url(text: Any) -> Json:
    _split_url(_of_type(text, str))
    return {"@url": text}


def _url_parts(value: Any) -> _Url:
    text = _untagged(value, "@url").partition("#")[0]
    if text.startswith("//") and not text.startswith("///"):  # Only now does Go take this for a host.
        return _split_url(f"x:{text}")._replace(scheme="")
    return _split_url(text)


def _host_and_port(value: Any) -> tuple[str, str]:
    host = _url_parts(value).host
    name, colon, port = host.rpartition(":")
    name, port = (name, port) if colon and re.fullmatch("[0-9]*", port) else (host, "")
    return name[1:-1] if name.startswith("[") and name.endswith("]") else name, port


def _escaped_path(value: Any) -> str:
    path = _url_parts(value).path
    is_escaped = re.fullmatch(rf"[{_SUB_DELIMITERS}A-Za-z0-9:@\[\]%/]*", path)
    return path if is_escaped else quote(unquote(path), safe="$&+,/:;=@")


def _query(value: Any) -> dict[str, list[str]]:
    pairs = (pair for pair in _url_parts(value).query.split("&") if not re.search("[;%]", re.sub(_ESCAPE, "", pair)))
    values: dict[str, list[str]] = {}
    for key, item in parse_qsl("&".join(pairs), keep_blank_values=True):
        values.setdefault(key, []).append(item)
    return values


# Formats

_NAME_FORMATS = {
    "dns1035Label": formats.LETTER_FIRST_LABEL,
    "dns1123Label": formats.DNS_LABEL,
    "dns1123Subdomain": formats.SUBDOMAIN,
    "labelValue": formats.LABEL_VALUE,
    "qualifiedName": formats.QUALIFIED_NAME,
}


def _validate(form: Any, text: Any) -> list[list[str]]:
    name, text = _untagged(form, "@format"), _of_type(text, str)
    if name.endswith("Prefix"):
        name, text = name.removesuffix("Prefix"), formats.masked_prefix(text)
    if name in _NAME_FORMATS:
        is_valid = _NAME_FORMATS[name].accepts(text)
    else:
        is_valid = _parses(_url)(text) if name == "uri" else not unmet_format(name, text)
    return [] if is_valid else [[f"is not a valid {name}"]]


# Lists, maps and strings


def _comparable(items: Any) -> list[Any]:
    kinds = {float if type(item) is int else type(item) for item in _of_type(items, list)}
    if len(kinds) > 1 or kinds & {list, dict, type(None)}:
        raise EvaluationError("a value has the wrong type")
    return list(items)


def _extreme(pick: Callable[[list[Any]], Any], items: Any) -> Any:
    if not _comparable(items):
        raise EvaluationError("an empty list has no least or greatest item")
    return pick(items)


def _sum(items: Any) -> Any:
    kinds = {type(item) for item in _of_type(items, list)}
    if len(kinds) > 1 or kinds - {int, float, timedelta}:
        raise EvaluationError("a value has the wrong type")
    return sum(items[1:], items[0]) if items else 0


def _index_of(whole: Any, part: Any, *start: Any, last: bool = False) -> int:
    if type(whole) is str:
        offset = _of_type(start[0], int) if start else len(whole) if last else 0
        if start and not 0 <= offset < len(whole):
            raise UndecidedError("searches a text from outside it, which releases treat differently")
        wanted = _of_type(part, str)
        return whole.rfind(wanted, 0, offset + len(wanted)) if last else whole.find(wanted, offset)
    found = [
        n
        for n, item in enumerate(_of_type(whole, list))
        if item == part and isinstance(item, bool) == isinstance(part, bool)
    ]
    return found[-last] if found else -1


def _range(length: Any) -> list[int]:
    if _of_type(length, int) > _LONGEST_RANGE:
        raise UndecidedError("was stopped, since it makes too long a list")
    return list(range(length))


def _insert(entries: Any, *added: Any) -> Any:
    new = dict([added]) if len(added) == 2 else _of_type(added[0], dict)
    if not new.keys().isdisjoint(entries):
        raise EvaluationError("a map gets the same key twice")
    return {**entries, **new}


def _matches_between(text: Any, mark: str, limit: Any = -1) -> list[str]:
    """For `findAll`, which is a replacement that puts each match between marks."""
    return _of_type(text, str).split(mark)[1::2][: limit if _of_type(limit, int) >= 0 else None]


def _formatted(value: Any) -> Any:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(f'{_literal(key)}:{_literal(item)}' for key, item in value.items()))}}}"
    return value


def _literal(value: Any) -> str:
    if isinstance(value, (list, dict)):
        return str(_formatted(value))
    return f"{value:f}" if type(value) is float else json.dumps(value, ensure_ascii=False, default=str)


def _in_order(value: Any, shape: Json) -> Any:
    """With each set and each list of type `map` sorted, so that their order does not count."""
    if isinstance(value, list):
        items = [_in_order(item, shape.get("items", {})) for item in value]
        return sorted(items, key=repr) if "keys" in shape else items
    if isinstance(value, dict):
        fields, others = shape.get("properties", {}), shape.get("additionalProperties", {})
        return {key: _in_order(value[key], fields.get(key, others)) for key in sorted(value, key=str)}
    return value


def _merged(first: Any, second: Any, keys: list[str]) -> list[Any]:
    """`+` on a set adds what is new. On a list of type `map`, it also replaces items with the same keys."""
    items = (*_of_type(first, list), *_of_type(second, list))
    return list({repr([item.get(key) for key in keys] if keys else item): item for item in items}.values())


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "quantity": _quantity,
    "isQuantity": _parses(_quantity),
    "sign": lambda quantity: (_nanos(quantity) > 0) - (_nanos(quantity) < 0),
    "isInteger": _is_integer,
    "asInteger": _as_integer,
    "asApproximateFloat": lambda quantity: _nanos(quantity) / _NANO,
    "add": _add,
    "sub": lambda quantity, other: _add(quantity, other, -1),
    "compareTo": _compare,
    "isGreaterThan": lambda one, other: _compare(one, other) > 0,
    "isLessThan": lambda one, other: _compare(one, other) < 0,
    "semver": _semver,
    "isSemver": _parses(_semver),
    "major": lambda version: _untagged(version, "@semver")[0],
    "minor": lambda version: _untagged(version, "@semver")[1],
    "patch": lambda version: _untagged(version, "@semver")[2],
    "ip": _ip,
    "isIP": _parses(_parse_ip),
    "ip.isCanonical": lambda text: str(_parse_ip(text)) == text,
    "family": lambda value: _address(value).version,
    "isUnspecified": lambda value: _address(value).is_unspecified,
    "isLoopback": lambda value: _address(value).is_loopback,
    "isLinkLocalMulticast": _is_link_local_multicast,
    "isLinkLocalUnicast": lambda value: _address(value).is_link_local,
    "isGlobalUnicast": _is_global_unicast,
    "cidr": _cidr,
    "isCIDR": _parses(_cidr),
    "containsIP": lambda value, ip: _address(_ip(ip) if type(ip) is str else ip) in _network(value),
    "containsCIDR": _contains_cidr,
    "masked": lambda value: {"@cidr": str(_network(value))},
    "prefixLength": lambda value: _network(value).prefixlen,
    "url": _url,
    "isURL": _parses(_url),
    "getScheme": lambda value: _url_parts(value).scheme,
    "getHost": lambda value: _url_parts(value).host,
    "getHostname": lambda value: _host_and_port(value)[0],
    "getPort": lambda value: _host_and_port(value)[1],
    "getEscapedPath": _escaped_path,
    "getQuery": _query,
    **{f"format.{name}": {"@format": name}.copy for name in FORMATS},
    "format.named": lambda name: [{"@format": name}] if _of_type(name, str) in FORMATS else [],
    "validate": _validate,
    "isSorted": lambda items: all(one <= other for one, other in pairwise(_comparable(items))),
    "min": lambda items: _extreme(min, items),
    "max": lambda items: _extreme(max, items),
    "sum": _sum,
    "indexOf": _index_of,
    "lastIndexOf": partial(_index_of, last=True),
    "includes": lambda whole, part: _index_of(whole if type(whole) is list else [whole], part) >= 0,
    "lists.range": _range,
    "cel.@mapInsert": _insert,
    "@duration.string": lambda duration: f"{duration.total_seconds():f}".rstrip("0").rstrip(".") + "s",
    "@duration.getMilliseconds": lambda duration: int(duration / timedelta(milliseconds=1)),
    "@formatted": lambda values: [_formatted(value) for value in _of_type(values, list)],
    "@matches": _matches_between,
    "@equal": lambda one, other, shape: _in_order(one, json.loads(shape)) == _in_order(other, json.loads(shape)),
    "@merge": _merged,
}
