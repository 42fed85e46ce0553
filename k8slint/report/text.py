"""Findings for a person: in full with the source line, or one to a line."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.wording import listed, location
from k8slint.report.escaping import log_line, log_text, printable, style
from k8slint.report.summary import findings_summary, unchecked_summary, versions_summary
from k8slint.results import Excerpt, Finding, FixOffer, LintResult

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_WIDTH = 100


def render_text(result: LintResult, *, verbose: bool = False) -> str:
    return _with_summary([line for finding in result.findings for line in in_full(finding)], result, verbose)


def render_concise(result: LintResult, *, verbose: bool = False) -> str:
    lines = [f"{_heading(finding)}: {printable(finding.message)}" for finding in result.findings]
    return _with_summary(lines, result, verbose)


def subject(finding: Finding) -> str:
    """`Deployment/cache, container redis`, or nothing for a finding about a file."""
    if finding.object is None:
        return ""
    container = f", container {finding.container}" if finding.container else ""
    return f"{finding.object.kind}/{finding.object.name}".rstrip("/")[:300] + container[:100]


def found_in(finding: Finding) -> str:
    if finding.environments:
        is_shared = len(finding.renders) > len(finding.environments)
        sharing = f" {len(finding.renders)} releases or overlays share this line." if is_shared else ""
        return f"In {listed(finding.environments, most=8)}.{sharing}"
    return f"In {listed((f'`{name}`' for name in finding.renders), most=3)}."


def fix_hint(fix: FixOffer) -> str:
    return f"Fix ({'--fix' if fix.safe else '--fix --unsafe-fixes'}): {fix.description}"


def _with_summary(lines: list[str], result: LintResult, verbose: bool) -> str:
    closing = [findings_summary(result), *unchecked_summary(result.not_checked, verbose=verbose)]
    closing += versions_summary(result.fetched, verbose=verbose)
    lines += closing if verbose else [" ".join(closing)]
    return log_text(lines)


def _heading(finding: Finding) -> str:
    where = log_line(printable(location(finding.file, finding.line, finding.column)))
    label = style(f"{finding.severity}[{finding.rule}]", fg=_COLOURS[finding.severity], bold=True)
    return f"{style(where, bold=True)}: {label} {printable(subject(finding))}".rstrip()


def in_full(finding: Finding) -> Iterator[str]:
    number = str(finding.line or "")
    margin = " " * (max(len(number), 2) + 1)
    yield _heading(finding)
    if finding._excerpt:
        text, marks = _underlined(finding._excerpt)
        yield f"{margin}|"
        yield f"{number:>{len(margin) - 1}} | {text}"
        yield f"{margin}| {style(marks, fg=_COLOURS[finding.severity], bold=True)}"
    yield from (margin + line for line in _wrapped(printable(finding.message), _WIDTH - len(margin)))
    if finding.renders:
        yield margin + printable(found_in(finding))
    for related in finding.related:
        same_file = related.file == finding.file and related.line
        where = f"line {related.line}" if same_file else location(related.file, related.line)
        yield printable(f"{margin}See {where}: {related.message}")
    if finding.fix:
        yield margin + printable(fix_hint(finding.fix))
    yield ""


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Breaks only at spaces, at a fraction of textwrap's cost."""
    while len(text) > width and (space := text.rfind(" ", 0, width + 1)) > 0:
        yield text[:space]
        text = text[space + 1 :]
    yield text


def _underlined(excerpt: Excerpt) -> tuple[str, str]:
    """The line, cut to a window around the marks if it is long, and the marks to go under it."""
    start = excerpt.column - 1
    first = 0 if start < _WIDTH - 20 else start - 30
    last = first + _WIDTH
    stop = min(start + excerpt.width, last)
    before, marked, after = (
        printable(excerpt.text[begin:end].replace("\t", " "))
        for begin, end in ((first, start), (start, stop), (stop, last))
    )
    before = f"...{before}" if first else before
    after = f"{after}..." if len(excerpt.text) > last else after
    return before + marked + after, " " * _cells(before) + "^" * max(_cells(marked), 1)


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
