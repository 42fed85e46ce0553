"""A diff as a comment on a pull request: the summary first, the details folded, and never too long to post."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from k8slint.diff.records import DiffResult, EnvironmentDiff
from k8slint.kube.wording import counted
from k8slint.report.ci import failures, worst_first
from k8slint.report.diff import phrases
from k8slint.report.escaping import log_line, markdown, markdown_code, printable
from k8slint.report.markdown import FINDINGS_HEAD, MOST_BYTES, finding_row
from k8slint.report.summary import unchecked_summary

_CHANGES_HEAD = "| Object | Field | Before | After | Line |\n| --- | --- | --- | --- | --- |\n"
_MOST_NAMES = 8
_MOST_ROWS = 20
_ROOM_FOR_NOTES = 1_000


class _Page:
    """Takes lines until it is full, and counts the rest."""

    def __init__(self) -> None:
        self.text = ""
        self.left_out: dict[str, int] = {}
        self.room = MOST_BYTES - _ROOM_FOR_NOTES

    def add(self, noun: str, lines: Sequence[str], before: str = "", after: str = "", share: int = 1) -> None:
        """Uses at most one `share` of the room that is left, so that what follows gets its part."""
        frame = len(f"\n{before}{after}".encode())
        room, shown = self.room // share - frame, []
        for line in map(log_line, lines):
            if (size := len(line.encode()) + 1) <= room:
                room -= size
                shown.append(f"{line}\n")
        if shown:
            self.text += (section := f"\n{before}{''.join(shown)}{after}")
            self.room -= len(section.encode())
        if len(shown) < len(lines):
            self.left_out[noun] = self.left_out.get(noun, 0) + len(lines) - len(shown)


def render_markdown(result: DiffResult, *, verbose: bool = False) -> str:
    page, changed = _Page(), [each for each in result.environments if each.changes]
    headlines = [f"- **{_title(each, result)}**: {markdown(phrases.headline(each))}" for each in result.environments]
    page.add("environment", headlines or ["Nothing that is deployed changes."], share=4)
    closing = [phrases.conclusion(result), *unchecked_summary(result.not_checked, verbose=False)]
    page.add("summary", [markdown(" ".join(closing))])
    failed = [f"- Failed: {markdown(text)}" for text in failures(result)]
    page.add("failure", failed, "**k8slint could not finish:**\n\n", share=4)
    page.add("warning", [line for each in result.environments for line in _warnings(each, result)], share=3)
    page.add(
        "finding",
        [finding_row(each) for each in worst_first(result.findings)],
        FINDINGS_HEAD,
        share=2 if changed else 1,
    )
    for done, environment in enumerate(changed):
        rows = ["\n".join(_rows(alike)) for alike in phrases.grouped(environment)]
        fold = (
            f"<details><summary>{_html(phrases.title(environment, result))}: {phrases.tally(environment)}</summary>\n\n"
        )
        page.add("change", rows, fold + _totals(environment) + _CHANGES_HEAD, "\n</details>\n", len(changed) - done)
    if verbose:
        lines = [f"- {markdown_code(item.file)}: {markdown(item.reason)}" for item in result.not_checked]
        page.add("unchecked item", lines, "**Not checked:**\n\n")
    cut = ", ".join(
        counted(count, noun, "summaries" if noun == "summary" else "") for noun, count in page.left_out.items()
    )
    note = f"\nLeft out for lack of room: {cut}. `k8slint diff` prints everything.\n" if cut else ""
    return f"## k8slint diff\n{page.text}{note}"


def _title(environment: EnvironmentDiff, result: DiffResult) -> str:
    return markdown(phrases.title(environment, result).strip())


def _html(text: str) -> str:
    """In a summary line Markdown is not read, and in code no mention or link is made."""
    return f"<code>{log_line(escape(printable(text)))}</code>"


def _warnings(environment: EnvironmentDiff, result: DiffResult) -> Iterator[str]:
    """What a reviewer must see without unfolding anything."""
    where = f"- **{_title(environment, result)}**:"
    yield from (f"{where} {markdown(reason)}" for reason in environment.not_compared)
    if environment.misfits and environment.changes:
        yield f"{where} {markdown(phrases.fit(environment))}"
    for changes, _ in phrases.grouped(environment):
        for risk in changes[0].risks:
            subject = (
                f"{phrases.subjects(changes, _MOST_NAMES)} {'is' if len(changes) == 1 else 'are'} {changes[0].change}"
            )
            yield f"{where} {markdown(subject)}. {markdown(risk)}"


def _totals(environment: EnvironmentDiff) -> str:
    text = ", ".join(f"{name} {before} → {after}" for name, before, after in phrases.totals(environment))
    fit = "" if environment.misfits else phrases.fit(environment)
    return f"{markdown(' '.join(filter(None, [text and f'In all: {text}.', fit])))}\n\n" if text or fit else ""


def _rows(alike: phrases.Alike) -> Iterator[str]:
    changes, rows = alike
    outcome = markdown(phrases.outcome(changes[0]))
    names = markdown(phrases.subjects(changes, _MOST_NAMES)) + (f"<br>**{outcome}**" if outcome else "")
    if not rows:
        yield f"| {names} | | | | |"
    for row in rows[:_MOST_ROWS]:
        yield f"| {' | '.join([names, *(markdown_code(text) if text else '' for text in row)])} |"
        names = ""
    if len(rows) > _MOST_ROWS:
        yield f"| | and {len(rows) - _MOST_ROWS:,} more | | | |"
