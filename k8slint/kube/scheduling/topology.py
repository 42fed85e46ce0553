"""The rules that depend on where other pods are: pod affinity, anti-affinity and spread constraints.

A domain is the nodes that share a value of the topology key: a zone, say, or a single node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from k8slint.kube.labels import HOSTNAME
from k8slint.kube.scheduling.node_index import ALL, Hurdle, NodeIndex, NodeSet, passing, union
from k8slint.kube.scheduling.pods import Pod, PodIndex, Spread, Term


class Tally:
    """How many of some pods each domain holds. Only those on the nodes of `counted` count."""

    def __init__(self, index: NodeIndex, key: str, counted: NodeSet) -> None:
        self.key = key
        self.counted = counted
        self._index = index
        self._counts: dict[str, int] = {}
        self._nodes_at: dict[int, NodeSet] = {0: index.with_label(key)}

    def add(self, node: int, count: int) -> None:
        value = self._index.nodes[node].labels.get(self.key)
        if value is None or not self.counted >> node & 1:
            return
        domain = self._index.domains(self.key)[value]
        before = self._counts.get(value, 0)
        if rest := self._nodes_at.pop(before) ^ domain:
            self._nodes_at[before] = rest
        self._counts[value] = after = before + count
        self._nodes_at[after] = self._nodes_at.get(after, 0) | domain

    def occupied(self) -> NodeSet:
        return self._index.with_label(self.key) ^ self._nodes_at.get(0, 0)

    def at_most(self, most: int) -> NodeSet:
        return union(nodes for count, nodes in self._nodes_at.items() if count <= most)

    def least(self, among: NodeSet) -> int:
        return min((count for count, nodes in self._nodes_at.items() if nodes & among), default=0)


class Topology:
    def __init__(self, nodes: NodeIndex, pods: PodIndex) -> None:
        self._nodes = nodes
        self._tallies: dict[tuple[frozenset[Pod], str, NodeSet], Tally] = {}
        self._counted_in: dict[Pod, list[Tally]] = defaultdict(list)
        self._sought: dict[Pod, list[Tally]] = defaultdict(list)
        self._avoided: dict[Pod, list[Tally]] = defaultdict(list)
        self._shunned_by: dict[Pod, list[Tally]] = defaultdict(list)
        self._spread: dict[Pod, list[tuple[Spread, Tally, bool]]] = defaultdict(list)
        self._may_be_first = {pod for pod in pods.pods if pod.affinity and pod in pods.partners(pod)}
        owners: dict[Term, list[Pod]] = defaultdict(list)
        for pod in pods.pods:
            for term in pod.affinity:
                self._sought[pod].append(self._tally(pods.partners(pod), term.key))
            for term in pod.anti_affinity:
                self._avoided[pod].append(self._tally(pods.matching(term.selector), term.key))
                owners[term].append(pod)
            for spread in pod.spreads:
                matching = pods.matching(spread.selector)
                tally = self._tally(matching, spread.key, spread_nodes(nodes, pod, spread))
                self._spread[pod].append((spread, tally, pod in matching))
        for term, holders in owners.items():
            tally = self._tally(frozenset(holders), term.key)
            for pod in pods.matching(term.selector):
                self._shunned_by[pod].append(tally)

    def add(self, pod: Pod, node: int, count: int) -> None:
        for tally in self._counted_in.get(pod, ()):
            tally.add(node, count)

    def hurdles(self, pod: Pod, present: NodeSet, standby: NodeSet, unreachable: NodeSet) -> Iterator[Hurdle]:
        if pod.node_name:
            return
        for spread, tally, counts_itself in self._spread.get(pod, ()):
            registered = present if spread.honours_taints else present | unreachable
            among = tally.counted & (registered if spread.key == HOSTNAME else registered | standby)
            least = tally.least(among) if self._has_min_domains(spread, among) else 0
            yield Hurdle("key", spread.key, self._nodes.with_label(spread.key))
            yield Hurdle("spread", spread.key, tally.at_most(least + spread.max_skew - counts_itself))
        if sought := self._sought.get(pod):
            # The first of the pods that seek one another may go anywhere.
            is_first = pod in self._may_be_first and not any(tally.occupied() for tally in sought)
            for tally in sought:
                yield Hurdle("key", tally.key, self._nodes.with_label(tally.key))
                yield Hurdle("affinity", tally.key, ALL if is_first else tally.occupied())
        for tally in self._avoided.get(pod, ()):
            yield Hurdle("anti", tally.key, ~tally.occupied())
        for tally in self._shunned_by.get(pod, ()):
            yield Hurdle("shunned", tally.key, ~tally.occupied())

    def _has_min_domains(self, spread: Spread, among: NodeSet) -> bool:
        if spread.min_domains <= 1:
            return True
        return count_domains(self._nodes.domains(spread.key).values(), among, spread.min_domains) == spread.min_domains

    def _tally(self, pods: frozenset[Pod], key: str, counted: NodeSet = ALL) -> Tally:
        if (pods, key, counted) not in self._tallies:
            self._tallies[pods, key, counted] = tally = Tally(self._nodes, key, counted)
            for pod in pods:
                self._counted_in[pod].append(tally)
        return self._tallies[pods, key, counted]


def spread_nodes(index: NodeIndex, pod: Pod, spread: Spread) -> NodeSet:
    """The nodes whose pods and domains a constraint counts. They must have the keys of all the pod's constraints."""
    nodes = passing(index.label_hurdles(pod)) if spread.honours_affinity else ALL
    if spread.honours_taints:
        nodes &= passing(index.taint_hurdles(pod))
    for each in pod.spreads:
        nodes &= index.with_label(each.key)
    return nodes


def count_domains(domains: Iterable[NodeSet], among: NodeSet, enough: int) -> int:
    """Those with a node in `among`, but no more than `enough`."""
    return sum(1 for _ in islice((domain for domain in domains if domain & among), enough))
