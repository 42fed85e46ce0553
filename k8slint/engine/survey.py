"""Looks at a repository, for `k8slint init`: tries every render, and notes what cannot be checked."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.config.settings import HelmRelease, Settings
from k8slint.engine.inventory import Inventory
from k8slint.engine.session import Session
from k8slint.errors import K8slintError
from k8slint.hints import NamedTuple
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.units import NOT_INSTALLED
from k8slint.workspace.base import Workspace, file_name

_VALUES_FILE = r"(?:values[-_.].+|.+[-_.]values)\.ya?ml"
_NOT_FOR_RENDERING = r"(?i)example|sample|schema|secret|\.enc\.|\.sops\."


class Survey(NamedTuple):
    releases: list[HelmRelease]
    """The renders that work, of the charts that have further values files."""
    failed_values: list[str]
    unrendered: dict[str, str]
    """Why each folder cannot be rendered."""
    unreadable: list[str]


def survey(session: Session, settings: Settings) -> Survey:
    standalone = (each.render.unit for each in _inventory(session, ".", settings).environments if each.render)
    charts = dict.fromkeys(unit.folder for unit in standalone if isinstance(unit, HelmUnit))
    candidates = [release for chart in charts for release in _candidates(settings.workspace, chart)]
    releases = [release for release in candidates if _renders(session, release, settings)]
    failed_values = [file for release in candidates if release not in releases for file in release.values]
    releases = [each for each in releases if any(other.values for other in releases if other.chart == each.chart)]
    inventory = _inventory(session, ".", settings._replace(helm=tuple(releases)))
    causes = {item.file.removesuffix("/"): item.reason for item in inventory.not_checked if item.category == "render"}
    unrendered = {folder: causes[folder] for folder in sorted(inventory.unrendered)}
    return Survey(releases, failed_values, unrendered, inventory.unreadable)


def _candidates(workspace: Workspace, chart: str) -> Iterator[HelmRelease]:
    """The defaults and each further values file, if there is one. `ci/` is where chart-testing keeps them."""
    files = [name for name in _yaml_files(workspace, chart) if re.fullmatch(_VALUES_FILE, file_name(name))]
    files += [*_yaml_files(workspace, f"{chart}/values"), *([] if files else _yaml_files(workspace, f"{chart}/ci")[:1])]
    if files := [file for file in files if not re.search(_NOT_FOR_RENDERING, file_name(file))]:
        yield HelmRelease(chart)
        yield from (HelmRelease(chart, (file,)) for file in files)


def _yaml_files(workspace: Workspace, folder: str) -> list[str]:
    names = sorted(workspace.list(folder)) if workspace.is_folder(folder) else []
    return list(
        filter(workspace.is_file, (workspace.join(folder, name) for name in names if name.endswith((".yaml", ".yml"))))
    )


def _renders(session: Session, release: HelmRelease, settings: Settings) -> bool:
    inventory = _inventory(session, f"{release.chart}/Chart.yaml", settings._replace(helm=(release,)))
    return release.chart not in inventory.unrendered


def _inventory(session: Session, path: str, settings: Settings) -> Inventory:
    """A missing program is this machine's fault. To allow it in the config would pass every chart unchecked."""
    inventory = session.load([path], settings)
    for task in inventory.tasks:
        if task.exit_code == NOT_INSTALLED:
            raise K8slintError(f"`{task.name}` cannot run, so no config was written. {task.error}")
    return inventory
