"""Places pods where the hard rules allow, and finds how many nodes that takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from k8slint.capacity.census import Demand
from k8slint.capacity.proofs import Prover
from k8slint.capacity.records import NodesNeeded
from k8slint.errors import K8slintError
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.quantity import ceil_div
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_index import NodeIndex, NodeSet, first, members, passing, union
from k8slint.kube.scheduling.nodes import MOST_NODES, ZONE, Node
from k8slint.kube.scheduling.pods import Pod, PodIndex

_SCORED = ("cpu", "memory", "pods")
_LEVELS = 32
"""Nodes are kept in this many sets by how full they are, so that a choice among them visits none."""
_MOST_STEPS = 600_000
"""More than the pod slots of the largest cluster."""


class Placer:
    """Takes the emptiest node away from the other replicas, as the scheduler does, or with `packs` the fullest.

    If no present node will do, it calls on one that stands by.
    """

    def __init__(self, index: NodeIndex, pods: PodIndex, *, packs: bool, standby: NodeSet = 0) -> None:
        self.cluster = cluster = Cluster(index, pods)
        cluster.standby, cluster.present = standby, index.everything & ~standby
        self.packs = packs
        self.pending: Demand = {}
        self.called: list[int] = []
        """The nodes that were taken from standby, in order."""
        self.journal: list[tuple[Pod, int, int]] | None = None
        """If set, takes the arguments of each `add`, so that they can be undone."""
        self._scored = [
            (cluster.gauges[name].free, [node.offers(name) or 1 for node in index.nodes])
            for name in _SCORED
            if name in cluster.gauges
        ]
        self._zones = list(index.domains(ZONE).values())
        self._level_of = [0] * len(index.nodes)
        self._at_level = [index.everything] + [0] * _LEVELS

    def place_all(self, demand: Demand) -> Demand:
        """Returns what is left. A pod that waits for others is tried again for as long as any more are placed."""
        left = {pod: rest for pod, count in demand.items() if (rest := self._place(pod, count))}
        while waiting := {pod: count for pod, count in left.items() if pod.affinity or pod.spreads}:
            still = {pod: self._place(pod, count) for pod, count in waiting.items()}
            if still == waiting:
                break
            left = {pod: rest for pod, rest in (left | still).items() if rest}
        return left

    def add(self, pod: Pod, node: int, count: int) -> None:
        self.cluster.add(pod, node, count)
        if self.journal is not None:
            self.journal.append((pod, node, count))
        emptiness = sum([free[node] / offered[node] for free, offered in self._scored]) / len(self._scored)
        level = int((1 - emptiness) * _LEVELS)
        if level != self._level_of[node]:
            self._at_level[self._level_of[node]] ^= 1 << node
            self._at_level[level] ^= 1 << node
            self._level_of[node] = level

    def _place(self, pod: Pod, count: int) -> int:
        if pod.is_daemon:
            return self._place_daemon(pod)
        cluster = self.cluster
        candidates = cluster.candidates(pod)
        for _ in range(_MOST_STEPS):
            if not count:
                return 0
            feasible = candidates & passing(cluster.topology_hurdles(pod))
            node = self._choose(pod, feasible)
            if node is None:
                return count
            room = cluster.room(pod, node)
            batch = min(room, self._batch(pod, count, feasible))
            self.add(pod, node, batch)
            count -= batch
            if batch == room:
                candidates ^= 1 << node
        raise K8slintError(f"{pod} has too many pods to place one by one: more than {_MOST_STEPS:,} fit the nodes.")

    def _place_daemon(self, pod: Pod) -> int:
        """A node that stands by gets its DaemonSet pods at once, as they decide what else it can take."""
        cluster = self.cluster
        is_ruled = pod.affinity or pod.anti_affinity or pod.spreads
        allowed = passing(cluster.topology_hurdles(pod))
        for node in members(cluster.candidates(pod) & (cluster.present | cluster.standby)):
            if (passing(cluster.topology_hurdles(pod)) if is_ruled else allowed) >> node & 1:
                self.add(pod, node, 1)
        return (cluster.index.eligible(pod) & cluster.present & ~cluster.hosts[pod]).bit_count()

    def _choose(self, pod: Pod, feasible: NodeSet) -> int | None:
        cluster = self.cluster
        if nodes := feasible & cluster.present:
            if not self.packs:
                hosts = cluster.hosts[pod]
                nodes = (nodes & ~hosts) or nodes
                nodes = (nodes & ~union(zone for zone in self._zones if zone & hosts)) or nodes
            for level in reversed(self._at_level) if self.packs else self._at_level:
                if best := level & nodes:
                    return first(best)
        if not feasible & cluster.standby:
            return None
        node = first(feasible & cluster.standby)
        cluster.standby ^= 1 << node
        cluster.present |= 1 << node
        self.called.append(node)
        return node

    def _batch(self, pod: Pod, count: int, feasible: NodeSet) -> int:
        """How many to put on one node in one step, so that a billion replicas take no longer than a thousand."""
        if pod.spreads or pod.anti_affinity:
            return 1
        return count if self.packs or count == 1 else max(1, count // (2 * feasible.bit_count()))


def place(demand: Demand, index: NodeIndex, pods: PodIndex) -> Placer:
    """Spread out if that places all; else packed, if that leaves fewer pods Pending."""
    tries = []
    for packs in (False, True):
        placer = Placer(index, pods, packs=packs)
        placer.pending = placer.place_all(demand)
        if not placer.pending:
            return placer
        tries.append(placer)
    return min(tries, key=lambda placer: sum(placer.pending.values()))


def placing_order(index: NodeIndex, pods: PodIndex) -> list[Pod]:
    """Those with no choice first, and then by priority. Among equals, the hardest to place go first."""
    sought = {partner for partners in {pods.partners(pod) for pod in pods.pods} for partner in partners}
    offered = Counter[str]()
    for node in index.nodes:
        offered.update(node.allocatable)

    def rank(pod: Pod) -> tuple[object, ...]:
        return (
            not pod.node_name,
            not pod.is_daemon,
            pod.is_surge,
            -pod.priority,
            pod.workload.is_job,
            index.eligible(pod).bit_count(),
            pod not in sought,
            not pod.affinity,
            not (pod.anti_affinity or pod.ports or pod.spreads),
            -max(amount / offered[name] if offered[name] else 0 for name, amount in pod.requests.items()),
        )

    return sorted(pods.pods, key=rank)


def with_daemons(demand: Iterable[Pod], index: NodeIndex, pods: PodIndex, absent: NodeSet = 0) -> Cluster:
    """The nodes before any pod with a choice is placed."""
    placer = Placer(index, pods, packs=False)
    placer.cluster.present &= ~absent
    placer.place_all({pod: 0 for pod in demand if pod.is_daemon})
    return placer.cluster


def nodes_needed(demand: Demand, known: Placer, pods: PodIndex) -> NodesNeeded:
    """Starts with no node and calls on one whenever a pod needs it: first the known nodes, then copies of them."""
    index = known.cluster.index
    bare = with_daemons(demand, index, pods)
    prover = Prover(bare, pods, demand)
    hopeless = {pod: count for pod, count in known.pending.items() if pod.is_daemon or not prover.usable(pod)}
    demand = {pod: count for pod, count in demand.items() if pod.is_daemon or pod not in hopeless}
    at_least = _lower_bound(demand, bare)
    short = union(index.eligible(pod) for pod in known.pending if pod not in hopeless)
    supply = [*_largest_first(index.nodes), *_largest_first(_copies(index.nodes, short))]
    best = _with_enough_copies(demand, supply, pods) if at_least <= MOST_NODES else None
    if best is None:
        return NodesNeeded(None, at_least, {}, sum(hopeless.values()))
    if len(best.called) > at_least or _unplaced(best):
        # Packing strands CPU on one node and memory on another, and leaves no room beside a pod that others seek.
        kept = best.called if _unplaced(best) else best.called[:at_least]
        seed = union(1 << node for node in kept)
        best = min(best, _grown(demand, best.cluster.index, pods, seed, packs=False), key=_cost)
    if not known.pending:
        best = min(best, known, key=_cost)
    left = best.pending | {pod: count for pod, count in hopeless.items() if not pod.is_daemon}
    pools = Counter(best.cluster.index.nodes[node].pool for node in members(best.cluster.present))
    placed = {pod: count - best.pending.get(pod, 0) for pod, count in demand.items()}
    return NodesNeeded(pools.total(), _lower_bound(placed, bare), dict(pools), sum(left.values()))


def _cost(placer: Placer) -> tuple[int, int]:
    return _unplaced(placer), placer.cluster.present.bit_count()


def _unplaced(placer: Placer) -> int:
    return sum(count for pod, count in placer.pending.items() if not pod.is_daemon)


def _lower_bound(demand: Demand, bare: Cluster) -> int:
    """The sum of the requests over the most that a node has beside its DaemonSets."""
    wanted = Counter[str]()
    for pod, count in demand.items():
        if not pod.is_daemon:
            wanted.update({resource: amount * count for resource, amount in pod.requests.items()})
    return max((ceil_div(total, max(bare.gauges[name].free)) for name, total in wanted.items() if total), default=0)


def _with_enough_copies(demand: Demand, nodes: list[Node], pods: PodIndex) -> Placer | None:
    """Doubles the nodes that Pending pods could use for as long as that helps. None if it never ends."""
    best = _grown(demand, NodeIndex(nodes), pods, 0, packs=True)
    while _unplaced(best):
        index = best.cluster.index
        wanted = union(index.eligible(pod) for pod in best.pending if not pod.is_daemon) & best.cluster.present
        if best.cluster.present.bit_count() > MOST_NODES:
            return None
        nodes = [*nodes, *_copies(nodes, wanted)]
        larger = _grown(demand, NodeIndex(nodes), pods, 0, packs=True)
        if _unplaced(larger) >= _unplaced(best):
            break
        best = larger
    return best


def _largest_first(nodes: Sequence[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: (-node.offers("cpu"), -node.offers("memory")))


def _copies(nodes: Sequence[Node], originals: NodeSet) -> list[Node]:
    return [nodes[node].renamed(f"copy {number}") for number, node in enumerate(members(originals), len(nodes))]


def _grown(demand: Demand, index: NodeIndex, pods: PodIndex, present: NodeSet, *, packs: bool) -> Placer:
    """Pods that spread over nodes are placed anew until no node is added, since each new node changes the skew."""
    spreads_over_nodes = any(spread.key == HOSTNAME for pod in demand for spread in pod.spreads)
    called: list[int] = []
    while True:
        placer = Placer(index, pods, packs=packs, standby=index.everything & ~present)
        placer.called = called
        placer.pending = placer.place_all(demand)
        if placer.cluster.present == present or not spreads_over_nodes:
            return placer
        present = placer.cluster.present
