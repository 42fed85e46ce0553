"""How many nodes, of the kinds that are known, it takes to place everything."""

from collections import Counter
from collections.abc import Sequence

from k8slint.capacity.census import Demand
from k8slint.capacity.placing import Placer, with_daemons
from k8slint.capacity.proofs import Prover
from k8slint.capacity.records import NodesNeeded
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.quantity import ceil_div
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.node_sets import NodeSet, members, union
from k8slint.kube.scheduling.nodes import MOST_NODES, Node
from k8slint.kube.scheduling.pod_index import PodIndex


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
