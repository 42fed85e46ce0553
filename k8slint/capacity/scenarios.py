"""Plays each what-if on one set of nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from k8slint.capacity.census import SCALINGS, Demand, Member, demand_of
from k8slint.capacity.losses import Losses, failure_domains
from k8slint.capacity.pending import describe_pending
from k8slint.capacity.placement import Placer, nodes_needed, place, placing_order
from k8slint.capacity.records import Loss, Pending, Scaling, Scenario, WhatIf
from k8slint.capacity.totals import QuotaUse
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.pods import PodIndex
from k8slint.kube.wording import did_you_mean, listed, quoted

_WORDS = ("autoscaled", "rollout", "peak", "node-lost", "zone-lost")
_SCALING_OF: dict[tuple[bool, bool], Scaling] = {
    (False, False): "at-rest",
    (True, False): "autoscaled",
    (False, True): "rollout",
    (True, True): "peak",
}
_LOSSES: tuple[Loss, ...] = ("node-lost", "zone-lost")


def parse_what_if(text: str) -> WhatIf:
    """From words joined by `+`, in any order. Raises ValueError with a sentence for the user."""
    words = text.split("+")
    for word in words:
        if word not in _WORDS:
            hint = did_you_mean(word, _WORDS) or f" Give {listed(_WORDS, 'or')}, or several joined by `+`."
            raise ValueError(f"{quoted(word)} is not a scenario.{hint}")
    losses = [loss for loss in _LOSSES if loss in words]
    if len(losses) > 1:
        raise ValueError("a scenario loses a node or a zone, not both.")
    is_peak = "peak" in words
    return WhatIf(_SCALING_OF[is_peak or "autoscaled" in words, is_peak or "rollout" in words], *losses)


class Simulation:
    def __init__(self, index: NodeIndex, members: Sequence[Member], uses: Sequence[QuotaUse] = ()) -> None:
        self._index = index
        self._members = members
        self._uses = uses
        demands = {scaling: demand_of(members, scaling) for scaling in SCALINGS}
        labels = {m.obj.name: m.obj.metadata.get("labels", {}) for m in members if m.obj.key == "Namespace"}
        self._pods = PodIndex(list(demands["rollout"] | demands["peak"]), labels)
        self._rank = {pod: rank for rank, pod in enumerate(placing_order(index, self._pods))}
        self._demands = {
            scaling: {pod: demand[pod] for pod in sorted(demand, key=self._rank.__getitem__)}
            for scaling, demand in demands.items()
        }
        self._placers: dict[Scaling, Placer] = {}

    def scenarios(self, required: Sequence[WhatIf]) -> tuple[Scenario, ...]:
        done: dict[WhatIf, Scenario] = {}
        for what_if in dict.fromkeys((*self._usual(), *required)):
            if what_if.loss and not failure_domains(self._index, what_if.loss):
                continue
            if twin := done.get(what_if._replace(scaling=self._first_alike(what_if.scaling))):
                done[what_if] = twin._replace(name=what_if.name, same_as=twin.name)
            else:
                done[what_if] = self.scenario(what_if)
        return tuple(done.values())

    def placed(self, scaling: Scaling) -> Placer:
        scaling = self._first_alike(scaling)
        if scaling not in self._placers:
            self._placers[scaling] = place(self._demands[scaling], self._index, self._pods)
        return self._placers[scaling]

    def unplaced(self, what_if: WhatIf) -> Demand:
        placer = self.placed(what_if.scaling)
        if not what_if.loss:
            return placer.pending
        losses = Losses(placer, what_if.loss, self._rank)
        return dict(Counter(placer.pending) + Counter(losses.stranded[losses.worst]))

    def _usual(self) -> Iterator[WhatIf]:
        yield from (WhatIf("at-rest"), WhatIf("autoscaled"), WhatIf("rollout"), WhatIf("peak"))
        yield WhatIf(loss="node-lost")
        if len(failure_domains(self._index, "zone-lost")) > 1:
            yield WhatIf(loss="zone-lost")
        is_larger = self._first_alike("autoscaled") == "autoscaled"
        if is_larger and self._index.nodes and not self.placed("autoscaled").pending:
            yield WhatIf("autoscaled", "node-lost")
        if self._first_alike("without-jobs") == "without-jobs":
            yield WhatIf("without-jobs")

    def _first_alike(self, scaling: Scaling) -> Scaling:
        return next(each for each in SCALINGS if self._demands[each] == self._demands[scaling])

    def scenario(self, what_if: WhatIf) -> Scenario:
        demand = self._demands[what_if.scaling]
        over_quota = tuple(dict.fromkeys(excess for use in self._uses for excess in use.excesses(what_if.scaling)))
        if not self._index.nodes:
            return Scenario(what_if.name, not over_quota, sum(demand.values()), (), over_quota)
        if what_if.loss:
            return self._with_loss(what_if, what_if.loss, () if what_if.scaling == "at-rest" else over_quota)
        placer = self.placed(what_if.scaling)
        return Scenario(
            what_if.name,
            fits=not (placer.pending or over_quota),
            pods=sum(demand.values()),
            pending=self._described(placer.pending, demand, placer),
            over_quota=over_quota,
            tight=placer.packs and not placer.pending,
            nodes_needed=nodes_needed(demand, placer, self._pods),
        )

    def _with_loss(self, what_if: WhatIf, loss: Loss, over_quota: tuple[str, ...]) -> Scenario:
        demand, placer = self._demands[what_if.scaling], self.placed(what_if.scaling)
        losses = Losses(placer, loss, self._rank)
        worst = losses.worst
        with losses.losing(worst) as stranded:
            pending = dict(Counter(placer.place_all(placer.pending)) + Counter(stranded))
            described = self._described(pending, demand, placer)
        daemons = (pod for pod in demand if pod.is_daemon)
        gone = sum((self._index.eligible(pod) & losses.domains[worst]).bit_count() for pod in daemons)
        budgets = (member.obj for member in self._members if member.obj.key == "PodDisruptionBudget")
        return Scenario(
            what_if.name,
            fits=not (pending or over_quota),
            pods=sum(demand.values()) - gone,
            pending=described,
            over_quota=over_quota,
            lost_node=worst if loss == "node-lost" else None,
            lost_zone=worst if loss == "zone-lost" else None,
            outages=tuple(losses.outages()),
            broken_budgets=tuple(losses.broken_budgets(budgets, demand, self._pods)),
        )

    def _described(self, pending: Demand, demand: Demand, placer: Placer) -> tuple[Pending, ...]:
        entry_of = {member.obj: member.entry for member in self._members} if pending else {}
        return tuple(describe_pending(pending, demand, placer.cluster, self._pods, entry_of))
