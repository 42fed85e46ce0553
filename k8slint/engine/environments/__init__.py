"""Finds the roots of Flux and Argo CD, and renders all that they deploy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import partial
from importlib import import_module

from k8slint.config.settings import Settings
from k8slint.engine.environments.clusters import Clusters
from k8slint.engine.environments.expansion import Expansion
from k8slint.engine.inventory import Inventory
from k8slint.engine.rendering import run_renders
from k8slint.errors import UnknownEnvironmentError
from k8slint.kube.wording import did_you_mean, listed, quoted
from k8slint.results import NotChecked
from k8slint.sources.discovery import Inputs
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.roots import Root, RootFinder, configured_roots
from k8slint.sources.units import Tools


def load_environments(
    inventory: Inventory, inputs: Inputs, mentions: Mapping[str, Sequence[str]], settings: Settings
) -> frozenset[str]:
    """`mentions` is as `find_deployer_files` gives it. Returns the files that are deployed."""
    tools, workspace = inventory.tools, inventory.tools.workspace
    roots = find_roots(tools, mentions, settings)
    is_everything = inputs.is_whole and all(
        any(workspace.below(root.top, folder) for folder in inputs.given) for root in roots
    )
    files = None if is_everything else frozenset((*inputs.files, *map(workspace.resolve, inputs.given)))
    expansions = [Expansion(name, own, files, settings, tools) for name, own in _chosen(roots, settings).items()]
    _render_in_waves(expansions, inventory)

    found = [Clusters(each, inventory, settings, is_everything) for each in _without_nested(expansions)]
    names = [*filter(None, (root.environment for root in roots)), *(name for each in found for name in each.names())]
    _refuse_unknown(settings.only_environments, names)
    for clusters in found:
        inventory.environments += clusters.environments()

    deployed = frozenset().union(*(expansion.tree.inputs() for expansion in expansions))
    # With --env, nothing else will read a file that is named.
    awaiting = inputs.given.intersection(inputs.files, inputs.given if settings.only_environments else deployed)
    is_idle = settings.only_environments and not any(each.entries for each in inventory.environments)
    _note_unjudged(inputs.given if is_idle else awaiting, inventory)
    return deployed


def find_roots(tools: Tools, mentions: Mapping[str, Sequence[str]], settings: Settings) -> list[Root]:
    """An environment of the config replaces one that has its name, or that starts from the same files."""
    configured = list(configured_roots(settings, tools))
    found = [root for top, files in mentions.items() for root in RootFinder(top, files, settings, tools).roots()]
    if not configured:
        return found
    taken = frozenset().union(*(root.unit.inputs(tools) for root in configured))
    overlapping = [root for root in found if root.unit.inputs(tools) <= taken]
    replaced = {root.environment for root in (*configured, *overlapping) if root.environment}
    return [*configured, *(root for root in found if root.environment not in replaced and root not in overlapping)]


def _chosen(roots: Sequence[Root], settings: Settings) -> dict[str | None, list[Root]]:
    """By name. Roots without one are rendered whenever --env asks for a name that no other root has."""
    by_name: dict[str | None, list[Root]] = defaultdict(list)
    for root in roots:
        by_name[root.environment].append(root)
    asked = {name.partition("/")[0] for name in settings.only_environments}
    wanted = {name if name in by_name else None for name in asked}
    return {name: own for name, own in by_name.items() if name in wanted or not asked}


def _render_in_waves(expansions: Sequence[Expansion], inventory: Inventory) -> None:
    while wave := [(expansion, branch) for expansion in expansions for branch in expansion.next_wave()]:
        for _, branch in wave:
            if isinstance(unit := branch.request.unit, HelmUnit) and not branch.parent:
                inventory.executor.when_idle(partial(import_module, "k8slint.engine.helm_values"))
                inventory.executor.when_idle(partial(unit.values, inventory.tools))
        renders = run_renders([branch.request for _, branch in wave], inventory.tools, inventory.executor)
        for (expansion, branch), render in zip(wave, renders, strict=True):
            expansion.take(branch, render)


def _without_nested(expansions: Sequence[Expansion]) -> list[Expansion]:
    """What looked like a root may turn out to be deployed by another."""
    kept = list(expansions)
    for expansion in reversed(expansions):
        deployed = frozenset().union(*(other.tree.inputs_below_roots() for other in kept if other is not expansion))
        is_configured = any(root.is_configured for root in expansion.roots)
        if expansion.tree.inputs_of_roots() <= deployed and not is_configured:
            kept.remove(expansion)
    return kept


def _refuse_unknown(asked: Sequence[str], names: Sequence[str]) -> None:
    for name in asked:
        if name not in names:
            known = f"There is {listed(map(quoted, sorted(set(names))), most=10)}." if names else "None was found here."
            hint = did_you_mean(name, names) or f" {known}"
            raise UnknownEnvironmentError(f"there is no environment {quoted(name)}.{hint}", name)


def _note_unjudged(files: Set[str], inventory: Inventory) -> None:
    judged = frozenset().union(*(render.inputs for render in inventory.renders() if not render.error))
    reason = "it was not judged, since nothing that could be rendered uses it"
    inventory.not_checked += (NotChecked(file, reason, "unjudged") for file in sorted(files - judged))
