"""Port numbers and names."""

from __future__ import annotations

from k8slint.kube.problems import set_value
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import patterned

PROTOCOLS = ("TCP", "UDP", "SCTP")
PORT_NAME = patterned(
    "invalid-port",
    "port name",
    "Use lower-case letters, digits and single `-` inside, with at least one letter.",
    r"(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*",
    15,
)
_HIGHEST = 65535


def check_port_number(owner: Block, key: str) -> None:
    owner.between(key, 1, _HIGHEST, rule="invalid-port")


def require_port(owner: Block, key: str) -> None:
    if owner.require(key):
        check_port(owner, key)


def check_port(owner: Block, key: str) -> None:
    """A number, or the name of a container's port."""
    port = owner.get(key)
    if not isinstance(port, str):
        check_port_number(owner, key)
    elif port.isascii() and port.isdigit() and len(port) <= len(str(_HIGHEST)) and 0 < int(port) <= _HIGHEST:
        fault = f"In quotes, `{port}` is a port's name, and a name needs a letter"
        fix = set_value(owner.path_of(key), int(port), safe=True)
        owner.refuse("invalid-port", key, fault, "Remove the quotes.", fix=fix)
    else:
        owner.matches(key, PORT_NAME, strict=True)
