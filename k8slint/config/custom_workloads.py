"""Reads `custom-workloads`: where a custom resource of some other kind has its count and its resources."""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import takewhile

from k8slint.config.cursor import Cursor
from k8slint.kube.operator_kinds import ContainerDescription, Descriptions, PodDescription
from k8slint.kube.wording import quoted

_KEYS = ("group", "kind", "resources", "replicas", "container", "pod-name", "pod-spec")
_STEP = r"[\w/-]+"
_PATH = re.compile(rf"(?:({_STEP}(?:\.{_STEP})*\[\])\.)?({_STEP}(?:\.{_STEP})*)")


def read_custom_workloads(entry: Cursor) -> Descriptions:
    """A kind that is listed several times has several sets of pods."""
    by_key = defaultdict(list)
    for item in entry.items():
        fields = item.mapping(_KEYS, required=("group", "kind", "resources"))
        group, kind = fields["group"].text(), fields["kind"].text()
        if "/" in group or "." not in group:
            fields["group"].fail("`group` is the apiVersion without its version, such as `dragonflydb.io`.")
        by_key[f"{kind}.{group}"].append(fields)
    return {key: tuple(_description(each, len(items) > 1) for each in items) for key, items in by_key.items()}


def _description(fields: dict[str, Cursor], is_one_of_several: bool) -> PodDescription:
    items, resources = _path(fields["resources"])
    paths = {key: _path(fields[key]) for key in ("replicas", "pod-spec") if key in fields}
    for key, (own_items, _) in paths.items():
        if own_items != items:
            fields[key].fail(f"`{key}` and `resources` must be in the same list, or both in none.")
    # The pods exist only if the mapping that holds all of these paths does.
    steps = [path.split(".") for path in (resources.rpartition(".")[0], *(path for _, path in paths.values()))]
    shared = takewhile(lambda column: len(set(column)) == 1, zip(*steps, strict=False))
    root = items or ".".join(column[0] for column in shared)

    def relative(path: str) -> str:
        return ".".join(path.split(".")[len(root.split(".")) :]) if root and not items else path

    part = root.rpartition(".")[2] if is_one_of_several and not items and root != "spec" else ""
    container = fields["container"].text() if "container" in fields else fields["kind"].text().lower()
    return PodDescription(
        fields["pod-name"].text() if "pod-name" in fields else "{name}-{part}" if items or part else "{name}",
        (ContainerDescription(container, relative(resources)),),
        root,
        part,
        replicas=(relative(paths["replicas"][1]),) if "replicas" in paths else (),
        pod_specs=(relative(paths["pod-spec"][1]),) if "pod-spec" in paths else (),
    )


def _path(entry: Cursor) -> tuple[str, str]:
    """Any list whose items are sets of pods, and the rest."""
    if not (found := _PATH.fullmatch(entry.text().removeprefix("."))):
        entry.fail(f"{quoted(entry.text())} is not a path such as `spec.resources` or `spec.pools[].resources`.")
    return found[1] or "", found[2]
