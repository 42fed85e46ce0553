"""Which findings are new, which are fixed, and which updates the server refuses.

Problems are compared before they are located, since to locate one in a chart takes another render.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from k8slint.checks.base import Check, Context, Unchecked
from k8slint.checks.custom_resources import custom_resource
from k8slint.checks.policies import under_policies
from k8slint.diff.pairing import Deployed, Pair
from k8slint.diff.randomness import has_fresh_name
from k8slint.diff.versions import Versions
from k8slint.engine.findings import Located, field_name
from k8slint.engine.inventory import Entry
from k8slint.engine.judging import installer_of
from k8slint.engine.linting import Linting
from k8slint.engine.selection import RuleSet
from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem
from k8slint.kube.updates import refused_update
from k8slint.results import LintResult, NotChecked
from k8slint.sources.variables import placeholder_in


class NewFindings(NamedTuple):
    result: LintResult
    """With the new findings alone."""
    fixed: int
    refused: frozenset[KubeObject]
    """The objects that could be applied before, as far as is known, and now cannot."""


def judge_change(versions: Versions, pairs: Sequence[Pair], uncompared: Iterable[Entry]) -> NewFindings:
    """Nothing counts as fixed in the entries of the base that are `uncompared`."""
    before, after = (Linting(each.inventory, each.settings) for each in (versions.base, versions.head))
    old_problems, new_problems = before.judging.problems(), after.judging.problems()
    for entry in uncompared:
        old_problems.pop(entry, None)
    environments = versions.head.inventory.environments
    selections = {each.scope: after.judging.selections[each.name] for each in environments}
    partners = {}
    for pair in pairs:
        old, new = pair
        if not (old and new and old.entry in old_problems and new.entry in new_problems):
            continue
        partners[old.entry] = new.entry
        if versions.is_update and new.handling.is_updated and not pair.is_reinstalled:
            new_problems[new.entry] = _as_update(
                pair,
                new_problems[new.entry],
                old_problems[old.entry],
                selections[new.scope].for_paths(new.entry.origin.name),
                versions.head.inventory.not_checked,
            )
        if (
            not versions.changes_suppressions
            and old.obj.data == new.obj.data
            and old.entry.origin.name == new.entry.origin.name
        ):
            shared = {each[:2] for each in old_problems[old.entry]} & {each[:2] for each in new_problems[new.entry]}
            for problems, entry in ((old_problems, old.entry), (new_problems, new.entry)):
                problems[entry] = [each for each in problems[entry] if each[:2] not in shared]
    (was_shown, _), (shown, hidden) = before.shown_and_hidden(old_problems), after.shown_and_hidden(new_problems)
    new_ones = _beyond(shown, was_shown, partners)
    gone = _beyond(was_shown, [*shown, *hidden], partners)
    rules = versions.head.settings.catalogue.rules
    refusals = (each for each in new_ones if rules[each.problem.rule].stage == "apply" and _is_refusal(each.problem))
    return NewFindings(
        after.lint(new_ones, _beyond(hidden, was_shown, partners)).result,
        len(before.lint(gone, []).located),
        frozenset(each.entry.obj for each in refusals if each.entry.obj),
    )


def _is_refusal(problem: Problem) -> bool:
    return "refuses its pods" not in problem.message and problem.rule != "empty-unknown-field"


def _as_update(
    pair: Pair, problems: list[Problem], old_problems: list[Problem], rules: RuleSet, not_checked: list[NotChecked]
) -> list[Problem]:
    """`problems` are those of creating the new version. What gets no verdict is added to `not_checked`."""
    old, new = pair
    assert old
    assert new
    is_same = old.comparable.data == new.comparable.data
    if is_same and (new.obj.is_builtin or not problems):
        return problems
    # These checks answer differently to an update. Where nothing changes, policies are still judged as for creation.
    differing = (custom_resource,) if is_same else (custom_resource, under_policies)
    checks = [check for check in rules.checks_for(new.obj, new.scope) if check in differing]
    created, updated = _run(checks, new, None), _run(checks, new, old.obj)
    excused = {each[:3] for each in created if each not in updated}
    # One that was there before stays, or it would count as fixed.
    before = {(each.rule, field_name(old.obj, each.path), each.message) for each in old_problems}
    problems = [
        each
        for each in problems
        if each[:3] not in excused or (each.rule, field_name(new.obj, each.path), each.message) in before
    ]
    refusals = []
    if new.obj.is_builtin:
        refusals += refused_update(old.obj, new.obj, new.scope, server_side=new.handling.is_server_side)
    for each in (each for each in updated if each not in created):
        if isinstance(each, Unchecked):
            not_checked.append(NotChecked(new.entry.origin.name, f"{new.obj}: {each.reason}", each.category))
        else:
            refusals.append(each)
    refusals = [each for each in refusals if _is_certain(each, pair) and not new.handling.keeps_live_value(each.path)]
    return problems if refusals and has_fresh_name(new) else problems + refusals


def _run(checks: Iterable[Check], new: Deployed, old: KubeObject | None) -> list[Problem | Unchecked]:
    context = Context(new.scope, {}, old=old)
    if new.entry.render:
        context = context._replace(installer=installer_of(new.entry.render))
    return [each for check in checks for each in check.run(new.obj, context)]


def _is_certain(problem: Problem, pair: Pair) -> bool:
    """A value that is filled in at deployment, or at random, may well be the one that the cluster has."""
    for side in filter(None, pair):
        is_random = dig(side.comparable.data, *problem.path) != dig(side.obj.data, *problem.path)
        if is_random or placeholder_in(side.obj, problem, is_refusal=True):
            return False
        if side.entry.render and side.entry.render.request.lacks_values:
            return False
    return True


def _beyond(problems: Sequence[Located], others: Sequence[Located], partners: Mapping[Entry, Entry]) -> list[Located]:
    """Those of `problems` that `others` lacks. A fault is the same while its object, rule and field are."""

    def key(located: Located) -> Hashable:
        entry, problem = located.entry, located.problem
        if entry.obj is None:
            return located.location.file, problem.rule, problem.message
        return partners.get(entry, entry), problem.rule, field_name(entry.obj, problem.path)

    left = Counter(map(key, others))
    found = []
    # Of several with one key, those that are word for word the same are matched first.
    exact = {(key(each), each.problem.message) for each in others}
    for located in sorted(problems, key=lambda each: (key(each), each.problem.message) not in exact):
        left[key(located)] -= 1
        if left[key(located)] < 0:
            found.append(located)
    return found
