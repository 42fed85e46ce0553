"""Settles which of the fixes asked for can be made, and works out each file's new text. Nothing is written."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Entry, Inventory
from k8slint.engine.session import Session
from k8slint.fixes.drafts import Drafts, FileChange, Request, culprits
from k8slint.fixes.intent import CannotFixError, with_edits
from k8slint.fixes.rehearsal import Rehearsal
from k8slint.hints import NamedTuple
from k8slint.kube.decoding import decode_object
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Fix, Problem
from k8slint.kube.validation import validate


class Made(NamedTuple):
    entry: Entry
    fix: Fix
    files: set[str]


class Declined(NamedTuple):
    entry: Entry
    fix: Fix
    reason: str
    """A clause, to follow "Not fixed: "."""


class Plan(NamedTuple):
    changes: list[FileChange]
    made: list[Made]
    refused: list[Declined]


def plan_fixes(
    requests: Iterable[Request],
    inventory: Inventory,
    session: Session,
    settings: Settings,
    overriding: Collection[int] = (),
) -> Plan:
    """A fix is made whole or not at all. Where objects share text, each of them must ask for the same edit."""
    requests = list(requests)
    drafts = Drafts(requests, settings, overriding)
    rehearsal = Rehearsal(requests, drafts, inventory, session, settings)
    reasons = dict(drafts.unplaced)
    chosen = drafts.steps.keys() - reasons.keys()
    # Giving up one fix can undo another, such as the one for the second use of an anchor.
    while failing := drafts.failing(chosen) or _harmful(requests, chosen, settings) or rehearsal.failing(chosen):
        reasons |= failing
        chosen -= failing.keys()
    return Plan(
        changes=drafts.changes(chosen),
        made=[Made(*requests[number], {step.file for step in drafts.steps[number]}) for number in sorted(chosen)],
        refused=[Declined(*requests[number], reasons[number]) for number in sorted(reasons)],
    )


def _harmful(requests: Sequence[Request], chosen: set[int], settings: Settings) -> dict[int, str]:
    """The fixes after which the API server would refuse an object that it accepts now."""
    by_object: dict[KubeObject, list[list[int]]] = defaultdict(list)
    for number in sorted(chosen):
        entry = requests[number][0]
        if entry.obj and not _refusal(entry.problems, settings):
            by_object[entry.obj].append([number])

    def trial(obj: KubeObject, numbers: set[int]) -> None:
        raw = with_edits(obj.raw, [edit for number in sorted(numbers) for edit in requests[number][1].edits])
        fixed, problems = decode_object(raw, settings.kube_version, obj.home, obj.namespace)
        problems += validate(fixed, settings.kube_version)
        if rule := _refusal(problems, settings):
            raise CannotFixError(f"the API server would refuse the result ({rule})")

    found = (culprits(groups, partial(trial, obj)) for obj, groups in by_object.items())
    return {number: reason for reasons in found for number, reason in reasons.items()}


def _refusal(problems: Iterable[Problem], settings: Settings) -> str | None:
    return next((each.rule for each in problems if settings.catalogue.rules[each.rule].stage == "apply"), None)
