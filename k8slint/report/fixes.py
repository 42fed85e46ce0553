"""What `--fix` did, or what `--diff` would do."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.wording import counted, location
from k8slint.report.escaping import printable
from k8slint.results import FixSummary


def fix_summary(summary: FixSummary, *, written: bool) -> Iterator[str]:
    for finding, reason in summary.refused:
        yield printable(f"Not fixed: {location(finding.file, finding.line)} [{finding.rule}]: {reason}.")
    amount = f"{counted(summary.fixed, 'finding')} in {counted(summary.files, 'file')}" if summary.fixed else "nothing"
    sentence = f"{'Fixed' if written else 'Would fix'} {amount}."
    if summary.held_back:
        them = "it" if summary.held_back == 1 else "them"
        held = counted(summary.held_back, "unsafe fix", "unsafe fixes")
        sentence += f" {held} held back: --unsafe-fixes includes {them}."
    yield sentence
