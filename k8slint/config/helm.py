"""Reads the `helm` key of the config."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import product

from k8slint.config.cursor import Cursor
from k8slint.config.settings import HelmRelease, Settings
from k8slint.workspace.base import Workspace, folder_of
from k8slint.workspace.globs import matches_glob
from k8slint.workspace.ignore import walk

_KEYS = ("chart", "values", "release-name", "namespace", "api-versions", "set")


def read_releases(entry: Cursor, settings: Settings) -> tuple[HelmRelease, ...]:
    return tuple(release for item in entry.items() for release in _releases(item, settings))


def _releases(item: Cursor, settings: Settings) -> Iterator[HelmRelease]:
    fields = item.mapping(_KEYS, required=("chart",))
    charts = _charts(fields["chart"], settings)
    name, namespace = (fields[key].text() if key in fields else None for key in ("release-name", "namespace"))
    api_versions = fields["api-versions"].texts() if "api-versions" in fields else ()
    assignments = tuple(_assignment(*pair) for pair in fields["set"].mapping().items()) if "set" in fields else ()
    for files in _values_sets(fields["values"]) if "values" in fields else [[]]:
        choices = {chart: [_values_files(file, chart, settings) for file in files] for chart in charts}
        for index, file in enumerate(files):
            if not any(found[index] for found in choices.values()):
                where = charts[0] if len(charts) == 1 else fields["chart"].text()
                file.fail(f"{file.text()} is a file neither in {where} nor beside the config.")
        for chart in charts:
            for values in product(*choices[chart]):
                yield HelmRelease(chart, values, name, namespace, api_versions, assignments)


def _charts(entry: Cursor, settings: Settings) -> list[str]:
    workspace = settings.workspace
    if reason := workspace.refusal(workspace.join(settings.root, f"{entry.text()}/Chart.yaml")):
        entry.fail(f"cannot use {entry.text()}: {reason}.")
    found = _files_matching(workspace, settings.root, f"{entry.text()}/Chart.yaml")
    return list(map(folder_of, found)) or entry.fail(f"{entry.text()} is not a folder with a Chart.yaml.")


def _assignment(key: str, value: Cursor) -> str:
    """The value stays one value, whatever it holds."""
    return f"{key}=" + re.sub(r"[\\,{]", r"\\\g<0>", value.text())


def _values_sets(entry: Cursor) -> list[list[Cursor]]:
    """A list of files is one set, as it is for Helm. A list of lists is several."""
    items = entry.items()
    return [item.items() for item in items] if any(item.is_list for item in items) else [items]


def _values_files(entry: Cursor, chart: str, settings: Settings) -> list[str]:
    """Each file that a glob matches makes a render of its own."""
    workspace = settings.workspace
    for folder in (chart, settings.root):
        if found := _files_matching(workspace, folder, entry.text()):
            return found
    for folder in (chart, settings.root):
        if reason := workspace.refusal(workspace.join(folder, entry.text())):
            entry.fail(f"cannot use {entry.text()}: {reason}.")
    return []


def _files_matching(workspace: Workspace, folder: str, pattern: str) -> list[str]:
    """A file that has the pattern as its very name wins."""
    if workspace.is_file(path := workspace.join(folder, pattern)):
        return [path]
    if not (glob := re.search(r"[^/]*[*?\[{].*", pattern)):
        return []
    top = workspace.join(folder, pattern[: glob.start()] or ".")
    files = walk(workspace, top) if workspace.is_folder(top) else ()
    rest = posixpath.normpath(glob[0])
    return sorted(file for file, _ in files if matches_glob(rest, workspace.below(file, top) or ""))
