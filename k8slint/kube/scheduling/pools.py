"""Nodes that are described rather than listed: so many machines of one size."""

from collections.abc import Mapping
from typing import NamedTuple

from k8slint.kube.labels import HOSTNAME
from k8slint.kube.quantity import UNIT, Amounts
from k8slint.kube.scheduling.nodes import DEFAULT_POD_SLOTS, ZONE, Node, Taint, as_scheduled
from k8slint.kube.scheduling.providers import allocatable_of

_KUBELET_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}


class Pool(NamedTuple):
    amounts: Amounts
    """Allocatable, or with a provider the size of the machine."""
    name: str = ""
    size: int = 1
    provider: str | None = None
    zones: tuple[str, ...] = ()
    labels: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()

    def allocatable(self, version: int) -> Amounts:
        amounts = {"pods": DEFAULT_POD_SLOTS * UNIT} | as_scheduled(self.amounts)
        return allocatable_of(amounts, self.provider, version) if self.provider else amounts

    def nodes(self, version: int) -> list[Node]:
        """They take the zones in turn."""
        allocatable = self.allocatable(version)
        nodes = []
        for number in range(self.size):
            name = f"{self.name}-{number + 1}"
            zone = {ZONE: self.zones[number % len(self.zones)]} if self.zones else {}
            labels = {**_KUBELET_LABELS, **zone, **self.labels, HOSTNAME: name}
            nodes.append(
                Node(name, self.name, allocatable, labels, self.taints, bool(self.provider), is_described=True)
            )
        return nodes
