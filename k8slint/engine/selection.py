"""Which rules are on for a path, how severe they are there, and which checks that takes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from k8slint.checks.base import CUSTOM, WORKLOADS, Check, holds_any
from k8slint.config.settings import RuleSetting, Settings
from k8slint.hints import Any
from k8slint.kube.objects import KubeObject
from k8slint.kube.scope import Scope
from k8slint.results import SEVERITIES, Severity

# A file that cannot be read is reported under any --select, since no selected rule could check it.
_ALWAYS_SELECTED = ("invalid-yaml",)
_NONE: frozenset[int] = frozenset()
_ANY_KIND = "*"


class RuleSet:
    def __init__(self, settings: Settings, overrides: list[Mapping[str, RuleSetting]]) -> None:
        self.severities: dict[str, Severity] = {}
        self.options: dict[str, Mapping[str, Any]] = {}
        self.selected = settings.select
        self._checks: dict[tuple[Scope, str], list[Check]] = {}
        self._by_kind: dict[tuple[Scope, str, bool], list[Check]] = {}
        self._modules: dict[str, set[str]] = {}
        """Each with the kinds that its active rules need."""
        self._own_checks: list[Check] = []
        for rule in settings.catalogue.rules.values():
            # --select wins over the profile and `rules`. Overrides still apply to what it selects.
            is_on = rule.id in settings.select or settings.is_on(rule)
            severity, options = rule.severity, rule.options
            for layer in (settings.rules, *overrides):
                if setting := layer.get(rule.id):
                    is_on = is_on if layer is settings.rules else setting.level != "off"
                    severity = setting.level if setting.level in SEVERITIES else severity
                    options = {**options, **setting.options}
            if settings.select and rule.id not in settings.select:
                is_on = is_on and rule.id in _ALWAYS_SELECTED
            if is_on and rule.id not in settings.ignore:
                self.severities[rule.id], self.options[rule.id] = severity, options
                if rule.check:
                    self._modules.setdefault(rule.check, set()).update(rule.needs or [_ANY_KIND])
                elif rule.own:
                    from k8slint.checks.own import own_check

                    self._own_checks.append(own_check(rule.id, rule.own))

    def import_checks(self) -> None:
        for module in self._modules:
            checks_in(module)

    def checks_within(self, scope: Scope) -> list[Check]:
        return [check for module in self._modules for check in self._due(module, scope)] + self._own_checks

    def checks_for(self, obj: KubeObject, scope: Scope) -> list[Check]:
        key = (scope, obj.key, bool(obj.pods))
        if key not in self._by_kind:
            kinds = {obj.key, *([WORKLOADS] if obj.pods else ()), *(() if obj.is_builtin else [CUSTOM])}
            checks = [
                check
                for module, needs in self._modules.items()
                if _ANY_KIND in needs or not kinds.isdisjoint(needs) or holds_any(scope, needs)
                for check in self._due(module, scope)
            ] + self._own_checks
            self._by_kind[key] = [check for check in checks if check.kinds is None or not kinds.isdisjoint(check.kinds)]
        return self._by_kind[key]

    def _due(self, module: str, scope: Scope) -> list[Check]:
        if (scope, module) not in self._checks:
            self._checks[scope, module] = [
                check
                for check in checks_in(module)
                if not self.severities.keys().isdisjoint(check.rules)
                and (not check.needs or holds_any(scope, check.needs))
                and (not check.when or check.when(scope))
            ]
        return self._checks[scope, module]


class Selection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._overrides: dict[str, frozenset[int]] = {}
        self._rule_sets: dict[frozenset[int], RuleSet] = {}

    def for_paths(self, *paths: str) -> RuleSet:
        """The rules under the overrides that match any of the paths. A folder ends in `/`."""
        matching = _NONE.union(*map(self._matching, paths)) if self._settings.overrides else _NONE
        if matching not in self._rule_sets:
            overrides = [self._settings.overrides[index].rules for index in sorted(matching)]
            self._rule_sets[matching] = RuleSet(self._settings, overrides)
        return self._rule_sets[matching]

    def _matching(self, path: str) -> frozenset[int]:
        if path not in self._overrides:
            self._overrides[path] = frozenset(
                index
                for index, override in enumerate(self._settings.overrides)
                if override.paths.match(path, is_folder=path.endswith("/"))
            )
        return self._overrides[path]


@cache
def checks_in(module: str) -> list[Check]:
    """Imported only now, so that rules that are off cost no start-up time."""
    imported = __import__(f"k8slint.checks.{module}", fromlist=["*"])  # `importlib` would bring `warnings` too.
    return [value for value in vars(imported).values() if isinstance(value, Check)]
