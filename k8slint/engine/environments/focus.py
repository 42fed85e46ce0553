"""A run on some files, as by a hook, renders only what they feed and what that may depend on.

Dependencies are found by searching the inputs of the other renders for names. A false match costs only a render.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from k8slint.engine.environments.custom_apis import groups_defined_by
from k8slint.engine.environments.tree import Branch, Deployer, RenderTree
from k8slint.engine.inventory import Render
from k8slint.errors import K8slintError
from k8slint.kube import gitops
from k8slint.kube.objects import KubeObject
from k8slint.sources.deployers import Sync
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.layout import Layout
from k8slint.sources.units import Tools, Unit
from k8slint.workspace.base import file_name, folder_of

_MAKES_DEPLOYERS = re.compile(rb"kustomize\.toolkit\.fluxcd\.io/v\d|kind\W+(Application(Set)?|ArtifactGenerator)\b")
_HOLD_VALUES = ("ConfigMap", "Secret")


class Focus:
    def __init__(self, files: Set[str], tree: RenderTree, tools: Tools) -> None:
        self._files = files
        self._tree = tree
        self._tools = tools

    def weigh(self, branch: Branch, deployer: Deployer | None) -> None:
        """Sets the flags of a new branch."""
        unit = branch.request.unit
        branch.is_fed_whole = bool(deployer and deployer.is_fed)
        branch.is_fed = branch.is_fed_whole or self._feeds_unit(unit)
        is_generated = bool(deployer and deployer.obj.key == gitops.APPLICATION_SET)
        branch.is_needed = branch.is_fed or is_generated or self._mentions(unit, _MAKES_DEPLOYERS)

    def weigh_render(self, branch: Branch, render: Render) -> None:
        """A patch or a chart's file may change any object of the render."""
        if given := self._files & render.inputs:
            branch.is_fed_whole |= isinstance(render.unit, HelmUnit) or not given <= render.rendered.files

    def feeds_deployer(self, sync: Sync) -> bool:
        return not self._files.isdisjoint(sync.reads) or any(map(self._feeds_object, (sync.obj, *sync.uses)))

    def feeds_any_of(self, sync: Sync) -> bool:
        return self.feeds_deployer(sync) or any(map(self._feeds_unit, sync.units))

    def widen(self, lacking: Iterable[str], api_groups: Set[str]) -> None:
        """Marks as needed what may bring the objects and CRDs that deployers wait for, or may use the given files."""
        words = {*lacking, *(f"group: {group}" for group in api_groups), *self._clues()} - {"kustomization.yaml", ""}
        pattern = re.compile(b"|".join(re.escape(word.encode(errors="replace")) for word in sorted(words)))
        for branch in self._tree.branches:
            unit = branch.request.unit
            if not branch.is_needed and words and not isinstance(unit, HelmUnit):
                branch.is_needed = self._mentions(unit, pattern)
            if not branch.is_needed and api_groups:
                branch.is_needed = bool(api_groups & groups_defined_by([unit], self._tools))

    def _clues(self) -> Iterator[str]:
        layout = Layout(self._tools.workspace)
        for file in self._files:
            is_for_helm = layout.charts_around(folder_of(file)) or "values" in file
            yield "HelmRelease" if is_for_helm else file_name(file)
        for obj, (_, branch) in self._tree.homes.items():
            is_read_by_deployers = obj.key in _HOLD_VALUES or obj.group == gitops.FLUX_SOURCES
            if obj.pods and branch.is_fed:
                yield "kind: LimitRange"
            elif is_read_by_deployers and self._feeds_object(obj):
                yield f"name: {obj.name}"
            elif not obj.is_builtin and obj.key not in gitops.DEPLOYERS and self._feeds_object(obj):
                yield f"group: {obj.group}"

    def _feeds_unit(self, unit: Unit) -> bool:
        return not self._files.isdisjoint(self._tree.inputs_of(unit))

    def _feeds_object(self, obj: KubeObject) -> bool:
        entry, branch = self._tree.homes[obj]
        if branch.is_fed_whole or not branch.is_fed:
            return branch.is_fed
        return obj.key in _HOLD_VALUES or entry.locate(()).file in self._files

    def _mentions(self, unit: Unit, pattern: re.Pattern[bytes]) -> bool:
        for file in self._tree.inputs_of(unit):
            with suppress(K8slintError):
                if not self._tools.remotes.is_foreign(file) and pattern.search(self._tools.workspace.read(file)):
                    return True
        return False
