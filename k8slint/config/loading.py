"""Finds the config file, and lays the flags over it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from k8slint.catalogue import PROFILES, Catalogue
from k8slint.config.settings import CONFIG_NAMES, Settings
from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.kube.versions import parse_version
from k8slint.workspace.base import Workspace
from k8slint.workspace.disk import Disk


def load_settings(config: str | None, workspace: Workspace | None = None, **flags: Any) -> Settings:
    """`flags` are named as the fields of Settings. One that is None or empty was not given."""
    workspace = workspace or Disk()
    if path := config or find_config(workspace):
        from k8slint.config.file import read_config

        settings = read_config(workspace, workspace.name(path))
    else:
        settings = Settings(Catalogue(), workspace)
    flags["no_cache"] = flags.get("no_cache") or os.environ.get("K8SLINT_NO_CACHE", "") not in ("", "0")
    for name in ("values", "schemas", "node_files"):
        flags[name] = tuple(map(workspace.name, flags.get(name) or ()))
    given = {name: value for name, value in flags.items() if value}
    if "kube_version" in given:
        try:
            given["kube_version"] = parse_version(str(given["kube_version"]))
        except ValueError as error:
            raise K8slintError(str(error)) from None
    if given.get("profile", "default") not in PROFILES:
        raise K8slintError(f"the profile must be one of {', '.join(PROFILES)}")
    settings = settings._replace(profile=given.get("profile", settings.profile))
    if "select" in given:
        given["select"] = tuple(rule for name in _words(given["select"]) for rule in _selected(name, settings))
    if "ignore" in given:
        names = (name for name in _words(given["ignore"]) if not settings.catalogue.is_left_out(name))
        given["ignore"] = tuple(rule for name in names for rule in settings.catalogue.expand(name))
    if "schemas" in given:
        given["schemas"] = (*settings.schemas, *given["schemas"])
    if "node_files" in given or "node_pools" in given:
        from k8slint.config.nodes import nodes_from_flags

        given["nodes"] = nodes_from_flags(given.pop("node_files", ()), given.pop("node_pools", ()))
    environments = {
        name: each._replace(fields=_under_flags(each.fields, given)) for name, each in settings.environments.items()
    }
    return settings._replace(**given, environments=environments)


def _under_flags(fields: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A flag wins over an environment's own setting too."""
    kept = {name: value for name, value in fields.items() if name not in given}
    return kept | {name: (*fields[name], *given[name]) for name in fields.keys() & given.keys() & {"schemas"}}


def _words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in text.replace(",", " ").split()]


def _selected(name: str, settings: Settings) -> list[str]:
    """A family stands for those of its rules that are on anyway, or for all if none is."""
    rules = [settings.catalogue.rules[rule_id] for rule_id in settings.catalogue.expand(name)]
    on = [rule for rule in rules if rule.family == name and settings.is_on(rule)]
    return [rule.id for rule in on or rules]


def find_config(workspace: Workspace) -> str | None:
    """A config that the repository links to is found even where it may not be read, so that the refusal is named."""
    folder, above = "", "."
    while above != folder:
        folder, above = above, workspace.join(above, "..")
        for path in (workspace.join(folder, name) for name in CONFIG_NAMES):
            if workspace.type_of(path) or (workspace.refusal(path) and not workspace.refusal(folder)):
                return path
    return None
