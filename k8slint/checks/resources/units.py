"""Quantities that are valid, and a thousand or a billion times off what was meant."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, object_check, workload_check
from k8slint.hints import NamedTuple
from k8slint.kube.cgroups import LARGEST_CPU
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Fix, Problem, set_value
from k8slint.kube.quantity import LARGEST, MI, UNIT, is_bytes, parse_quantity, suffix_of, whole_units
from k8slint.kube.wording import counted, quoted
from k8slint.kube.workloads import Workload

_RULES = ("memory-in-millibytes", "memory-too-small", "cpu-with-memory-unit", "missing-unit", "quantity-overflow")
# runc's own start-up takes about this much, and is charged to the container.
_LEAST_MEMORY = 4 * MI
_SUSPECT_CORES = 50
_UNHEARD_OF_CORES = 100
_LEAST_MEMORY_PER_CORE = 256 * MI
_LIMIT_RANGE_FIELDS = {"default": "limits", "defaultRequest": "requests", "max": "limits"}


class WrittenQuantity(NamedTuple):
    """One quantity, as the manifest spells it."""

    path: FieldPath
    resource: str
    text: str
    is_limit: bool
    block: Json
    """The `resources` that it stands in."""

    @property
    def amount(self) -> int:
        return parse_quantity(self.text)

    def with_unit(self, unit: str) -> str:
        return self.text.strip().removesuffix(suffix_of(self.text)) + unit


@workload_check(*_RULES, with_operators=True)
def units(workload: Workload, _: Context) -> Iterator[Problem]:
    pod = workload.pod
    for path, owner in ((pod.spec_path, pod.spec), *((each.path, each.spec) for each in workload.containers)):
        block = owner.get("resources", {})
        for side in ("requests", "limits"):
            if side in block:
                yield from _slips((*path, "resources", side), side, block)


@object_check(*_RULES, kinds=("LimitRange",))
def limit_range_units(obj: KubeObject, _: Context) -> Iterator[Problem]:
    for index, item in enumerate(obj.spec.get("limits", ())):
        for field, side in _LIMIT_RANGE_FIELDS.items():
            # A generous maximum is a common way to say that there is none.
            quantities = {name: text for name, text in item.get(field, {}).items() if (field, name) != ("max", "cpu")}
            yield from _slips(("spec", "limits", index, field), side, {side: quantities})


@object_check("memory-in-millibytes", kinds=("PersistentVolumeClaim", "ResourceQuota", "StatefulSet"))
def claims_and_quotas(obj: KubeObject, _: Context) -> Iterator[Problem]:
    for path, quantities, outcome in _sizes_outside_pods(obj):
        for name, text in quantities.items():
            size = WrittenQuantity((*path, name), name.rpartition(".")[2], text, False, {})
            if is_bytes(size.resource) and suffix_of(text) == "m" and 0 < size.amount < _LEAST_MEMORY:
                yield _in_millibytes(size, outcome)


def _sizes_outside_pods(obj: KubeObject) -> Iterator[tuple[FieldPath, Json, str]]:
    if obj.key == "ResourceQuota":
        yield ("spec", "hard"), obj.spec.get("hard", {}), "the quota refuses everything that asks for this resource"
        return
    templates = range(len(obj.spec.get("volumeClaimTemplates", ())))
    claims: list[FieldPath] = [("spec", "volumeClaimTemplates", index) for index in templates]
    for claim in [()] if obj.key == "PersistentVolumeClaim" else claims:
        path = (*claim, "spec", "resources", "requests")
        yield path, dig(obj.data, *path) or {}, "the volume gets the smallest size available"


def _slips(path: FieldPath, side: str, block: Json) -> Iterator[Problem]:
    for resource, text in block[side].items():
        amount = parse_quantity(text)
        if resource == "cpu" and amount >= _SUSPECT_CORES * UNIT:
            yield from _huge_cpu(WrittenQuantity((*path, resource), resource, text, side == "limits", block))
        elif not _LEAST_MEMORY <= amount <= LARGEST and amount > 0 and is_bytes(resource):
            yield from _odd_bytes(WrittenQuantity((*path, resource), resource, text, side == "limits", block))


def _huge_cpu(cpu: WrittenQuantity) -> Iterator[Problem]:
    suffix = suffix_of(cpu.text)
    outcome = "it limits nothing" if _has_own_request(cpu) else "the pod stays Pending"
    if suffix.endswith("i") or suffix in ("M", "G", "T", "P", "E"):
        meant = cpu.with_unit("m" if suffix[0] == "M" else "")
        outcome = "the kernel refuses or never applies the quota" if _has_own_request(cpu) else outcome
        message = f"{quoted(cpu.text)} has a memory unit, and means {_cores(cpu)}, so {outcome}. Write {quoted(meant)}."
        yield Problem("cpu-with-memory-unit", cpu.path, message, fix=_respelt(cpu, meant))
    elif cpu.amount > LARGEST_CPU:
        yield _overflow(cpu)
    elif suffix in ("", "k") and not _is_big_machine(cpu):
        meant = f"{whole_units(cpu.amount)}m"
        message = f"{quoted(cpu.text)} means {_cores(cpu)}, so {outcome}. Did you mean {quoted(meant)}?"
        yield Problem("missing-unit", cpu.path, message, fix=_respelt(cpu, meant))


def _odd_bytes(size: WrittenQuantity) -> Iterator[Problem]:
    suffix, shown = suffix_of(size.text), quoted(size.text)
    if size.amount > LARGEST:
        yield _overflow(size)
    elif suffix == "m":
        outcome = "the container can never start" if size.resource == "memory" else "the pod is evicted at once"
        yield _in_millibytes(size, outcome if size.is_limit else "it reserves nothing")
    elif size.is_limit and size.resource == "memory":
        message = f"{shown} is {counted(whole_units(size.amount), 'byte')}, too little to start a container."
        if suffix:
            yield Problem("memory-too-small", size.path, f"{message} The runtime alone needs about 4Mi.")
        else:
            yield Problem("memory-too-small", size.path, f"{message} Add a unit, such as Mi or Gi.")
    elif not suffix and UNIT < size.amount < 100_000 * UNIT:
        outcome = "the pod is evicted at once" if size.is_limit else "it reserves nothing"
        message = f"{shown} means {counted(whole_units(size.amount), 'byte')}, so {outcome}. Add a unit, such as Mi."
        yield Problem("missing-unit", size.path, message)


def _in_millibytes(size: WrittenQuantity, outcome: str) -> Problem:
    meant = size.with_unit("Mi")
    message = f"{quoted(size.text)} is in thousandths of a byte, so {outcome}. Write {quoted(meant)}."
    return Problem("memory-in-millibytes", size.path, message, fix=_respelt(size, meant))


def _overflow(written: WrittenQuantity) -> Problem:
    message = f"{quoted(written.text)} overflows the kubelet's 64-bit numbers, so it applies a wrong value."
    return Problem("quantity-overflow", written.path, f"{message} For no limit, leave it out.")


def _cores(cpu: WrittenQuantity) -> str:
    return counted(whole_units(cpu.amount), "whole CPU")


def _has_own_request(written: WrittenQuantity) -> bool:
    return written.is_limit and written.resource in written.block.get("requests", {})


def _is_big_machine(cpu: WrittenQuantity) -> bool:
    """Nodes with hundreds of cores exist. What asks for one also asks for its memory, or for its GPUs."""
    others = {**cpu.block.get("requests", {}), **cpu.block.get("limits", {})}
    cores = whole_units(cpu.amount)
    if "memory" in others:
        return parse_quantity(others["memory"]) >= cores * _LEAST_MEMORY_PER_CORE
    return cores < _UNHEARD_OF_CORES or any("/" in name for name in others)


def _respelt(written: WrittenQuantity, meant: str) -> Fix | None:
    """No fix where the request would end up above the limit, unless both have the same slip and are both mended."""
    side = "requests" if written.is_limit else "limits"
    other = written.block.get(side, {}).get(written.resource)
    if other is not None and suffix_of(other) != suffix_of(written.text):
        pair = parse_quantity(other), parse_quantity(meant)
        if pair[0] > pair[1] if written.is_limit else pair[1] > pair[0]:
            return None
    return set_value(written.path, meant)
