"""What the formats for CI systems share. All text that comes from here is printable, and one line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from k8slint.kube.wording import location
from k8slint.report.escaping import printable
from k8slint.report.summary import task_ending
from k8slint.report.text import fix_hint, found_in, subject
from k8slint.results import SEVERITIES, Finding, RunResult
from k8slint.workspace.disk import Disk

_STDIN = "<stdin>"
_LONGEST_TASK_ERROR = 1_000


class Repository:
    """Forges place a finding by its path from the repository's root, wherever the step ran."""

    def __init__(self) -> None:
        self._disk = Disk()
        self._top = self._disk.repository() or "."

    def path(self, file: str) -> str | None:
        """A forge knows a file behind a link by the name of the file itself."""
        if file == _STDIN:
            return None
        return self._disk.below(self._disk.resolve(file), self._top) or self._disk.relative(file, self._top)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """So that a limit on their number cuts off the mildest."""
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def statement(finding: Finding) -> str:
    """The message, after the object that it is about."""
    about = subject(finding)
    return printable(f"{about}: {finding.message}" if about else finding.message)


def details(finding: Finding) -> Iterator[str]:
    if finding.renders:
        yield printable(found_in(finding))
    for related in finding.related:
        yield printable(f"See {location(related.file, related.line)}: {related.message}")
    if finding.fix:
        yield printable(fix_hint(finding.fix))


def failures(result: RunResult) -> Iterator[str]:
    """Why the run is incomplete. Every format shows these, so that such a run never looks clean."""
    yield from map(printable, result.troubles)
    for task in result.tasks:
        if task.exit_code:
            words = " ".join(task.error.split())[:_LONGEST_TASK_ERROR]
            yield printable(f"{task.name} {task_ending(task)}{': ' if words else ''}{words}")
