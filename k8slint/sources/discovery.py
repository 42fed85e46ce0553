"""Turns the paths of a command line into files to read and units to render."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence, Set

from k8slint.config.settings import CONFIG_NAMES, Settings
from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, NamedTuple
from k8slint.parsing.encoding import as_utf8
from k8slint.results import NotChecked
from k8slint.sources.json_schemas import is_json_schema
from k8slint.sources.layout import CHART_FILE, Layout, Standalone, is_worth_reading
from k8slint.workspace.base import Workspace, file_name, folder_of
from k8slint.workspace.disk import Disk
from k8slint.workspace.ignore import PathPatterns, walk

if TYPE_CHECKING:
    from k8slint.sources.units import Tools

_ARGO_KINDS = rb"kind\W+(Application(Set)?|AppProject)\b|argocd\.argoproj\.io/secret-type"


class Inputs(NamedTuple):
    """What the paths and the config name."""

    given: frozenset[str]
    """The files and folders as they were named."""
    files: tuple[str, ...]
    """All that is worth reading there."""
    streams: tuple[str, ...]
    """Pipes, and `-` for standard input."""
    is_whole: bool
    """Only folders were given, so what is not among them is really absent."""
    expects_manifests: bool
    troubles: tuple[str, ...]


class ContextFiles(NamedTuple):
    """Read for what they tell about the others, and not reported on."""

    manifests: tuple[str, ...]
    schemas: frozenset[str]
    json_schemas: tuple[str, ...]
    real_names: frozenset[str]
    troubles: tuple[str, ...]


def find_inputs(
    paths: Sequence[str], settings: Settings, context: ContextFiles, snapshot: Workspace | None = None
) -> Inputs:
    """Folders are listed through `snapshot`, which keeps the lists for the rest of the run."""
    workspace = settings.workspace
    streams = [path for path in paths if path == "-" or (isinstance(workspace, Disk) and workspace.is_pipe(path))]
    named = [path for path in paths or ["."] if path not in streams]
    are_folders = [bool(path) and workspace.is_folder(path) for path in named]
    troubles: list[str] = []
    files = _files(snapshot or workspace, named, settings.exclude, troubles)
    return Inputs(
        given=frozenset(workspace.name(path) for path in named if path),
        files=tuple(path for real_name, path in files.items() if real_name not in context.real_names),
        streams=tuple(dict.fromkeys(streams)),
        is_whole=not streams and all(are_folders),
        expects_manifests=bool(streams) or any(are_folders),
        troubles=tuple(troubles),
    )


def find_context(settings: Settings) -> ContextFiles:
    workspace, troubles = settings.workspace, list[str]()
    schemas = _files(workspace, settings.schemas, PathPatterns(), troubles)
    context = _files(workspace, settings.context, PathPatterns(), troubles) | schemas
    json_schemas = dict.fromkeys(path for path in schemas.values() if is_json_schema(workspace, path))
    manifests = tuple(path for path in context.values() if path not in json_schemas)
    return ContextFiles(
        manifests, frozenset(schemas.values()), tuple(json_schemas), frozenset(context), tuple(troubles)
    )


def _files(workspace: Workspace, paths: Iterable[str], exclude: PathPatterns, troubles: list[str]) -> dict[str, str]:
    """Paths by the file that they lead to, so that a link and its target are read once."""
    found: dict[str, bool] = {}
    for given in paths:
        if not given or workspace.type_of(given) is None:
            troubles.append(workspace.why_absent(given or "an empty path"))
        elif workspace.is_folder(path := workspace.name(given)):
            inside = (pair for pair in walk(workspace, path, exclude, troubles.append) if is_worth_reading(pair[0]))
            found.update(pair for pair in inside if not _is_test_assertion(workspace, pair[0]))
        elif not exclude.match(path):
            found[path] = workspace.resolve(path) != workspace.join(workspace.resolve(folder_of(path)), file_name(path))
    files = {workspace.resolve(path): path for path, is_link in found.items() if is_link}
    return files | {path: path for path, is_link in found.items() if not is_link}


def _is_test_assertion(workspace: Workspace, path: str) -> bool:
    """KUTTL and Chainsaw compare the cluster with these parts of objects, and never apply them."""
    if "assert" not in path or not re.search(r"(?:^|-)assert[-.]", name := file_name(path)):
        return False
    is_step = re.match(r"\d+-assert", name) is not None
    return is_step or workspace.is_file(workspace.join(folder_of(path), "chainsaw-test.yaml"))


def find_deployer_files(
    inputs: Inputs, settings: Settings, snapshot: Workspace | None = None, known: Mapping[str, bool] | None = None
) -> dict[str, list[str]]:
    """The files that name a kind of Flux's or Argo CD's, by the top of their repository.

    The inputs are read through `snapshot`, which keeps them for the rest of the run, unless the answer is `known`.
    """
    workspace = settings.workspace
    has_config = any(workspace.is_file(workspace.join(settings.root, name)) for name in CONFIG_NAMES)
    searched: dict[str, dict[str, None]] = {}
    for path in sorted(inputs.given):
        folder = path if workspace.is_folder(path) else folder_of(path)
        top = workspace.repository(folder) or (
            settings.root if has_config and workspace.below(folder, settings.root) else None
        )
        if top is None:  # The working directory may be anything, such as a home folder, so only the paths are searched.
            top = "." if workspace.below(folder, ".") else folder
            inside = inputs.files if len(inputs.given) == 1 else (f for f in inputs.files if workspace.below(f, path))
            searched.setdefault(top, {}).update(dict.fromkeys(inside))
        elif top not in searched:
            files = (
                inputs.files if inputs.given == {top} else (file for file, _ in walk(workspace, top, settings.exclude))
            )
            searched[top] = dict.fromkeys(filter(is_worth_reading, files))
    readers = dict.fromkeys(inputs.files, snapshot)

    def is_deployer_file(file: str) -> bool:
        if known and file in known:
            return known[file]
        try:
            return names_a_deployer((readers.get(file) or workspace).read(file))
        except K8slintError:
            return False

    return {top: found for top, files in searched.items() if (found := list(filter(is_deployer_file, files)))}


def names_a_deployer(data: bytes) -> bool:
    data = as_utf8(data)
    return b"kustomize.toolkit.fluxcd.io/v" in data or (b"argoproj.io/" in data and bool(re.search(_ARGO_KINDS, data)))


def plan_standalone(inputs: Inputs, deployed: Set[str], settings: Settings, tools: Tools) -> Standalone:
    """Replaces the files of charts and kustomizations with what renders them. `deployed` files are left out."""
    layout = Layout(tools.workspace)
    kustomized = [
        path
        for path in inputs.files
        if path not in deployed and layout.is_under_kustomization(folder_of(path)) and not layout.charts_of(path)
    ]
    if not kustomized:
        return _plan_charts(inputs, deployed, layout, settings, tools)
    from k8slint.sources.kustomize.planning import plan_overlays

    overlays = plan_overlays(kustomized, inputs.given, settings, tools)
    built = {file for unit in overlays.units for file in unit.inputs(tools)} | (set(kustomized) - set(overlays.files))
    charts = _plan_charts(inputs, {*deployed, *built}, layout, settings, tools)
    units, not_checked = (*charts.units, *overlays.units), (*charts.not_checked, *overlays.not_checked)
    return Standalone(charts.files, units, frozenset(overlays.files), not_checked)


def _plan_charts(inputs: Inputs, deployed: Set[str], layout: Layout, settings: Settings, tools: Tools) -> Standalone:
    """A subchart stands alone only if it is asked for by name."""
    configured = {release.chart for release in settings.helm}
    standalone = inputs.given | configured
    plain, parts, not_checked = [], [], []
    for path in inputs.files:
        if layout.charts_of(path):
            parts.append(path)
        elif path in deployed:
            continue
        elif path.endswith(".tgz"):
            not_checked.append(NotChecked(path, "it is packed. Unpack the chart, and name its folder", "render"))
        else:
            plain.append(path)
    found: set[str] = set()
    # Any file that is named in a chart's folder may be one that the templates read.
    for path in (*parts, *(path for path in inputs.files if path in inputs.given)):
        charts = layout.charts_around(folder_of(path))
        found.update(standalone.intersection(charts), charts[-1:] if inputs.given.isdisjoint(charts) else ())
    if settings.helm:
        read = set(inputs.files)
        found.update(release.chart for release in settings.helm if not read.isdisjoint(release.values))
    if not found:
        return Standalone(tuple(plain), not_checked=tuple(not_checked))
    from k8slint.sources.helm.planning import plan_charts

    undeployed = [
        chart for chart in found if chart in configured or tools.workspace.join(chart, CHART_FILE) not in deployed
    ]
    unread = [path for path in parts if path not in deployed]
    planned = plan_charts(sorted(undeployed), unread, plain, inputs.given, settings, tools)
    return planned._replace(not_checked=(*not_checked, *planned.not_checked))
