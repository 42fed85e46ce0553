"""The words and figures that all the formats of the advice share."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from k8slint.kube.wording import counted, in_namespace, listed, named
from k8slint.report.amounts import roughly
from k8slint.rightsizing.records import ContainerRef, EnvironmentTotals, Recommendation, RightsizeResult, duration

HEADERS = ("", "Observed", "Request", "Limit")
_MOST_LISTED = 8


def title(container: ContainerRef) -> str:
    name = f"{container.name} ({container.part})" if container.part else container.name
    where = f"{container.environment}: " if container.environment else ""
    return f"{where}{container.kind}/{name}{in_namespace(container.namespace)}, container {container.container}"


def evidence(each: Recommendation) -> str:
    span = f" over {duration(each.observed.seconds)}" if each.observed.seconds else ""
    weight = "enough evidence" if each.evidence == "enough" else "too little evidence for --fix to lower a limit"
    return f"{counted(each.samples, 'sample')} from {counted(each.observed.pods, 'pod')}{span}: {weight}."


def rows(each: Recommendation, arrow: str) -> Iterator[list[str]]:
    seen = each.observed
    observed = {
        "cpu": f"p95 {seen.cpu_p95}, peak {seen.cpu_max}" if seen.cpu_max else "no data",
        "memory": f"peak {roughly('memory', seen.memory_max)}" if seen.memory_max else "no data",
    }
    for resource, label in (("cpu", "CPU"), ("memory", "Memory")):
        row = [label, observed[resource]]
        for side in ("requests", "limits"):
            old, new = (getattr(sizes, side).get(resource, "none") for sizes in (each.current, each.recommended))
            row.append(old if old == new else f"{old} {arrow} {new}")
        yield row


def headline(result: RightsizeResult) -> str:
    if not result.recommendations:
        return "No advice: no sample belongs to a container in these manifests."
    return " ".join(_effect(result, each) for each in result.environments)


def _effect(result: RightsizeResult, environment: EnvironmentTotals) -> str:
    totals = environment.totals
    effects: dict[str, list[str]] = {"frees": [], "adds": []}
    for resource, change in totals.change.items():
        verb, amount = "frees" if change.startswith("-") else "adds", roughly(resource, change.lstrip("-"))
        old, new = (roughly(resource, total[resource]) for total in (totals.current, totals.recommended))
        if amount != "0":
            effects[verb].append(f"{amount} of {named(resource)} ({old} to {new})")
    effect = ", and ".join(f"{verb} {listed(amounts)}" for verb, amounts in effects.items() if amounts)
    count = sum(each.environment == environment.name for each in result.recommendations)
    advice = f"the advice for {counted(count, 'container')}"
    where = f" in {environment.name}" if environment.name else ""
    return f"Over all replicas{where}, {advice} {effect or 'leaves the total requests as they are'}."


def method(result: RightsizeResult) -> str:
    percentile, headroom = result.policy
    return f"CPU is sized by p{percentile:g} of its use, and memory by its peak plus {headroom:g}%."


def gaps(result: RightsizeResult, *, verbose: bool) -> Iterator[str]:
    """Workloads with no data, and data with no workload."""
    by_workload = groupby(result.no_data, lambda each: (each.kind, each.name, each.namespace, each.environment))
    unobserved = [
        f"{environment + ': ' if environment else ''}{kind}/{name} ({', '.join(each.container for each in found)})"
        for (kind, name, _, environment), found in by_workload
    ]
    by_pod = groupby(result.no_workload, lambda each: f"{each.namespace}/{each.pod}" if each.namespace else each.pod)
    strays = [f"{pod} ({', '.join(each.container for each in containers)})" for pod, containers in by_pod]
    for label, names in (("No data for", unobserved), ("No manifest for", strays)):
        most = len(names) if verbose else _MOST_LISTED
        if names:
            yield f"{label} {listed(names, most=most)}{' (--verbose lists them)' if len(names) > most else ''}."
    if any("release-name" in each.name for each in result.no_data):
        yield "Helm's stand-in for the release's name is in some of these names. Give the real one with --release-name."
