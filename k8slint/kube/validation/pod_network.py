"""A pod's host name, DNS settings and host ports."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import DNS_LABEL, HOST_NAME, SUBDOMAIN_PATTERN, patterned

_FITS = r"(?!.{253}[^.])"  # Only a last dot may be the 254th character.
_SEARCH_LABEL = r"_?[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SEARCH_DOMAIN = patterned(
    "invalid-address", "search domain", HOST_NAME.advice, rf"\.|{_FITS}{_SEARCH_LABEL}(?:\.{_SEARCH_LABEL})*\.?", 254
)
_OLD_SEARCH_DOMAIN = patterned(
    "invalid-address", "search domain", HOST_NAME.advice, rf"{_FITS}{SUBDOMAIN_PATTERN}\.?", 254
)
_WHOLE_HOST_NAME = patterned("invalid-address", "host name", HOST_NAME.advice, SUBDOMAIN_PATTERN, 64)
_LONGEST_SEARCH_LIST = 2048


def check_pod_network(spec: Block, inits: Sequence[Block], apps: Sequence[Block]) -> None:
    if spec.kind != "StatefulSet":  # Its controller overwrites both.
        spec.matches("hostname", DNS_LABEL)
        spec.matches("subdomain", DNS_LABEL)
    spec.one_of("dnsPolicy", ("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"))
    if spec.get("dnsPolicy") == "None":
        spec["dnsConfig"].require("nameservers", when="with `dnsPolicy: None`")
    if "dnsConfig" in spec or "hostAliases" in spec:
        _check_resolver(spec)
    if "hostnameOverride" in spec and spec.version >= gates.HOSTNAME_OVERRIDE:
        spec.matches("hostnameOverride", _WHOLE_HOST_NAME, strict=True)
        spec.forbid_filled("hostNetwork", "setHostnameAsFQDN", when="together with `hostnameOverride`")
    on_host = spec.get("hostNetwork", False)
    _check_host_ports([port for container in apps for port in container.each("ports")], on_host)
    for container in inits:  # These run one at a time, so each may use the same ports.
        _check_host_ports(container.each("ports"), on_host)


def _check_resolver(spec: Block) -> None:
    from k8slint.kube.validation.addresses import address_format

    config = spec["dnsConfig"]
    config.at_most_items("nameservers", 3)
    config.matches("nameservers", address_format(spec.version))
    config.at_most_items("searches", 32)
    config.matches("searches", _SEARCH_DOMAIN if spec.version >= gates.RELAXED_DNS_SEARCH else _OLD_SEARCH_DOMAIN)
    if (length := len(" ".join(config.get("searches", ())))) > _LONGEST_SEARCH_LIST:
        fault = f"The search domains take {length:,} characters, of {_LONGEST_SEARCH_LIST:,} allowed"
        config.refuse("too-large", "searches", fault, "Remove some.", on_key=True)
    for option in config.each("options"):
        option.require("name")
    for alias in spec.each("hostAliases"):
        alias.require_match("ip", address_format(spec.version))
        alias.matches("hostnames", HOST_NAME)


def _check_host_ports(ports: Sequence[Block], on_host: bool) -> None:
    first_with: dict[tuple[object, ...], tuple[Block, str]] = {}
    for port in ports:
        # On the host's network, a pod's `hostPort` defaults to its `containerPort`.
        key = "containerPort" if on_host and not port.get("hostPort") else "hostPort"
        if not (number := port.get(key)):
            continue
        if on_host and port.path[-4] == "containers" and number != port.get("containerPort", number):
            fault = (
                f"With `hostNetwork`, `hostPort` ({number}) must equal `containerPort` ({port.get('containerPort')})"
            )
            port.refuse("invalid-port", key, fault, "Remove `hostPort`, or make them equal.")
        first, first_key = first_with.setdefault(
            (number, port.get("protocol") or "TCP", port.get("hostIP", "")), (port, key)
        )
        if first is not port:
            judged = port if key == first_key == "hostPort" else port.for_pods()
            fault = f"Port {number} of the host is taken twice"
            judged.refuse("duplicate-entry", key, fault, "Change or remove one.", first.see(first_key, "the first"))
