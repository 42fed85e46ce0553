"""Runs the checks on each object: in turn, in workers, or from the cache."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from k8slint.checks.base import Check, Context, Installer, Unchecked
from k8slint.config.settings import Settings
from k8slint.engine.batches import cut_into_batches
from k8slint.engine.findings import Located, parse_problem, subject_of
from k8slint.engine.inventory import Entry, Environment, Inventory, Render, start_tracing
from k8slint.engine.locating import OnLine, put_on_line
from k8slint.engine.selection import RuleSet, Selection
from k8slint.errors import FileChangedError, describe_bug
from k8slint.hints import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.results import NotChecked
from k8slint.sources.json_schemas import catalog_schema
from k8slint.sources.variables import as_placeholder_note, placeholder_in

if TYPE_CHECKING:
    from k8slint.engine.outcomes import Outcome, OutcomeCache
    from k8slint.kube.scheduling.fit import EmptyNodes
    from k8slint.sources.secrets import KnownSecrets

T = TypeVar("T")

_LEAST_FOR_BATCHES = 500
_ENTRIES_PER_BATCH = 25
_CACHED_ENTRIES_PER_PROCESS = 2_000


class _Verdict(NamedTuple):
    """All that there is to say of one entry."""

    problems: list[Problem]
    not_checked: list[NotChecked]
    troubles: list[str]
    secrets: KnownSecrets | None = None


_Judged: TypeAlias = tuple[_Verdict, list[OnLine]]
_Results: TypeAlias = dict[int, _Judged]
"""By the position in a batch."""
_NOTHING: _Judged = _Verdict([], [], []), []


class Judging:
    """Of a whole inventory. Environments of one name share their settings, rules and nodes."""

    def __init__(self, inventory: Inventory, settings: Settings) -> None:
        # Nearly any finding in a release leads back through its deployer, and a chart of deployers renders slowly.
        start_tracing(render.request.deployer for render in inventory.renders() if render.request.deployer)
        names = dict.fromkeys(environment.name for environment in inventory.environments)
        self.selections = {name: Selection(settings.for_environment(name)) for name in names}
        nodes = {name: _empty_nodes(inventory, name, settings.for_environment(name)) for name in names}
        self._judges = [
            _Judge(inventory, each, settings, self.selections[each.name], nodes[each.name])
            for each in inventory.environments
        ]
        self._value_entries = _start_value_checks(inventory, settings, self.selections)

    def problems(self) -> dict[Entry, list[Problem]]:
        """For a caller that wants only some of them located, since in a chart that takes another render."""
        self._add_value_entries()
        return {entry: problems for judge in self._judges for entry, problems in judge.problems()}

    def located_problems(self, chosen: Mapping[Entry, list[Problem]] | None = None) -> Iterator[Located]:
        """`chosen` stands in for what `problems` gave. What could not be checked is added to the inventory."""
        for judge in self._judges if chosen is None else ():
            judge.start()  # While Helm still runs for the checks of values.
        self._add_value_entries()
        for judge in self._judges:
            if chosen is None:
                judge.start()
            else:
                judge.choose(chosen)
        for judge in self._judges:
            yield from judge.located_problems()

    def _add_value_entries(self) -> None:
        by_render, self._value_entries = self._value_entries(), dict
        for judge in self._judges:
            judge.add(by_render)


class _Judge:
    def __init__(
        self,
        inventory: Inventory,
        environment: Environment,
        settings: Settings,
        selection: Selection,
        nodes: EmptyNodes | None,
    ) -> None:
        self._inventory = inventory
        self._environment = environment
        self._settings = settings
        self._rules = settings.catalogue.rules
        self._selection = selection
        self._nodes = nodes
        self._verdicts: list[_Verdict] = []
        self._contexts: dict[tuple[RuleSet, Render | None], Context] = {}
        self._troubles: list[str] = []
        """Of the entry in hand."""

    def add(self, by_render: Mapping[Render, list[Entry]]) -> None:
        more = (entry for render in self._environment.renders for entry in by_render.get(render, ()))
        self._environment = self._environment._replace(entries=[*self._environment.entries, *more])

    def start(self) -> None:
        """Judges what is rendered, so that the renders which trace its problems can run while other work goes on."""
        if self._environment.renders:
            unjudged = self._environment.entries[len(self._verdicts) :]
            for entry in self._inventory.executor.in_turn("Checking", unjudged):
                self._verdicts.append(verdict := self._verdict(entry))
                start_tracing([entry] if entry.errors or _needs_tracing(entry, verdict.problems) else [])

    def problems(self) -> list[tuple[Entry, list[Problem]]]:
        self._verdicts = list(map(self._verdict, self._environment.entries))
        return [(entry, each.problems) for entry, each in zip(self._environment.entries, self._verdicts, strict=True)]

    def choose(self, chosen: Mapping[Entry, list[Problem]]) -> None:
        for entry, verdict in zip(self._environment.entries, self._verdicts, strict=True):
            verdict.problems[:] = chosen.get(entry, ())
            start_tracing([entry] if _needs_tracing(entry, verdict.problems) else [])

    def located_problems(self) -> Iterator[Located]:
        for entry, (verdict, on_lines) in self._results():
            self._inventory.not_checked += verdict.not_checked
            self._inventory.troubles += verdict.troubles
            entry.secrets = verdict.secrets
            for problem, location, related, subject in on_lines:
                yield Located(problem, entry, location, related, self._environment.name, subject)

    def _results(self) -> Iterator[tuple[Entry, _Judged]]:
        entries = self._environment.entries
        if self._verdicts:
            in_turn = self._inventory.executor.in_turn("Finding lines", entries)
            for entry, verdict in zip(in_turn, self._verdicts, strict=True):
                yield entry, (verdict, self._locate(entry, verdict))
        elif len(entries) >= _LEAST_FOR_BATCHES or self._inventory.digests:
            by_entry = self._in_batches(_batches_of(entries))
            yield from ((entry, by_entry[entry]) for entry in entries if entry in by_entry)
        else:
            yield from [(entry, self._judge_and_locate(entry)) for entry in entries]

    def _in_batches(self, batches: Sequence[Sequence[Entry]]) -> dict[Entry, _Judged]:
        """Those that the cache does not know are judged. For the others, only the checks that compare objects run."""
        from k8slint.engine.masking import known_secrets
        from k8slint.engine.workers import Died

        cache, executor = self._outcome_cache(), self._inventory.executor
        kept = [cache.recall(batch) if cache else None for batch in batches]
        new = [batch for batch, outcomes in zip(batches, kept, strict=True) if not outcomes]
        known = [(batch, outcomes) for batch, outcomes in zip(batches, kept, strict=True) if outcomes]

        def judge(batch: Sequence[Entry]) -> _Results:
            """Leaves out the entries of which there is nothing to say."""
            results = {}
            for index, entry in enumerate(batch):
                verdict, on_lines = result = self._judge_and_locate(entry, cache)
                secrets = known_secrets(entry, [each.location for each in on_lines]) or verdict.secrets
                if secrets or result is not _NOTHING:
                    on_lines = [each._replace(subject=subject_of(each.problem, entry)) for each in on_lines]
                    results[index] = verdict._replace(secrets=secrets), on_lines
            if cache and not any(verdict.troubles for verdict, _ in results.values()):
                cache.keep(batch, results)
            return results

        def in_workers(function: Callable[[T], _Results], items: Sequence[T], most: int) -> Iterator[_Results | Died]:
            return iter(executor.map("Checking", function, items, most if executor.can_fork() else 1))

        judged = in_workers(judge, new, sum(map(len, new)) * 2 // _LEAST_FOR_BATCHES)
        revised = in_workers(self._revised, known, sum(len(batch) for batch, _ in known) // _CACHED_ENTRIES_PER_PROCESS)
        by_entry: dict[Entry, _Judged] = {}
        for batch, outcomes in zip(batches, kept, strict=True):
            if isinstance(results := next(revised if outcomes else judged), Died):
                by_entry |= {entry: self._judge_and_locate(entry) for entry in batch}
            else:
                by_entry |= {batch[index]: result for index, (_, _, result) in enumerate(outcomes or ()) if result}
                by_entry |= {batch[index]: result for index, result in results.items()}
        return by_entry

    def _outcome_cache(self) -> OutcomeCache | None:
        if not self._inventory.digests or self._environment.scope.outer:  # Only the plain files have none.
            return None
        from k8slint.engine.outcomes import OutcomeCache

        scope, has_nodes = self._environment.scope, self._nodes is not None
        return OutcomeCache(self._inventory, scope, self._settings, self._selection, has_nodes=has_nodes)

    def _revised(self, known: tuple[Sequence[Entry], Sequence[Outcome]]) -> _Results:
        """New results, for the entries whose kept one no longer holds."""
        results = {}
        for index, (entry, (afresh, found, _)) in enumerate(zip(*known, strict=True)):
            if afresh and found is None:
                results[index] = self._judge_and_locate(entry, only=afresh)
            elif afresh and (self._run_checks(entry, only=afresh) != found or self._troubles):
                self._troubles.clear()  # They will come again.
                results[index] = self._judge_and_locate(entry)
        return results

    def _judge_and_locate(self, entry: Entry, cache: OutcomeCache | None = None, only: Sequence[int] = ()) -> _Judged:
        """`cache` watches the checks. `only` chooses among them, by position."""
        if not (any(verdict := self._verdict(entry, cache, only)) or entry.errors):
            return _NOTHING
        # The problems may name other objects, which a worker must not send.
        return verdict._replace(problems=[]), self._locate(entry, verdict)

    def _verdict(self, entry: Entry, cache: OutcomeCache | None = None, only: Sequence[int] = ()) -> _Verdict:
        self._inventory.executor.check_cancelled()
        problems, not_checked = list(entry.problems), list[NotChecked]()
        if obj := entry.obj:
            for item in self._run_checks(entry, cache, only):
                if isinstance(item, Unchecked):
                    not_checked.append(NotChecked(entry.origin.name, f"{obj}: {item.reason}", item.category))
                elif obj.is_readable(item.path):
                    problems.append(item)
        if problems:
            kept = self._past_placeholders(problems, obj) if obj else problems
            severities = self._selection.for_paths(entry.origin.name).severities
            problems = [problem for problem in kept if problem.rule in severities]
        verdict = _Verdict(problems, not_checked, self._troubles[:], entry.secrets)
        self._troubles.clear()
        return verdict

    def _locate(self, entry: Entry, verdict: _Verdict) -> list[OnLine]:
        on_lines = []
        for problem in verdict.problems:
            self._inventory.executor.check_cancelled()
            if on_line := put_on_line(problem, self._rules[problem.rule], entry, self._inventory.entry_of):
                on_lines.append(on_line)
        return on_lines + [OnLine(parse_problem(error, entry), entry.locate_error(error)) for error in entry.errors]

    def _run_checks(
        self, entry: Entry, cache: OutcomeCache | None = None, only: Sequence[int] = ()
    ) -> list[Problem | Unchecked]:
        obj, rules = entry.obj, self._selection.for_paths(entry.origin.name)
        assert obj
        context = self._contexts.get((rules, entry.render)) or self._new_context(rules, entry.render)
        checks = rules.checks_for(obj, context.scope)
        found: list[Problem | Unchecked] = []
        due: Iterable[Check] = map(checks.__getitem__, only) if only else checks
        if cache:
            context, due = cache.watched(context), cache.watching(entry, checks, found)
        for check in due:
            try:
                found += check.run(obj, context)
            except FileChangedError:
                raise
            except Exception as error:
                self._troubles.append(describe_bug(f"the rule {check.rules[0]} on {obj} in {entry.origin.name}", error))
        return found

    def _new_context(self, rules: RuleSet, render: Render | None) -> Context:
        context = self._contexts[rules, render] = Context(
            self._environment.scope,
            rules.options,
            rules.selected,
            self._nodes,
            partial(self._environment.json_schemas.find, troubles=self._troubles),
            partial(catalog_schema, self._inventory.tools, troubles=self._troubles),
            installer_of(render) if render else Installer(),
        )
        return context

    def _past_placeholders(self, problems: list[Problem], obj: KubeObject) -> Iterator[Problem]:
        """A placeholder's real value is not known, so a refusal of it becomes one note, and advice is dropped."""
        noted = set()
        for problem in problems:
            is_refusal = self._rules[problem.rule].stage == "apply"
            if not (placeholder := placeholder_in(obj, problem, is_refusal=is_refusal)):
                yield problem
            elif is_refusal and (cause := "template" if placeholder.startswith("{{") else placeholder) not in noted:
                noted.add(cause)
                yield as_placeholder_note(problem, placeholder)


def installer_of(render: Render) -> Installer:
    deployer, rendered = render.request.deployer, render.rendered
    is_helm_release = bool(rendered.chart_versions) and not rendered.parts
    return Installer(deployer.obj if deployer else None, rendered.chart_versions, is_helm_release)


def _needs_tracing(entry: Entry, problems: Sequence[Problem]) -> bool:
    """A guess. A render that turns out to be needed after all runs then, but not beside the others."""
    if not (problems and entry.render and entry.render.traces):
        return False
    from k8slint.sources.helm.trace.origin import ChartOrigin

    origin = entry.origin
    paths = [problem.path for problem in problems] + [also.path for problem in problems for also in problem.related]
    return not isinstance(origin, ChartOrigin) or any(
        origin.needs_marked_render((*entry.prefix, *path)) for path in paths
    )


def _batches_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Custom resources and their definitions come last, so that one worker loads what judging them takes."""
    built_in: list[Entry] = []
    custom: list[Entry] = []
    for entry in entries:
        is_custom = entry.obj and (not entry.obj.is_builtin or entry.obj.key == "CustomResourceDefinition")
        (custom if is_custom else built_in).append(entry)
    return [
        batch
        for group in (built_in, custom)
        for batch in cut_into_batches(group, _name_of, lambda _: 1 / _ENTRIES_PER_BATCH)
    ]


def _name_of(entry: Entry) -> str:
    return f"{entry.origin.name} {entry.obj and entry.obj.name}"


def _start_value_checks(
    inventory: Inventory, settings: Settings, selections: Mapping[str | None, Selection]
) -> Callable[[], dict[Render, list[Entry]]]:
    if not any(render.rendered.chart_files or render.error for render in inventory.renders()):
        return dict
    from k8slint.engine.helm_values import start_value_checks

    return start_value_checks(inventory, settings, selections)


def _empty_nodes(inventory: Inventory, name: str | None, settings: Settings) -> EmptyNodes | None:
    if not (settings.nodes or any(each.scope.of_kind("Node") for each in inventory.environments if each.name == name)):
        return None
    from k8slint.engine.nodes import known_nodes
    from k8slint.kube.scheduling.fit import EmptyNodes

    return EmptyNodes(known_nodes(inventory, settings, name))
