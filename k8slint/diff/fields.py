"""Which fields of an object changed in meaning."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.defaults import defaulted
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig, format_path
from k8slint.kube.updates import written_path
from k8slint.kube.updates.differences import Difference, differences, identifier_of

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_FLAT_MAPS = ("labels", "annotations", "requests", "limits", "resources", "data", "binaryData", "metadata")
# Lists whose order nothing acts on.
_SETS = ("verbs", "apiGroups", "resources", "resourceNames", "subjects", "finalizers", "policyTypes", "scopes")


def changed_fields(old: KubeObject, new: KubeObject, version: int) -> list[Difference]:
    """Compared as the server would store each. The paths and the values are as written, where they are."""
    if old.data == new.data:
        return []
    found = []
    before, after = (_comparable(obj, version) for obj in (old, new))
    for each in (leaf for whole in differences(before, after) for leaf in _by_key(whole)):
        path, old_path = written_path(new, each.path), written_path(old, each.old_path)
        was = None if each.before is None else dig(old.data, *old_path)
        now = None if each.after is None else dig(new.data, *path)
        if (was, now) == (None, None) or (each.is_reordering and path[-1] in _SETS):
            continue  # A default that follows from another change is not one itself.
        was, now = (each.before if was is None else was), (each.after if now is None else now)
        found.append(Difference(path, old_path, was, now, each.is_reordering))
    return found


def _comparable(obj: KubeObject, version: int) -> Json:
    data = {key: value for key, value in defaulted(obj, version).items() if key != "status"}
    annotations = {key: text for key, text in data["metadata"].get("annotations", {}).items() if key != _LAST_APPLIED}
    return {**data, "metadata": {**data["metadata"], "annotations": annotations}}


def _by_key(difference: Difference) -> Iterator[Difference]:
    """The first label or request is a change to that key, as the second would be."""
    path, old_path, before, after, _ = difference
    if path[-1] in _FLAT_MAPS and path[-1] == old_path[-1] and {type(before), type(after)} == {dict, type(None)}:
        for each in differences(before or {}, after or {}, path, old_path):
            yield from _by_key(each)
    else:
        yield difference


def label_of(obj: KubeObject, path: FieldPath) -> str:
    """`containers[app].env[MODE].value`, without the way to the pod."""
    steps: list[str | int] = []
    for depth, step in enumerate(path):
        items = dig(obj.data, *path[:depth])
        if isinstance(step, int) and isinstance(items, list) and step < len(items) and (key := identifier_of(items)):
            step = f"\0{items[step][key]}\0."  # format_path puts a step that has a dot in brackets.
        steps.append(step)
    for pod in obj.pods:
        if len(obj.pods) == 1 and path[: len(pod.spec_path)] == pod.spec_path and path != pod.spec_path:
            steps = steps[len(pod.spec_path) :]
    return format_path(tuple(steps)).replace("\0.", "").replace("\0", "")
