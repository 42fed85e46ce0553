"""Tells from names alone which files belong to a chart or lie under a kustomization. Every run does this."""

from __future__ import annotations

from k8slint.hints import TYPE_CHECKING, NamedTuple
from k8slint.results import NotChecked
from k8slint.workspace.base import Workspace, file_name, folder_of

if TYPE_CHECKING:
    from k8slint.sources.units import Unit

CHART_FILE = "Chart.yaml"
KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
_MARKS = frozenset(map(str.lower, (CHART_FILE, *KUSTOMIZATION_FILES)))
_CHART_FOLDERS = ("templates", "crds", "charts", "files", "ci")


class Standalone(NamedTuple):
    """How to read what no environment deploys."""

    files: tuple[str, ...]
    units: tuple[Unit, ...] = ()
    strays: frozenset[str] = frozenset()
    """Those of `files` that lie under a kustomization, and so may be patches."""
    not_checked: tuple[NotChecked, ...] = ()


def kustomization_in(workspace: Workspace, folder: str) -> str | None:
    return next(filter(workspace.is_file, (workspace.join(folder, name) for name in KUSTOMIZATION_FILES)), None)


def is_worth_reading(path: str) -> bool:
    return path.lower().endswith(MANIFEST_SUFFIXES) or file_name(path) in KUSTOMIZATION_FILES


def is_extra_values(path_in_chart: str) -> bool:
    """As values-prod.yaml, prod-values.yaml, values/prod.yaml or ci/big.yaml."""
    folder, _, name = path_in_chart.rpartition("/")
    first, stem = folder.partition("/")[0], name.rpartition(".")[0]
    if first in ("values", "ci"):
        return True
    is_named_so = stem.startswith("values") or stem.endswith("values")
    return is_named_so and first not in _CHART_FOLDERS and path_in_chart != "values.yaml"


class Layout:
    """Remembers its answers, since thousands of files share a few folders."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._charts: dict[str, tuple[str, ...]] = {}
        self._kustomized: dict[str, bool] = {}

    def charts_of(self, path: str) -> tuple[str, ...]:
        """As `charts_around`, for a file. A chart's folder may also hold manifests of their own, as in examples/."""
        if not (charts := self.charts_around(folder_of(path))):
            return ()
        first = (self._workspace.below(path, charts[0]) or "").partition("/")[0]
        return charts if first in (CHART_FILE, *_CHART_FOLDERS) or first.startswith("values") else ()

    def charts_around(self, folder: str) -> tuple[str, ...]:
        """The chart that holds `folder`, then each chart that has the last as a subchart."""
        if folder not in self._charts:
            above = self._workspace.parent(folder)
            outer = self.charts_around(above) if above else ()
            if self._may_have_marks(folder) and self._workspace.is_file(f"{folder}/{CHART_FILE}"):
                is_subchart = bool(outer) and folder_of(folder) == self._workspace.join(outer[0], "charts")
                outer = (folder, *outer) if is_subchart else (folder,)
            self._charts[folder] = outer
        return self._charts[folder]

    def is_under_kustomization(self, folder: str) -> bool:
        if folder not in self._kustomized:
            above = self._workspace.parent(folder)
            is_here = self._may_have_marks(folder) and kustomization_in(self._workspace, folder)
            self._kustomized[folder] = bool(is_here or (above and self.is_under_kustomization(above)))
        return self._kustomized[folder]

    def _may_have_marks(self, folder: str) -> bool:
        """Some file systems ignore letter case."""
        names = self._workspace.if_listed(folder)
        return names is None or not _MARKS.isdisjoint(map(str.lower, names))
