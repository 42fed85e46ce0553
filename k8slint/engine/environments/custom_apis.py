"""The CRDs of one render change the `.Capabilities` of a chart in another."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from k8slint.kube.objects import KubeObject
from k8slint.sources.helm.capabilities import apis_of, groups_asked_for, groups_defined
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.kustomize.render import KustomizeUnit
from k8slint.sources.units import RenderError, Tools, Unit


def groups_asked_for_by(units: Iterable[Unit], tools: Tools) -> set[str]:
    return _groups(units, groups_asked_for, tools)


def groups_defined_by(units: Iterable[Unit], tools: Tools) -> set[str]:
    return _groups(units, groups_defined, tools)


def with_custom_apis(unit: Unit, definitions: Iterable[KubeObject], tools: Tools) -> Unit:
    """Only those that the chart asks for, so that no other CRD changes its key in the cache."""
    if isinstance(unit, KustomizeUnit) and unit.base:
        return unit._replace(base=with_custom_apis(unit.base, definitions, tools))
    if not (isinstance(unit, HelmUnit) and (groups := groups_asked_for_by([unit], tools))):
        return unit
    apis = {api for each in definitions if each.spec.get("group") in groups for api in apis_of(each.raw)}
    return unit._replace(api_versions=(*unit.api_versions, *sorted(apis)))


def _groups(units: Iterable[Unit], of_chart: Callable[[Chart], frozenset[str]], tools: Tools) -> set[str]:
    groups: set[str] = set()
    for unit in units:
        if isinstance(unit, KustomizeUnit) and unit.base:
            groups |= _groups([unit.base], of_chart, tools)
        elif isinstance(unit, HelmUnit):
            with suppress(RenderError):
                groups |= tools.workspace.once(of_chart, unit.chart(tools))
    return groups
