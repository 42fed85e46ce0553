"""Which environments a change reaches, found without rendering all that they deploy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress
from functools import partial

from k8slint.config.settings import CONFIG_NAMES, Settings
from k8slint.engine.environments import find_roots
from k8slint.engine.environments.expansion import Expansion
from k8slint.engine.inventory import Inventory
from k8slint.engine.rendering import run_renders
from k8slint.engine.session import Session
from k8slint.errors import K8slintError
from k8slint.sources.discovery import find_context, find_deployer_files, find_inputs, plan_standalone
from k8slint.sources.manifests import may_be_manifest
from k8slint.sources.roots import Root
from k8slint.sources.units import RenderError, Unit
from k8slint.workspace.base import file_name


class FirstLook:
    """A first look at one version, for the files that changed."""

    def __init__(self, session: Session, paths: Sequence[str], settings: Settings, changed: Set[str]) -> None:
        self.settings = settings
        self.changed = changed
        self.roots: dict[str | None, list[Root]] = defaultdict(list)
        self._executor = session.executor
        self._tools = session.empty_inventory(paths, settings).tools
        self._inputs = find_inputs(paths, settings, find_context(settings))
        mentions = find_deployer_files(self._inputs, settings)
        for root in find_roots(self._tools, mentions, settings) if mentions or settings.environments else ():
            self.roots[root.environment].append(root)
        self._deployed_units = [root.unit for roots in self.roots.values() for root in roots]

    def feeds_roots(self, name: str | None) -> bool:
        return any(self._is_fed(root.unit) for root in self.roots[name])

    def start_roots(self, name: str | None) -> None:
        """So that they render side by side. The session keeps their output, and a failure is met again when due."""
        for root in self.roots[name]:
            self._executor.submit(partial(root.unit.render, self._tools))

    def output_of_roots(self, name: str | None) -> list[object]:
        try:
            return [source.text for root in self.roots[name] for source in root.unit.render(self._tools).sources]
        except (RenderError, K8slintError, OSError):
            return [object()]  # Equal to nothing, so that the environment is loaded and the failure is told.

    def feeds_what_roots_deploy(self, name: str | None) -> bool:
        """For roots whose output has not changed. Renders only what may lead to more deployers."""
        expansion = Expansion(name, self.roots[name], self.changed, self.settings, self._tools)
        for root in expansion.tree.branches:
            root.is_needed, root.is_fed, root.is_fed_whole = True, False, False
        while (wave := expansion.next_wave()) and not any(branch.is_fed for branch in wave):
            renders = run_renders([branch.request for branch in wave], self._tools, self._executor)
            for branch, render in zip(wave, renders, strict=True):
                expansion.take(branch, render)
        self._deployed_units += (branch.request.unit for branch in expansion.tree.branches)
        return bool(wave) or any(deployer.is_fed for deployer in expansion.tree.deployers.values())

    def feeds_what_is_not_deployed(self, reached: Inventory) -> bool:
        deployed = frozenset().union(
            *map(self._inputs_of, self._deployed_units), *(each.inputs for each in reached.renders())
        )
        plan = plan_standalone(self._inputs, deployed, self.settings, self._tools)
        for file in self.changed & set(plan.files):
            with suppress(K8slintError):
                if not may_be_manifest(self.settings.workspace.source(file).text):
                    continue
            return True
        return any(map(self._is_fed, plan.units))

    def _is_fed(self, unit: Unit) -> bool:
        return not self._inputs_of(unit).isdisjoint(self.changed)

    def _inputs_of(self, unit: Unit) -> frozenset[str]:
        return self._tools.workspace.once(unit.inputs, self._tools)


def reached_environments(old: FirstLook, new: FirstLook) -> tuple[str, ...] | None:
    """None where everything has to be loaded."""
    if not new.roots or old.roots.keys() != new.roots.keys():
        return None
    if any(_steers(file, survey.settings) for file in new.changed for survey in (old, new)):
        return None
    # A file that was deleted feeds only the base.
    surveys = [new] if all(map(new.settings.workspace.is_file, new.changed)) else [new, old]
    fed = [name for name in new.roots if old.feeds_roots(name) or new.feeds_roots(name)]
    for name in dict.fromkeys((*fed, *new.roots)):
        for survey in (old, new) if name in fed else surveys:
            survey.start_roots(name)
    reached = [
        name
        for name in new.roots
        if (name in fed and old.output_of_roots(name) != new.output_of_roots(name))
        or any(survey.feeds_what_roots_deploy(name) for survey in surveys)
    ]
    # The environments of roots with no name are named after clusters, which only their Applications tell.
    return None if None in reached else tuple(filter(None, reached))


def _steers(file: str, settings: Settings) -> bool:
    """The config, and what it or a flag adds to every environment."""
    variants = map(settings.for_environment, (None, *settings.environments))
    added = (path for each in variants for path in (*each.context, *each.schemas, *each.nodes) if isinstance(path, str))
    return file_name(file) in (*CONFIG_NAMES, ".gitignore") or any(
        settings.workspace.below(file, path) for path in added
    )
