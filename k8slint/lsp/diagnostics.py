"""Findings, parse errors and failed renders, as the editor shows them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from pathlib import Path

from lsprotocol import types

from k8slint.catalogue import Rule, pages_folder
from k8slint.config.settings import CONFIG_NAMES
from k8slint.engine.executor import Executor
from k8slint.engine.inventory import Inventory, Render
from k8slint.engine.linting import Lint, run_lint
from k8slint.hints import TypeAlias
from k8slint.kube.wording import listed, location
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.positions import Positions
from k8slint.results import Excerpt, Finding, Related
from k8slint.sources.layout import CHART_FILE, KUSTOMIZATION_FILES, kustomization_in
from k8slint.sources.origins import Location
from k8slint.workspace.base import file_name
from k8slint.workspace.views import is_mounted

Diagnostics: TypeAlias = dict[str, list[types.Diagnostic]]
"""By file."""

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_TEMPLATE_LINE = re.compile(r"[^\s(\"]*?(templates/[^\s:\"]+):(\d+)")
_NAMED_LINE = re.compile(r"(?s)(.+?):(\d+):(\d+): (.*)")


def diagnostics_in(analysis: Analysis, file: str) -> list[types.Diagnostic]:
    if file in analysis.unparsed:
        return _parse_errors(analysis, file)
    return diagnostics_of(analysis, analysis.view(file), analysis.lint(file)).get(file, [])


def all_diagnostics(analysis: Analysis, executor: Executor) -> tuple[Diagnostics, list[str]]:
    """With what to log: the renders that failed, and what was out of reach or could not be read.

    To cancel `executor` ends this work alone, and leaves the analysis fit for use.
    """
    inventory = copy(analysis.inventory)
    inventory.executor = executor
    try:
        lint = run_lint(inventory, analysis.settings)
    finally:
        executor.stop_threads(drops_pending=True)
    found, results = diagnostics_of(analysis, analysis.inventory, lint), [lint.result]
    for file in filter(analysis.is_passed_over, analysis.positions.open_files):
        results.append(analysis.lint(file).result)
        for name, own in diagnostics_of(analysis, analysis.view(file), analysis.lint(file)).items():
            found[name] += [diagnostic for diagnostic in own if diagnostic not in found[name]]
    found |= {file: _parse_errors(analysis, file) for file in analysis.unparsed}
    failures = [f"`{task.name}` failed: {task.error}" for each in results for task in each.tasks if task.exit_code]
    gaps = (gap for gap in lint.result.not_checked if gap.category in ("remote", "deployer"))
    unchecked = [f"Not checked: {gap.file}: {gap.reason}" for gap in gaps]
    return found, [*failures, *unchecked, *(trouble for each in results for trouble in each.troubles)]


def is_half_typed_template(diagnostic: types.Diagnostic) -> bool:
    words = {"broken-chart": "Helm cannot parse", "render-failed": "parse error at"}.get(str(diagnostic.code))
    return words is not None and words in diagnostic.message


def config_error(message: str, config: str, positions: Positions) -> Diagnostics:
    at = Location(config)
    if named := _NAMED_LINE.fullmatch(message):
        at, message = Location(named[1], int(named[2]), Excerpt("", int(named[3]), 1_000)), named[4]
    return {at.file: [types.Diagnostic(positions.range(at), message, _SEVERITIES["error"], source="k8slint")]}


def findings_in(analysis: Analysis, file: str) -> Iterator[tuple[int, Finding, types.Diagnostic]]:
    """Each with its index in the file's lint."""
    lint = analysis.lint(file)
    for index, (finding, located) in enumerate(zip(lint.result.findings, lint.located, strict=True)):
        if analysis.workspace.resolve(finding.file) == file:
            yield index, finding, _diagnostic(analysis, finding, located.location)


def diagnostics_of(analysis: Analysis, inventory: Inventory, lint: Lint) -> Diagnostics:
    found: Diagnostics = defaultdict(list)
    for finding, located in zip(lint.result.findings, lint.located, strict=True):
        found[_file_for(analysis, finding.file)].append(_diagnostic(analysis, finding, located.location))
    errors = {task.name: task.error for task in lint.result.tasks if task.exit_code}
    failures: dict[tuple[Location, str], list[str | None]] = defaultdict(list)
    for render in inventory.renders():
        if render.name in errors and render.error and not render.error.problems:
            for at in _where_it_failed(analysis, render, errors[render.name]):
                failures[at, errors[render.name].removeprefix("Error: ")].append(render.request.environment)
    for (at, error), names in failures.items():
        if not any(each.code == "render-failed" for each in found[at.file]):
            where = f" in {listed(dict.fromkeys(filter(None, names)))}" if any(names) else ""
            message = f"This cannot be rendered{where}: {error}"
            found[at.file].append(_of_rule(analysis, "render-failed", analysis.positions.range(at), message))
    return found


def _file_for(analysis: Analysis, name: str) -> str:
    """Where only the folder of a chart or an overlay is known, its main file stands for it."""
    workspace = analysis.workspace
    if name.endswith("/"):
        name = kustomization_in(workspace, name) or workspace.join(name, CHART_FILE)
    return workspace.resolve(name)


def _where_it_failed(analysis: Analysis, render: Render, error: str) -> Iterator[Location]:
    """The template's line that Helm names, and the open files that steer the render."""
    files = sorted((file for file in render.inputs if not is_mounted(file)), key=len)
    named = _TEMPLATE_LINE.search(error)
    if named and (template := next((file for file in files if f"/{file}".endswith(f"/{named[1]}")), None)):
        yield Location(template, None if "YAML parse error" in error else int(named[2]))
        if "parse error at" in error:
            return
    is_chart = any(file_name(file) == CHART_FILE for file in files)
    for file in filter(analysis.positions.open_files.__contains__, files):
        name = file_name(file)
        if name in KUSTOMIZATION_FILES or name in error or (is_chart and "/templates/" not in f"/{file}"):
            yield Location(file)


def _parse_errors(analysis: Analysis, file: str) -> list[types.Diagnostic]:
    source, error, is_manifest, has_stand_in = analysis.unparsed[file]
    readers = [render for render in analysis.view(file).renders() if file in render.inputs]
    is_read = file in analysis.view(file).files or any(has_stand_in or render.error for render in readers)
    if not (is_read or file_name(file) in CONFIG_NAMES or (is_manifest and not analysis.settings.exclude.match(file))):
        return []
    span = analysis.positions.span(source, error.offset, min(error.offset + 1, len(source.text)))
    return [_of_rule(analysis, "invalid-yaml", span, f"This is not valid YAML: {error.message}")]


def _diagnostic(analysis: Analysis, finding: Finding, at: Location) -> types.Diagnostic:
    span = analysis.positions.range(at)
    diagnostic = _of_rule(analysis, finding.rule, span, _message(finding))
    diagnostic.severity = _SEVERITIES[finding.severity]
    diagnostic.related_information = [_related(analysis.positions, each, at, span) for each in finding.related] or None
    return diagnostic


def _of_rule(analysis: Analysis, rule_id: str, span: types.Range, message: str) -> types.Diagnostic:
    page = _page(analysis.settings.catalogue.rules[rule_id])
    return types.Diagnostic(span, message, _SEVERITIES["error"], rule_id, page, "k8slint")


def _page(rule: Rule) -> types.CodeDescription | None:
    return None if rule.page else types.CodeDescription(Path(pages_folder(), f"{rule.id}.md").as_uri())


def _message(finding: Finding) -> str:
    """A values file does not show which object it goes into, so a rendered object is named."""
    obj, names = finding.object, listed(finding.environments, most=20)
    subject = f"{obj.kind}/{obj.name}" if obj and finding.renders else ""
    if names and obj and finding.severity == "error" and finding.stage in ("apply", "admission"):
        verb = "refuses" if len(finding.environments) == 1 else "refuse"
        return f"{names} {verb} this in {subject}: {finding.message}"
    lead = ", ".join(filter(None, (names and f"In {names}", subject)))
    return f"{lead}: {finding.message}" if lead else finding.message


def _related(
    positions: Positions, other: Related, at: Location, span: types.Range
) -> types.DiagnosticRelatedInformation:
    if link := positions.link(Location(other.file, other.line)):
        return types.DiagnosticRelatedInformation(link, other.message)
    here = types.Location(positions.uri(at.file), span)
    return types.DiagnosticRelatedInformation(here, f"{other.message}: {location(other.file, other.line)}")
