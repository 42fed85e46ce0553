"""When not to trust the advice."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.quantity import MI, UNIT, format_quantity, format_roughly
from k8slint.kube.wording import counted, listed, named
from k8slint.kube.workloads import QOS_RESOURCES, Workload, written_resources
from k8slint.rightsizing.matching import Subject
from k8slint.rightsizing.observation import ENOUGH_SAMPLES, ENOUGH_SECONDS, Observation
from k8slint.rightsizing.records import Caveat, duration
from k8slint.rightsizing.sizing import Advice

_NEAR_LIMIT = 0.9
_FAR_ABOVE_LIMIT = 1.25
_OFTEN_THROTTLED = 0.05


def caveats_for(subject: Subject, advice: Advice) -> tuple[Caveat, ...]:
    return (
        *_provenance(subject, advice),
        *_history(advice.observation),
        *_caps(subject.workload, advice),
        *_growth(advice.observation),
        *advice.caveats,
        *_guaranteed(subject.workload, advice),
        *_reserved_by_pod(subject.workload, advice),
    )


def _provenance(subject: Subject, advice: Advice) -> Iterator[Caveat]:
    if subject.rivals:
        rivals = listed((f"{rival.workload} in {rival.label}" for rival in subject.rivals), "or", most=3)
        is_elsewhere = any(rival.environment != subject.environment for rival in subject.rivals)
        cure = "Name the samples' cluster with --env." if is_elsewhere else "Give only the path that is deployed there."
        yield Caveat("ambiguous-pods", f"These pods may as well be those of {rivals}. {cure}")
    namespaces = {key.namespace for key in subject.usage[advice.container.name]} - {""}
    if len(namespaces) > 1:
        message = f"The samples of {listed(sorted(namespaces))} are taken together. Choose one with --namespace."
        yield Caveat("several-namespaces", message)


def _history(seen: Observation) -> Iterator[Caveat]:
    samples = counted(seen.samples, "sample")
    if seen.seconds is None:
        yield Caveat("short-history", f"The history is {samples} with no time, so it may well miss the peaks.")
    elif seen.seconds < ENOUGH_SECONDS:
        message = f"The history is short ({samples} over {duration(seen.seconds)}). It takes a week to see every peak."
        yield Caveat("short-history", message)
    elif not seen.is_enough:
        cause = f"is only {samples}" if seen.samples < ENOUGH_SAMPLES else "has too little of the CPU or of the memory"
        yield Caveat("short-history", f"The history {cause}, so it may well miss the peaks.")
    for resource, peak in (("cpu", seen.cpu_max), ("memory", seen.memory_max)):
        if peak is None:
            yield Caveat("missing-metric", f"No sample has the {named(resource)}, so that is left as it is.")


def _caps(workload: Workload, advice: Advice) -> Iterator[Caveat]:
    seen = advice.observation
    for resource, use in (("cpu", seen.cpu_p95), ("memory", seen.memory_max)):
        limit = workload.limit_in_force(advice.container, resource)
        if not limit or use is None:
            continue
        used, allowed = format_roughly(resource, use), format_roughly(resource, limit)
        if use > _FAR_ABOVE_LIMIT * limit:
            message = (
                f"The {named(resource)} in use ({used}) is far above the limit ({allowed}), so the pods did not run "
                "with these settings, or the data is in another unit."
            )
            yield Caveat("above-limit", message)
        elif resource == "memory" and use >= _NEAR_LIMIT * limit:
            message = (
                f"Memory peaked at {used} under a limit of {allowed}, so the limit may have capped it, or killed the "
                "container. Measure again after raising it."
            )
            yield Caveat("memory-capped", message)
        elif resource == "cpu" and (use >= _NEAR_LIMIT * limit or (seen.throttled or 0) >= _OFTEN_THROTTLED):
            sign = f"throttled it in {seen.throttled:.0%} of periods" if seen.throttled else f"capped its use ({used})"
            message = f"The CPU limit ({allowed}) {sign}, so it may need more. Raise the limit, and measure again."
            yield Caveat("cpu-capped", message)


def _growth(seen: Observation) -> Iterator[Caveat]:
    if seen.growth:
        start, end = (format_roughly("memory", amount // MI * MI) for amount in seen.growth[:2])
        message = (
            f"Memory grew from {start} to {end} in {duration(seen.growth.seconds)} without levelling off. "
            "If that is a leak, no limit is enough."
        )
        yield Caveat("memory-growing", message)


def _guaranteed(workload: Workload, advice: Advice) -> Iterator[Caveat]:
    old, new, peak = advice.current("cpu").limit, advice.advised("cpu").limit, advice.observation.cpu_max or 0
    if workload.qos != "Guaranteed" or old == new:
        return
    if new < min(old, peak):
        message = (
            f"To stay Guaranteed, the CPU limit falls to {format_quantity('cpu', new)}, which throttles its peaks of "
            f"{format_quantity('cpu', peak)}. `--cpu-percentile 100` covers them."
        )
        yield Caveat("guaranteed", message)
    if old % UNIT == 0 and new % UNIT:
        message = "On a node with the static CPU manager, it gets cores of its own only while it asks for whole ones."
        yield Caveat("guaranteed", message)


def _reserved_by_pod(workload: Workload, advice: Advice) -> Iterator[Caveat]:
    reserved = written_resources(workload.pod.spec).requests if workload.pod_level else {}
    cut = [name for name in QOS_RESOURCES if advice.advised(name).request < advice.current(name).request]
    if names := [named(name) for name in cut if name in reserved]:
        message = (
            f"The pod reserves {listed(names)} in its own `spec.resources`. Nothing is freed until that is lowered."
        )
        yield Caveat("pod-resources", message)
