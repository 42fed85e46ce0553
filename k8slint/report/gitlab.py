"""GitLab's Code Quality report."""

from __future__ import annotations

from hashlib import sha256

from k8slint.kube.paths import Json
from k8slint.report.ci import Repository, failures, statement
from k8slint.report.json_output import json_text
from k8slint.results import LintResult

_SEVERITIES = {"error": "critical", "warning": "major", "note": "info"}


def render_code_quality(result: LintResult) -> str:
    """The format has nothing but issues, so what kept the run from finishing is one too."""
    repository = Repository()
    issues = [
        _issue("incomplete-run", "blocker", f"k8slint could not finish: {failure}", _digest(failure), ".", None)
        for failure in dict.fromkeys(failures(result))
    ]
    for finding in result.findings:
        path, severity = repository.path(finding.file) or finding.file, _SEVERITIES[finding.severity]
        issues.append(_issue(finding.rule, severity, statement(finding), finding.fingerprint, path, finding.line))
    return json_text(issues)


def _issue(rule: str, severity: str, description: str, fingerprint: str, path: str, line: int | None) -> Json:
    """A line is required, so the first stands for the whole file."""
    return {
        "description": description,
        "check_name": rule,
        "fingerprint": fingerprint,
        "severity": severity,
        # A name that is not UTF-8 would make the whole report invalid.
        "location": {"path": path.encode(errors="backslashreplace").decode(), "lines": {"begin": line or 1}},
    }


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]
