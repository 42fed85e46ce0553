"""Runs `kustomize build` for one overlay, on a copy of the files that it names."""

from __future__ import annotations

import copy
import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from k8slint.errors import K8slintError
from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import dig
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.kustomize.errors import explained
from k8slint.sources.kustomize.kustomizations import Kustomization, Kustomizations, each, in_copy
from k8slint.sources.kustomize.origin import OverlayOrigin
from k8slint.sources.kustomize.replay import Replay
from k8slint.sources.kustomize.unmatched import Suspect, causes_of, idle_entries, unreadable_files
from k8slint.sources.layout import MANIFEST_SUFFIXES
from k8slint.sources.origins import FileOrigin, Written, documents_in, sequence
from k8slint.sources.secrets import find_secrets, secrets_in_document
from k8slint.sources.units import (
    JOB_FOLDER,
    NOT_INSTALLED,
    Job,
    Program,
    Rendered,
    RenderError,
    Salvage,
    Task,
    Tools,
    Trace,
    Unit,
    with_cures,
)
from k8slint.store import RemoteChart
from k8slint.workspace.base import file_name
from k8slint.workspace.views import Snapshot

KUSTOMIZE = Program(
    (("kustomize", "build"), ("kubectl", "kustomize")),
    "https://kubectl.docs.kubernetes.io/installation/kustomize/",
    # Git is allowed no protocol, in case a later Kustomize knows a remote form that we do not.
    (("KUBECONFIG", os.devnull), ("KUBERC", "off"), ("GIT_ALLOW_PROTOCOL", "none")),
)
_MOST_OBSTACLES = 5


class KustomizeUnit(NamedTuple):
    folder: str
    kube_version: int
    namespace: str | None = None
    edits: tuple[tuple[str, Written], ...] = ()
    """What a deployer adds to the kustomization: each key with its value."""
    base: Unit | None = None
    """Its output is the one resource, as for a post-renderer. The folder is then only a name."""
    is_deployed: bool = False
    """Flux lets it read any file of the repository, and Argo CD may be set to. Either may have plug-ins."""
    changed: frozenset[str] = frozenset()
    """The files for whose sake alone it is built, if it was not asked for as a whole."""

    @property
    def name(self) -> str:
        return self.base.name if self.base else f"kustomize build {self.folder}"

    def inputs(self, tools: Tools) -> frozenset[str]:
        workspace, root = tools.workspace, self.root(tools)
        files = [workspace.original(file) for layer in root.reach() for file in layer.files]
        releases = (unit.inputs(tools) for _, unit in self._releases(tools) if not isinstance(unit, str))
        return frozenset((*files, *map(workspace.resolve, files))).union(*releases)

    def render(self, tools: Tools) -> Rendered:
        workspace, root = tools.workspace, self.root(tools)
        if obstacles := root.all_obstacles():
            cause = "\n".join(obstacle.reason for obstacle in obstacles[:_MOST_OBSTACLES])
            if all(obstacle.is_remote for obstacle in obstacles):
                raise RenderError(obstacles[0].reason, is_out_of_reach=True)
            if self.is_deployed and all(obstacle.is_remote or obstacle.is_plug_in for obstacle in obstacles):
                raise RenderError(obstacles[0].reason, is_out_of_reach=True)
            raise RenderError(with_cures(cause, root.folder), problems=unreadable_files(root, workspace))
        releases = self._releases(tools)
        parts = [(layer, unit, unit.render(tools)) for layer, unit in releases if not isinstance(unit, str)]
        left_out = [reason for layer in root.reach() for reason in layer.left_out]
        left_out += (reason for _, reason in releases if isinstance(reason, str))
        inflated: dict[Kustomization, list[Written]] = {}
        for layer, _, part in parts:
            inflated.setdefault(layer, []).extend(map(Written.root_of, workspace.once(documents_in, part.sources[0])))
        files: dict[str, bytes] = {}
        for layer in root.reach():
            files |= _copy_of(layer, [part.sources[0].text for owner, _, part in parts if owner is layer], workspace)
        flags = ["--load-restrictor=LoadRestrictionsNone"] if self.is_deployed else []
        job = Job(KUSTOMIZE, (*flags, f"{JOB_FOLDER}/{in_copy(root.folder, workspace)}"), files)
        replay = Replay(root, workspace, inflated)
        try:
            text = tools.run(job)
        except RenderError as error:
            if left_out and error.status == 1:
                raise RenderError(left_out[0], is_out_of_reach=True) from None
            causes = causes_of(error.message, root, replay, workspace) if error.status == 1 else []
            raise RenderError(explained(error.message, root, workspace), error.status, problems=causes) from None
        is_whole = not (left_out or any(part.gaps for _, _, part in parts))
        is_same = partial(_is_same_without, job, text, tools)
        idle = idle_entries(root, replay, is_same, is_edited=bool(self.edits)) if is_whole else []
        folder = self.base.folder if self.base else workspace.original(self.folder)
        rendered = [part for _, _, part in parts]
        return Rendered(
            (Source(f"{folder}/", text),),
            files=frozenset(map(workspace.original, _giving_objects(root))).union(*(part.files for part in rendered)),
            chart_files=frozenset().union(*(part.chart_files for part in rendered)),
            chart_versions=frozenset().union(*(part.chart_versions for part in rendered)),
            gaps=(
                *(NotChecked(f"{folder}/", reason, "remote") for reason in left_out),
                *(gap for part in rendered for gap in part.gaps),
            ),
            problems=(*idle, *(problem for part in rendered for problem in part.problems)),
            parts=tuple((unit, part) for _, unit, part in parts),
        )

    def trace(self, rendered: Rendered, documents: Sequence[FileOrigin], tools: Tools) -> Trace:
        root, owners = self.root(tools), (layer for layer, unit in self._releases(tools) if not isinstance(unit, str))
        inflated: dict[Kustomization, list[Written]] = {}
        tasks: list[Task[object]] = []
        for layer, (unit, part) in zip(owners, rendered.parts, strict=True):
            given = tools.workspace.once(documents_in, part.sources[0])
            origins, more_tasks = unit.trace(part, given, tools)
            inflated.setdefault(layer, []).extend(map(Written, origins, (each.document.value for each in given)))
            tasks += more_tasks
        replay, name = Replay(root, tools.workspace, inflated), rendered.sources[0].name
        fallback = tools.workspace.original(root.file) if tools.workspace.is_file(root.file) else name
        return Trace([OverlayOrigin(name, fallback, replay, each.document.value) for each in documents], tuple(tasks))

    def salvage(self, error: RenderError, tools: Tools) -> Salvage:
        """The bases that may still build, and the resource files of the kustomizations that cannot."""
        bases, failed = [], [self.root(tools)]
        for layer in failed:
            for child in layer.children:
                if not (child.is_component or child.all_obstacles() or error.status == NOT_INSTALLED):
                    bases.append(child)
                elif child not in failed:
                    failed.append(child)
        files = [path for layer in failed for path in layer.resources if tools.workspace.is_file(path)]
        if changed := self.changed:
            bases = [base for base in bases if any(not changed.isdisjoint(layer.files) for layer in base.reach())]
            files = [path for path in files if path in changed]
        return Salvage(tuple(self._replace(folder=base.folder, edits=()) for base in bases), tuple(files))

    def secrets(self, tools: Tools, *, for_error: bool) -> Iterator[str]:
        for layer in self.root(tools).reach():
            yield from _secrets_of(layer, tools.workspace)
        for _, unit in self._releases(tools):
            yield from () if isinstance(unit, str) else unit.secrets(tools, for_error=for_error)

    def root(self, tools: Tools) -> Kustomization:
        return tools.workspace.once(_root, tools, "<post-renderer>" if self.base else self.folder, self.edits)

    def _releases(self, tools: Tools) -> list[tuple[Kustomization, Unit | str]]:
        """The charts that its layers inflate, or why one is not here."""
        root = self.root(tools)
        found = [
            (layer, unit)
            for layer in root.reach()
            for unit in tools.workspace.once(_inflated, tools, layer, self.kube_version)
        ]
        return [(root, self.base), *found] if self.base else found


def reader_of(tools: Tools) -> Kustomizations:
    return tools.workspace.once(Kustomizations, tools)


def _root(tools: Tools, folder: str, edits: tuple[tuple[str, Written], ...]) -> Kustomization:
    root = reader_of(tools).edited(folder, edits) if edits else reader_of(tools).at(folder)
    assert root
    return root


def _giving_objects(root: Kustomization) -> Iterator[str]:
    for layer in root.reach():
        yield from layer.resources
        if layer.top and (each(layer.top, "configmapgenerator", "*") or each(layer.top, "secretgenerator", "*")):
            yield layer.file


def _secrets_of(layer: Kustomization, workspace: Snapshot) -> Iterator[str]:
    for secret in find_secrets(layer.data):
        yield secret.text
        if "files" in secret.path:
            yield from re.split(r"[=/]", secret.text.partition("=")[2] or secret.text)  # As a path, it is tidied up.
    for path in filter(workspace.is_file, layer.files):
        with suppress(K8slintError):
            if path in layer.secret_files:
                yield workspace.source(path).text
            elif path not in layer.other_files or path.endswith(MANIFEST_SUFFIXES):
                for origin in workspace.once(documents_in, workspace.source(path)):
                    yield from secrets_in_document(origin)


def _inflated(tools: Tools, layer: Kustomization, kube_version: int) -> list[Unit | str]:
    """`helmCharts`, which k8slint renders itself: Kustomize's own way would download them."""
    entries = each(layer.top, "helmcharts", "*") if layer.top else []
    homes = each(layer.top, "helmglobals", "charthome") if layer.top else []
    home = tools.workspace.join(layer.folder, homes[0].text() if homes else "charts")
    return [_release(tools, layer, home, entry, kube_version) for entry in entries]


def _release(tools: Tools, layer: Kustomization, home: str, entry: Written, kube_version: int) -> Unit | str:
    from k8slint.sources.helm.render import HelmUnit

    workspace, name, repository = tools.workspace, entry.text("name"), entry.text("repo")
    remote = RemoteChart(repository, name, str(dig(entry.value, "version") or ""))
    vendored = (workspace.join(home, f"{name}-{remote.version}/{name}"), workspace.join(home, name))
    chart = next(filter(workspace.is_folder, vendored), None) or (
        tools.remotes.chart(remote) if repository else vendored[1]
    )
    if chart is None:
        return tools.remotes.why_missing(remote)
    tools.remotes.note_reference(chart, entry.below("name"))
    inline = [entry.below("valuesInline")] if dig(entry.value, "valuesInline") else []
    own = [workspace.join(layer.folder, entry.text("valuesFile"))] if entry.text("valuesFile") else []
    orders: dict[str, list[str | Written]] = {
        "merge": [*inline, *(own or filter(workspace.is_file, [f"{chart}/values.yaml"]))],
        "replace": [*(inline or own)],
    }
    more = (workspace.join(layer.folder, item.text()) for item in entry.items("additionalValuesFiles"))
    return HelmUnit(
        chart,
        kube_version,
        layers=(*orders.get(entry.text("valuesMerge"), [*own, *inline]), *more),
        release=entry.text("releaseName") or None,
        namespace=entry.text("namespace") or None,
        api_versions=tuple(item.text() for item in entry.items("apiVersions")),
        includes_crds=dig(entry.value, "includeCRDs") is True,
        is_helm_install=False,
    )


def _copy_of(layer: Kustomization, inflated: Sequence[str], workspace: Snapshot) -> dict[str, bytes]:
    """The kustomization is written out as it was read, so that Kustomize cannot read something else in it."""
    folder, data = in_copy(layer.folder, workspace), copy.deepcopy(layer.data)
    files = {in_copy(path, workspace): content for path in layer.files[1:] for content in _content(path, workspace)}
    files |= {f"{in_copy(path, workspace)}/.empty": b"" for path in layer.resources if workspace.is_folder(path)}
    for number, (field, path) in enumerate(reversed(layer.redirects.items())):
        holder = dig(data, *field[:-1])
        if path is None:
            del holder[field[-1]]
            continue
        is_download = workspace.is_file(path) and "://" in holder[field[-1]]
        target = f"{folder}/.remote-{number}.yaml" if is_download else in_copy(path, workspace)
        files.update(zip([target], _content(path, workspace), strict=False))
        # A generator's entry is `KEY=URL`, or a URL whose last step is the key.
        key = f"{file_name(holder[field[-1]].partition('=')[0])}=" if field[-2:-1] == ("files",) else ""
        holder[field[-1]] = key + posixpath.relpath(f"/{target}", f"/{folder}")
    outputs = {f".chart-{number}.yaml": text.encode(errors="replace") for number, text in enumerate(inflated)}
    files |= {f"{folder}/{name}": content for name, content in outputs.items()}
    text = json.dumps(_without_helm(data, list(outputs)), ensure_ascii=False) if layer.data else ""
    return files | {in_copy(layer.file, workspace): text.encode(errors="replace")}


def _is_same_without(job: Job, text: str, tools: Tools, suspects: Sequence[Suspect]) -> bool:
    files = dict(job.files)
    for layer, entry in reversed(suspects):
        file = in_copy(layer.file, tools.workspace)
        data = json.loads(files[file])
        del data[entry.path[-2]][entry.path[-1]]
        files[file] = json.dumps(data, ensure_ascii=False).encode(errors="replace")
    try:
        return tools.run(job._replace(files=files)) == text
    except RenderError:
        return False


def _without_helm(data: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
    kept = {key: value for key, value in data.items() if key.casefold() not in ("helmcharts", "helmglobals")}
    key = next((key for key in kept if key.casefold() == "resources"), "resources")
    if outputs or len(kept) < len(data):
        kept[key] = [*sequence(kept.get(key)), *outputs]
    # Kustomize refuses a kustomization that says nothing, as one does whose resources were all left out.
    return kept if kept.get(key) or key not in kept else {"sortOptions": {"order": "legacy"}} | kept


def _content(path: str, workspace: Snapshot) -> list[bytes]:
    """None for a file that is not there, which is for Kustomize to report."""
    try:
        return [workspace.read(path)] if workspace.is_file(path) else []
    except K8slintError as error:
        raise RenderError(str(error)) from None
