"""From what was observed in a container to its requests and limits."""

from fractions import Fraction
from math import ceil
from typing import NamedTuple

from k8slint.checks.neighbours import variables_of
from k8slint.kube.admission.bounds import breaches
from k8slint.kube.environment import Text
from k8slint.kube.limit_ranges import LimitItem, limit_items
from k8slint.kube.quantity import GI, MI, UNIT, ceil_div, format_quantity, format_roughly
from k8slint.kube.runtimes import jvm_heap, node_heap
from k8slint.kube.scope import Scope
from k8slint.kube.wording import named, quoted
from k8slint.kube.workloads import QOS_RESOURCES, Container, Workload, qos_class
from k8slint.rightsizing.observation import Observation
from k8slint.rightsizing.records import Caveat, Policy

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


def advise(workload: Workload, container: Container, scope: Scope, seen: Observation, policy: Policy) -> Advice:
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
    for limit_range in workload.limit_ranges:
        for item in limit_items(limit_range):
            if item.type == "Container":
                _keep_inside(advice, item, str(limit_range))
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


def _keep_inside(advice: Advice, item: LimitItem, limit_range: str) -> None:
    for resource in QOS_RESOURCES:
        if not (wanted := advice.sizes.get(resource)):
            continue
        request, limit = (_clamped(amount, item, resource) for amount in wanted)
        # Lowering the limit to meet a ratio would throttle or kill, where raising the request only costs.
        if (ratio := item.max_ratio.get(resource)) and _breaks_ratio(item, resource, request, limit):
            request = min(limit, rounded_up(resource, limit * UNIT // ratio))
            if _breaks_ratio(item, resource, request, limit):
                request = min(limit, rounded_up(resource, request + 1))
        if (request, limit) != wanted:
            advice.sizes[resource] = Size(request, limit)
            message = (
                f"Use calls for {describe(resource, wanted)}, which {limit_range} does not allow. "
                "The advice is the nearest that it does."
            )
            advice.caveats.append(Caveat("limit-range", message))


def _clamped(amount: int, item: LimitItem, resource: str) -> int:
    """Zero means none, and stays."""
    if not amount:
        return 0
    amount = max(amount, item.minimum.get(resource, 0))
    return min(amount, item.maximum.get(resource) or amount)


def _breaks_ratio(item: LimitItem, resource: str, request: int, limit: int) -> bool:
    found = breaches(item, {resource: request}, {resource: limit})
    return limit > 0 and any(each.field == "maxLimitRequestRatio" and each.resource == resource for each in found)


def describe(resource: str, size: Size) -> str:
    request, limit = (format_quantity(resource, amount) for amount in size)
    if size.request == size.limit:
        return f"a {named(resource)} request and limit of {request}"
    return f"a {named(resource)} request of {request}" + (f" under a limit of {limit}" if size.limit else "")
