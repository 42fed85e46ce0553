"""Advice as edits of the manifest, and the pod that those edits make."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit
from k8slint.kube.quantity import format_quantity
from k8slint.kube.workloads import Workload
from k8slint.rightsizing.sizing import Advice


def edits_for(advice: Advice) -> Iterator[Edit]:
    """The fewest: a value that a default already gives is not written."""
    container = advice.container
    for resource, size in advice.sizes.items():
        request, limit = advice.current(resource)
        has_written_limit = size.limit != limit or container.written("limits", resource) is not None
        if has_written_limit and container.written("requests", resource) is None:
            # It follows the limit. Where there was neither, though, a reader expects to see both.
            request = size.limit if container.written("limits", resource) else 0
        if size.request != request:
            yield Edit("set", container.resource_path("requests", resource), format_quantity(resource, size.request))
        if size.limit != limit:
            yield Edit("set", container.resource_path("limits", resource), format_quantity(resource, size.limit))


def resized(workload: Workload, advices: Iterable[Advice], version: int) -> Workload:
    spec = workload.pod.spec
    for advice in advices:
        for edit in edits_for(advice):
            spec = _with(spec, edit.path[len(workload.pod.spec_path) :], edit.value)
    return Workload(workload.obj, workload.pod._replace(spec=spec), version, workload.limit_ranges, workload.overhead)


def _with(parent: Any, path: FieldPath, value: str) -> Any:
    """A copy along the path, since containers may share their resources through an anchor."""
    if not path:
        return value
    changed = copy(parent) or {}
    changed[path[0]] = _with(dig(parent, path[0]), path[1:], value)
    return changed
