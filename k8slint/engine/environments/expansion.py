"""Follows the deployers of some roots, render after render, until no new one comes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from k8slint.config.settings import Settings
from k8slint.engine.environments.custom_apis import groups_asked_for_by, groups_defined_by, with_custom_apis
from k8slint.engine.environments.focus import Focus
from k8slint.engine.environments.tree import Branch, Deployer, RenderTree
from k8slint.engine.inventory import Entry, Render, Request
from k8slint.errors import K8slintError, describe_bug
from k8slint.kube import gitops
from k8slint.kube.objects import Home, KubeObject
from k8slint.kube.wording import listed
from k8slint.sources.argo.applications import plan_application
from k8slint.sources.argo.sets import plan_set
from k8slint.sources.deployers import Known, Sync
from k8slint.sources.flux.deployers import plan_kustomization, plan_release
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.roots import Root
from k8slint.sources.units import Files, RenderError, Tools, Unit

PLANNERS: dict[str, Callable[[Sync], None]] = {
    gitops.APPLICATION: plan_application,
    gitops.APPLICATION_SET: plan_set,
    gitops.FLUX_KUSTOMIZATION: plan_kustomization,
    gitops.HELM_RELEASE: plan_release,
}
_DEEPEST = 12
_MOST_RENDERS = 5_000
_MOST_REPEATS = 50
"""Of renders whose folder is also that of a render which led to them."""


class Expansion:
    """Of the roots that share a name, and so a Flux or an Argo CD. Render each `next_wave`, and `take` the results."""

    def __init__(
        self, name: str | None, roots: Sequence[Root], files: Set[str] | None, settings: Settings, tools: Tools
    ) -> None:
        """`files` are those that the run is about, or None for all."""
        self.name = name
        self.roots = roots
        self.tree = RenderTree(tools)
        self._focus = None if files is None else Focus(files, self.tree, tools)
        self._settings = settings
        self._tools = tools
        self._waiting: list[Deployer] = []
        self._task_names: Counter[str] = Counter()
        self._repeats = 0
        for root in roots:
            self._add_branch(root.unit, root.unit.name, root, None, None)

    def next_wave(self) -> list[Branch]:
        """A deployer waits for the objects that it lacks, for as long as any render may still bring them.

        A chart that looks for a custom API in `.Capabilities` waits in the same way for the CRDs.
        """
        while True:
            syncs = {deployer: self._plan(deployer) for deployer in self._waiting}
            asked = {deployer: groups_asked_for_by(sync.units, self._tools) for deployer, sync in syncs.items()}
            # A root that deploys itself may change its other deployers on the way.
            first = [deployer for deployer, sync in syncs.items() if self._deploys_its_own_root(deployer, sync)]
            ready = [deployer for deployer, sync in syncs.items() if not (sync.lacks or asked[deployer])]
            self._start(first or ready, syncs)
            if self._focus and not self._due():
                lacking = (name for deployer in self._waiting for name in syncs[deployer].lacks)
                reported = (deployer for deployer in self._waiting if self._focus.feeds_any_of(syncs[deployer]))
                self._focus.widen(lacking, {group for deployer in reported for group in asked[deployer]})
            if (wave := self._due()) or not self._waiting:
                return wave
            self._start(self._least_needy(syncs, asked), syncs)

    def take(self, branch: Branch, render: Render) -> None:
        branch.render = render
        if render.error:
            self._salvage(branch, render.error)
        if self._focus:
            self._focus.weigh_render(branch, render)
        for entry in render.entries:
            if entry.obj:
                self._learn(entry, entry.obj, branch, render)
        if branch.parent and not (branch.parent.parent or render.error):
            self._replace_unfilled(branch.parent, render)

    def _due(self) -> list[Branch]:
        return [branch for branch in self.tree.branches if branch.is_needed and branch.render is None]

    def _plan(self, deployer: Deployer) -> Sync:
        settings = self._settings.for_environment(self._label(self.tree.cluster_of(deployer.obj)))
        known = Known(deployer.obj, deployer.entry.written)
        sync = Sync(known, self.tree, deployer.branch.root.top, settings, self._tools)
        deployer.error = None
        try:
            PLANNERS[deployer.obj.key](sync)
        except RenderError as error:
            deployer.error = error
        except K8slintError as error:
            deployer.error = RenderError(str(error))
        except Exception as error:
            deployer.error = RenderError(describe_bug(f"the reading of {deployer.obj}", error))
        return sync

    def _deploys_its_own_root(self, deployer: Deployer, sync: Sync) -> bool:
        render = deployer.branch.render
        if deployer.branch.parent or render is None:
            return False
        return any(not render.rendered.files.isdisjoint(self.tree.inputs_of(unit)) for unit in sync.units)

    def _least_needy(self, syncs: Mapping[Deployer, Sync], asked: Mapping[Deployer, Set[str]]) -> list[Deployer]:
        """When all are waiting: those that are most likely to bring what the others lack."""
        askers = self._waiting if any(asked.values()) else ()
        to_come = {deployer: groups_defined_by(syncs[deployer].units, self._tools) for deployer in askers}

        def need(deployer: Deployer) -> tuple[int, ...]:
            sync = syncs[deployer]
            awaits_crds = any(asked[deployer] & groups for other, groups in to_come.items() if other is not deployer)
            return deployer.obj.key != gitops.FLUX_KUSTOMIZATION, not sync.units, awaits_crds, len(sync.lacks)

        needs = {deployer: need(deployer) for deployer in self._waiting}
        least = min(needs.values())
        return [deployer for deployer in self._waiting if needs[deployer] == least]

    def _start(self, deployers: Sequence[Deployer], syncs: Mapping[Deployer, Sync]) -> None:
        for deployer in deployers:
            obj, parent = deployer.obj, deployer.branch
            deployer.sync = sync = syncs[deployer]
            deployer.is_fed = self._focus is None or self._focus.feeds_deployer(sync)
            if excess := self._excess(parent, sync.units):
                deployer.error = RenderError(excess)
                continue
            name = f"{obj.kind} {obj.namespace}/{obj.name}" if obj.namespace else f"{obj.kind} {obj.name}"
            cluster = sync.cluster if obj.key == gitops.APPLICATION else sync.cluster or parent.cluster
            for unit in sync.units:
                served = with_custom_apis(unit, self._definitions_in(cluster), self._tools)
                deployer.children.append(self._add_branch(served, name, parent.root, cluster, deployer))
        self._waiting = [deployer for deployer in self._waiting if deployer.sync is None]

    def _excess(self, parent: Branch, units: Sequence[Unit]) -> str | None:
        folders = [branch.request.unit.folder for branch in parent.lineage() if branch.parent]
        self._repeats += sum(isinstance(unit, HelmUnit) and unit.folder in folders for unit in units)
        if len(folders) >= _DEEPEST:
            return f"It lies more than {_DEEPEST} renders deep, which is k8slint's limit. Is there a cycle?"
        if self._repeats > _MOST_REPEATS and any(unit.folder in folders for unit in units):
            return f"It is in a cycle: more than {_MOST_REPEATS} renders use a chart that led to them."
        if len(self.tree.branches) >= _MOST_RENDERS:
            return f"The environment has more than {_MOST_RENDERS:,} renders, which is k8slint's limit."
        return None

    def _definitions_in(self, cluster: str | None) -> Iterator[KubeObject]:
        definitions = (known.obj for known in self.tree.of_kind("CustomResourceDefinition"))
        return (obj for obj in definitions if self.tree.branch_of(obj).cluster == cluster)

    def _add_branch(self, unit: Unit, name: str, root: Root, cluster: str | None, deployer: Deployer | None) -> Branch:
        label, name = self._label(cluster), self._task_name(name, cluster)
        settings = self._settings.for_environment(label)
        may_fail = settings.allow_unchecked.match(unit.folder, is_folder=True)
        request = Request(unit, name, Home((), name), settings, environment=label, may_fail=may_fail)
        if deployer and (sync := deployer.sync):
            request = request._replace(
                deployer=deployer.entry,
                carriers=(sync.obj, *sync.uses),
                lacks_values=sync.lacks_values,
                other_version=sync.other_version,
            )
        branch = Branch(request, root, cluster, deployer.branch if deployer else None, is_fed=True)
        if self._focus:
            self._focus.weigh(branch, deployer)
        self.tree.branches.append(branch)
        return branch

    def _salvage(self, failed: Branch, error: RenderError) -> None:
        whole = failed.request.unit
        salvage = whole.salvage(error, self._tools)
        files = [Files(whole.folder, salvage.files, whole.namespace)] if salvage.files else []
        for unit in (*salvage.units, *files):
            request = failed.request._replace(unit=unit, name=self._task_name(unit.name, failed.cluster), is_part=True)
            self.tree.branches.append(Branch(request, failed.root, failed.cluster, failed.parent, failed.is_fed))

    def _learn(self, entry: Entry, obj: KubeObject, branch: Branch, render: Render) -> None:
        namesakes = (known.obj for known in self.tree.named(obj.key, obj.name))
        twins = [twin for twin in namesakes if twin.namespace in (obj.namespace, None)]
        self.tree.add(entry, obj, branch)
        self._replace_earlier_sources(twins, obj, branch)
        is_followed = self._replace_in_roots(twins, obj, render) if twins and branch.parent else False
        is_in_cycle = self._note_cycle(twins, entry, branch) if twins else False
        if obj.key in PLANNERS and not (is_followed or is_in_cycle or branch.request.is_part):
            self._waiting.append(self.tree.deployers.setdefault(obj, Deployer(entry, obj, branch)))

    def _replace_earlier_sources(self, twins: Sequence[KubeObject], obj: KubeObject, branch: Branch) -> None:
        """Of an Application's sources, the last that gives an object wins."""
        for twin in (
            twins if branch.request.deployer and obj.metadata.get("name") and not branch.request.is_part else ()
        ):
            home = self.tree.branch_of(twin)
            if home is not branch and home.request.deployer is branch.request.deployer:
                self.tree.replaced[twin] = obj

    def _replace_in_roots(self, twins: Sequence[KubeObject], obj: KubeObject, render: Render) -> bool:
        """A root that deploys itself gives its objects again. Returns whether one was followed the first time."""
        is_followed = False
        for twin in twins:
            home = self.tree.branch_of(twin)
            if not home.parent and home.render and not home.render.rendered.files.isdisjoint(render.inputs):
                self.tree.replaced[twin] = obj
                self._waiting = [deployer for deployer in self._waiting if deployer.obj is not twin]
                is_followed |= twin in self.tree.deployers and self.tree.deployers[twin].sync is not None
        return is_followed

    def _replace_unfilled(self, root: Branch, render: Render) -> None:
        """An object with a variable in its name has no twin, since only the second render fills that in."""
        if root.render and root.render.rendered.files <= render.rendered.files:
            objects = filter(None, (entry.obj for entry in root.render.entries))
            self.tree.replaced |= {obj: obj for obj in objects if "${" in f"{obj.namespace}{obj.name}"}

    def _note_cycle(self, twins: Sequence[KubeObject], entry: Entry, branch: Branch) -> bool:
        """Returns whether the object is one of the deployers that led to it. To deploy only itself is no fault."""
        makers = [maker.obj for maker in branch.makers()]
        depth = next((depth for depth, maker in enumerate(makers) if maker in twins), None)
        if depth:
            self.tree.cycles.append((entry, listed(map(str, reversed(makers[:depth])))))
        return depth is not None

    def _label(self, cluster: str | None) -> str:
        return self.name or cluster or gitops.IN_CLUSTER

    def _task_name(self, name: str, cluster: str | None) -> str:
        name = f"{name} in {self._label(cluster)}"
        self._task_names[name] += 1
        return name if self._task_names[name] == 1 else f"{name} ({self._task_names[name]})"
