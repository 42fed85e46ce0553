"""Nodes with the pods on them so far, and all the hard rules put together."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from k8slint.kube.scheduling.node_index import Hurdle, NodeIndex, NodeSet, passing, union
from k8slint.kube.scheduling.pods import ANY_ADDRESS, Pod, PodIndex
from k8slint.kube.scheduling.topology import Topology


class Gauge:
    """A node's rank is the number of request sizes that it has room for.

    A Fenwick tree holds the set of nodes at each rank, so both a change and a question take logarithmic time.
    """

    def __init__(self, free: list[int], sizes: Sequence[int]) -> None:
        self.free = free
        self._sizes = sizes
        self._tree: list[NodeSet] = [0] * (len(sizes) + 1)
        for node, amount in enumerate(free):
            self._toggle(node, bisect_right(sizes, amount))

    def take(self, node: int, amount: int) -> None:
        before = bisect_right(self._sizes, self.free[node])
        self.free[node] -= amount
        after = bisect_right(self._sizes, self.free[node])
        if after != before:
            self._toggle(node, before)
            self._toggle(node, after)

    def short_of(self, size: int) -> NodeSet:
        """The nodes with less free than `size`, which is one of the request sizes."""
        nodes, position = 0, bisect_left(self._sizes, size) + 1
        while position:
            nodes ^= self._tree[position]
            position &= position - 1
        return nodes

    def _toggle(self, node: int, rank: int) -> None:
        position = rank + 1
        while position < len(self._tree):
            self._tree[position] ^= 1 << node
            position += position & -position


class Cluster:
    """Nodes go by their number in the index. It can take only the pods of `pods`."""

    def __init__(self, index: NodeIndex, pods: PodIndex) -> None:
        self.index = index
        self.present: NodeSet = index.everything
        self.standby: NodeSet = 0
        """Nodes that may yet be added. Spread constraints already count their zones."""
        self.unreachable: NodeSet = 0
        """Nodes that are down but still registered. Spread constraints go on counting their domains."""
        self.residents: list[dict[Pod, int]] = [{} for _ in index.nodes]
        self.hosts: dict[Pod, NodeSet] = defaultdict(int)
        self.gauges = {
            resource: Gauge([node.offers(resource) for node in index.nodes], sizes)
            for resource, sizes in pods.request_sizes.items()
        }
        self._ports: dict[tuple[int, str], dict[str, NodeSet]] = defaultdict(lambda: defaultdict(int))
        self._topology = Topology(index, pods)

    def add(self, pod: Pod, node: int, count: int) -> None:
        """A negative count takes pods away."""
        before = self.residents[node].pop(pod, 0)
        if after := before + count:
            self.residents[node][pod] = after
        if not before or not after:
            self.hosts[pod] ^= 1 << node
            for port in pod.ports:
                self._ports[port.number, port.protocol][port.address] ^= 1 << node
        for resource, amount in pod.requests.items():
            self.gauges[resource].take(node, amount * count)
        self._topology.add(pod, node, count)

    def room(self, pod: Pod, node: int) -> int:
        """How many more of the pod the node's resources and ports allow, given that they allow one."""
        if pod.ports or pod.is_daemon:
            return 1
        return min([self.gauges[resource].free[node] // amount for resource, amount in pod.requests.items()])

    def candidates(self, pod: Pod) -> NodeSet:
        """The nodes, present or not, that may take the pod and have room for it."""
        nodes = self.index.eligible(pod) & passing(self.room_hurdles(pod))
        return nodes & ~self.hosts[pod] if pod.is_daemon else nodes

    def feasible(self, pod: Pod) -> NodeSet:
        return self.present & self.candidates(pod) & passing(self.topology_hurdles(pod))

    def hurdles(self, pod: Pod) -> list[Hurdle]:
        return [*self.index.hurdles(pod), *self.room_hurdles(pod), *self.topology_hurdles(pod)]

    def room_hurdles(self, pod: Pod) -> Iterator[Hurdle]:
        for number, protocol, address in pod.ports:
            users = self._ports[number, protocol].items()
            taken = union(nodes for other, nodes in users if other == address or ANY_ADDRESS in (other, address))
            yield Hurdle("port", f"{number}/{protocol}", ~taken)
        for resource, amount in pod.requests.items():
            yield Hurdle("resource", resource, ~self.gauges[resource].short_of(amount))

    def topology_hurdles(self, pod: Pod) -> Iterator[Hurdle]:
        return self._topology.hurdles(pod, self.present, self.standby, self.unreachable)
