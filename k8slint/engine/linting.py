"""Settles which of an inventory's problems become findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from k8slint.config.settings import Settings
from k8slint.engine.findings import Identity, Located, fingerprint_of, identity, make_finding
from k8slint.engine.inventory import Entry, Inventory
from k8slint.engine.judging import Judging
from k8slint.engine.selection import RuleSet
from k8slint.engine.suppression import Suppressions
from k8slint.hints import NamedTuple
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Problem
from k8slint.results import SEVERITIES, Finding, LintResult, Severity

_MAY_QUOTE_VALUES = ("remote", "deployer", "render")


class Lint(NamedTuple):
    result: LintResult
    located: list[Located]
    """What each finding was made from, in the same order. Only the findings have their secrets masked."""
    with_repeats: list[Located]
    """As `located`, but with each object or render that shares a finding."""


def run_lint(inventory: Inventory, settings: Settings) -> Lint:
    linting = Linting(inventory, settings)
    return linting.lint(*linting.shown_and_hidden())


class Linting:
    """The steps of `run_lint`, for a caller that weighs the problems in between."""

    def __init__(self, inventory: Inventory, settings: Settings) -> None:
        self.judging = Judging(inventory, settings)
        self._inventory = inventory
        self._settings = settings

    def shown_and_hidden(
        self, chosen: Mapping[Entry, list[Problem]] | None = None
    ) -> tuple[list[Located], list[Located]]:
        """What is left to show, and what comments, annotations and the baseline hide. `chosen` is as for Judging."""
        inventory, settings = self._inventory, self._settings
        suppressions = Suppressions(settings.catalogue, settings.workspace)
        shown: list[Located] = []
        hidden: list[Located] = []

        def sort_out(problems: Iterable[Located]) -> None:
            for located in problems:
                if located.problem.rule in self._rules_at(located).severities:
                    (hidden if suppressions.hides(located) else shown).append(_without_slipped_keys(located))

        sort_out(self.judging.located_problems(chosen))
        if chosen is None:  # Else a suppression may be for a problem that was not chosen.
            has_failures = inventory.troubles or any(task.exit_code for task in inventory.tasks)
            seen = inventory.paths if inventory.is_whole and not has_failures else ()
            sort_out(suppressions.unused(inventory.environments, self.judging.selections, seen))
        if settings.baseline:
            from k8slint.engine.baseline import split_by_baseline

            shown, accepted = split_by_baseline(shown, settings.baseline, settings)
            hidden += accepted
        return shown, hidden

    def lint(self, shown: list[Located], hidden: list[Located]) -> Lint:
        inventory, settings = self._inventory, self._settings
        found: list[tuple[Finding, Located]] = []
        occurrences: Counter[Identity] = Counter()
        groups, notes = _distinct(shown), list[list[Located]]()
        if any(inventory.renders()):
            from k8slint.engine.chart_defaults import with_defaults_apart

            groups, notes = with_defaults_apart(groups, settings)
        for sharing in (*groups, *notes):
            rule = settings.catalogue.rules[sharing[0].problem.rule]
            key = identity(sharing[0], settings.workspace, settings.root)
            occurrences[key] += 1
            severity = "note" if notes and sharing is notes[0] else self._severity(sharing)
            found.append((make_finding(sharing, rule, severity, fingerprint_of(key, occurrences[key])), sharing[0]))
        found.sort(key=lambda pair: _reading_order(pair[0]))
        result = LintResult(
            findings=tuple(finding for finding, _ in found),
            files=len(inventory.files),
            objects=sum(entry.obj is not None for entry in inventory.entries()),
            suppressed=len(_distinct(hidden)),
            **inventory.accounts(),
        )
        if found or not result.is_complete or any(gap.category in _MAY_QUOTE_VALUES for gap in result.not_checked):
            from k8slint.engine.masking import Masking

            masking = Masking([inventory], (located.entry for _, located in found))
            result = masking.record(result._replace(findings=tuple(masking.finding(*pair) for pair in found)))
        return Lint(result, [located for _, located in found], shown)

    def _severity(self, sharing: list[Located]) -> Severity:
        severities = [self._rules_at(each).severities[each.problem.rule] for each in sharing]
        severity = severities[0] if len(sharing) == 1 else min(severities, key=SEVERITIES.index)
        is_doubted = severity == "error" and not any(each.problem.is_certain for each in sharing)
        return "warning" if is_doubted else severity

    def _rules_at(self, located: Located) -> RuleSet:
        selection = self.judging.selections[located.environment]
        return selection.for_paths(located.entry.origin.name, located.location.file)


def _without_slipped_keys(located: Located) -> Located:
    if not (located.entry.obj and located.entry.obj.is_secret):
        return located
    from k8slint.engine.masking import without_slipped_keys

    return without_slipped_keys(located)


def _reading_order(finding: Finding) -> tuple[object, ...]:
    return (finding.file, finding.line or 0, finding.column or 0, SEVERITIES.index(finding.severity), finding.rule)


def _distinct(problems: Iterable[Located]) -> list[list[Located]]:
    """One line of a base or a template that goes wrong in the same way in several entries is one finding."""
    sharing: dict[tuple[object, ...], list[Located]] = {}
    distinct: dict[tuple[object, ...], tuple[Located, list[Located]]] = {}
    for located in problems:
        problem, entry, location = located[:3]
        where = (location.line, location.excerpt and location.excerpt.column) if location.line else repr(entry.obj)
        inner = location.is_foreign and location.related[:1]  # One line brings in many of somebody else's.
        field = _keys_in(problem.path[-2:]) if location.line and not location.is_foreign else problem.path[-2:]
        key = (problem.rule, location.file, where, field, location.hint, inner)
        alike = sharing.setdefault(key, [])
        if not alike or alike[0].entry is entry:
            distinct.setdefault((*key, problem.message), (located, alike))
        if not alike or alike[0].entry is not entry:
            alike.append(located)
    return [[first, *alike[1:]] for first, alike in distinct.values()]


@lru_cache(maxsize=256)
def _keys_in(path: FieldPath) -> FieldPath:
    """Without the indexes, since a loop makes several containers from one line."""
    return tuple(step for step in path if isinstance(step, str))
