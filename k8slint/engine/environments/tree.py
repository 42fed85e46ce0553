"""Who renders whom: each render of an expansion with its deployer, and an index of the objects that they have given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from k8slint.engine.inventory import Entry, Render, Request
from k8slint.kube import gitops
from k8slint.kube.objects import KubeObject
from k8slint.sources.argo.applications import cluster_named_by
from k8slint.sources.deployers import Known, Sync
from k8slint.sources.roots import Root
from k8slint.sources.units import RenderError, Tools, Unit


class Branch:
    """A request, and what is known of it. The three flags are for a run on some files: see focus.py."""

    def __init__(self, request: Request, root: Root, cluster: str | None, parent: Branch | None, is_fed: bool) -> None:
        self.request = request
        self.root = root
        self.cluster = cluster
        self.parent = parent
        self.render: Render | None = None
        self.is_fed = is_fed
        """The given files go into it. Only then is it reported on."""
        self.is_fed_whole = is_fed
        """False where they hold only some of its objects, and change no other."""
        self.is_needed = is_fed
        """Only then is it rendered."""

    def lineage(self) -> Iterator[Branch]:
        branch: Branch | None = self
        while branch:
            yield branch
            branch = branch.parent

    def makers(self) -> list[Entry]:
        """Its deployer, the deployer of that one, and so on."""
        return [branch.request.deployer for branch in self.lineage() if branch.request.deployer]


class Deployer:
    def __init__(self, entry: Entry, obj: KubeObject, branch: Branch) -> None:
        self.entry = entry
        self.obj = obj
        self.branch = branch
        """The one that gave it."""
        self.sync: Sync | None = None
        """None while it waits."""
        self.is_fed = False
        self.children: list[Branch] = []
        self.error: RenderError | None = None


class RenderTree:
    def __init__(self, tools: Tools) -> None:
        self.branches: list[Branch] = []
        self.deployers: dict[KubeObject, Deployer] = {}
        self.homes: dict[KubeObject, tuple[Entry, Branch]] = {}
        self.replaced: dict[KubeObject, KubeObject] = {}
        """The objects of a root that it then deploys itself, with the copies that count instead."""
        self.cycles: list[tuple[Entry, str]] = []
        self._tools = tools
        self._by_key: dict[str, list[Known]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Known]] = defaultdict(list)

    def add(self, entry: Entry, obj: KubeObject, branch: Branch) -> None:
        self.homes[obj] = entry, branch
        known = Known(obj, entry.written)
        self._by_key[obj.key].append(known)
        self._by_name[obj.key, obj.name].append(known)

    def of_kind(self, key: str) -> Sequence[Known]:
        return self._by_key.get(key, ())

    def named(self, key: str, name: str) -> Sequence[Known]:
        return self._by_name.get((key, name), ())

    def branch_of(self, obj: KubeObject) -> Branch:
        return self.homes[obj][1]

    def cluster_of(self, obj: KubeObject) -> str | None:
        """An Application counts as part of the cluster that it deploys to, so that its findings are shown there."""
        entry, branch = self.homes[obj]
        if obj.key == gitops.APPLICATION:
            return cluster_named_by(entry.written.below("spec", "destination"), self)
        return branch.cluster

    def inputs(self) -> frozenset[str]:
        named = (deployer.sync.reads for deployer in self.deployers.values() if deployer.sync)
        return self.inputs_of_roots().union(self.inputs_below_roots(), *named)

    def inputs_of_roots(self) -> frozenset[str]:
        return frozenset().union(*(self.inputs_of(each.request.unit) for each in self.branches if not each.parent))

    def inputs_below_roots(self) -> frozenset[str]:
        return frozenset().union(*(self.inputs_of(each.request.unit) for each in self.branches if each.parent))

    def inputs_of(self, unit: Unit) -> frozenset[str]:
        return self._tools.workspace.once(unit.inputs, self._tools)
