"""Decides how often, and with what, a chart is rendered if no environment deploys it."""

from __future__ import annotations

from collections.abc import Sequence, Set

from k8slint.config.settings import HelmRelease, Settings
from k8slint.errors import K8slintError
from k8slint.results import NotChecked
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.helm.values import Assignment
from k8slint.sources.layout import CHART_FILE, Standalone, is_extra_values
from k8slint.sources.origins import documents_at
from k8slint.sources.units import Tools, Unit

_UNUSED = "no render uses these values. Give the file with --values, or under `helm` in .k8slint.yaml"


def plan_charts(
    charts: Sequence[str], parts: Sequence[str], plain: Sequence[str], given: Set[str], settings: Settings, tools: Tools
) -> Standalone:
    """`parts` are the input's files that belong to charts, `plain` its others, and `given` the paths as named."""
    workspace = tools.workspace
    for path in settings.values:
        if not workspace.is_file(path):
            absence = f"{path} is not a file" if workspace.type_of(path) else workspace.why_absent(path)
            raise K8slintError(f"the values file {absence}")
    used = {*settings.values, *(path for release in settings.helm for path in release.values)}
    unused = [path for path in (*parts, *plain) if path not in used and path.endswith((".yaml", ".yml"))]
    units: list[Unit] = []
    not_checked = []
    for chart in charts:
        if any(top.text("type") == "library" for top in documents_at(workspace, workspace.join(chart, CHART_FILE))):
            not_checked.append(NotChecked(f"{chart}/", "a library chart renders nothing by itself", "render"))
            continue
        releases = [release for release in settings.helm if release.chart == chart] or [HelmRelease(chart)]
        for path in unused:
            inner = workspace.below(path, chart) or ""
            if settings.values or not is_extra_values(inner) or _is_manifest(path, tools):
                continue
            if path in given:
                releases.append(releases[0]._replace(values=(path,)))
                used.add(path)
            elif not inner.startswith("ci/"):  # These are for the chart's own tests, and nobody deploys them.
                not_checked.append(NotChecked(path, _UNUSED, "values"))
        units += dict.fromkeys(unit_of(release, settings) for release in releases)
    return Standalone(tuple(path for path in plain if path not in used), tuple(units), not_checked=tuple(not_checked))


def _is_manifest(path: str, tools: Tools) -> bool:
    return any(top.text("apiVersion") and top.text("kind") for top in documents_at(tools.workspace, path))


def unit_of(release: HelmRelease, settings: Settings) -> HelmUnit:
    """With the flags on top."""
    return HelmUnit(
        release.chart,
        settings.kube_version,
        layers=settings.values or release.values,
        assignments=tuple(map(Assignment, (*release.assignments, *settings.set_values))),
        release=settings.release_name or release.name,
        namespace=release.namespace or settings.namespace,
        api_versions=release.api_versions,
    )
