"""What one version of an environment asks for, whether that fits, and what it costs. `plan` counts in the same way."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.capacity.census import Member, copies, on_nodes
from k8slint.capacity.pricing import workloads_cost
from k8slint.capacity.records import WhatIf
from k8slint.capacity.scenarios import Simulation
from k8slint.capacity.totals import plan_totals, quota_uses
from k8slint.config.settings import Settings
from k8slint.diff.pairing import Deployed, Side
from k8slint.diff.records import Totals
from k8slint.engine.nodes import known_nodes
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.wording import counted, in_namespace


def totals_of(side: Side, compared: Sequence[Deployed], settings: Settings) -> tuple[Totals, list[str]]:
    """With the reasons why it does not fit. Only what was compared is summed, but everything takes room."""
    index = NodeIndex(known_nodes(side.inventory, settings.for_environment(side.name), side.name))
    present = ((obj, each.scope) for each in side.environments for obj in each.scope.objects)
    everyone = on_nodes((Member(obj, side.inventory.entry_of[obj], scope, {}) for obj, scope in present), index)
    objects = {each.obj for each in compared}
    sums = plan_totals([member for member in everyone if member.obj in objects]).all
    uses = quota_uses(everyone)
    misfits = list(dict.fromkeys(excess for use in uses for excess in use.excesses("at-rest")))
    if index.nodes:
        scenario = Simulation(index, [group[0] for group in copies(everyone)]).scenario(WhatIf())
        misfits += (
            f"{counted(each.count, 'pod')} of {each.kind}/{each.name}{in_namespace(each.namespace)} would stay Pending"
            for each in scenario.pending
        )
    workloads = ((workload, each.scope) for each in compared for workload in each.scope.workloads(each.obj))
    fits = not misfits if uses or index.nodes else None
    return Totals(sums.pods, sums.requests, sums.limits, fits, workloads_cost(workloads, index.nodes)), misfits
