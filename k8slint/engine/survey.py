"""Looks at a repository, for `k8slint init`: tries every render, and notes what cannot be checked."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from k8slint.config.settings import HelmRelease, Settings, display_path
from k8slint.engine.inventory import Inventory, take_inventory
from k8slint.engine.tasks import Progress
from k8slint.errors import K8slintError
from k8slint.sources.discovery import discover
from k8slint.sources.renders import NOT_INSTALLED

_VALUES_FILE = r"(?:values[-_.].+|.+[-_.]values)\.ya?ml"
_NOT_FOR_RENDERING = r"(?i)example|sample|schema|secret|\.enc\.|\.sops\."


class Survey(NamedTuple):
    releases: list[HelmRelease]
    """The renders that work, of the charts that have further values files."""
    failed_values: list[str]
    unrendered: dict[str, str]
    """Why each folder cannot be rendered."""
    unreadable: list[str]


def survey(settings: Settings, progress: Progress | None = None) -> Survey:
    candidates = [release for chart in discover(["."], settings).charts for release in _candidates(chart)]
    releases = [release for release in candidates if _renders(release, settings)]
    failed_values = [file for release in candidates if release not in releases for file in release.values]
    releases = [each for each in releases if any(other.values for other in releases if other.chart == each.chart)]
    inventory = _inventory(".", settings._replace(helm=tuple(releases)), progress)
    causes = {item.file.removesuffix("/"): item.reason for item in inventory.not_checked if item.category == "render"}
    unrendered = {folder: causes[folder] for folder in sorted(inventory.unrendered)}
    return Survey(releases, failed_values, unrendered, inventory.unreadable)


def _candidates(chart: str) -> Iterator[HelmRelease]:
    """The defaults and each further values file, if there is one. `ci/` is where chart-testing keeps them."""
    files = [name for name in _yaml_files(chart) if re.fullmatch(_VALUES_FILE, os.path.basename(name))]
    files += [*_yaml_files(f"{chart}/values"), *([] if files else _yaml_files(f"{chart}/ci")[:1])]
    if files := [file for file in files if not re.search(_NOT_FOR_RENDERING, os.path.basename(file))]:
        yield HelmRelease(chart)
        yield from (HelmRelease(chart, (file,)) for file in files)


def _yaml_files(folder: str) -> list[str]:
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith((".yaml", ".yml")))
    except OSError:
        return []
    return [path for name in names if os.path.isfile(path := display_path(f"{folder}/{name}"))]


def _renders(release: HelmRelease, settings: Settings) -> bool:
    return release.chart not in _inventory(f"{release.chart}/Chart.yaml", settings._replace(helm=(release,))).unrendered


def _inventory(path: str, settings: Settings, progress: Progress | None = None) -> Inventory:
    """A missing program is this machine's fault. To allow it in the config would pass every chart unchecked."""
    inventory = take_inventory([path], settings, progress)
    for task in inventory.tasks:
        if task.exit_code == NOT_INSTALLED:
            raise K8slintError(f"`{task.name}` cannot run, so no config was written. {task.error}")
    return inventory
