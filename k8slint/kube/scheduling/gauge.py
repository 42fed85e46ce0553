"""How much of one resource each node has free, arranged so that "who has this much?" visits no node."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from k8slint.kube.scheduling.node_sets import NodeSet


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
