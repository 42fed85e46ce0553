"""Which object of the base is which object of the head, and which cannot be compared at all."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from k8slint.diff.deployers import Handling
from k8slint.engine.inventory import Entry, Environment, Inventory, Render
from k8slint.engine.judging import installer_of
from k8slint.hints import NamedTuple
from k8slint.kube.gitops import DEPLOYERS, HELM_RELEASE
from k8slint.kube.objects import KubeObject
from k8slint.kube.scope import Scope
from k8slint.sources.units import cause_in


class Deployed(NamedTuple):
    """An object in one version of an environment."""

    obj: KubeObject
    entry: Entry
    scope: Scope
    steady: KubeObject | None = None
    """The object without what its chart makes at random, if there is any such thing."""

    @property
    def comparable(self) -> KubeObject:
        return self.steady or self.obj

    @property
    def handling(self) -> Handling:
        deployer = self.entry.render and self.entry.render.request.deployer
        return Handling(self.obj, deployer.obj if deployer else None, self._is_in_crds_folder())

    def _is_in_crds_folder(self) -> bool:
        """Argo CD and Kustomize treat that folder like the templates, so it only counts under Helm itself."""
        if self.obj.key != "CustomResourceDefinition" or self.entry.render is None:
            return False
        installer = installer_of(self.entry.render)
        is_by_helm = installer.deployer.key == HELM_RELEASE if installer.deployer else installer.is_helm_release
        rendered = self.entry.render.rendered
        outputs = [rendered, *(part for _, part in rendered.parts)]  # A post-renderer drops Helm's comments.
        texts = (source.text for output in outputs for source in output.sources)
        return is_by_helm and any(self.obj.name in _names_in_crds_folders(text) for text in texts)

    @property
    def source(self) -> Hashable:
        """Names its file or render alike in both versions."""
        return source_of(self.entry.render) if self.entry.render else self.entry.origin.name


@lru_cache(maxsize=8)
def _names_in_crds_folders(helm_output: str) -> set[str]:
    """By the comment that Helm writes above each file, since to locate an object takes another render."""
    names: set[str] = set()
    for part in helm_output.split("# Source: ")[1:]:
        file, _, text = part.partition("\n")
        if re.match(r"[^/]+(?:/charts/[^/]+)*/crds/", file) and "/templates/" not in file:
            names.update(re.findall(r"""\bname"?: *["']?([\w.-]+)""", text))
    return names


class Pair(NamedTuple):
    old: Deployed | None
    new: Deployed | None

    @property
    def is_reinstalled(self) -> bool:
        return bool(self.old and self.new and self.old.handling.is_uninstalled_before(self.new.handling))


class Side:
    """One version of one environment."""

    def __init__(self, inventory: Inventory, name: str | None) -> None:
        self.inventory = inventory
        self.name = name
        self.environments: list[Environment] = [each for each in inventory.environments if each.name == name]
        self.failures: dict[Hashable, str] = {file: f"`{file}` cannot be read" for file in inventory.unreadable}
        """The files and renders whose objects are not known, each with the reason."""
        salvaged: set[str] = set()
        for render in (render for each in self.environments for render in each.renders):
            if render.error and not render.request.is_part:
                cause = cause_in(render.error.message).rstrip(".")
                self.failures[source_of(render)] = f"`{render.name}` does not render ({cause})"
                salvaged |= render.inputs if name is None else set()
        self.objects: list[Deployed] = []
        for environment in self.environments:
            for entry in environment.entries:
                if entry.obj is None and any(error.kind in ("syntax", "template") for error in entry.errors):
                    source = source_of(entry.render) if entry.render else entry.origin.name
                    self.failures[source] = f"`{entry.origin.name}` is not valid YAML"
                # The parts of an overlay that failed are checked, but lack its patches.
                elif entry.obj and not (
                    entry.render.request.is_part if entry.render else entry.origin.name in salvaged
                ):
                    self.objects.append(Deployed(entry.obj, entry, environment.scope))
        self._note_unrendered_deployers()

    def _note_unrendered_deployers(self) -> None:
        rendered = set(map(source_of, self.inventory.renders()))
        deployers = defaultdict(list)
        for each in self.objects if self.name else ():
            if each.obj.key in DEPLOYERS:
                deployers[repr(each.obj)].append(each.obj)
        for environment in self.environments:
            for gap in environment.gaps:
                deployer, _, cause = gap.reason.partition(": ")
                for obj in deployers.get(deployer, ()):
                    if gap.category == "remote" or name_of(obj) not in rendered:
                        self.failures.setdefault(name_of(obj), f"{obj} cannot be rendered ({cause.rstrip('.')})")
        for obj in (obj for group in deployers.values() for obj in group if name_of(obj) not in rendered):
            self.failures.setdefault(name_of(obj), f"{obj} cannot be rendered")

    def failure_for(self, other: Deployed) -> str | None:
        """Why an object of the other version may be missing here without having been added or removed."""
        render = other.entry.render
        sources = [other.source, *map(source_of, render.lineage() if render else ()), other.entry.origin.name]
        return next((self.failures[source] for source in sources if source in self.failures), None)


def source_of(render: Render) -> Hashable:
    if (deployer := render.request.deployer) and deployer.obj:
        return name_of(deployer.obj)
    # The name of a root has its environment's, and that of a chart its values files, either of which may change.
    return render.unit.folder if render.request.environment else render.name


def name_of(obj: KubeObject) -> Hashable:
    return obj.key, obj.namespace, obj.name


def pair_objects(before: Sequence[Deployed], after: Sequence[Deployed], *, across_namespaces: bool) -> list[Pair]:
    """In the order of the head, then the removed. An object that moved to another file is still the same."""
    partners: dict[KubeObject, Deployed] = {}

    def match(key: Callable[[Deployed], Hashable], *, only_if_unique: bool) -> None:
        taken = {each.obj for each in partners.values()}
        old = _grouped((each for each in before if each.obj not in taken), key)
        for shared, group in _grouped((each for each in after if each.obj not in partners), key).items():
            if not only_if_unique or len(group) == len(old.get(shared, ())) == 1:
                partners.update(zip((each.obj for each in group), old.get(shared, ()), strict=False))

    match(lambda each: (_identity(each), each.source), only_if_unique=False)
    # Where no environment is known, `dev/` and `prod/` may each have a copy.
    match(lambda each: (_identity(each), each.obj.home.folder), only_if_unique=True)
    match(lambda each: (_identity(each), repr(each.obj.data)), only_if_unique=False)
    match(_identity, only_if_unique=True)
    match(lambda each: (each.obj.key, each.obj.namespace or "default", each.obj.name), only_if_unique=True)
    if across_namespaces:
        match(lambda each: (each.obj.key, each.obj.name), only_if_unique=True)
    kept = {each.obj for each in partners.values()}
    return [
        *(Pair(partners.get(each.obj), each) for each in after),
        *(Pair(each, None) for each in before if each.obj not in kept),
    ]


def _identity(deployed: Deployed) -> Hashable:
    return name_of(deployed.obj)


def _grouped(objects: Iterable[Deployed], key: Callable[[Deployed], Hashable]) -> dict[Hashable, list[Deployed]]:
    groups = defaultdict(list)
    for each in objects:
        groups[key(each)].append(each)
    return groups
