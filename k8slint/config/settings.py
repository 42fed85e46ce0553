"""Everything that steers a run, after the config and the flags are merged."""

from __future__ import annotations

import re
from collections.abc import Mapping

from k8slint.catalogue import PROFILES, Catalogue, Rule
from k8slint.hints import TYPE_CHECKING, Any, NamedTuple
from k8slint.kube.versions import NEWEST
from k8slint.workspace.base import Workspace
from k8slint.workspace.ignore import PathPatterns

if TYPE_CHECKING:
    from k8slint.kube.operator_kinds import PodDescription
    from k8slint.kube.scheduling.pools import Pool

CONFIG_NAMES = (".k8slint.yaml", ".k8slint.yml")
FAIL_LEVELS = ("error", "warning", "note", "never")
DEFAULT_SCHEMA_CATALOG = "https://raw.githubusercontent.com/datreeio/CRDs-catalog/main/{group}/{kind}_{version}.json"


class RuleSetting(NamedTuple):
    level: str | None
    """A severity, `on` or `off`."""
    options: Mapping[str, Any]


class Override(NamedTuple):
    paths: PathPatterns
    rules: Mapping[str, RuleSetting]


class HelmRelease(NamedTuple):
    """One render of a chart."""

    chart: str
    values: tuple[str, ...] = ()
    name: str | None = None
    namespace: str | None = None
    api_versions: tuple[str, ...] = ()
    assignments: tuple[str, ...] = ()
    """As --set takes them."""


class EnvironmentSettings(NamedTuple):
    """One entry of `environments`. With no roots of its own, it sets up an environment that k8slint finds."""

    paths: tuple[str, ...] = ()
    helm: tuple[HelmRelease, ...] = ()
    fields: Mapping[str, Any] = {}
    """Those of Settings that differ here."""


class Settings(NamedTuple):
    """Paths are those of the workspace."""

    catalogue: Catalogue
    workspace: Workspace
    root: str = "."
    """The folder of the config file."""
    kube_version: int = NEWEST
    namespace: str | None = None
    exclude: PathPatterns = PathPatterns()
    context: tuple[str, ...] = ()
    schemas: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    nodes: tuple[str | Pool, ...] = ()
    """Pools, and files of Node objects."""
    custom_workloads: Mapping[str, tuple[PodDescription, ...]] = {}

    allow_unchecked: PathPatterns = PathPatterns()
    values: tuple[str, ...] = ()
    set_values: tuple[str, ...] = ()
    release_name: str | None = None
    helm: tuple[HelmRelease, ...] = ()
    render_timeout: float = 120

    profile: str = "default"
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rules: Mapping[str, RuleSetting] = {}
    overrides: tuple[Override, ...] = ()
    fail_on: str = "warning"
    baseline: str | None = None
    no_cache: bool = False
    mirrors: Mapping[str, str] = {}
    """For a URL or its beginning, the folder or the other URL that stands in for it."""
    schema_catalogs: tuple[str, ...] = (DEFAULT_SCHEMA_CATALOG,)
    environments: Mapping[str, EnvironmentSettings] = {}
    only_environments: tuple[str, ...] = ()

    def for_environment(self, name: str | None) -> Settings:
        """`production/eu` is one of the clusters of `production`."""
        own = self.environments.get(name or "") or self.environments.get((name or "").partition("/")[0])
        return self._replace(**own.fields) if own else self

    def is_on(self, rule: Rule) -> bool:
        """By the profile and the config's `rules`, before any override or flag."""
        if setting := self.rules.get(rule.id):
            return setting.level != "off"
        return PROFILES.index(rule.profile) <= PROFILES.index(self.profile)


def is_url(text: str) -> bool:
    return bool(re.match(r"[\w+]+://|[\w-]+@", text))
