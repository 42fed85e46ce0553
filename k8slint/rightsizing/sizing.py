"""From what was observed in a container to its requests and limits, and to the edits that set them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from fractions import Fraction
from math import ceil

from k8slint.checks.neighbours import variables_of
from k8slint.hints import Any, NamedTuple
from k8slint.kube.environment import Text
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit
from k8slint.kube.quantity import GI, MI, ceil_div, format_quantity, format_roughly
from k8slint.kube.runtimes import jvm_heap, node_heap
from k8slint.kube.scope import Scope
from k8slint.kube.wording import named, quoted
from k8slint.kube.workloads import Container, Workload, qos_class
from k8slint.rightsizing.observation import Observation
from k8slint.rightsizing.records import Caveat, CaveatId, Policy

# Container runtimes refuse to start under a limit of a few mebibytes.
_LEAST = {"cpu": 10, "memory": 16 * MI}


class Size(NamedTuple):
    """Of one resource. Zero means none."""

    request: int
    limit: int


class Advice:
    def __init__(self, container: Container, observation: Observation) -> None:
        self.container = container
        self.observation = observation
        self.sizes: dict[str, Size] = {}
        """By resource. One that is absent stays as it is."""
        self.caveats: list[Caveat] = []

    def current(self, resource: str) -> Size:
        return Size(self.container.requests.get(resource, 0), self.container.limits.get(resource, 0))

    def advised(self, resource: str) -> Size:
        return self.sizes.get(resource) or self.current(resource)

    def withdraw(self, resource: str, cause: CaveatId, clause: str) -> None:
        """Leaves a resource as it is, and says why."""
        if (wanted := self.sizes.pop(resource, None)) and wanted != self.current(resource):
            message = (
                f"Use calls for {describe(resource, wanted)}, but {clause}. So {named(resource)} is left as it is."
            )
            self.caveats.append(Caveat(cause, message))


def advise(workload: Workload, container: Container, scope: Scope, seen: Observation, policy: Policy) -> Advice:
    """What use calls for, before anything bounds it."""
    advice = Advice(container, seen)
    is_guaranteed = workload.qos == "Guaranteed" and qos_class([container]) == "Guaranteed"
    if seen.cpu_sized is not None and seen.cpu_max is not None:
        request, limit = rounded_up("cpu", seen.cpu_sized), advice.current("cpu").limit
        if 0 < limit < request:
            limit = rounded_up("cpu", seen.cpu_max)
        advice.sizes["cpu"] = Size(request, request if is_guaranteed else limit)
    if seen.memory_max is not None:
        request = rounded_up("memory", ceil(seen.memory_max * (1 + Fraction(str(policy.memory_headroom)) / 100)))
        variables = variables_of(container, workload, scope)
        limit = _with_room_for_heap(advice, variables, request, workload.limit_in_force(container, "memory"))
        advice.sizes["memory"] = Size(limit if is_guaranteed else request, limit)
    return advice


def rounded_up(resource: str, amount: int) -> int:
    """To two significant digits: 213m is 220m, 457Mi is 460Mi, and 12.4Gi is 13Gi."""
    memory_unit = MI if amount <= 9900 * MI else GI
    unit = 1 if resource == "cpu" else memory_unit
    count = ceil_div(max(amount, _LEAST[resource]), unit)
    step: int = 10 ** max(0, len(str(count)) - 2)
    return ceil_div(count, step) * step * unit


def _with_room_for_heap(advice: Advice, variables: dict[str, Text], wanted: int, limit: int) -> int:
    """A runtime lets its heap fill up before it collects in earnest, however little it has used so far."""
    jvm = jvm_heap(advice.container, variables, limit=0)
    if not (heap := jvm or node_heap(advice.container, variables)):
        return wanted
    if not heap.amount:
        if wanted < limit:
            message = f"{quoted(heap.text)} sizes the heap by the limit, so the heap shrinks too. Check that it may."
            advice.caveats.append(Caveat("heap", message))
        return wanted
    needed = rounded_up("memory", heap.amount + min(heap.amount // 4, GI))
    if limit > heap.amount or (limit and not jvm):  # Node.js users set the flag high to mean "no cap".
        needed = min(needed, limit)
    if wanted < needed:
        message = (
            f"{quoted(heap.text)} lets the heap grow to {format_roughly('memory', heap.amount)}, so the memory limit "
            f"is {format_roughly('memory', needed)}, not {format_quantity('memory', wanted)}. Lower the heap first."
        )
        advice.caveats.append(Caveat("heap", message))
    return max(wanted, needed)


def describe(resource: str, size: Size) -> str:
    request, limit = (format_quantity(resource, amount) for amount in size)
    if size.request == size.limit:
        return f"a {named(resource)} request and limit of {request}"
    return f"a {named(resource)} request of {request}" + (f" under a limit of {limit}" if size.limit else "")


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
    if workload.pod.pod_set and spec.get("initContainers"):  # An operator's init container may copy the main one.
        old, new = (each["containers"][0].get("resources") for each in (workload.pod.spec, spec))
        inits = [each | {"resources": new} if each.get("resources") is old else each for each in spec["initContainers"]]
        spec = spec | {"initContainers": inits}
    return Workload(workload.obj, workload.pod._replace(spec=spec), version, workload.limit_ranges, workload.overhead)


def _with(parent: Any, path: FieldPath, value: str) -> Any:
    """A copy along the path, since containers may share their resources through an anchor."""
    if not path:
        return value
    changed = copy(parent) or {}
    changed[path[0]] = _with(dig(parent, path[0]), path[1:], value)
    return changed
