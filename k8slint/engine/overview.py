"""The records of `k8slint environments`."""

from __future__ import annotations

from collections import defaultdict

from k8slint.engine.inventory import Environment, Inventory, Render
from k8slint.engine.masking import masked
from k8slint.summaries import EnvironmentsResult, EnvironmentSummary, RenderSummary


def overview(inventory: Inventory) -> EnvironmentsResult:
    summaries = tuple(_summary(each.name, each) for each in inventory.environments if each.name)
    others = sum(entry.obj is not None for each in inventory.environments if not each.name for entry in each.entries)
    return masked(
        EnvironmentsResult(environments=summaries, undeployed_objects=others, **inventory.accounts()), inventory
    )


def _summary(name: str, environment: Environment) -> EnvironmentSummary:
    objects = [entry.obj for entry in environment.entries if entry.obj]
    children: dict[Render | None, list[Render]] = defaultdict(list)
    for render in environment.renders:
        parent = render.request.deployer.render if render.request.deployer else None
        children[parent if parent in environment.renders else None].append(render)

    def tree(render: Render) -> RenderSummary:
        count = None if render.error else sum(entry.obj is not None for entry in render.entries)
        label = render.name.rpartition(" in ")[0]
        return RenderSummary(label, render.unit.folder, count, tuple(map(tree, children[render])))

    return EnvironmentSummary(
        name,
        roots=tuple(environment.roots),
        objects=len(objects),
        workloads=sum(len(environment.scope.workloads(obj)) for obj in objects),
        not_checked=tuple(environment.gaps),
        renders=tuple(map(tree, children[None])),
    )
