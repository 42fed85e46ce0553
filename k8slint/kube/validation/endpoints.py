"""Endpoints and EndpointSlices."""

from __future__ import annotations

from k8slint.kube.validation import gates
from k8slint.kube.validation.addresses import ROUTABLE, address_format, parse_address
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import DNS_LABEL, HOST_NAME, LABEL_VALUE, QUALIFIED_NAME, SUBDOMAIN, TextFormat
from k8slint.kube.validation.ports import PROTOCOLS, require_port

_PORT_NAME = DNS_LABEL.called("port name", "invalid-port")
_FULL_NAME = TextFormat(
    "invalid-address",
    "domain name",
    "Write one like `db.example.com`.",
    lambda text: "." in (name := text.removesuffix(".")) and HOST_NAME.accepts(name),
)


def check_endpoints(root: Block) -> None:
    for subset in root.each("subsets"):
        addresses = [*subset.each("addresses"), *subset.each("notReadyAddresses")]
        if not addresses:
            subset.require("addresses", when="without `notReadyAddresses`")
        for address in addresses:
            address.require_match("ip", address_format(root.version))
            address.matches("ip", ROUTABLE)
            address.matches("hostname", DNS_LABEL)
            address.matches("nodeName", SUBDOMAIN, strict=True)
        ports = subset.each("ports")
        for port in ports:
            require_port(port, "port")
            if len(ports) > 1:
                port.require("name", when="where there are several ports")
            port.one_of("protocol", PROTOCOLS)
            _check_port_names(port)


def check_endpoint_slice(root: Block) -> None:
    root.require_one_of("addressType", ("IPv4", "IPv6", "FQDN"))
    root.at_most_items("endpoints", 1000)
    for endpoint in root.each("endpoints"):
        endpoint.require("addresses")
        endpoint.at_most_items("addresses", 100)
        _check_addresses(endpoint, root.get("addressType"))
        endpoint.matches("hostname", DNS_LABEL, strict=True)
        endpoint.matches("nodeName", SUBDOMAIN, strict=True)
        _check_hints(endpoint["hints"], "forZones", LABEL_VALUE.called("zone"))
        if root.version >= gates.SAME_NODE_TRAFFIC:
            _check_hints(endpoint["hints"], "forNodes", SUBDOMAIN.called("node name"))
    ports = root.each("ports")
    for port in ports:
        port.one_of("protocol", PROTOCOLS, strict=True)
        _check_port_names(port)
    check_unique(ports, "name", "ports")
    for port in [port for port in ports if not port.get("name")][1:]:
        port.require("name", when="where another port has none")


def _check_hints(hints: Block, key: str, form: TextFormat) -> None:
    hints.at_most_items(key, 8)
    check_unique(hints.each(key), "name", "hints")
    for hint in hints.each(key):
        hint.matches("name", form, strict=True)
        if not form.accepts(""):
            hint.require("name")


def _check_port_names(port: Block) -> None:
    port.matches("name", _PORT_NAME)
    port.matches("appProtocol", QUALIFIED_NAME, strict=True)


def _check_addresses(endpoint: Block, family: str | None) -> None:
    def is_of_family(text: str) -> bool:
        address = parse_address(text)
        if address is None or f"IPv{address.version}" != family:
            return False
        return str(address) == text or family == "IPv4" or endpoint.version < gates.CANONICAL_SLICE_ADDRESSES

    if family == "FQDN":
        endpoint.matches("addresses", _FULL_NAME)
    elif family in ("IPv4", "IPv6"):
        advice = "Write one of the slice's `addressType`, in its shortest form and in lower case."
        endpoint.matches("addresses", address_format(endpoint.version))
        endpoint.matches("addresses", TextFormat("invalid-address", f"{family} address", advice, is_of_family))
        endpoint.matches("addresses", ROUTABLE)
