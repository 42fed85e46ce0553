"""The APIs that custom resources add to a chart's `.Capabilities`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.paths import dig
from k8slint.kube.schemas.kinds import builtin_kinds
from k8slint.sources.helm.charts import Chart
from k8slint.sources.origins import documents_in, sequence

_GROUP = r"[a-z0-9-]+(?:\.[a-z0-9-]+)+"
_QUOTED_API = re.compile(rf"[\"`]({_GROUP})/(?:v\d|%s|[\"`])".encode())
_DEFINED_GROUP = re.compile(rf"(?m)^ {{1,4}}group: [\"']?({_GROUP})".encode())


def apis_of(definition: Any) -> Iterator[str]:
    """What a CustomResourceDefinition serves, as Helm lists it."""
    group, kind = dig(definition, "spec", "group"), dig(definition, "spec", "names", "kind")
    for version in sequence(dig(definition, "spec", "versions")):
        api = f"{group}/{dig(version, 'name')}"
        if dig(version, "served") and re.fullmatch(r"[\w./-]+", f"{api}/{kind}"):
            yield from (api, f"{api}/{kind}")


def groups_asked_for(chart: Chart) -> frozenset[str]:
    """The custom API groups that the templates may look for in `.Capabilities`. A helper may be given the name."""
    texts = [member.files[file] for member in chart.family() for file in member.templates()]
    if not any(b"APIVersions" in text for text in texts):
        return frozenset()
    lines = (line for text in texts for line in re.findall(rb"\{\{.*[\"`].*", text))
    builtin = {api.partition("/")[0] for apis in builtin_kinds().values() for api in apis}
    return frozenset(group.decode() for line in lines for group in _QUOTED_API.findall(line)) - builtin


def apis_named_in(chart: Chart) -> set[str]:
    """Those of `groups_asked_for` that a template spells out, with a version and maybe a kind."""
    texts = (member.source(file).text for member in chart.family() for file in member.templates())
    named = (api for text in texts for api in re.findall(rf"[\"`]({_GROUP}/v\d\w*(?:/\w+)?)[\"`]", text))
    groups = groups_asked_for(chart)
    return {api for api in named if api.partition("/")[0] in groups}


def groups_defined(chart: Chart) -> frozenset[str]:
    """Those of the definitions in crds/ and in the templates, found without parsing them."""
    texts = (text for member in chart.family() for text in member.files.values() if b"CustomResourceDefinition" in text)
    return frozenset(group.decode() for text in texts for group in _DEFINED_GROUP.findall(text))


def apis_in_crds(chart: Chart) -> dict[Chart, list[str]]:
    """Helm installs crds/ before it renders. Definitions are long, so only those that a template asks for are read."""
    files = [(member, file) for member in chart.family() for file in member.files if file.startswith("crds/")]
    groups = [group.encode() for group in groups_asked_for(chart)] if files else []
    apis: dict[Chart, list[str]] = {}
    for member, file in files:
        if any(group in member.files[file] for group in groups):
            for origin in documents_in(member.source(file)):
                apis.setdefault(member, []).extend(apis_of(origin.document.value))
    return apis


def enabled_charts(chart: Chart, values: Any, tags: Any) -> Iterator[Chart]:
    """The chart, and the subcharts that no `condition` or `tags` turns off."""
    yield chart
    listed = {dig(item, "alias") or dig(item, "name"): item for item in sequence(chart.metadata.get("dependencies"))}
    for key, subchart in chart.dependencies().items():
        conditions = str(dig(listed, key, "condition") or "").split(",")
        by_condition = [dig(values, *path.strip().split(".")) for path in conditions]
        by_tag = [dig(tags, str(tag)) for tag in sequence(dig(listed, key, "tags"))]
        switches = (*by_condition, True in by_tag or False not in by_tag)
        if next(switch for switch in switches if isinstance(switch, bool)):
            yield from enabled_charts(subchart, dig(values, key), tags)
