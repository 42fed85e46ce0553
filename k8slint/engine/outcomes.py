"""Spares a run on many plain files the checks whose outcome the cache has.

An outcome is kept only if the check looked at nothing but its own object and the few kinds that set up a cluster.
Whether it did is watched as it runs, so no check has to declare it. Every other check runs afresh each time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, cast

from k8slint.checks.base import Check, Context, Unchecked
from k8slint.config.settings import Settings
from k8slint.engine.batches import load_options
from k8slint.engine.inventory import Entry, Inventory
from k8slint.engine.records import pack, records_of
from k8slint.engine.selection import RuleSet, Selection
from k8slint.kube.custom.definitions import CRD, definitions_by_key
from k8slint.kube.gitops import FLUX_KUSTOMIZATION
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload
from k8slint.sources.origins import FileOrigin, Location

_SETUP_KINDS = (CRD, "LimitRange", "RuntimeClass", FLUX_KUSTOMIZATION)
"""The checks of most objects ask for these, and people seldom edit them. Their files are a part of every key."""


class _Watch:
    def __init__(self, scope: Scope) -> None:
        self.has_strayed = False
        """The running check has used something that the key does not hold."""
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

    def derived(self, build: Callable[[Scope], Any]) -> Any:
        self._watch.has_strayed |= build is not definitions_by_key
        return self._scope.derived(build)

    def workloads(self, obj: KubeObject) -> list[Workload]:
        if not obj.is_builtin:
            from k8slint.kube.operator_pods import operator_templates

            # The scope remembers its answer, which would hide what went into it.
            operator_templates(obj, cast(Scope, self), self._scope.custom_workloads)
        return self._scope.workloads(obj)


class Outcomes:
    """Of the checks of one entry, and where its problems stand."""

    __slots__ = ("_entry", "_watch", "by_check", "locations")

    def __init__(
        self,
        entry: Entry,
        by_check: dict[int, list[Problem] | None],
        locations: dict[tuple[FieldPath, bool], Location],
        watch: _Watch | None = None,
    ) -> None:
        """With a watch they are being recorded. Without, they come from the cache."""
        self.by_check = by_check
        """None for a check that must run afresh. One that is absent found nothing."""
        self.locations = locations
        self._entry = entry
        self._watch = watch

    def context(self, context: Context) -> Context:
        return self._watch.over(context) if self._watch else context

    def due(self, checks: Sequence[Check], found: list[Problem | Unchecked]) -> Iterator[Check]:
        """The checks to run. The caller adds what each finds to `found`, and this adds what is known already."""
        return self._record(self._watch, checks, found) if self._watch else self._replay(checks, found)

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        if (path, on_key) not in self.locations:
            self.locations[path, on_key] = self._entry.locate(path, on_key=on_key)
        return self.locations[path, on_key]

    def _replay(self, checks: Sequence[Check], found: list[Problem | Unchecked]) -> Iterator[Check]:
        for index, problems in self.by_check.items():
            if problems:
                found += problems
            else:
                yield checks[index]

    def _record(self, watch: _Watch, checks: Sequence[Check], found: list[Problem | Unchecked]) -> Iterator[Check]:
        for index, check in enumerate(checks):
            watch.has_strayed, before = check.is_own, len(found)
            yield check
            if watch.has_strayed:
                self.by_check[index] = None
            elif items := found[before:]:
                # The others name another object, or depend on what is installed.
                own = [it for it in items if isinstance(it, Problem) and not any(also.owner for also in it.related)]
                self.by_check[index] = own if len(own) == len(items) else None


class OutcomeCache:
    """For the plain files. It has one record for each batch of entries."""

    def __init__(
        self, inventory: Inventory, scope: Scope, settings: Settings, selection: Selection, *, has_nodes: bool
    ) -> None:
        self.outcomes: dict[Entry, Outcomes] = {}
        self._records = records_of(inventory.tools)
        self._digests = inventory.digests
        self._selection = selection
        self._scope = scope
        self._watch = _Watch(scope)
        self._rules_key = cache(self._key_of_rules)
        self._keys: dict[Entry, str] = {}
        """By the first entry of each batch."""
        setup = [self._identity(inventory.entry_of[obj]) for key in _SETUP_KINDS for obj in scope.of_kind(key)]
        shared = (setup, load_options(settings), settings.custom_workloads, has_nodes)
        self._shared_key = self._records.key(*shared) if all(setup) else None

    def recall(self, batch: Sequence[Entry]) -> bool:
        """Adds the batch's outcomes. False if the cache has none, and they are blank ones that will be recorded."""
        identities = [self._identity(entry) for entry in batch]
        if not (self._shared_key and all(identities)):
            return False
        rules = [self._rules_key(self._selection.for_paths(entry.origin.name)) for entry in batch]
        self._keys[batch[0]] = key = self._records.key("outcomes", self._shared_key, identities, rules)
        if not (kept := self._records.get(key)):
            self.outcomes |= {entry: Outcomes(entry, {}, {}, self._watch) for entry in batch}
            return False
        for entry, (by_check, locations, secrets) in zip(batch, kept, strict=True):
            self.outcomes[entry] = Outcomes(entry, by_check, locations)
            entry.secrets = secrets
        return True

    def keep(self, batch: Sequence[Entry]) -> None:
        """Once its checks have run. A worker may call it."""
        if key := self._keys.get(batch[0]):
            pairs = ((self.outcomes[entry], entry.secrets) for entry in batch)
            self._records.put(key, pack([(each.by_check, each.locations, secrets) for each, secrets in pairs]))

    def _identity(self, entry: Entry) -> tuple[object, ...] | None:
        """None for what no file holds, such as standard input."""
        origin = entry.origin
        if isinstance(origin, FileOrigin) and (digest := self._digests.get(origin.name)):
            return origin.name, digest, origin.document.start, entry.prefix, entry.obj is None
        return None

    def _key_of_rules(self, rules: RuleSet) -> str:
        checks = [check.rules for check in rules.checks_within(self._scope)]
        return self._records.key(rules.severities, rules.options, rules.selected, checks)
