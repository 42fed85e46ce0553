"""Beside each `resources`: the pod's QoS class, and the container's CPU shares and CFS quota."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from lsprotocol import types

from k8slint.engine.inventory import Entry, start_tracing
from k8slint.kube import cgroups
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.wording import listed, milliseconds
from k8slint.kube.workloads import Container, Workload
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.landings import scalars_in
from k8slint.parsing.source import Source

_RESOURCES_KEY = re.compile(r"(?i)resources[\"']?\s*:")
_MOST_SHOWN = 2


def hints(analysis: Analysis, file: str, span: types.Range) -> list[types.InlayHint]:
    source = analysis.workspace.source(file)
    if not _RESOURCES_KEY.search(source.text):
        return []
    workloads = [each for each in analysis.view(file).workloads() if each[2].has_readable_resources]
    start_tracing(entry for _, entry, _ in workloads)
    by_line: dict[int, dict[str, dict[str | None, None]]] = defaultdict(lambda: defaultdict(dict))
    for environment, entry, workload in workloads:
        analysis.session.executor.check_cancelled()
        for container in workload.containers:
            for line in _lines_in(source, entry, _resources_path(workload, container)):
                by_line[line][_summary(workload, container)][environment.name] = None
    found = (_hint(analysis, source, line, summaries) for line, summaries in sorted(by_line.items()))
    return [hint for hint in found if span.start.line <= hint.position.line <= span.end.line]


def _resources_path(workload: Workload, container: Container) -> FieldPath:
    path = workload.written_path(container)
    return path if workload.pod.pod_set and path != container.path else (*path, "resources")


def _lines_in(source: Source, entry: Entry, path: FieldPath) -> Iterator[int]:
    """The `resources` keys of the file that give the container any of its quantities."""
    written = dig(entry.obj and entry.obj.raw, *path)
    if written is None and not entry.render:
        return
    for inner in [inner for inner, _ in scalars_in(written)] or [()]:
        location = entry.locate((*path, *inner))
        templates = (each for each in location.related if each.message == "the template")
        for file, line in (location[:2], *((each.file, each.line) for each in templates)):
            if file == source.name and line and (key_line := _enclosing_key(source, line)):
                yield key_line


def _enclosing_key(source: Source, number: int) -> int | None:
    """By indentation, since a template does not parse."""
    depth = None
    for above in range(number, 0, -1):
        line = source.line(above)
        indent, content = len(line) - len(line.lstrip()), line.strip()
        if content and not content.startswith(("#", "{{")) and (depth is None or indent < depth):
            if _RESOURCES_KEY.search(line):
                return above
            depth = indent
    return None


def _summary(workload: Workload, container: Container) -> str:
    kernel = cgroups.kernel_settings(workload, container)
    quota = "no CFS quota"
    if kernel.cfs_quota_us:
        quota = f"CFS quota {milliseconds(kernel.cfs_quota_us)} per {milliseconds(cgroups.CFS_PERIOD_US)}"
    return f"{workload.qos}, {kernel.cpu_shares} CPU shares, {quota}"


def _hint(
    analysis: Analysis, source: Source, line: int, summaries: dict[str, dict[str | None, None]]
) -> types.InlayHint:
    """Environments are named only where they differ."""
    labels = list(summaries)
    if len({tuple(names) for names in summaries.values()}) > 1:
        labels = [f"{listed(filter(None, names)) or 'elsewhere'}: {text}" for text, names in summaries.items()]
    more = len(labels) - _MOST_SHOWN
    label = "; ".join(labels[:_MOST_SHOWN]) + (f"; {more} more" if more > 0 else "")
    end = analysis.positions.position(source, source.offset(line, len(source.line(line).rstrip()) + 1))
    return types.InlayHint(end, label, tooltip="\n".join(labels) if more > 0 else None, padding_left=True)
