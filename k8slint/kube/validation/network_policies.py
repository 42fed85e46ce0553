"""NetworkPolicies."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.ports import PROTOCOLS, check_port, check_port_number
from k8slint.kube.validation.selectors import check_selector
from k8slint.kube.wording import quoted


def check_network_policy(root: Block) -> None:
    spec = root["spec"]
    check_selector(spec, "podSelector")
    spec.one_of("policyTypes", ("Ingress", "Egress"))
    spec.at_most_items("policyTypes", 2)
    for direction, peers in (("ingress", "from"), ("egress", "to")):
        for rule in spec.each(direction):
            for port in rule.each("ports"):
                _check_port(port)
            for peer in rule.each(peers):
                _check_peer(peer)


def _check_port(port: Block) -> None:
    port.one_of("protocol", PROTOCOLS, strict=True)
    check_port(port, "port")
    check_port_number(port, "endPort")
    if not isinstance(port.get("port"), int):
        port.forbid("endPort", when="unless `port` is a number", rule="invalid-port")
    elif port.get("endPort", port.get("port")) < port.get("port"):
        fault = f"`endPort` ({port.get('endPort')}) is below `port` ({port.get('port')})"
        port.refuse("invalid-port", "endPort", fault, "Swap them.")


def _check_peer(peer: Block) -> None:
    check_selector(peer, "podSelector")
    check_selector(peer, "namespaceSelector")
    if not peer.data:
        peer.exactly_one(("podSelector", "namespaceSelector", "ipBlock"))
    elif "ipBlock" in peer:
        peer.forbid("podSelector", "namespaceSelector", when="in the same item as `ipBlock`")
        _check_ip_block(peer["ipBlock"])


def _check_ip_block(block: Block) -> None:
    from k8slint.kube.validation.addresses import parse_range, range_format

    block.require_match("cidr", range_format(block.version))
    block.matches("except", range_format(block.version))
    if (whole := parse_range(block.get("cidr", ""))) is None:
        return
    for index, text in enumerate(block.get("except", ())):
        part = parse_range(text)
        if part is not None and (part.network_address not in whole or part.prefixlen <= whole.prefixlen):
            fault = f"{quoted(text)} is not a smaller range inside {quoted(block.get('cidr'))}"
            block.refuse("invalid-address", ("except", index), fault, "Remove it.", block.see("cidr", "the range"))
