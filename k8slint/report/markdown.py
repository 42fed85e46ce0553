"""Findings as GitHub-flavoured Markdown, for a job summary or a review comment."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.wording import counted, location
from k8slint.report.ci import details, failures, statement, worst_first
from k8slint.report.escaping import log_line, markdown, markdown_code
from k8slint.report.summary import findings_summary, unchecked_summary, versions_summary
from k8slint.results import Finding, LintResult

MOST_BYTES = 65_000
"""A comment on GitHub takes 65,536 characters, which is the tightest limit among the places this goes to."""

FINDINGS_HEAD = "| Severity | Where | Rule | Finding |\n| --- | --- | --- | --- |\n"


def render_markdown(result: LintResult, *, verbose: bool = False) -> str:
    unchecked = [] if verbose else unchecked_summary(result.not_checked, verbose=False)
    closing = [findings_summary(result), *unchecked, *versions_summary(result.fetched, verbose=False)]
    page = f"## k8slint\n\n{markdown(' '.join(closing))}\n"
    room = MOST_BYTES - len(page)
    for heading, lines, noun in _sections(result, verbose):
        shown = []
        for line in map(log_line, lines):
            room -= len(line.encode()) + 1
            if room < 0:
                break
            shown.append(f"{line}\n")
        page += f"\n{heading}{''.join(shown)}" if shown else ""
        if len(shown) < len(lines):
            page += f"\nLeft out for lack of room: {counted(len(lines) - len(shown), noun)}.\n"
    return page


def _sections(result: LintResult, verbose: bool) -> Iterator[tuple[str, list[str], str]]:
    """A heading, its lines, and what each line is. The most urgent come first."""
    yield "**k8slint could not finish:**\n\n", [f"- Failed: {markdown(text)}" for text in failures(result)], "failure"
    yield FINDINGS_HEAD, [finding_row(finding) for finding in worst_first(result.findings)], "finding"
    if verbose:
        lines = [f"- {markdown_code(item.file)}: {markdown(item.reason)}" for item in result.not_checked]
        yield "**Not checked:**\n\n", lines, "unchecked item"


def finding_row(finding: Finding) -> str:
    text = "<br>".join(map(markdown, (statement(finding), *details(finding))))
    where = markdown_code(location(finding.file, finding.line))
    return f"| {finding.severity} | {where} | {markdown_code(finding.rule)} | {text} |"
