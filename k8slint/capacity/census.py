"""Which objects will be in the cluster, and how many pods each workload has in each scenario."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter

from k8slint.capacity.records import Scaling
from k8slint.engine.inventory import Entry, Environment, Inventory
from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.scaling import replica_range, rollout_surge, vertically_scaled
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.pods import Pod
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload

Demand = dict[Pod, int]
"""How many of each pod are to run."""

SCALINGS: tuple[Scaling, ...] = ("at-rest", "autoscaled", "rollout", "peak", "without-jobs")
_LONGEST_OWNER_CHAIN = 4


class Member(NamedTuple):
    """One object of the input. Several may be copies of one object of the cluster."""

    obj: KubeObject
    entry: Entry
    scope: Scope
    demands: Mapping[Scaling, Demand]
    """Empty if it leads to no pods that are modelled."""

    @property
    def identity(self) -> object:
        """An object with only a `generateName` is a new one each time."""
        return (self.obj.key, self.obj.namespace, self.obj.name) if self.obj.metadata.get("name") else self.obj

    @property
    def weight(self) -> tuple[int, ...]:
        peak = self.demands.get("peak", {}).items()
        return tuple(sum(pod.requests.get(name, 0) * n for pod, n in peak) for name in ("cpu", "memory", "pods"))


def take_census(inventory: Inventory, environments: Iterable[Environment], index: NodeIndex) -> list[Member]:
    """The objects of `context` take room too. What a controller in the input has made is counted with it."""
    found = [(obj, each.scope) for each in environments for obj in each.scope.objects]
    by_name = {(obj.kind, obj.namespace, obj.name): (obj, scope) for obj, scope in found}

    def is_made(obj: KubeObject, depth: int = 0) -> bool:
        owners = (
            by_name.get((owner.get("kind", ""), obj.namespace, owner.get("name", ""))) for owner in obj.controllers
        )
        return depth < _LONGEST_OWNER_CHAIN and any(
            scope.workloads(owner) or is_made(owner, depth + 1) for owner, scope in filter(None, owners)
        )

    return [
        Member(obj, inventory.entry_of[obj], scope, _demands(obj, scope, index))
        for obj, scope in found
        if not (obj.pods and is_made(obj))
    ]


def on_nodes(members: Iterable[Member], index: NodeIndex) -> list[Member]:
    """The same members, with their DaemonSets counted for other nodes."""
    return [member._replace(demands=_demands(member.obj, member.scope, index)) for member in members]


def copies(members: Iterable[Member]) -> list[list[Member]]:
    """Those of one kind, namespace and name, the largest first. A cluster holds only one of them."""
    groups = defaultdict(list)
    for member in members:
        groups[member.identity].append(member)
    return [sorted(group, key=attrgetter("weight"), reverse=True) for group in groups.values()]


def demand_of(members: Iterable[Member], scaling: Scaling) -> Demand:
    return {pod: count for member in members for pod, count in member.demands.get(scaling, {}).items() if count}


def identify(workload: Workload) -> dict[str, Any]:
    """The fields by which a record names a workload."""
    obj = workload.obj
    return {"kind": obj.kind, "name": obj.name, "namespace": obj.namespace, "part": workload.part}


def _demands(obj: KubeObject, scope: Scope, index: NodeIndex) -> dict[Scaling, Demand]:
    demands: dict[Scaling, Demand] = defaultdict(dict)
    for workload in scope.workloads(obj):
        least, most = (vertically_scaled(workload, scope, at_most=at_most) for at_most in (False, True))
        pod = Pod(least, scope)
        largest = pod if most.requests == least.requests else Pod(most, scope)
        daemons = index.eligible(pod).bit_count() if pod.is_daemon and index.nodes else 1
        at_rest, at_most = replica_range(workload, scope) or (daemons, daemons)
        demands["at-rest"][pod] = demands["rollout"][pod] = at_rest
        demands["autoscaled"][largest] = demands["peak"][largest] = at_most
        demands["without-jobs"][pod] = 0 if workload.is_job else at_rest
        if peak_surge := rollout_surge(obj, at_most):
            surge = Pod(pod.workload, scope, is_surge=True)
            demands["rollout"][surge] = rollout_surge(obj, at_rest)
            demands["peak"][surge if largest is pod else Pod(most, scope, is_surge=True)] = peak_surge
    return dict(demands)
