"""IP addresses and ranges, as Kubernetes parses them."""

from __future__ import annotations

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from k8slint.kube.validation import gates
from k8slint.kube.validation.formats import TextFormat

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def parse_address(text: str) -> Address | None:
    """Leading zeros are allowed, and an IPv4 address written as IPv6 is IPv4."""
    if "%" in text or "/" in text:
        return None
    try:
        address = ip_address(_without_leading_zeros(text))
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def parse_range(text: str) -> Network | None:
    address, _, bits = text.partition("/")
    if not parse_address(address) or not re.fullmatch("[0-9]{1,9}", bits):
        return None
    try:
        return ip_network(f"{_without_leading_zeros(address)}/{int(bits)}", strict=False)
    except ValueError:
        return None


def _without_leading_zeros(text: str) -> str:
    return re.sub(r"(?<![0-9A-Fa-f])0+(?=[0-9A-Fa-f])", "", text)


def _is_unambiguous(text: str) -> bool:
    return isinstance(parse_address(text), IPv6Address) or str(parse_address(text)) == text


def _is_exact_range(text: str) -> bool:
    network, (address, _, bits) = parse_range(text), text.partition("/")
    if network is None or bits != str(network.prefixlen):
        return False
    return _is_unambiguous(address) and network.network_address == parse_address(address)


def _is_routable(text: str) -> bool:
    address = parse_address(text)
    if address is None or address.is_unspecified or address.is_loopback or address.is_link_local:
        return False
    packed = address.packed
    is_link_multicast = packed[:3] == b"\xe0\0\0" if address.version == 4 else (packed[0], packed[1] & 15) == (255, 2)
    return not is_link_multicast


def address_format(version: int) -> TextFormat:
    advice = "Write one like `10.0.0.1` or `fd00::1`"
    if version >= gates.STRICT_ADDRESSES:
        return TextFormat("invalid-address", "IP address", f"{advice}, without leading zeros.", _is_unambiguous)
    return TextFormat("invalid-address", "IP address", f"{advice}.", parse_address)


def range_format(version: int) -> TextFormat:
    advice = "Write one like `10.0.0.0/8`, or `10.0.0.1/32` for one address"
    if version >= gates.STRICT_ADDRESSES:
        advice += ", with no leading zeros and no bits set beyond the prefix."
        return TextFormat("invalid-address", "CIDR range", advice, _is_exact_range)
    return TextFormat("invalid-address", "CIDR range", f"{advice}.", parse_range)


ROUTABLE = TextFormat(
    "invalid-address", "address here", "Use one that is not loopback, link-local or all zeros.", _is_routable
)
