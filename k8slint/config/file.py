"""Reads `.k8slint.yaml`. docs/k8slint.schema.json describes the same keys for editors."""

from __future__ import annotations

import re
from collections.abc import Callable

from k8slint.catalogue import PROFILES, Catalogue, Rule
from k8slint.config.cursor import Cursor, open_cursors
from k8slint.config.helm import read_releases
from k8slint.config.settings import FAIL_LEVELS, EnvironmentSettings, Override, RuleSetting, Settings, is_url
from k8slint.hints import Any
from k8slint.kube.versions import parse_version
from k8slint.results import SEVERITIES
from k8slint.workspace.base import Workspace, folder_of
from k8slint.workspace.ignore import PathPatterns

_LEVELS = (*SEVERITIES, "on", "off")
_FOR_ONE_ENVIRONMENT = (
    *("kube-version", "namespace", "profile", "context", "schemas", "allow-unchecked"),
    *("variables", "nodes", "rules", "overrides"),
)


def read_config(workspace: Workspace, path: str) -> Settings:
    settings = Settings(Catalogue(), workspace, root=folder_of(path))
    cursors = open_cursors(workspace.source(path))
    if len(cursors) > 1:
        cursors[1].fail("the config is one document. Remove the `---` above this.")
    entries = cursors[0].mapping(READERS) if cursors else {}
    for key, read in READERS.items():
        if key in entries:
            settings = settings._replace(**{_field_of(key): read(entries[key], settings)})
    return settings


def _field_of(key: str) -> str:
    return "catalogue" if key == "own-rules" else key.replace("-", "_")


def resolved_path(entry: Cursor, settings: Settings) -> str:
    """Paths in the config are relative to its folder."""
    path = settings.workspace.join(settings.root, entry.text())
    if reason := settings.workspace.refusal(path):
        entry.fail(f"cannot use {entry.text()}: {reason}.")
    return path


def existing_paths(entry: Cursor, settings: Settings) -> tuple[str, ...]:
    return tuple(_existing_path(item, settings) for item in entry.items())


def _existing_path(item: Cursor, settings: Settings) -> str:
    if not settings.workspace.type_of(path := resolved_path(item, settings)):
        item.fail(f"{item.text()} does not exist.")
    return path


def _mirrors(entry: Cursor, settings: Settings) -> dict[str, str]:
    """A folder that is not there is no fault, since another machine may have it."""
    stand_ins = entry.mapping().items()
    return {
        url: each.text() if is_url(each.text()) else settings.workspace.join(settings.root, each.text())
        for url, each in stand_ins
    }


def _schema_catalogs(entry: Cursor, _: Settings) -> tuple[str, ...]:
    for item in entry.items():
        if not item.text().startswith(("https://", "http://")):
            item.fail("a schema catalog is an http(s) URL. A folder of schemas goes under `schemas`.")
        if "{kind}" not in item.text() or re.search("[{}]", re.sub(r"\{(group|kind|version)\}", "", item.text())):
            item.fail("a schema catalog's URL needs `{kind}`, and besides takes only `{group}` and `{version}`.")
    return entry.texts()


def _environments(entry: Cursor, settings: Settings) -> dict[str, EnvironmentSettings]:
    return {name: _environment(item, settings) for name, item in entry.mapping().items()}


def _environment(entry: Cursor, settings: Settings) -> EnvironmentSettings:
    entries = entry.mapping(("paths", "helm", *_FOR_ONE_ENVIRONMENT))
    fields = {_field_of(key): READERS[key](entries[key], settings) for key in _FOR_ONE_ENVIRONMENT if key in entries}
    for name in fields.keys() & {"variables", "rules"}:
        fields[name] = {**getattr(settings, name), **fields[name]}
    for name in fields.keys() & {"context", "schemas", "overrides"}:
        fields[name] = (*getattr(settings, name), *fields[name])
    paths = existing_paths(entries["paths"], settings) if "paths" in entries else ()
    return EnvironmentSettings(paths, read_releases(entries["helm"], settings) if "helm" in entries else (), fields)


def _version(entry: Cursor, _: Settings) -> int:
    try:
        return parse_version(entry.text())
    except ValueError as error:
        entry.fail(f"{error}.")


def _patterns(entry: Cursor, settings: Settings) -> PathPatterns:
    try:
        return PathPatterns(entry.texts(), settings.workspace, settings.root)
    except ValueError as error:
        entry.fail(f"{error}.")


def _own_rules(entry: Cursor, settings: Settings) -> Catalogue:
    from k8slint.config.own_rules import read_own_rules

    return Catalogue(read_own_rules(settings.workspace, existing_paths(entry, settings)))


def _rules(entry: Cursor, settings: Settings) -> dict[str, RuleSetting]:
    """A rule's own entry wins over its family's, whatever their order."""
    catalogue = settings.catalogue
    rules: dict[str, RuleSetting] = {}
    for name, setting in sorted(entry.mapping().items(), key=lambda pair: pair[0] in catalogue.rules):
        if catalogue.is_left_out(name) and not setting.is_mapping and _level(setting) == "off":
            continue
        for rule_id in catalogue.lookup(name) or setting.fail(catalogue.unknown(name), on_key=True):
            rules[rule_id] = _rule_setting(setting, catalogue.rules[rule_id])
    return rules


def _rule_setting(entry: Cursor, rule: Rule) -> RuleSetting:
    if not entry.is_mapping:
        return RuleSetting(_level(entry), {})
    options = entry.mapping(("severity", *rule.options))
    level = _level(options.pop("severity")) if "severity" in options else None
    return RuleSetting(level, {name: _option(value, rule, name) for name, value in options.items()})


def _level(entry: Cursor) -> str:
    """A formatter may have turned `off` into `false`."""
    if isinstance(entry.value, bool):
        return "on" if entry.value else "off"
    return entry.choice(_LEVELS)


def _option(entry: Cursor, rule: Rule, name: str) -> Any:
    """An option has the type of its default."""
    if name in rule.choices:
        return entry.choice(rule.choices[name])
    match rule.options[name]:
        case bool():
            return entry.flag()
        case int() | float():
            return entry.number()
        case list():
            return list(entry.texts())
    return entry.text()


def _overrides(entry: Cursor, settings: Settings) -> tuple[Override, ...]:
    items = (item.mapping(("paths", "rules"), required=("paths", "rules")) for item in entry.items())
    return tuple(Override(_patterns(item["paths"], settings), _rules(item["rules"], settings)) for item in items)


def _custom_workloads(entry: Cursor, _: Settings) -> object:
    from k8slint.config.custom_workloads import read_custom_workloads

    return read_custom_workloads(entry)


def _nodes(entry: Cursor, settings: Settings) -> tuple[object, ...]:
    from k8slint.config.nodes import nodes_from_config

    return nodes_from_config(entry, lambda item: _existing_path(item, settings))


READERS: dict[str, Callable[[Cursor, Settings], Any]] = {
    "kube-version": _version,
    "namespace": lambda entry, _: entry.text(),
    "profile": lambda entry, _: entry.choice(PROFILES),
    "fail-on": lambda entry, _: entry.choice(FAIL_LEVELS),
    "exclude": _patterns,
    "context": existing_paths,
    "schemas": existing_paths,
    "allow-unchecked": _patterns,
    "helm": read_releases,
    "render-timeout": lambda entry, _: entry.number() or entry.fail("`render-timeout` must be more than 0 seconds."),
    "variables": lambda entry, _: {name: value.text() for name, value in entry.mapping().items()},
    "baseline": resolved_path,
    "own-rules": _own_rules,
    "nodes": _nodes,
    "custom-workloads": _custom_workloads,
    "rules": _rules,
    "overrides": _overrides,
    "mirrors": _mirrors,
    "schema-catalogs": _schema_catalogs,
    "environments": _environments,
}
"""Each key sets the field of Settings with its name. They are read in this order."""
