"""Decides which kustomizations are built, and which files are left to be read as they are."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from k8slint.config.settings import Settings, display_path
from k8slint.results import NotChecked
from k8slint.sources.kustomize.kustomizations import Kustomization, Kustomizations
from k8slint.sources.kustomize.render import KustomizeRender
from k8slint.sources.layout import KUSTOMIZATION_FILES, Layout, folder_of, is_part_of_chart, is_within, upwards
from k8slint.sources.walk import walk

if TYPE_CHECKING:
    from k8slint.sources.discovery import Inputs


def plan_overlays(inputs: "Inputs", kustomized: list[str], given: set[str], settings: Settings) -> None:
    """`kustomized` are the input's files at or below a kustomization, and `given` the paths as they were named."""
    reader = Kustomizations()
    real = {path: _real(path) for path in kustomized}
    walked = [path for path in kustomized if path not in given]
    found = _read_all(walked, reader)
    asked = [kustomization for kustomization in found if kustomization.folder in given]
    roots = _roots(found)
    # A base that is named beside its overlay is built by itself too.
    roots += [kustomization for kustomization in asked if not kustomization.is_component]

    # A file that is named alone, or by way of a folder inside a kustomization, stands for the overlays that use it.
    known = _files_of(found)
    if changed := {real[path] for path in kustomized if path in given or _is_below(path, found, known, real)}:
        around = _read_all(_nearby_files(changed, settings), reader)
        roots += [root for root in _roots(around) if not changed.isdisjoint(_files_of([root]))]
        found += [inner for inner in _reach(around) if not changed.isdisjoint(inner.files)]

    roots = sorted(set(roots), key=lambda root: root.folder)
    inputs.renders += [KustomizeRender(root, settings.namespace) for root in roots]
    built = set(_reach(roots))
    used = _files_of(roots)
    for unused in dict.fromkeys(kustomization for kustomization in found if kustomization not in built):
        used.update((unused.file, *unused.patches, *unused.other_files))
        if unused.patches or not unused.resources:
            reason = "no kustomization in the input uses this Component, so what it changes is not known"
            inputs.not_checked.append(NotChecked(f"{unused.folder}/", reason, "render"))
    inputs.files = [path for path in inputs.files if real.get(path, path) not in used]
    inputs.strays.update(kustomized)


def _is_below(path: str, found: list[Kustomization], known: set[str], real: dict[str, str]) -> bool:
    return real[path] not in known and not any(is_within(real[path], inner.folder) for inner in found)


def _real(path: str) -> str:
    folder, name = os.path.split(path)
    return display_path(os.path.join(os.path.realpath(folder), name))


def _read_all(files: Iterable[str], reader: Kustomizations) -> list[Kustomization]:
    folders = (folder_of(path) for path in files if path.rpartition("/")[2] in KUSTOMIZATION_FILES)
    return list(dict.fromkeys(filter(None, map(reader.at, folders))))


def _nearby_files(changed: set[str], settings: Settings) -> Iterable[str]:
    """The files of the repository, or outside one, those of the working directory and of the changed files' bases."""
    tops = set()
    for folder in {folder_of(path) for path in changed}:
        above = list(upwards(folder))
        if os.path.exists(f"{above[-1]}/.git"):
            tops.add(above[-1])
        else:
            tops.add(settings.root if settings.root in above else folder)
        yield from (f"{outer}/{KUSTOMIZATION_FILES[0]}" for outer in above)
    layout = Layout()
    for top in sorted(tops):
        for path in walk(top, settings.exclude, lambda _trouble: None):
            if path.endswith(KUSTOMIZATION_FILES):
                charts = layout.charts_around(folder_of(path))
                if not (charts and is_part_of_chart(path, charts[0])):
                    yield path


def _reach(kustomizations: Iterable[Kustomization]) -> list[Kustomization]:
    return list(dict.fromkeys(inner for kustomization in kustomizations for inner in kustomization.reach()))


def _files_of(kustomizations: Iterable[Kustomization]) -> set[str]:
    return {path for inner in _reach(kustomizations) for path in inner.files}


def _roots(found: list[Kustomization]) -> list[Kustomization]:
    """Those that no other builds. Of a cycle one is taken, so that Kustomize gets to report it."""
    candidates = [kustomization for kustomization in found if not kustomization.is_component]
    named = {inner for candidate in candidates for inner in candidate.reach()[1:]}
    roots = [candidate for candidate in candidates if candidate not in named]
    built = set(_reach(roots))
    for candidate in candidates:
        if candidate not in built:
            roots.append(candidate)
            built.update(candidate.reach())
    return roots
