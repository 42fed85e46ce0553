"""Runs the checks over an inventory, and settles which problems become findings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from k8slint.checks.base import Context, Unchecked
from k8slint.config.settings import Settings
from k8slint.engine.findings import Identity, Placed, fault_problem, fingerprint_of, identity, make_finding
from k8slint.engine.inventory import Inventory
from k8slint.engine.loading import Entry
from k8slint.engine.selection import RuleSet, Selection
from k8slint.engine.suppression import Suppressions
from k8slint.engine.variables import as_placeholder_note, placeholder_in
from k8slint.errors import describe_bug
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.results import SEVERITIES, Finding, LintResult, NotChecked

if TYPE_CHECKING:
    from k8slint.kube.scheduling.fit import EmptyNodes


class Lint(NamedTuple):
    result: LintResult
    placed: list[Placed]
    """What each finding was made from, in the same order."""
    with_repeats: list[Placed]
    """As `placed`, but with each object or render that shares a finding."""


def run_lint(inventory: Inventory, settings: Settings) -> Lint:
    selection = Selection(settings)
    shown, hidden = _past_suppressions(inventory, settings, selection)
    if settings.baseline:
        from k8slint.engine.baseline import past_baseline

        shown, accepted = past_baseline(shown, settings.baseline, settings.root)
        hidden += accepted
    found: list[tuple[Finding, Placed]] = []
    occurrences: Counter[Identity] = Counter()
    for placed in _distinct(shown):
        rule = settings.catalogue.rules[placed.problem.rule]
        key = identity(placed, settings.root)
        occurrences[key] += 1
        fingerprint = fingerprint_of(key, occurrences[key])
        severity = _rules_at(placed, selection).severities[rule.id]
        found.append((make_finding(placed, rule, severity, fingerprint, inventory.entry_of), placed))
    found.sort(key=lambda pair: _reading_order(pair[0]))
    result = LintResult(
        findings=tuple(finding for finding, _ in found),
        files=inventory.files,
        objects=sum(entry.obj is not None for group in inventory.groups for entry in group.entries),
        suppressed=sum(1 for _ in _distinct(hidden)),
        **inventory.accounts(),
    )
    return Lint(result, [placed for _, placed in found], shown)


def _past_suppressions(
    inventory: Inventory, settings: Settings, selection: Selection
) -> tuple[list[Placed], list[Placed]]:
    """What is left to show, and what comments and annotations hide."""
    suppressions = Suppressions(settings.catalogue)
    shown: list[Placed] = []
    hidden: list[Placed] = []

    def sort_out(all_placed: Iterable[Placed]) -> None:
        for placed in all_placed:
            if placed.problem.rule in _rules_at(placed, selection).severities:
                (hidden if suppressions.hides(placed) else shown).append(placed)

    sort_out(_placed_problems(inventory, settings, selection))
    saw_everything = inventory.is_whole and not inventory.troubles and not any(t.exit_code for t in inventory.tasks)
    entries = (entry for group in inventory.groups for entry in group.entries)
    sort_out(suppressions.unused(entries, selection, is_whole=saw_everything))
    return shown, hidden


def _rules_at(placed: Placed, selection: Selection) -> RuleSet:
    return selection.for_paths(placed.entry.origin.name, placed.place.file)


def _reading_order(finding: Finding) -> tuple[object, ...]:
    return (finding.file, finding.line or 0, finding.column or 0, SEVERITIES.index(finding.severity), finding.rule)


def _placed_problems(inventory: Inventory, settings: Settings, selection: Selection) -> Iterator[Placed]:
    nodes = _empty_nodes(inventory, settings)
    for group in inventory.groups:
        for entry in group.entries:
            rules = selection.for_paths(entry.origin.name)
            problems = entry.problems
            if entry.obj:
                context = Context(group.scope, rules.options, rules.selected, nodes, inventory.json_schemas.find)
                problems = [*problems, *_run_checks(entry.obj, entry, context, rules, inventory)]
                problems = list(_past_placeholders(problems, entry.obj, settings))
            for problem in problems:
                if problem.rule in rules.severities:
                    yield Placed(problem, entry, entry.locate(problem.path, on_key=problem.on_key))
            for fault in entry.faults:
                yield Placed(fault_problem(fault, entry), entry, entry.origin.locate_fault(fault))


def _empty_nodes(inventory: Inventory, settings: Settings) -> "EmptyNodes | None":
    if not (settings.nodes or any(group.scope.of_kind("Node") for group in inventory.groups)):
        return None
    from k8slint.engine.nodes import known_nodes
    from k8slint.kube.scheduling.fit import EmptyNodes

    return EmptyNodes(known_nodes(inventory, settings))


def _run_checks(obj: KubeObject, entry: Entry, context: Context, rules: RuleSet, inventory: Inventory) -> list[Problem]:
    problems = []
    for check in rules.checks_for(obj):
        try:
            for item in check.run(obj, context):
                if isinstance(item, Unchecked):
                    inventory.not_checked.append(NotChecked(entry.origin.name, f"{obj}: {item.reason}", item.category))
                elif obj.is_readable(item.path):
                    problems.append(item)
        except Exception as error:
            inventory.troubles.append(describe_bug(f"the rule {check.rules[0]} on {obj} in {entry.origin.name}", error))
    return problems


def _past_placeholders(problems: list[Problem], obj: KubeObject, settings: Settings) -> Iterator[Problem]:
    """A placeholder's real value is not known, so a refusal of it becomes one note, and advice is dropped."""
    noted = set()
    for problem in problems:
        if not (placeholder := placeholder_in(obj, problem)):
            yield problem
        elif settings.catalogue.rules[problem.rule].stage == "apply" and placeholder not in noted:
            noted.add(placeholder)
            yield as_placeholder_note(problem, placeholder)


def _distinct(all_placed: Iterable[Placed]) -> Iterator[Placed]:
    """One line of a base or a template that goes wrong in the same way in several objects is one finding."""
    first_entry: dict[tuple[object, ...], Entry] = {}
    said = set()
    for placed in all_placed:
        problem, entry, place = placed
        where = (place.line, place.excerpt and place.excerpt.column) if place.line else repr(entry.obj)
        key = (problem.rule, place.file, where, problem.path[-2:], place.hint)
        if first_entry.setdefault(key, entry) is entry and (key, problem.message) not in said:
            said.add((key, problem.message))
            yield placed
