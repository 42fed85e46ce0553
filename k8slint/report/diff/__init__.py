"""The formats of `k8slint diff`. Those for CI systems are the ones of `check`, with the new findings."""

from __future__ import annotations

from collections.abc import Mapping

from k8slint.catalogue import Rule
from k8slint.diff.records import DiffResult
from k8slint.report import formats
from k8slint.report.diff.markdown import render_markdown
from k8slint.report.diff.text import render_text
from k8slint.report.json_output import findings_counts, render_document


def render(name: str, result: DiffResult, rules: Mapping[str, Rule], *, verbose: bool) -> str:
    if name == "text":
        return render_text(result, verbose=verbose)
    if name == "markdown":
        return render_markdown(result, verbose=verbose)
    if name == "json":
        body = {
            "base": result.base,
            "head": result.head,
            "environments": result.environments,
            "findings": result.findings,
        }
        return render_document(result, body, {**findings_counts(result), "fixed": result.fixed})
    return formats.render(name, result, rules, verbose=verbose)
