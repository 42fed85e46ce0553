"""What nodes cost: a cluster of each candidate shape, and the share of priced pools that some workloads take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from k8slint.capacity.census import Demand, Member, demand_of, on_nodes
from k8slint.capacity.records import Candidate, WhatIf
from k8slint.capacity.scenarios import Simulation
from k8slint.kube.quantity import ceil_div, format_amounts
from k8slint.kube.scaling import replica_range, vertically_scaled
from k8slint.kube.scheduling.node_index import NodeIndex, members
from k8slint.kube.scheduling.nodes import MOST_NODES, Node
from k8slint.kube.scheduling.pods import Pod
from k8slint.kube.scheduling.pools import Pool
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import QOS_RESOURCES, Workload

_DECIMALS = 4


def nodes_cost(nodes: Sequence[Node]) -> float | None:
    """None unless each node has a price."""
    prices = [node.price for node in nodes if node.price is not None]
    return round(sum(prices), _DECIMALS) if nodes and len(prices) == len(nodes) else None


def workloads_cost(workloads: Iterable[tuple[Workload, Scope]], nodes: Sequence[Node]) -> float | None:
    """What the pods cost as applied, in the unit of the prices. None if no node has a price.

    A pod pays for the share of a node that it requests, by the resource of which it takes most, on the cheapest node
    that it may run on. If it may run on none, all are tried. So a small change shows, where whole nodes would hide it.
    """
    index = NodeIndex([node for node in nodes if node.price is not None])
    if not index.nodes:
        return None
    total = 0.0
    for workload, scope in workloads:
        pod = Pod(vertically_scaled(workload, scope, at_most=False), scope)
        eligible = [index.nodes[number] for number in members(index.eligible(pod))]
        if (counts := replica_range(workload, scope)) is None:
            total += sum(_share(pod, node) * (node.price or 0) for node in eligible)
            continue
        shapes = {node.pool: node for node in eligible or index.nodes}.values()
        roomy = [node for node in shapes if all(node.offers(name) >= n for name, n in pod.requests.items())]
        total += counts[0] * min(_share(pod, node) * (node.price or 0) for node in roomy or shapes)
    return round(total, _DECIMALS)


def _share(pod: Pod, node: Node) -> float:
    offered = ((amount, node.offers(name)) for name, amount in pod.requests.items())
    return max((min(amount, room * MOST_NODES) / room for amount, room in offered if room), default=0)


def size_candidate(pool: Pool, version: int, counted: Sequence[Member], required: Sequence[WhatIf]) -> Candidate:
    """The fewest nodes of this shape on which the required scenarios were placed."""
    smallest = max(1, len(pool.zones))
    counted = on_nodes(counted, NodeIndex(pool._replace(size=smallest).nodes(version)))

    @cache
    def simulation(size: int) -> Simulation:
        return Simulation(NodeIndex(pool._replace(size=size).nodes(version)), counted)

    @cache
    def unplaced(size: int) -> Demand:
        worst = Counter[Pod]()
        for what_if in required:
            worst |= Counter(simulation(size).unplaced(what_if))
        return dict(worst)

    def waiting(size: int) -> int:
        """More nodes bring more of a DaemonSet's pods, so those that fit none would count against them."""
        return sum(count for pod, count in unplaced(size).items() if not pod.is_daemon)

    node = pool._replace(size=1).nodes(version)[0]
    least = max(smallest, *(_least_by_sums(demand_of(counted, each.scaling), node) for each in required))
    if (size := _smallest_best(waiting, least)) is None:
        return Candidate(pool.name, None, None, {}, {}, ())
    gauges = simulation(size).placed("at-rest").cluster.gauges
    allocatable = {name: node.offers(name) * size for name in QOS_RESOURCES}
    idle = {name: sum(gauges[name].free) if name in gauges else amount for name, amount in allocatable.items()}
    failing = (simulation(size).scenario(what_if) for what_if in reversed(required) if unplaced(size))
    left_out = {(p.kind, p.name, p.namespace, p.part): p for scenario in failing for p in scenario.pending}
    return Candidate(
        name=pool.name,
        count=size,
        cost=None if pool.price is None else round(pool.price * size, _DECIMALS),
        allocatable=format_amounts(allocatable),
        idle=format_amounts(idle),
        left_out=tuple(left_out.values()),
    )


def _least_by_sums(demand: Demand, node: Node) -> int:
    index, wanted = NodeIndex([node]), Counter[str]()
    for pod, count in demand.items():
        is_possible = index.eligible(pod) and all(node.offers(name) >= n for name, n in pod.requests.items())
        if is_possible and not pod.is_daemon:
            wanted.update({name: amount * count for name, amount in pod.requests.items()})
    return max((ceil_div(amount, node.offers(name)) for name, amount in wanted.items()), default=0)


def _smallest_best(waiting: Callable[[int], int], least: int) -> int | None:
    """Doubles the nodes for as long as that helps, and then halves the last step. None past the largest cluster."""
    if least > MOST_NODES:
        return None
    too_few, enough = least - 1, least
    while waiting(enough):
        if enough == MOST_NODES:
            return None
        larger = min(2 * enough, MOST_NODES)
        if waiting(larger) >= waiting(enough):
            break
        too_few, enough = enough, larger
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if waiting(middle) <= waiting(enough) else (middle, enough)
    return enough
