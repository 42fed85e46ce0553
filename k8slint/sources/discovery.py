"""Turns the paths of a command line into things to read and things to render."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from k8slint.config.settings import PathPatterns, Settings, display_path
from k8slint.results import NotChecked
from k8slint.sources.json_schemas import is_json_schema
from k8slint.sources.layout import KUSTOMIZATION_FILES, Layout, folder_of
from k8slint.sources.walk import walk

if TYPE_CHECKING:
    from k8slint.sources.renders import Render

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


class Inputs:
    def __init__(self) -> None:
        self.files: list[str] = []
        self.strays: set[str] = set()
        """Those of `files` that lie under a kustomization, and so may be patches."""
        self.context_files: list[str] = []
        """Read for what they tell about the others, and not reported on."""
        self.schema_files: set[str] = set()
        self.json_schemas: list[str] = []
        self.charts: list[str] = []
        """The charts' folders, without their subcharts."""
        self.renders: list[Render] = []
        self.reads_stdin = False
        self.is_whole = True
        """Only folders were given, so what is not among them is really absent."""
        self.expects_manifests = False
        self.not_checked: list[NotChecked] = []
        self.troubles: list[str] = []


def discover(paths: Sequence[str], settings: Settings) -> Inputs:
    inputs = Inputs()
    named = [path for path in paths or ["."] if path != "-"]
    inputs.reads_stdin = "-" in paths
    inputs.is_whole = not inputs.reads_stdin and all(map(os.path.isdir, named))
    inputs.expects_manifests = inputs.reads_stdin or any(map(os.path.isdir, named))
    files = _files(named, settings.exclude, inputs)
    schemas = _files(settings.schemas, PathPatterns(), inputs)
    context = _files(settings.context, PathPatterns(), inputs) | schemas
    inputs.files = [path for identity, path in files.items() if identity not in context]
    inputs.schema_files = set(schemas.values())
    inputs.json_schemas = list(filter(is_json_schema, schemas.values()))
    unparsed = set(inputs.json_schemas)
    inputs.context_files = [path for path in context.values() if path not in unparsed]

    layout = Layout()
    given = {display_path(path) for path in named if path}
    _take_charts(inputs, given, layout, settings)
    _take_overlays(inputs, given, layout, settings)
    return inputs


def _files(paths: Iterable[str], exclude: PathPatterns, inputs: Inputs) -> dict[str, str]:
    """Paths by the file that they lead to, so that a link and its target are read once."""
    found: list[str] = []
    for given in paths:
        if trouble := _why_out_of_reach(given):
            inputs.troubles.append(trouble)
        elif os.path.isdir(path := display_path(given)):
            found += filter(_is_worth_reading, walk(path, exclude, inputs.troubles.append))
        elif not exclude.match(path):
            found.append(path)
    links = {path for path in found if os.path.islink(path)}
    files = {display_path(os.path.realpath(path)): path for path in found if path in links}
    return files | {path: path for path in found if path not in links}


def _why_out_of_reach(path: str) -> str | None:
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return f"{path or 'an empty path'} does not exist"
    except OSError as error:
        return f"cannot read {path}: {error.strerror}"
    return None


def _is_worth_reading(path: str) -> bool:
    return path.lower().endswith(MANIFEST_SUFFIXES) or path.rpartition("/")[2] in KUSTOMIZATION_FILES


def _take_charts(inputs: Inputs, given: set[str], layout: Layout, settings: Settings) -> None:
    """Replaces the files of charts with the charts. A subchart stands alone only if it is asked for by name."""
    standalone = given | {release.chart for release in settings.helm}
    found: set[str] = set()
    plain, parts = [], []
    for path in inputs.files:
        if layout.charts_of(path):
            parts.append(path)
        elif path.endswith(".tgz"):
            inputs.not_checked.append(NotChecked(path, "it is packed. Unpack the chart, and name its folder", "render"))
        else:
            plain.append(path)
    # Any file that is named in a chart's folder may be one that the templates read.
    for path in (*parts, *given.intersection(plain)):
        charts = layout.charts_around(folder_of(path))
        found.update(standalone.intersection(charts), charts[-1:] if given.isdisjoint(charts) else ())
    if settings.helm:
        read = set(inputs.files)
        found.update(release.chart for release in settings.helm if not read.isdisjoint(release.values))
    inputs.files, inputs.charts = plain, sorted(found)

    if found:
        from k8slint.sources.helm.planning import plan_charts

        plan_charts(inputs, parts, given, settings)
    elif inputs.expects_manifests and (settings.values or settings.set_values):
        inputs.troubles.append("--values and --set are for Helm charts, and the paths given hold none")


def _take_overlays(inputs: Inputs, given: set[str], layout: Layout, settings: Settings) -> None:
    """Replaces the files that kustomizations use with the overlays to build."""
    kustomized = [path for path in inputs.files if layout.is_under_kustomization(folder_of(path))]
    if kustomized:
        from k8slint.sources.kustomize.planning import plan_overlays

        plan_overlays(inputs, kustomized, given, settings)
