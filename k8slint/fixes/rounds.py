"""`--fix` and `--diff`: fixes and checks again until nothing is left, since one fix can bring another to light."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from k8slint.config.settings import Settings
from k8slint.engine.incremental import fed_by
from k8slint.engine.inventory import Inventory
from k8slint.engine.linting import run_lint
from k8slint.engine.session import Session
from k8slint.fixes.drafts import FileChange, save_all
from k8slint.fixes.planning import plan_fixes
from k8slint.hints import NamedTuple
from k8slint.results import Finding, FixSummary, LintResult
from k8slint.workspace.views import Buffers

_MOST_ROUNDS = 10


class Repair(NamedTuple):
    inventory: Inventory
    result: LintResult
    """Of the files as they are on disk at the end."""
    changes: list[FileChange]
    summary: FixSummary


class _Round(NamedTuple):
    inventory: Inventory
    result: LintResult
    changes: list[FileChange]
    mended: list[set[str]]
    """For each finding that is fixed, the files that it takes."""
    refused: list[tuple[Finding, str]]


def repair(
    session: Session, paths: Sequence[str], settings: Settings, *, unsafe: bool, write: bool, only_in: str | None = None
) -> Repair:
    """Without `write`, later rounds read the new texts from memory. `only_in` is the one file whose findings to fix."""
    plan_round = partial(_plan_round, session, paths, unsafe=unsafe, only_in=only_in)
    changes: dict[str, FileChange] = {}
    troubles: dict[str, str] = {}
    fixed = 0
    on_disk = current = plan_round(settings)
    for _ in range(_MOST_ROUNDS):
        made = [change for change in current.changes if change.file not in troubles]
        if write:
            troubles |= save_all(made, settings.workspace)
            made = [change for change in made if change.file not in troubles]
        if not made:
            break
        for change in made:
            changes[change.file] = changes.get(change.file, change)._replace(after=change.after)
        fixed += sum(files.isdisjoint(troubles) for files in current.mended)
        if write:
            on_disk = current = plan_round(settings)
        else:
            texts = {file: change.after for file, change in changes.items()}
            imagined = settings._replace(workspace=Buffers(settings.workspace, texts))
            current = plan_round(imagined)
    else:
        troubles[""] = f"the fixes did not settle in {_MOST_ROUNDS} rounds: a bug in k8slint. Please report it."
    result = on_disk.result._replace(troubles=(*on_disk.result.troubles, *troubles.values()))
    held_back = 0 if unsafe else sum(not finding.fix.safe for finding in result.findings if finding.fix)
    summary = FixSummary(fixed, len(changes), held_back, on_disk.refused)
    return Repair(on_disk.inventory, result, [changes[file] for file in sorted(changes)], summary)


def _plan_round(
    session: Session, paths: Sequence[str], settings: Settings, unsafe: bool, only_in: str | None
) -> _Round:
    inventory = session.load(paths, settings)
    lint = run_lint(fed_by(inventory, only_in) if only_in else inventory, settings)
    chosen = (each for each in lint.with_repeats if only_in in (None, each.location.file))
    requests = [(each.entry, fix) for each in chosen if (fix := each.problem.fix) and (unsafe or fix.safe)]
    # Of two fixes for one field the first wins, and that should be the safe one.
    plan = plan_fixes(sorted(requests, key=lambda request: not request[1].safe), inventory, session, settings)
    reasons = {(entry, repr(fix)): reason for entry, fix, reason in plan.refused}
    files = {(entry, repr(fix)): names for entry, fix, names in plan.made}
    offers = [
        (finding, (located.entry, repr(located.problem.fix)))
        for finding, located in zip(lint.result.findings, lint.located, strict=True)
        if finding.fix
    ]
    mended = [files[key] for _, key in offers if key in files]
    refused = [(finding, reasons[key]) for finding, key in offers if key in reasons]
    return _Round(inventory, lint.result, plan.changes, mended, refused)
