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
            charts: list[str] = []
            for above in upwards(folder):
                if os.path.isfile(f"{above}/{CHART_FILE}") and (
                    not charts or folder_of(charts[-1]) == joined(above, "charts")
                ):
                    charts.append(above)
            self._charts[folder] = tuple(charts)
        return self._charts[folder]

    def is_under_kustomization(self, folder: str) -> bool:
        if folder not in self._kustomized:
            self._kustomized[folder] = any(map(kustomization_in, upwards(folder)))
        return self._kustomized[folder]


def upwards(folder: str) -> Iterator[str]:
    """`folder` and those above it, as far as the root of its repository."""
    path = os.path.abspath(folder)
    while True:
        yield display_path(path)
        if os.path.exists(os.path.join(path, ".git")) or path == (path := os.path.dirname(path)):
            return
