"""Finds where each environment starts: the deployers that nothing else in the repository deploys."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from k8slint.config.settings import HelmRelease, Settings
from k8slint.hints import NamedTuple
from k8slint.kube.gitops import APPLICATION, APPLICATION_SET, BOOTSTRAP_SOURCE, FLUX_KUSTOMIZATION, stage_in
from k8slint.sources.argo.applications import directory_files, sources_of
from k8slint.sources.deployers import Tree
from k8slint.sources.discovery import ContextFiles, find_inputs, plan_standalone
from k8slint.sources.flux.deployers import scan_resources
from k8slint.sources.helm.planning import unit_of
from k8slint.sources.kustomize.kustomizations import Kustomization
from k8slint.sources.kustomize.planning import read_all, top_level
from k8slint.sources.kustomize.render import KustomizeUnit, reader_of
from k8slint.sources.layout import Layout
from k8slint.sources.manifests import objects_in
from k8slint.sources.origins import Written, documents_at, mapping
from k8slint.sources.units import Files, Tools, Unit
from k8slint.workspace.base import file_name, folder_of
from k8slint.workspace.ignore import PathPatterns, walk

_ENVIRONMENT_VALUES = re.compile(r"values[-._](.+)\.ya?ml")
_APPLICATION = re.compile(r"(?m)^\s*kind:\s*[\"']?Application(Set)?\b")
_SHARED_VALUES = re.compile(r"values[-._](common|base|global|shared)\.ya?ml")
_NOT_AN_ENVIRONMENT = re.compile(r"(?i)defaults?|schema|.*(example|sample|secret|\.enc|\.sops).*")


class Root(NamedTuple):
    environment: str | None
    """None where each Application's destination gives the name."""
    unit: Unit
    top: str
    """The folder that its deployers' paths start from."""
    is_configured: bool = False


class _WrittenDeployer(NamedTuple):
    file: str
    key: str
    name: str
    spec: Written


def configured_roots(settings: Settings, tools: Tools) -> Iterator[Root]:
    top = tools.workspace.repository(settings.root) or settings.root
    for name, environment in settings.environments.items():
        own = settings.for_environment(name)._replace(helm=environment.helm)
        units: list[Unit] = [unit_of(release, own) for release in environment.helm]
        if environment.paths:
            inputs = find_inputs(environment.paths, own, ContextFiles((), frozenset(), (), frozenset(), ()))
            plan = plan_standalone(
                inputs, frozenset().union(*(unit.inputs(tools) for unit in units)), own._replace(helm=()), tools
            )
            files = [Files(environment.paths[0], plan.files, own.namespace)] if plan.files else []
            units += (*files, *plan.units)
        yield from (Root(name, unit, top, is_configured=True) for unit in units)


class RootFinder:
    def __init__(self, top: str, files: Sequence[str], settings: Settings, tools: Tools) -> None:
        """`files` are those that mention a kind of Flux's or Argo CD's."""
        self._top = top
        self._settings = settings
        self._tools = tools
        self._workspace = tools.workspace
        self._layout = Layout(tools.workspace)
        self._templates = [file for file in files if self._layout.charts_of(file)]
        self._plain = [file for file in files if not self._layout.charts_of(file)]
        self._candidates = [candidate for file in self._plain for candidate in self._candidates_in(file)]
        self._makers: dict[str, set[str]] = defaultdict(set)
        """For each file, the files with a deployer that takes it in."""
        self._deployed_folders: dict[str, set[str]] = defaultdict(set)
        for candidate in self._candidates:
            self._note_products(candidate)

    def roots(self) -> list[Root]:
        unmade = self._unmade()
        flux = list(self._flux_roots([each for each in unmade if each.key == FLUX_KUSTOMIZATION]))
        taken = frozenset().union(*(root.unit.inputs(self._tools) for root in flux))
        argo = [each for each in unmade if each.key != FLUX_KUSTOMIZATION and each.file not in taken]
        return [*flux, *self._argo_roots(argo)]

    def _candidates_in(self, file: str) -> Iterator[_WrittenDeployer]:
        for document in documents_at(self._workspace, file):
            for path, _ in objects_in(document.value):
                at = document.below(*path)
                key = f"{at.text('kind')}.{at.text('apiVersion').partition('/')[0]}"
                if key in (FLUX_KUSTOMIZATION, APPLICATION, APPLICATION_SET):
                    name = f"{at.text('metadata', 'namespace')}/{at.text('metadata', 'name')}"
                    yield _WrittenDeployer(file, key, name, at.below("spec"))

    def _note_products(self, candidate: _WrittenDeployer) -> None:
        """By its paths alone. What only a render can tell is put right afterwards."""
        workspace, spec = self._workspace, candidate.spec
        if candidate.key == FLUX_KUSTOMIZATION and spec.text("sourceRef", "kind") != "ExternalArtifact":
            top = self._top_for(candidate)
            folder = workspace.join(top, spec.text("path").lstrip("/"))
            if (
                workspace.is_folder(folder)
                and workspace.below(folder, top)
                and (folder != top or spec.text("sourceRef", "name") == BOOTSTRAP_SOURCE)
            ):
                has_own = reader_of(self._tools).at(folder) is not None
                self._note(
                    candidate, folder, [folder] if has_own else list(scan_resources(workspace, folder, Tree(top)))
                )
        for source in sources_of(spec) if candidate.key == APPLICATION else ():
            folder = workspace.join(self._top, source.text("path").lstrip("/"))
            is_here = source.text("path") and self._tools.remotes.is_this_repository(source.text("repoURL"), self._top)
            if is_here and workspace.is_folder(folder) and workspace.below(folder, self._top):
                has_own = reader_of(self._tools).at(folder) is not None and not source.entries("directory")
                self._note(
                    candidate,
                    folder if has_own else None,
                    [folder] if has_own else directory_files(workspace, folder, source.below("directory")),
                )

    def _note(self, maker: _WrittenDeployer, folder: str | None, resources: Sequence[str]) -> None:
        if folder:
            self._deployed_folders[folder].add(maker.file)
        for path in resources:
            layer = reader_of(self._tools).at(path)
            for file in [file for each in layer.reach() for file in each.files] if layer else [path]:
                self._makers[file].add(maker.file)

    def _unmade(self) -> list[_WrittenDeployer]:
        """Those that only their own file deploys. Of a cycle, one is taken."""
        files = list(dict.fromkeys(candidate.file for candidate in self._candidates))
        # A deployer that lies in a deployed folder, but that no kustomization there lists, has been switched off.
        makers = {file: (self._makers.get(file) or self._makers_around(file)) - {file} for file in files}
        roots = [file for file in files if not makers[file]]
        reached = set(roots)
        while left := [file for file in files if file not in reached]:
            if not (made := [file for file in left if makers[file] & reached]):
                in_cycle = [file for file in left if any(file in makers[other] for other in left)]
                roots += (made := [min(in_cycle or left, key=lambda file: (file.count("/"), file))])
            reached.update(made)
        return [candidate for candidate in self._candidates if candidate.file in set(roots)]

    def _makers_around(self, file: str) -> set[str]:
        return {
            maker
            for folder in self._workspace.upwards(folder_of(file))
            for maker in self._deployed_folders.get(folder, ())
        }

    def _top_for(self, candidate: _WrittenDeployer) -> str:
        """A folder may hold a whole repository of its own, as an example does."""
        workspace, outside = self._workspace, re.sub(r"(^|/)clusters/.*", r"\1clusters", folder_of(candidate.file))
        above = [folder for folder in workspace.upwards(folder_of(outside)) if workspace.below(folder, self._top)]
        paths = {folder: workspace.join(folder, candidate.spec.text("path").lstrip("/")) for folder in reversed(above)}
        return next((folder for folder, path in paths.items() if self._workspace.is_folder(path)), self._top)

    def _overlays_of(self, file: str) -> list[Kustomization] | None:
        """The top-level overlays that build a file. None for a patch, or a part of a Component."""
        if not self._layout.is_under_kustomization(folder_of(file)):
            return []
        overlays, parts = self._workspace.once(_kustomized_files, self._tools, self._top, self._settings.exclude)
        return overlays.get(file) or (None if file in parts else [])

    def _flux_roots(self, candidates: Sequence[_WrittenDeployer]) -> Iterator[Root]:
        tops: dict[str, list[str]] = defaultdict(list)
        starts: dict[str, dict[str | Kustomization, None]] = defaultdict(dict)
        found = [(candidate, start) for candidate in candidates for start in self._flux_starts(candidate)]
        clusters = self._cluster_folders((candidate.name, _folder_of(start)) for candidate, start in found)
        for candidate, start in found:
            starts[folder := clusters[_folder_of(start)]][start] = None
            starts[folder] |= dict.fromkeys(self._own_source(candidate, start))
            tops[folder].append(self._top_for(candidate))
        for folder in sorted(starts, reverse=True):
            outer = (
                each
                for each in self._workspace.upwards(folder)
                if each in starts and each not in (folder, *tops[folder])
            )
            if above := next(outer, None):
                starts[above] |= starts.pop(folder)
        for folder, name in self._names(list(starts)).items():
            top = max(tops[folder], key=len)
            yield from (
                Root(name, unit, top)
                for unit in self._units([*starts[folder], *self._beside(folder, top)], folder, name)
            )

    def _flux_starts(self, candidate: _WrittenDeployer) -> Sequence[str | Kustomization]:
        """A patch counts only if it points a shared Kustomization at the overlay that it is part of."""
        own = (folder for folder, makers in self._deployed_folders.items() if candidate.file in makers)
        layers = filter(None, map(reader_of(self._tools).at, own))
        if patched := [layer for layer in layers if any(candidate.file in each.patches for each in layer.reach())]:
            return patched
        overlays = self._overlays_of(candidate.file)
        is_whole = candidate.spec.text("sourceRef", "name") and overlays is not None
        return overlays or ([candidate.file] if is_whole else [])

    def _own_source(self, candidate: _WrittenDeployer, start: str | Kustomization) -> Iterator[str]:
        """A root may deploy its own GitRepository, which somebody then applied by hand the first time."""
        held = {start} if isinstance(start, str) else {file for layer in start.reach() for file in layer.files}
        kind, name = (candidate.spec.text("sourceRef", key) for key in ("kind", "name"))
        made = (file for file, makers in self._makers.items() if candidate.file in makers and file not in held)
        for file in made if name != BOOTSTRAP_SOURCE else ():
            for top in documents_at(self._workspace, file):
                if (top.text("kind"), top.text("metadata", "name")) == (kind, name) and top.text("spec", "url"):
                    yield file

    def _cluster_folders(self, deployers: Iterable[tuple[str, str]]) -> dict[str, str]:
        """For each deployer's folder. clusters/NAME is one cluster, unless its folders repeat a deployer's name."""
        groups: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for name, folder in deployers:
            usual = re.match(r"(?:.*/)?clusters/[^/]+", folder)
            groups[usual[0] if usual else folder].add((name, folder))
        clusters = {}
        for group, members in groups.items():
            is_one_cluster = len({name for name, _ in members}) == len(members)
            for _, folder in members:
                is_bootstrap = file_name(folder) == BOOTSTRAP_SOURCE and folder != self._top
                clusters[folder] = folder_of(folder) if is_bootstrap else group if is_one_cluster else folder
        return clusters

    def _beside(self, folder: str, top: str) -> Iterator[str | Kustomization]:
        """Flux applies the rest of a cluster's folder too."""
        if reader_of(self._tools).at(folder):
            return
        for path in scan_resources(self._workspace, folder, Tree(top)):
            layer = reader_of(self._tools).at(path)
            is_near = folder != top or (folder_of(path) == top and not layer)
            file = layer.file if layer else path
            if is_near and not (
                self._makers.get(file) or self._layout.charts_of(file) or self._settings.exclude.match(file)
            ):
                yield layer or path

    def _argo_roots(self, candidates: Sequence[_WrittenDeployer]) -> Iterator[Root]:
        charts = {
            file: (name, chart)
            for chart in self._charts_with_applications()
            for file, name in self._environments_of(chart)
        }
        starts: dict[str | None, dict[str | Kustomization, None]] = defaultdict(dict)
        for candidate in candidates:
            overlays = self._overlays_of(candidate.file)
            if overlays and len(overlays) > 1:  # Each has the same Applications, so each is for an Argo CD of its own.
                for folder, name in self._names([overlay.folder for overlay in overlays]).items():
                    starts[name] |= dict.fromkeys(overlay for overlay in overlays if overlay.folder == folder)
            elif overlays:
                starts[None][overlays[0]] = None
            elif overlays is not None and (candidate.spec.entries("destination") or candidate.spec.entries("template")):
                names = {charts.pop(file)[0] for file in self._values_files(candidate) if file in charts}
                is_alone = sum(other.file == candidate.file for other in candidates) == 1
                starts[names.pop() if len(names) == 1 and is_alone else None][candidate.file] = None
        named = {start for name, own in starts.items() if name for start in own}
        if plain := [start for start in starts.pop(None, ()) if start not in named]:
            others = list(self._projects_and_clusters())
            for stage, group in self._by_argo_cd(plain, candidates).items():
                near = (file for file in others if stage is None or self._stage_of(file) in (None, stage))
                starts[stage] |= dict.fromkeys([*group, *near])
        for environment, own in starts.items():
            yield from (Root(environment, unit, self._top) for unit in self._units(list(own), None, environment))
        for file, (name, chart) in charts.items():
            release = HelmRelease(chart, (*filter(self._is_shared, self._values_of(chart)), file))
            yield Root(name, unit_of(release, self._settings.for_environment(name)), self._top)

    def _by_argo_cd(
        self, starts: Sequence[str | Kustomization], candidates: Sequence[_WrittenDeployer]
    ) -> dict[str | None, list[str | Kustomization]]:
        """If prod/ and dev/ have an Application of one name for one destination, each is for an Argo CD of its own."""
        stages = defaultdict(set)
        for each in candidates:
            cluster = each.spec.text("destination", "server") or each.spec.text("destination", "name")
            if cluster and (stage := self._stage_of(each.file)):
                stages[each.name, cluster, each.spec.text("destination", "namespace")].add(stage)
        is_split = any(len(own) > 1 for own in stages.values())
        groups = defaultdict(list)
        for start in starts:
            groups[self._stage_of(start if isinstance(start, str) else start.file) if is_split else None].append(start)
        return groups

    def _stage_of(self, file: str) -> str | None:
        return stage_in(self._workspace.below(file, self._top) or "") or None

    def _values_files(self, candidate: _WrittenDeployer) -> Iterator[str]:
        for source in sources_of(candidate.spec):
            for item in source.items("helm", "valueFiles"):
                yield self._workspace.join(self._workspace.join(self._top, source.text("path")), item.text())

    def _projects_and_clusters(self) -> Iterator[str]:
        with_deployers = {candidate.file for candidate in self._candidates}
        for file in self._plain:
            is_free = file not in with_deployers and not self._makers.get(file) and self._overlays_of(file) == []
            if is_free and any(
                top.text("kind") in ("AppProject", "Secret") for top in documents_at(self._workspace, file)
            ):
                yield file

    def _charts_with_applications(self) -> list[str]:
        templates = (file for file in self._templates if _APPLICATION.search(self._workspace.source(file).text))
        return list(dict.fromkeys(self._layout.charts_of(file)[-1] for file in templates))

    def _environments_of(self, chart: str) -> Iterator[tuple[str, str]]:
        """Each values file that stands for an environment, with that one's name."""
        for file in self._values_of(chart):
            name = _ENVIRONMENT_VALUES.fullmatch(file_name(file))
            is_other = not name or _NOT_AN_ENVIRONMENT.fullmatch(name[1]) or self._is_shared(file)
            if name and not (is_other or self._settings.exclude.match(file)):
                yield file, name[1]

    def _is_shared(self, file: str) -> bool:
        """As values-common.yaml is by all environments. But one that says `name: base` is an environment itself."""
        name = _SHARED_VALUES.fullmatch(file_name(file))
        if name is None:
            return False
        return all(name[1] not in mapping(top.value).values() for top in documents_at(self._workspace, file))

    def _values_of(self, chart: str) -> list[str]:
        return [
            self._workspace.join(chart, name)
            for name in sorted(self._workspace.list(chart))
            if name.startswith("values")
        ]

    def _units(self, starts: Sequence[str | Kustomization], folder: str | None, name: str | None) -> Iterator[Unit]:
        settings = self._settings.for_environment(name)
        by_folder = defaultdict(list)
        for start in dict.fromkeys(starts):
            if isinstance(start, str):
                by_folder[folder or folder_of(start)].append(start)
            else:
                yield KustomizeUnit(start.folder, settings.kube_version, settings.namespace, is_deployed=True)
        yield from (Files(each, tuple(files), settings.namespace) for each, files in by_folder.items())

    def _names(self, folders: Sequence[str]) -> dict[str, str]:
        """Each folder's own name, with those of the folders above it where that is not enough."""
        steps = {folder: self._workspace.absolute(folder).replace("\\", "/").split("/") for folder in sorted(folders)}
        names = {}
        for folder, own in steps.items():
            rivals = [other for other in steps.values() if other is not own]
            count = next(
                count for count in range(1, len(own) + 1) if all(other[-count:] != own[-count:] for other in rivals)
            )
            names[folder] = "-".join(own[-count:])
        return names


def _folder_of(start: str | Kustomization) -> str:
    return folder_of(start) if isinstance(start, str) else start.folder


def _kustomized_files(tools: Tools, top: str, exclude: PathPatterns) -> tuple[dict[str, list[Kustomization]], set[str]]:
    """The top-level overlays by each of their resources, and every file that some kustomization names."""
    layers = read_all((file for file, _ in walk(tools.workspace, top, exclude)), tools)
    overlays = defaultdict(list)
    for overlay in top_level(layers):
        for file in {file for layer in overlay.reach() for file in layer.resources}:
            overlays[file].append(overlay)
    return overlays, {file for layer in layers for file in layer.files}
