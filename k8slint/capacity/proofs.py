"""Tells "no placement exists" from "this order found none", by bounds that hold for every order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from k8slint.capacity.census import Demand
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.quantity import UNIT, format_roughly
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_index import Hurdle, NodeSet, members, passing, union
from k8slint.kube.scheduling.pods import HostPort, Pod, PodIndex, Term
from k8slint.kube.scheduling.topology import count_domains, spread_nodes
from k8slint.kube.wording import counted, named, quoted


class Prover:
    """`bare` holds only the DaemonSets' pods, which every placement has in common."""

    def __init__(self, bare: Cluster, pods: PodIndex, demand: Demand) -> None:
        self._bare = bare
        self._pods = pods
        self._demand = demand
        self._usable: dict[Pod, NodeSet] = {}
        self._by_nodes: dict[NodeSet, list[Pod]] = defaultdict(list)
        self._rivals: dict[Term | HostPort, list[Pod]] = defaultdict(list)
        self._crowding: dict[Term | HostPort, str] = {}
        self._sums: dict[tuple[NodeSet, str, int], str] = {}
        for pod in demand:
            if not pod.is_daemon and (usable := self.usable(pod)):
                self._by_nodes[usable].append(pod)
                for exclusive in self._exclusives(pod):
                    self._rivals[exclusive].append(pod)

    def lasting_hurdles(self, pod: Pod) -> list[Hurdle]:
        """Those that no placement of the other pods lifts."""
        may_meet = any(partner in self._demand for partner in self._pods.partners(pod))
        lifted = ("spread", "affinity") if may_meet else ("spread",)
        return [hurdle for hurdle in self._bare.hurdles(pod) if hurdle.kind not in lifted]

    def usable(self, pod: Pod) -> NodeSet:
        if pod not in self._usable:
            self._usable[pod] = self._bare.present & passing(self.lasting_hurdles(pod))
        return self._usable[pod]

    def proof(self, pod: Pod) -> str | None:
        """Why the pod, which has usable nodes, and its rivals for them cannot all be placed."""
        return next(filter(None, self._arguments(pod, self.usable(pod))), None)

    def _arguments(self, pod: Pod, usable: NodeSet) -> Iterator[str]:
        for exclusive in self._exclusives(pod):
            if exclusive not in self._crowding:
                self._crowding[exclusive] = self._too_few_domains(exclusive)
            yield self._crowding[exclusive]
        # First the sums of all pods, then the pods as large as this one; on its own nodes, then on all.
        for sizes in (dict.fromkeys(pod.requests, 0), pod.requests):
            for key in ((nodes, *size) for nodes in (usable, self._bare.present) for size in sizes.items()):
                if key not in self._sums:
                    self._sums[key] = self._too_little(*key)
                yield self._sums[key]
        yield self._too_many_alone(pod, usable)

    def _exclusives(self, pod: Pod) -> list[Term | HostPort]:
        """What at most one pod can have in each domain."""
        own_terms = (term for term in pod.anti_affinity if pod in self._pods.matching(term.selector))
        return [*pod.ports, *(() if pod.node_name else dict.fromkeys(own_terms))]

    def _too_few_domains(self, exclusive: Term | HostPort) -> str:
        index, rivals = self._bare.index, self._rivals[exclusive]
        wanted, nodes = sum(self._demand[pod] for pod in rivals), union(map(self.usable, rivals))
        if isinstance(exclusive, HostPort):
            room, need = nodes.bit_count(), f"the host port {exclusive.number}"
        elif nodes & ~index.with_label(exclusive.key):
            return ""  # A node without the label is in no domain, and takes any number.
        else:
            room = count_domains(index.domains(exclusive.key).values(), nodes, wanted)
            need = f"a {'node' if exclusive.key == HOSTNAME else quoted(exclusive.key)} of their own"
        return f"{wanted:,} pods need {need}, and only {room:,} can have that" if wanted > room else ""

    def _too_little(self, nodes: NodeSet, resource: str, size: int) -> str:
        """With no `size`, compares the sums. With one, counts the places for pods that request at least that."""
        confined = (pod for usable, pods in self._by_nodes.items() if not usable & ~nodes for pod in pods)
        requests = [(pod.requests.get(resource, 0), self._demand[pod]) for pod in confined]
        free = [self._bare.gauges[resource].free[node] for node in members(nodes)]
        if size:
            wanted = sum(count * (amount // size) for amount, count in requests)
            room = sum(amount // size for amount in free)
            portion = f"{format_roughly(resource, size)} of {named(resource)}"
            claim = f"the pods need {wanted:,} times {portion}, and the nodes have room for {room:,}"
        else:
            wanted, room = sum(amount * count for amount, count in requests), sum(free)
            claim = _sums_claim(resource, wanted, room)
        where = "" if nodes == self._bare.present else f"on the {counted(len(free), 'node')} that it can use, "
        return where + claim if wanted > room else ""

    def _too_many_alone(self, pod: Pod, usable: NodeSet) -> str:
        index, wanted = self._bare.index, self._demand[pod]
        if wanted <= usable.bit_count() and not (pod.spreads or pod.affinity):
            return ""
        room = {node: self._bare.room(pod, node) for node in members(usable)}

        def by_domain(key: str, among: NodeSet) -> list[int]:
            domains = (nodes & among for nodes in index.domains(key).values())
            return [sum(room.get(node, 0) for node in members(nodes)) for nodes in domains if nodes]

        bounds = [(sum(room.values()), "the nodes have room for")]
        for spread in pod.spreads:
            if self._is_only(pod, self._pods.matching(spread.selector)):
                registered = self._bare.present | (0 if spread.honours_taints else self._bare.unreachable)
                rooms = by_domain(spread.key, spread_nodes(index, pod, spread) & registered)
                cap = (min(rooms) if len(rooms) >= spread.min_domains else 0) + spread.max_skew
                bounds.append((sum(min(each, cap) for each in rooms), f"its spread over {quoted(spread.key)} allows"))
        if self._is_only(pod, self._pods.partners(pod)):
            bounds += [(max(by_domain(t.key, usable)), f"one {quoted(t.key)} has room for") for t in pod.affinity]
        most, limit = min(bounds, key=lambda bound: bound[0])
        return f"{limit} only {most:,} of its {wanted:,} pods" if wanted > most else ""

    def _is_only(self, pod: Pod, matched: frozenset[Pod]) -> bool:
        return pod in matched and all(other is pod or other not in self._demand for other in matched)


def _sums_claim(resource: str, wanted: int, room: int) -> str:
    if resource == "pods":
        return f"{wanted // UNIT:,} pods need a slot, and {room // UNIT:,} are free"
    asked, free, short = (format_roughly(resource, amount) for amount in (wanted, room, wanted - room))
    return f"the pods request {asked} of {named(resource)} and the nodes have {free} for them, {short} too little"
