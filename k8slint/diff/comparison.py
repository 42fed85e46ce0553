"""Compares two loaded versions, environment by environment."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.diff.blame import ChangedLines
from k8slint.diff.changes import Changes
from k8slint.diff.findings import judge_change
from k8slint.diff.pairing import Pair, Side, name_of, pair_objects
from k8slint.diff.randomness import without_randomness
from k8slint.diff.records import DiffResult, EnvironmentDiff
from k8slint.diff.totals import totals_of
from k8slint.diff.versions import Revision, Versions
from k8slint.engine.inventory import Entry
from k8slint.engine.masking import Masking
from k8slint.hints import NamedTuple
from k8slint.results import LintResult


class _Comparison(NamedTuple):
    before: Side
    after: Side
    pairs: list[Pair]
    reasons: list[str]
    """Why some objects are in no pair."""
    uncompared: list[Entry]
    """Those of the base."""


def compare(versions: Versions) -> DiffResult:
    base, head = versions.base, versions.head
    comparisons = [_paired(before, after, versions) for before, after in _sides(versions)]
    blame = ChangedLines(versions)
    changes = [Changes(each.pairs, blame, is_update=versions.is_update) for each in comparisons]
    pairs = [pair for each in comparisons for pair in each.pairs]
    verdict = judge_change(versions, pairs, [entry for each in comparisons for entry in each.uncompared])
    masking = Masking([base.inventory, head.inventory], (entry for each in changes for entry in each.entries()))
    environments = []
    for each, found in zip(comparisons, changes, strict=True):
        records = tuple(found.records(verdict.refused, masking))
        if each.pairs or each.reasons:
            before, _ = totals_of(each.before, [old for old, _ in each.pairs if old], base.settings)
            after, misfits = totals_of(each.after, [new for _, new in each.pairs if new], head.settings)
            environments.append(
                EnvironmentDiff(each.after.name, before, after, records, tuple(each.reasons), tuple(misfits))
            )
    environments += (EnvironmentDiff(name, None, None, (), (), ()) for name in versions.untouched)
    environments.sort(key=lambda each: (each.name is None, not (each.changes or each.not_compared), each.name))
    result = _without_old_failures(verdict.result._replace(**head.inventory.accounts()), versions)
    return masking.record(
        DiffResult(
            **vars(result), base=base.name, head=head.name, environments=tuple(environments), fixed=verdict.fixed
        )
    )


def _sides(versions: Versions) -> Iterator[tuple[Side, Side]]:
    base, head = versions.base.inventory, versions.head.inventory
    if not versions.is_update:
        yield Side(base, versions.base.name), Side(head, versions.head.name)
        return
    names = dict.fromkeys(each.name for inventory in (head, base) for each in inventory.environments)
    for name in names:
        yield Side(base, name), Side(head, name)


def _paired(before: Side, after: Side, versions: Versions) -> _Comparison:
    """An object that the other version may hold in what it could not render is neither added nor removed."""
    pairs, uncompared = [], []
    reasons = [
        f"The submodule `{name}` changed, but both versions read it as it is checked out."
        for name in versions.changed_submodules
    ]
    for pair in pair_objects(before.objects, after.objects, across_namespaces=not versions.is_update):
        old, new = pair
        if new and not old and (failure := before.failure_for(new)):
            reasons.append(_reason(versions.base, failure))
        elif old and not new and (failure := after.failure_for(old)):
            reasons.append(_reason(versions.head, failure))
            uncompared.append(old.entry)
        else:
            pairs.append(pair)
            if (
                new
                and (old is None or old.obj.data != new.obj.data)
                and (failure := after.failures.get(name_of(new.obj)))
            ):
                reasons.append(_reason(versions.head, failure))
    return _Comparison(
        before, after, without_randomness(pairs, after.inventory.executor), list(dict.fromkeys(reasons)), uncompared
    )


def _reason(version: Revision, failure: str) -> str:
    return f"In {version.name}, {failure}, so its objects were not compared."


def _without_old_failures(result: LintResult, versions: Versions) -> LintResult:
    """A chart that failed in the same way before, and that the change does not touch, is an old fault too."""
    old = {(render.name, render.error.message) for render in versions.base.inventory.renders() if render.error}
    excused = {
        render.name
        for render in versions.head.inventory.renders()
        if render.error and render.error.status == 1 and (render.name, render.error.message) in old
        if versions.is_update and render.inputs.isdisjoint(versions.changed_files)
    }
    return result._replace(tasks=tuple(task for task in result.tasks if task.name not in excused))
