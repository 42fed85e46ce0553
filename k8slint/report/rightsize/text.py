"""The advice for the terminal, as Markdown and as JSON."""

from __future__ import annotations

from k8slint.kube.wording import location
from k8slint.report.escaping import log_text, markdown, style
from k8slint.report.json_output import render_document
from k8slint.report.rightsize.phrases import HEADERS, evidence, gaps, headline, method, rows, title
from k8slint.report.summary import unchecked_summary
from k8slint.report.tables import heading, markdown_table, paragraph, text_table
from k8slint.rightsizing.records import RightsizeResult


def render_table(result: RightsizeResult, *, verbose: bool = False) -> str:
    lines = []
    for each in result.recommendations:
        lines += heading(f"{title(each)} ({location(each.file, each.line)})")
        lines += paragraph(evidence(each), indent=2)
        lines += text_table(HEADERS, rows(each, "->"), indent=2)
        for caveat in each.caveats:
            first, *rest = paragraph(caveat.message, indent=4)
            lines += [f"  {style('!', fg='yellow', bold=True)} {first.lstrip()}", *rest]
        lines.append("")
    for text in (headline(result), *gaps(result, verbose=verbose)):
        lines += paragraph(text)
    return log_text([*lines, *unchecked_summary(result.not_checked, verbose=verbose)])


def render_markdown(result: RightsizeResult, *, verbose: bool = False) -> str:
    lines = [f"{markdown(headline(result))} {markdown(method(result))}", ""]
    for each in result.recommendations:
        lines += [f"### {markdown(title(each))}", "", markdown(f"{location(each.file, each.line)}. {evidence(each)}")]
        lines += ["", *markdown_table(HEADERS, rows(each, "\N{RIGHTWARDS ARROW}")), ""]
        if each.caveats:
            lines += [*(f"- {markdown(caveat.message)}" for caveat in each.caveats), ""]
    for text in (*gaps(result, verbose=verbose), *unchecked_summary(result.not_checked, verbose=False)):
        lines += [markdown(text), ""]
    return "\n".join(lines)


def render_json(result: RightsizeResult) -> str:
    body = {
        name: getattr(result, name) for name in ("recommendations", "no_data", "no_workload", "totals", "environments")
    }
    return render_document(result, body)
