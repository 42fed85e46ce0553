"""Spares a run on many plain files the checks whose outcome the cache has.

An outcome is kept only if the check looked at nothing but its own object and the few kinds that set up a cluster.
Whether it did is watched as it runs, so no check has to declare it. Every other check runs afresh each time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from k8slint.checks.base import Check, Context, Unchecked
from k8slint.config.settings import Settings
from k8slint.engine.batches import load_options
from k8slint.engine.inventory import Entry, Inventory
from k8slint.engine.records import digest_of, pack, records_of
from k8slint.engine.selection import RuleSet, Selection
from k8slint.hints import Any, TypeAlias, cast
from k8slint.kube.custom.definitions import CRD, definitions_by_key
from k8slint.kube.gitops import FLUX_KUSTOMIZATION
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload
from k8slint.sources.origins import FileOrigin

_SETUP_KINDS = (CRD, "LimitRange", "RuntimeClass", FLUX_KUSTOMIZATION)
"""The checks of most objects ask for these, and people seldom edit them. Their files are a part of every key."""


class _Watch:
    def __init__(self, scope: Scope) -> None:
        self.has_strayed = False
        """The running check has used something that the key does not hold."""
        self.subject: KubeObject | None = None
        self._scope = cast(Scope, _WatchedScope(scope, self))
        self._last: tuple[Context, Context] | None = None

    def over(self, context: Context) -> Context:
        if not (self._last and self._last[0] is context):
            names = ("nodes", "json_schema", "catalog_schema")
            watched: dict[str, Any] = {name: _Tripwire(it, self) for name in names if (it := getattr(context, name))}
            self._last = context, context._replace(scope=self._scope, **watched)
        return self._last[1]


class _Tripwire:
    """Any use of it is straying."""

    def __init__(self, target: Any, watch: _Watch) -> None:
        self._target = target
        self._watch = watch

    def __getattr__(self, name: str) -> Any:
        self._watch.has_strayed = True
        return getattr(self._target, name)

    def __call__(self, *arguments: object) -> Any:
        self._watch.has_strayed = True
        return self._target(*arguments)


class _WatchedScope(_Tripwire):
    """Names the uses that are no straying. So a new method of Scope can cost time, but never give a stale finding."""

    def __init__(self, scope: Scope, watch: _Watch) -> None:
        super().__init__(scope, watch)
        self.version = scope.version
        self.outer = self.ownership = None  # Plain files have neither.
        self.written_workloads = scope.written_workloads
        self._scope = scope

    def of_kind(self, key: str) -> list[KubeObject]:
        self._watch.has_strayed |= key not in _SETUP_KINDS
        return self._scope.of_kind(key)

    def policies(self, key: str, obj: KubeObject) -> list[KubeObject]:
        self._watch.has_strayed |= key not in _SETUP_KINDS
        return self._scope.policies(key, obj)

    def has_namesake(self, obj: KubeObject) -> bool:
        self._watch.has_strayed |= obj is not self._watch.subject  # Else the answer is a part of the key.
        return self._scope.has_namesake(obj)

    def derived(self, build: Callable[[Scope], Any]) -> Any:
        self._watch.has_strayed |= build is not definitions_by_key
        return self._scope.derived(build)

    def workloads(self, obj: KubeObject) -> list[Workload]:
        if not obj.is_builtin:
            from k8slint.kube.operator_pods import operator_templates

            # The scope remembers its answer, which would hide what went into it.
            operator_templates(obj, cast(Scope, self), self._scope.custom_workloads)
        return self._scope.workloads(obj)


Outcome: TypeAlias = tuple[tuple[int, ...], list[Problem | Unchecked] | None, Any]
"""Of one entry: the checks that must run afresh, what they found, and a result that holds while they find the same.

If they found something that names another object, whose lines may move, no result holds. Then the second part is None,
and the first has every check that found anything.
"""


class OutcomeCache:
    """For the plain files. It has one record for each batch of entries."""

    def __init__(
        self, inventory: Inventory, scope: Scope, settings: Settings, selection: Selection, *, has_nodes: bool
    ) -> None:
        self._records = records_of(inventory.tools)
        self._digests = inventory.digests
        self._selection = selection
        self._scope = scope
        self._watch = _Watch(scope)
        self._rules_key = cache(self._key_of_rules)
        self._keys: dict[Entry, str] = {}
        """By the first entry of each batch."""
        self._watched: dict[Entry, tuple[tuple[int, ...], list[Problem | Unchecked] | None]] = {}
        setup = [self._identity(inventory.entry_of[obj]) for key in _SETUP_KINDS for obj in scope.of_kind(key)]
        shared = (setup, load_options(settings), settings.custom_workloads, has_nodes)
        self._shared_key = self._records.key(*shared) if all(setup) else None

    def recall(self, batch: Sequence[Entry]) -> list[Outcome] | None:
        identities = list(map(self._identity, batch))
        if not (self._shared_key and all(identities)):
            return None
        files = dict.fromkeys(entry.origin.name for entry in batch)
        rules = [self._rules_key(self._selection.for_paths(file)) for file in files]
        digest = digest_of("\0".join(identities + rules).encode(errors="surrogatepass"))
        self._keys[batch[0]] = key = self._records.key("outcomes", self._shared_key, digest)
        kept: list[Outcome] | None = self._records.get(key)
        return kept

    def watched(self, context: Context) -> Context:
        return self._watch.over(context)

    def watching(self, entry: Entry, checks: Sequence[Check], found: list[Problem | Unchecked]) -> Iterator[Check]:
        """The caller runs each check in the `watched` context, and adds what it finds to `found`."""
        watch, afresh, lasting, volatile = self._watch, [], [], []
        watch.subject = entry.obj
        before = len(found)
        for index, check in enumerate(checks):
            watch.has_strayed = check.is_own
            yield check
            if watch.has_strayed or len(found) > before:
                new, before = found[before:], len(found)
                if watch.has_strayed or not all(map(_is_lasting, new)):
                    afresh.append(index)
                    volatile += new
                else:
                    lasting.append(index)
        is_held = not any(map(_names_another, volatile))
        self._watched[entry] = (tuple(afresh), volatile) if is_held else (tuple(sorted(afresh + lasting)), None)

    def keep(self, batch: Sequence[Entry], results: Mapping[int, object]) -> None:
        """Once its checks have run. A worker may call it."""
        outcomes = [(*self._watched.pop(entry, ((), None)), results.get(index)) for index, entry in enumerate(batch)]
        if key := self._keys.get(batch[0]):
            self._records.put(key, pack(outcomes))

    def _identity(self, entry: Entry) -> str:
        """Empty for what no file holds, such as standard input."""
        origin = entry.origin
        if isinstance(origin, FileOrigin) and (digest := self._digests.get(name := origin.source.name)):
            rare = f"{entry.prefix} {entry.problems}" if entry.prefix or entry.problems else ""
            has_namesake = self._scope.has_namesake(entry.obj) if entry.obj else "no object"
            return f"{name}\0{digest} {origin.document.start} {has_namesake} {rare}"
        return ""

    def _key_of_rules(self, rules: RuleSet) -> str:
        checks = [check.rules for check in rules.checks_within(self._scope)]
        return self._records.key(rules.severities, rules.options, rules.selected, checks)


def _is_lasting(item: Problem | Unchecked) -> bool:
    """What is not checked may depend on what is installed."""
    return isinstance(item, Problem) and not _names_another(item)


def _names_another(item: Problem | Unchecked) -> bool:
    return isinstance(item, Problem) and any(also.owner for also in item.related)
