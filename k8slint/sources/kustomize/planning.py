"""Decides which kustomizations are built, and which files are left to be read as they are."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from k8slint.config.settings import Settings, display_path
from k8slint.results import NotChecked
from k8slint.sources.kustomize.kustomizations import Kustomization, Kustomizations
from k8slint.sources.kustomize.render import KustomizeRender
from k8slint.sources.layout import KUSTOMIZATION_FILES, Layout, folder_of, upwards
from k8slint.sources.walk import walk

if TYPE_CHECKING:
    from k8slint.sources.discovery import Inputs

_UNUSED = "no kustomization in the input uses this Component, so what it changes is not known"


def plan_overlays(inputs: "Inputs", kustomized: list[str], given: set[str], settings: Settings) -> None:
    """`kustomized` are the input's files at or below a kustomization, and `given` the paths as they were named."""
    reader = Kustomizations()
    real = {path: _in_real_folder(path) for path in kustomized}
    found = _read_all((path for path in kustomized if path not in given), reader)
    # A base that is named beside its overlay is built by itself too.
    asked = {*_roots(found), *(layer for layer in found if layer.folder in given and not layer.is_component)}
    roots = list(asked)

    # A file that is named without its kustomization, as by a hook, stands for the overlays that use it.
    folders = {layer.folder for layer in found}
    changed = {file for path, file in real.items() if path in given or folders.isdisjoint(upwards(folder_of(file)))}
    if changed:
        nearby = _read_all(_nearby_kustomizations(changed, settings), reader)
        roots += [root for root in _roots(nearby) if not changed.isdisjoint(_files_of([root]))]
        found += [layer for layer in nearby if not changed.isdisjoint(layer.files)]

    roots = sorted(set(roots), key=lambda root: root.folder)
    inputs.renders += [KustomizeRender(root, settings.namespace, set() if root in asked else changed) for root in roots]
    built, used = _reach(roots), _files_of(roots)
    for component in dict.fromkeys(layer for layer in found if layer not in built):
        used.update(set(component.files) - set(component.resources))
        if component.patches or not component.resources:
            inputs.not_checked.append(NotChecked(f"{component.folder}/", _UNUSED, "render"))
    inputs.files = [path for path in inputs.files if real.get(path, path) not in used]
    inputs.strays.update(set(kustomized).intersection(inputs.files))


def _in_real_folder(path: str) -> str:
    folder, name = os.path.split(path)
    return display_path(os.path.join(os.path.realpath(folder), name))


def _read_all(files: Iterable[str], reader: Kustomizations) -> list[Kustomization]:
    folders = (folder_of(path) for path in files if path.rpartition("/")[2] in KUSTOMIZATION_FILES)
    return list(dict.fromkeys(filter(None, map(reader.at, folders))))


def _nearby_kustomizations(changed: set[str], settings: Settings) -> Iterator[str]:
    """Those above the files, and those of their repository. Outside one, the config's folder stands in for it."""
    tops = set()
    for folder in {folder_of(path) for path in changed}:
        above = list(upwards(folder))
        yield from (f"{outer}/{KUSTOMIZATION_FILES[0]}" for outer in above)
        if os.path.exists(f"{above[-1]}/.git"):
            tops.add(above[-1])
        elif settings.root in above:
            tops.add(settings.root)
    layout = Layout()
    for top in sorted(tops):
        files = walk(top, settings.exclude, lambda _trouble: None)
        yield from (path for path in files if path.endswith(KUSTOMIZATION_FILES) and not layout.charts_of(path))


def _reach(layers: Iterable[Kustomization]) -> set[Kustomization]:
    return {inner for layer in layers for inner in layer.reach()}


def _files_of(layers: Iterable[Kustomization]) -> set[str]:
    return {path for inner in _reach(layers) for path in inner.files}


def _roots(found: list[Kustomization]) -> list[Kustomization]:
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
