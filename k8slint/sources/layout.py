"""Tells from names alone which files belong to a chart or lie under a kustomization. Every run does this."""

import os
import posixpath
from collections.abc import Iterator

from k8slint.config.settings import display_path

CHART_FILE = "Chart.yaml"
KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_CHART_FOLDERS = ("templates", "crds", "charts", "files", "ci")


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def joined(folder: str, path: str) -> str:
    return display_path(os.path.join(folder, path))


def kustomization_in(folder: str) -> str | None:
    return next((joined(folder, name) for name in KUSTOMIZATION_FILES if os.path.isfile(f"{folder}/{name}")), None)


class Layout:
    """Remembers its answers, since thousands of files share a few folders."""

    def __init__(self) -> None:
        self._charts: dict[str, tuple[str, ...]] = {}
        self._kustomized: dict[str, bool] = {}

    def charts_of(self, path: str) -> tuple[str, ...]:
        """As `charts_around`, for a file. A chart's folder may also hold manifests of their own, as in examples/."""
        charts = self.charts_around(folder_of(path))
        first = display_path(path, charts[0]).partition("/")[0] if charts else ""
        return charts if first in (CHART_FILE, *_CHART_FOLDERS) or first.startswith("values") else ()

    def charts_around(self, folder: str) -> tuple[str, ...]:
        """The chart that holds `folder`, then each chart that has the last as a subchart."""
        if folder not in self._charts:
            above = _parent(folder)
            outer = self.charts_around(above) if above else ()
            if os.path.isfile(f"{folder}/{CHART_FILE}"):
                is_subchart = bool(outer) and folder_of(folder) == joined(outer[0], "charts")
                outer = (folder, *outer) if is_subchart else (folder,)
            self._charts[folder] = outer
        return self._charts[folder]

    def is_under_kustomization(self, folder: str) -> bool:
        if folder not in self._kustomized:
            above = _parent(folder)
            self._kustomized[folder] = bool(kustomization_in(folder) or (above and self.is_under_kustomization(above)))
        return self._kustomized[folder]


def upwards(folder: str) -> Iterator[str]:
    """`folder` and those above it, as far as the root of its repository."""
    above: str | None = display_path(folder)
    while above:
        yield above
        above = _parent(above)


def _parent(folder: str) -> str | None:
    if os.path.exists(f"{folder}/.git"):
        return None
    above = display_path(f"{folder}/..")
    return None if above == folder else above
