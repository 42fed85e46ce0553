"""Reads the `helm` key of the config."""

import os
from collections.abc import Iterator

from k8slint.config.cursor import Cursor
from k8slint.config.settings import HelmRelease, Settings, display_path

_KEYS = ("chart", "values", "release-name", "namespace", "api-versions")


def read_releases(entry: Cursor, settings: Settings) -> tuple[HelmRelease, ...]:
    return tuple(release for item in entry.items() for release in _releases(item, settings.root))


def _releases(item: Cursor, root: str) -> Iterator[HelmRelease]:
    fields = item.mapping(_KEYS, required=("chart",))
    chart = display_path(os.path.join(root, fields["chart"].text()))
    if not os.path.isfile(f"{chart}/Chart.yaml"):
        fields["chart"].fail(f"{fields['chart'].text()} is not a folder with a Chart.yaml.")
    name, namespace = (fields[key].text() if key in fields else None for key in ("release-name", "namespace"))
    api_versions = fields["api-versions"].texts() if "api-versions" in fields else ()
    for files in _values_sets(fields["values"]) if "values" in fields else [[]]:
        yield HelmRelease(
            chart, tuple(_values_file(file, chart, root) for file in files), name, namespace, api_versions
        )


def _values_sets(entry: Cursor) -> list[list[Cursor]]:
    """A list of files is one set, as it is for Helm. A list of lists is several."""
    items = entry.items()
    return [item.items() for item in items] if any(item.is_list for item in items) else [items]


def _values_file(entry: Cursor, chart: str, root: str) -> str:
    paths = [path for folder in (chart, root) if os.path.isfile(path := os.path.join(folder, entry.text()))]
    if not paths:
        entry.fail(f"{entry.text()} is a file neither in {chart} nor beside the config.")
    return display_path(paths[0])
