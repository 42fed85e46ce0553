"""Decides which kustomizations are built, and which files are left to be read as they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Set

from k8slint.config.settings import Settings
from k8slint.results import NotChecked
from k8slint.sources.kustomize.kustomizations import Kustomization
from k8slint.sources.kustomize.render import KustomizeUnit, reader_of
from k8slint.sources.layout import KUSTOMIZATION_FILES, Layout, Standalone
from k8slint.sources.units import Tools
from k8slint.workspace.base import Workspace, file_name, folder_of
from k8slint.workspace.ignore import walk

_UNUSED = "no kustomization in the input uses this Component, so what it changes is not known"


def plan_overlays(kustomized: Sequence[str], given: Set[str], settings: Settings, tools: Tools) -> Standalone:
    """`kustomized` are the input's files at or below a kustomization, and `given` the paths as they were named."""
    workspace = tools.workspace
    real = {path: workspace.join(workspace.resolve(folder_of(path)), file_name(path)) for path in kustomized}
    found = read_all((path for path in kustomized if path not in given), tools)
    # A base that is named beside its overlay is built by itself too.
    asked = {*top_level(found), *(layer for layer in found if layer.folder in given and not layer.is_component)}
    roots = list(asked)
    # A file that is named without its kustomization, as by a hook, stands for the overlays that use it.
    folders = {layer.folder for layer in found}
    changed = frozenset(
        file for path, file in real.items() if path in given or folders.isdisjoint(workspace.upwards(folder_of(file)))
    )

    def unit_of(root: Kustomization) -> KustomizeUnit:
        return KustomizeUnit(
            root.folder, settings.kube_version, settings.namespace, changed=frozenset() if root in asked else changed
        )

    if changed:
        nearby = read_all(_nearby_kustomizations(changed, settings, workspace), tools)
        roots += [root for root in top_level(nearby) if not changed.isdisjoint(unit_of(root).inputs(tools))]
        found += [layer for layer in nearby if not changed.isdisjoint(layer.files)]
    units = [unit_of(root) for root in sorted(set(roots), key=lambda root: root.folder)]
    built, used = _reach(roots), {file for unit in units for file in unit.inputs(tools)}
    not_checked = []
    for component in dict.fromkeys(layer for layer in found if layer not in built):
        used.update(set(component.files) - set(component.resources))
        if component.patches or not component.resources:
            not_checked.append(NotChecked(f"{component.folder}/", _UNUSED, "render"))
    left = tuple(path for path in kustomized if real[path] not in used)
    return Standalone(left, tuple(units), not_checked=tuple(not_checked))


def read_all(files: Iterable[str], tools: Tools) -> list[Kustomization]:
    folders = (folder_of(path) for path in files if file_name(path) in KUSTOMIZATION_FILES)
    return list(dict.fromkeys(filter(None, map(reader_of(tools).at, folders))))


def _nearby_kustomizations(changed: Set[str], settings: Settings, workspace: Workspace) -> Iterator[str]:
    """Those above the files, and those of their repository. Outside one, the config's folder stands in for it."""
    tops = set()
    for folder in {folder_of(path) for path in changed}:
        above = list(workspace.upwards(folder))
        yield from (f"{outer}/{KUSTOMIZATION_FILES[0]}" for outer in above)
        if top := workspace.repository(folder) or (settings.root in above and settings.root):
            tops.add(top)
    layout = Layout(workspace)
    for top in sorted(tops):
        files = (path for path, _ in walk(workspace, top, settings.exclude))
        yield from (path for path in files if path.endswith(KUSTOMIZATION_FILES) and not layout.charts_of(path))


def _reach(layers: Iterable[Kustomization]) -> set[Kustomization]:
    return {inner for layer in layers for inner in layer.reach()}


def top_level(found: list[Kustomization]) -> list[Kustomization]:
    """Those that no other builds. Of a cycle one is taken, so that Kustomize gets to report it."""
    candidates = [layer for layer in found if not layer.is_component]
    named = {inner for candidate in candidates for inner in candidate.reach()[1:]}
    roots = [candidate for candidate in candidates if candidate not in named]
    built = _reach(roots)
    for candidate in candidates:
        if candidate not in built:
            roots.append(candidate)
            built.update(candidate.reach())
    return roots
