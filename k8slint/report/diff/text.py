"""A diff for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.diff.records import DiffResult, EnvironmentDiff
from k8slint.report.diff import phrases
from k8slint.report.escaping import log_text, printable, style
from k8slint.report.summary import unchecked_summary
from k8slint.report.text import in_full

_MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
_MOST_NAMES = 6


def render_text(result: DiffResult, *, verbose: bool = False) -> str:
    lines = []
    for environment in result.environments:
        lines.append(
            style(printable(f"{phrases.title(environment, result)}: {phrases.headline(environment)}"), bold=True)
        )
        details = list(_details(environment, verbose))
        lines += [*details, ""] if details or environment is result.environments[-1] else []
    lines += [line for finding in result.findings for line in in_full(finding)]
    lines += [printable(phrases.conclusion(result)), *unchecked_summary(result.not_checked, verbose=verbose)]
    return log_text(lines)


def _details(environment: EnvironmentDiff, verbose: bool) -> Iterator[str]:
    yield from (printable(f"  {reason}") for reason in environment.not_compared)
    if totals := phrases.totals(environment):
        yield printable(f"  In all: {', '.join(f'{name} {before} -> {after}' for name, before, after in totals)}")
    if fit := phrases.fit(environment):
        yield printable(f"  {fit}")
    for changes, rows in phrases.grouped(environment):
        mark, colour = _MARKS[changes[0].change]
        names = phrases.subjects(changes, len(changes) if verbose else _MOST_NAMES).replace("`", "")
        outcome = phrases.outcome(changes[0])
        yield f"  {style(mark, fg=colour, bold=True)} {printable(f'{names}: {outcome}' if outcome else names)}"
        yield from (f"      {style('!', fg='red', bold=True)} {printable(risk)}" for risk in changes[0].risks)
        for row in rows:
            yield f"      {printable(row.label + _values(row))}  {style(printable(row.where), dim=True)}"


def _values(row: phrases.Row) -> str:
    if row.before is None:
        return "" if row.after is None else f": added {row.after}"
    return f": removed {row.before}" if row.after is None else f": {row.before} -> {row.after}"
