"""Decides how often, and with what, each chart is rendered."""

import os
from typing import TYPE_CHECKING

from k8slint.config.settings import HelmRelease, Settings, display_path
from k8slint.errors import K8slintError
from k8slint.results import NotChecked
from k8slint.sources.helm.render import HelmRender
from k8slint.sources.layout import CHART_FILE, joined
from k8slint.sources.written import documents_at, mapping

if TYPE_CHECKING:
    from k8slint.sources.discovery import Inputs


def plan_charts(inputs: "Inputs", settings: Settings) -> None:
    for path in settings.values:
        if not os.path.isfile(path):
            raise K8slintError(
                f"the values file {path} {'is not a file' if os.path.exists(path) else 'does not exist'}"
            )
    for chart in inputs.charts:
        if _is_library(chart):
            inputs.not_checked.append(NotChecked(f"{chart}/", "a library chart renders nothing by itself", "render"))
            continue
        listed = [release for release in settings.helm if release.chart == chart] or [HelmRelease(chart)]
        for release in dict.fromkeys(_under_flags(release, settings) for release in listed):
            inputs.renders.append(HelmRender(release, settings))
    values = {*map(display_path, settings.values), *(path for release in settings.helm for path in release.values)}
    inputs.files = [path for path in inputs.files if path not in values]


def _is_library(chart: str) -> bool:
    documents = documents_at(joined(chart, CHART_FILE))
    return any(mapping(origin.document.value).get("type") == "library" for origin in documents)


def _under_flags(release: HelmRelease, settings: Settings) -> HelmRelease:
    return release._replace(
        values=tuple(map(display_path, settings.values)) or release.values,
        name=settings.release_name or release.name,
        namespace=release.namespace or settings.namespace,
    )
