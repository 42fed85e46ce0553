"""Sorts what an expansion rendered into one environment for each cluster that it lands in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from k8slint.checks.pods import hook_events
from k8slint.config.settings import Settings
from k8slint.engine.batches import read_files
from k8slint.engine.environments.expansion import Expansion
from k8slint.engine.environments.tree import Branch, Deployer
from k8slint.engine.inventory import Entry, Environment, Inventory, Render
from k8slint.engine.rendering import gaps_of, record
from k8slint.engine.standalone import plain_environment
from k8slint.kube import gitops
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.results import NotChecked
from k8slint.sources.deployers import Sync
from k8slint.sources.discovery import find_context
from k8slint.sources.units import NOT_INSTALLED, RenderError

_NAME = ("metadata", "name")
_CONTROL_PLANE = ("argoproj.io", "fluxcd.io", "fluxcd.controlplane.io")
_LONGEST_CAUSE = 400


class _ClusterContents:
    """What one cluster gets."""

    def __init__(self) -> None:
        self.objects: list[KubeObject] = []
        self.entries: list[Entry] = []
        """Those to report on."""
        self.renders: dict[Render, None] = {}
        self.gaps: list[NotChecked] = []


class Clusters:
    def __init__(self, expansion: Expansion, inventory: Inventory, settings: Settings, is_everything: bool) -> None:
        self._root_name = expansion.name
        self._tree = expansion.tree
        self._inventory = inventory
        self._settings = settings
        self._is_everything = is_everything
        self._rendered = [(branch, branch.render) for branch in self._tree.branches if branch.render]
        self._syncs = {each: each.sync for each in self._tree.deployers.values() if each.sync}
        self._destinations = {
            sync.cluster or deployer.branch.cluster
            for deployer, sync in self._syncs.items()
            if not _only_makes_deployers(deployer)
        } or {None}

    def names(self) -> list[str]:
        clusters = (*self._destinations, *(branch.cluster for branch, _ in self._rendered))
        return list(dict.fromkeys(map(self._name, clusters)))

    def environments(self) -> list[Environment]:
        """Also records their tasks, files and gaps in the inventory."""
        only = self._settings.only_environments
        shares = {
            name: share
            for name, share in sorted(self._shares().items())
            if share.renders and (not only or name in only or name.partition("/")[0] in only)
        }
        self._record(shares)
        ownership = self._ownership()
        return [self._environment(name, share, ownership) for name, share in shares.items()]

    def _shares(self) -> dict[str, _ClusterContents]:
        shares: dict[str, _ClusterContents] = defaultdict(_ClusterContents)
        for branch, render in self._rendered:
            home = shares[self._name(branch.cluster)]
            home.gaps += _gaps_of_render(branch, render) if branch.is_fed else ()
            entries = [entry for entry in render.entries if entry.obj not in self._tree.replaced]
            for entry in entries:
                share = shares[self._name_of(entry.obj)] if entry.obj else home
                share.renders[render] = None
                if entry.obj:
                    share.objects.append(entry.obj)
                if branch.is_fed and not _is_never_applied(entry):
                    share.entries.append(entry)
            # A file of Applications for other clusters makes no environment of its own.
            if branch.parent or home.gaps or not entries:
                home.renders[render] = None
        for deployer, sync in self._syncs.items():
            share = shares[self._name_of(deployer.obj)]
            is_fed = deployer.is_fed or any(child.is_fed for child in deployer.children)
            if is_fed or deployer.branch.is_fed:
                share.entries += _faults_of(deployer, sync)
            if is_fed:
                share.gaps += self._gaps_of_deployer(deployer, sync)
        return shares

    def _environment(self, name: str, share: _ClusterContents, ownership: gitops.Ownership) -> Environment:
        inventory, settings, renders = self._inventory, self._settings.for_environment(name), list(share.renders)
        context = find_context(settings)
        around = plain_environment(inventory, read_files(inventory, context.manifests, settings), context, settings)
        roots = [render for render in renders if render.request.deployer is None]
        has_failed = any(render.error and not render.error.is_out_of_reach for render in renders)
        reported = {entry.obj for entry in share.entries}
        scope = Scope(
            share.objects,
            settings.kube_version,
            outer=around.scope,
            is_whole=self._is_everything and not (has_failed or any(root.loaded.has_blind_spot for root in roots)),
            context=(obj for obj in share.objects if obj not in reported),
            ownership=ownership,
        )
        inventory.not_checked += share.gaps
        names = [root.unit.name for root in roots if not root.request.is_part]
        gaps = tuple(dict.fromkeys(share.gaps))
        return Environment(name, scope, share.entries, around.json_schemas, renders, names, gaps)

    def _record(self, shares: Mapping[str, _ClusterContents]) -> None:
        for branch, render in self._rendered:
            if any(render in share.renders for share in shares.values()):
                record(render, self._inventory, may_fail=_may_lack_input(branch))
                own = (file for file in render.rendered.files if not render.tools.remotes.is_foreign(file))
                self._inventory.files.update(own if branch.is_fed else ())
        for deployer in self._syncs:
            name = self._name_of(deployer.obj)
            if (error := deployer.error) and not error.is_out_of_reach and name in shares:
                self._inventory.add_task(f"{deployer.obj} in {name}", error.status, error.message)

    def _name(self, cluster: str | None) -> str:
        """Where all goes to one cluster, so does the little that Argo CD itself holds."""
        name = self._root_name
        if len(self._destinations) == 1:
            return name or next(iter(self._destinations)) or gitops.IN_CLUSTER
        return "/".join(filter(None, (name, cluster))) or gitops.IN_CLUSTER

    def _name_of(self, obj: KubeObject) -> str:
        return self._name(self._tree.cluster_of(obj))

    def _gaps_of_deployer(self, deployer: Deployer, sync: Sync) -> Iterator[NotChecked]:
        file = deployer.entry.origin.name
        for category, reason in sync.gaps:
            yield NotChecked(file, f"{deployer.obj}: {reason}", category)
        if deployer.error and deployer.error.is_out_of_reach:
            yield NotChecked(file, f"{deployer.obj}: {deployer.error.message}", "deployer")
        for entry, others in self._tree.cycles:
            if entry.render and entry.render.request.deployer is deployer.entry:
                reason = f"{entry.obj} deploys {others}, which deploys it. The cycle was followed once"
                yield NotChecked(file, f"{deployer.obj}: {reason}", "cycle")

    def _ownership(self) -> gitops.Ownership:
        replaced = self._tree.replaced
        deployer_of: dict[KubeObject, KubeObject] = {}
        control_plane: list[KubeObject] = []
        for _, render in self._rendered:
            maker = render.request.deployer.obj if render.request.deployer else None
            objects = [entry.obj for entry in render.entries if entry.obj and entry.obj not in replaced]
            deployer_of |= dict.fromkeys(objects, maker) if maker else {}
            control_plane += (obj for obj in objects if obj.group.endswith(_CONTROL_PLANE))
        root_of = {obj: _root_file(deployer) for obj, deployer in self._tree.deployers.items()}
        seen = {deployer.obj for deployer, sync in self._syncs.items() if _is_seen_whole(deployer, sync)}
        seen |= {replaced[obj] for obj in seen if obj in replaced}
        may_hide_more = (
            obj for obj in control_plane if obj.key == gitops.FLUX_KUSTOMIZATION or obj.kind == "ResourceSet"
        )
        unseen = [obj for obj in may_hide_more if obj not in seen]
        return gitops.Ownership(deployer_of, root_of, seen, control_plane, unseen, self._is_everything and bool(seen))


def _is_never_applied(entry: Entry) -> bool:
    """Others may still refer to such an object, since it is usually made in another way."""
    deployer = entry.render.request.deployer if entry.render else None
    is_argos = deployer and deployer.obj and deployer.obj.key == gitops.APPLICATION
    return bool(is_argos and entry.obj and hook_events(entry.obj) == {"Skip"})


def _only_makes_deployers(deployer: Deployer) -> bool:
    renders = filter(None, (branch.render for branch in deployer.children))
    kinds = {entry.obj.key for render in renders for entry in render.entries if entry.obj}
    is_app_of_apps = bool(kinds) and kinds <= {*gitops.DEPLOYERS, gitops.APP_PROJECT}
    return is_app_of_apps or deployer.obj.key == gitops.APPLICATION_SET


def _is_seen_whole(deployer: Deployer, sync: Sync) -> bool:
    are_whole = (child.render and not child.render.loaded.has_blind_spot for child in deployer.children)
    return bool(deployer.children) and all(are_whole) and not (sync.gaps or deployer.error)


def _root_file(deployer: Deployer) -> str:
    return [deployer.entry, *deployer.branch.makers()][-1].origin.name


def _gaps_of_render(branch: Branch, render: Render) -> Iterator[NotChecked]:
    deployer = branch.request.deployer
    for gap in gaps_of(render):
        yield NotChecked(gap.file, f"{deployer.obj}: {gap.reason}", gap.category) if deployer and render.error else gap


def _faults_of(deployer: Deployer, sync: Sync) -> Iterator[Entry]:
    entry = deployer.entry
    for at, problem in sync.problems:
        yield Entry(None, at.origin, at.path, (problem,), (), entry.render)
    certain = (child for child in deployer.children if not (_may_lack_input(child) or child.request.may_fail))
    for error in (deployer.error, *(child.render.error for child in certain if child.render)):
        if error and _is_the_deployers_fault(error):
            message = error.message.replace(":\n  ", ": ")  # A line that ends in a colon has its cause below it.
            cause = message.partition("\n")[0].removeprefix("Error: ")[:_LONGEST_CAUSE]
            problem = Problem("render-failed", _NAME, f"{deployer.obj} cannot be rendered, so it never syncs. {cause}")
            yield Entry(None, entry.origin, entry.prefix, (problem,), (), entry.render)


def _may_lack_input(branch: Branch) -> bool:
    """Then its failure proves nothing."""
    request, error = branch.request, branch.render.error if branch.render else None
    if error is None or error.status != 1:
        return False
    maker = request.deployer.obj if request.deployer else None
    has_variable = maker and maker.key == gitops.HELM_RELEASE and "${" in str(maker.spec)
    return bool(request.lacks_values or request.other_version or has_variable)


def _is_the_deployers_fault(error: RenderError) -> bool:
    """Not for a missing program or a timeout, and not where the render has found the very line."""
    return error.status > 0 and error.status != NOT_INSTALLED and not (error.is_out_of_reach or error.problems)
