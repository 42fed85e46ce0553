"""Workflow commands, which GitHub Actions turns into annotations."""

from __future__ import annotations

from collections.abc import Mapping

from k8slint.kube.wording import location
from k8slint.report.ci import Repository, details, failures, statement, worst_first
from k8slint.report.escaping import log_line, printable
from k8slint.report.summary import findings_summary, unchecked_summary
from k8slint.results import SEVERITIES, Finding, LintResult

MOST_ANNOTATIONS = 10
"""For each level, in one step. The rest show only in the log."""

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_DATA_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render_annotations(result: LintResult) -> str:
    repository = Repository()
    lines = [_command("error", {"title": "k8slint could not finish"}, [failure]) for failure in failures(result)]
    lines += [_annotation(finding, repository) for finding in worst_first(result.findings)]
    lines.append(" ".join([findings_summary(result), *unchecked_summary(result.not_checked, verbose=False)]))
    if any(result.count(severity) > MOST_ANNOTATIONS for severity in SEVERITIES):
        lines.append(f"GitHub annotates only the first {MOST_ANNOTATIONS} of each severity. This log has them all.")
    return "".join(f"{line}\n" for line in lines)


def _annotation(finding: Finding, repository: Repository) -> str:
    properties: dict[str, object] = {}
    if path := repository.path(finding.file):
        end = finding.column + finding._excerpt.width - 1 if finding.column and finding._excerpt else None
        properties = {"file": path, "line": finding.line, "col": finding.column, "endColumn": end}
    properties["title"] = f"k8slint ({finding.rule})"
    # The log shows the message without the properties, so the message has the place too.
    where = printable(location(path or finding.file, finding.line))
    return _command(_COMMANDS[finding.severity], properties, [f"{where}: {statement(finding)}", *details(finding)])


def _command(name: str, properties: Mapping[str, object], lines: list[str]) -> str:
    pairs = (f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items() if value)
    message = "\n".join(map(log_line, lines)).translate(_DATA_ESCAPES)
    return f"::{name} {log_line(printable(','.join(pairs)))}::{message}"
