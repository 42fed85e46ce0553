"""Decides how often, and with what, each chart is rendered."""

import os
import re
from typing import TYPE_CHECKING

from k8slint.config.settings import HelmRelease, Settings, display_path
from k8slint.errors import K8slintError
from k8slint.results import NotChecked
from k8slint.sources.helm.render import HelmRender
from k8slint.sources.layout import CHART_FILE, folder_of, joined
from k8slint.sources.written import documents_at, mapping

if TYPE_CHECKING:
    from k8slint.sources.discovery import Inputs


_EXTRA_VALUES = re.compile(r"values[-._].*\.ya?ml")
_UNUSED = "no render uses these values. Give the file with --values, or under `helm` in .k8slint.yaml"


def plan_charts(inputs: "Inputs", parts: list[str], given: set[str], settings: Settings) -> None:
    """`parts` are the input's files that belong to charts, and `given` the paths as they were named."""
    for path in settings.values:
        if not os.path.isfile(path):
            fault = "is not a file" if os.path.exists(path) else "does not exist"
            raise K8slintError(f"the values file {path} {fault}")
    used = {*map(display_path, settings.values), *(path for release in settings.helm for path in release.values)}
    unused = [path for path in parts if _EXTRA_VALUES.fullmatch(path.rpartition("/")[2]) and path not in used]
    for chart in inputs.charts:
        if _is_library(chart):
            inputs.not_checked.append(NotChecked(f"{chart}/", "a library chart renders nothing by itself", "render"))
            continue
        releases = [release for release in settings.helm if release.chart == chart] or [HelmRelease(chart)]
        for path in (path for path in unused if folder_of(path) == chart and not settings.values):
            if path in given:
                releases.append(releases[0]._replace(values=(path,)))
            else:
                inputs.not_checked.append(NotChecked(path, _UNUSED, "values"))
        flagged = dict.fromkeys(_under_flags(release, settings) for release in releases)
        inputs.renders += [HelmRender(release, settings) for release in flagged]
    inputs.files = [path for path in inputs.files if path not in used]


def _is_library(chart: str) -> bool:
    documents = documents_at(joined(chart, CHART_FILE))
    return any(mapping(origin.document.value).get("type") == "library" for origin in documents)


def _under_flags(release: HelmRelease, settings: Settings) -> HelmRelease:
    return release._replace(
        values=tuple(map(display_path, settings.values)) or release.values,
        name=settings.release_name or release.name,
        namespace=release.namespace or settings.namespace,
    )
