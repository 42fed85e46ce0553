"""What the formats for CI systems share. All text that comes from here is printable, and one line."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from k8slint.kube.wording import location
from k8slint.report.escaping import printable
from k8slint.report.summary import task_ending
from k8slint.report.text import fix_hint, found_in, subject
from k8slint.results import SEVERITIES, Finding, RunResult

_STDIN = "<stdin>"
_LONGEST_TASK_ERROR = 1_000


class Repository:
    """Forges place a finding by its path from the repository's root, wherever the step ran."""

    def __init__(self) -> None:
        here = Path.cwd()
        root = next((folder for folder in (here, *here.parents) if os.path.exists(folder / ".git")), here)
        self._prefix = here.relative_to(root).as_posix()

    def path(self, file: str) -> str | None:
        return None if file == _STDIN else posixpath.normpath(posixpath.join(self._prefix, file))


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
