"""The closing lines of a run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from k8slint.kube.wording import counted, listed
from k8slint.report.escaping import printable
from k8slint.results import SEVERITIES, Fetched, LintResult, NotChecked, TaskResult

_UNCHECKED_NOUNS = {
    "render": ("chart or overlay", "charts or overlays"),
    "remote": ("remote chart or base", "remote charts or bases"),
    "deployer": ("deployer with inputs out of reach", "deployers with inputs out of reach"),
    "cycle": ("cycle of deployers", "cycles of deployers"),
    "unjudged": ("named file that nothing judged", "named files that nothing judged"),
    "values": ("values file", "values files"),
    "incomplete": ("field left to an overlay", "fields left to an overlay"),
    "template": ("template", "templates"),
    "patch": ("stray patch", "stray patches"),
    "encrypted": ("encrypted file", "encrypted files"),
    "no-schema": ("object with no schema", "objects with no schema"),
    "indirect-pods": ("object whose pods a controller makes", "objects whose pods a controller makes"),
    "cel": ("CEL rule with no verdict", "CEL rules with no verdict"),
    "cel-extra": ("object whose CEL rules need k8slint[cel]", "objects whose CEL rules need k8slint[cel]"),
    "policy": ("policy or webhook that needs the cluster", "policies or webhooks that need the cluster"),
}


def findings_summary(result: LintResult) -> str:
    counts = [counted(count, severity) for severity in SEVERITIES if (count := result.count(severity))]
    suppressed = f" ({result.suppressed:,} suppressed)" if result.suppressed else ""
    checked = f"Checked {counted(result.objects, 'object')} in {counted(result.files, 'file')}"
    incomplete = "" if result.is_complete else " The run is incomplete."
    return f"{checked}: {', '.join(counts) or 'no findings'}{suppressed}.{incomplete}"


def unchecked_summary(not_checked: Sequence[NotChecked], *, verbose: bool) -> list[str]:
    """One line that counts, or with `verbose` a line for each. Then what a fetch would change."""
    if not not_checked:
        return []
    if verbose:
        lines = (printable(f"  {item.file}: {item.reason}") for item in not_checked)
        return ["Not checked:", *lines, *_awaiting_fetch(not_checked)]
    counts = Counter[str](item.category for item in not_checked)
    parts = (counted(counts[category], *nouns) for category, nouns in _UNCHECKED_NOUNS.items() if counts[category])
    return [f"Not checked: {', '.join(parts)} (--verbose lists them).", *_awaiting_fetch(not_checked)]


def _awaiting_fetch(not_checked: Sequence[NotChecked]) -> list[str]:
    """Of the gaps that name it as their cure."""
    counts = Counter[str](item.category for item in not_checked if "`k8slint fetch`" in item.reason)
    parts = [f"bring {counted(counts['remote'], *_UNCHECKED_NOUNS['remote'])}"] if counts["remote"] else []
    parts += [f"look for the schema of {counted(counts['no-schema'], 'object')}"] if counts["no-schema"] else []
    return [f"`k8slint fetch` would {' and '.join(parts)}."] if parts else []


def versions_summary(fetched: Sequence[Fetched], *, verbose: bool) -> list[str]:
    """What ranges and branches stand for in the store, which may no longer be what the cluster gets."""
    pinned = r"v?\d+\.\d+\.\d+([-+_].*)?|[0-9a-f]{7,}|.*sha256:.*"
    parts = [
        f"{' '.join(filter(None, (each.url.rpartition('/')[2], each.requested)))} is {_short(each.version)}"
        for each in fetched
        if not re.fullmatch(pinned, each.requested)
    ]
    return [printable(f"As fetched: {listed(parts, most=len(parts) if verbose else 5)}.")] if parts else []


def _short(version: str) -> str:
    return version[:7] if re.fullmatch("[0-9a-f]{40,}", version) else version.partition("@")[0]


def task_summary(tasks: Sequence[TaskResult]) -> Iterator[str]:
    """Nothing if all tasks succeeded. Else the failed ones' own words, then how every task ended."""
    failed = [task for task in tasks if task.exit_code]
    for task in failed:
        yield printable(f"Task #{task.task_id} failed: {task.name}")
        yield from (f"  {printable(line.expandtabs(4))}" for line in task.error.splitlines())
        yield ""
    if failed:
        yield "Task Exit Code Summary:"
        yield from (printable(f"Task #{task.task_id}: {task_ending(task)}  [{task.name}]") for task in tasks)


def task_ending(task: TaskResult) -> str:
    if not task.is_terminated_by_signal:
        return f"failed with exit code {task.exit_code}" if task.exit_code else "completed successfully"
    from signal import Signals

    name = next((signal.name for signal in Signals if signal == task.exit_code), "unnamed")
    return f"terminated by signal {task.exit_code} ({name})"
