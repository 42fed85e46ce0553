"""Places pods one workload after another, where the hard rules allow."""

from collections import Counter
from collections.abc import Iterable

from k8slint.capacity.census import Demand
from k8slint.errors import K8slintError
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.node_sets import NodeSet, first, members, passing
from k8slint.kube.scheduling.pod_index import PodIndex
from k8slint.kube.scheduling.pods import Pod

_SCORED = ("cpu", "memory", "pods")
_LEVELS = 32
"""Nodes are kept in this many sets by how full they are, so that a choice among them visits none."""
_MOST_STEPS = 600_000
"""More than the pod slots of the largest cluster."""


class Placer:
    """Takes the emptiest node, as the scheduler does by default, or with `packs` the fullest.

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
                nodes = (nodes & ~cluster.hosts[pod]) or nodes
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
            pod.workload.obj.is_job,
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
