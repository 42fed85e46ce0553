"""`k8slint resources` as a table, as Markdown and as CSV."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from k8slint.kube.quantity import UNIT, format_roughly
from k8slint.kube.wording import counted, in_namespace, listed, location, milliseconds, named
from k8slint.kube.workloads import QOS_RESOURCES, SYSTEM_PRIORITIES
from k8slint.report.escaping import log_text, markdown
from k8slint.report.summary import unchecked_summary
from k8slint.report.tables import Cell, csv_table, heading, markdown_table, paragraph, text_table
from k8slint.summaries import ContainerResources, ResourcesResult, WorkloadResources

_HEADERS = ("Container", "CPU", "Memory", "Shares", "Weight", "OOM adj")
_NUMBERS = ("Shares", "Weight", "OOM adj")
_LEGEND = (
    "CPU and Memory are request / limit, after defaulting. Shares (cgroup v1) and Weight (cgroup v2) divide the CPU "
    "when all are busy. Weight is by the quadratic formula of runc 1.3.2 and crun 1.23; the linear one of older "
    "runtimes is in brackets. The kernel kills the highest OOM adj first."
)


def render_table(result: ResourcesResult, *, verbose: bool = False) -> str:
    lines = []
    for workload in result.workloads:
        lines += heading(_title(workload))
        lines += [line for sentence in _sentences(workload) for line in paragraph(sentence, indent=2)]
        lines += text_table(_HEADERS, map(_row, workload.containers), right=_NUMBERS, indent=2)
        lines += [line for each in workload.containers for line in paragraph(_at_its_limits(each), indent=2)]
        lines.append("")
    lines += [line for text in _closing(result) for line in paragraph(text)]
    return log_text([*lines, *unchecked_summary(result.not_checked, verbose=verbose)])


def render_markdown(result: ResourcesResult) -> str:
    lines = []
    for workload in result.workloads:
        lines += [f"### {markdown(_title(workload))}", "", markdown(" ".join(_sentences(workload))), ""]
        lines += [*markdown_table(_HEADERS, map(_row, workload.containers), right=_NUMBERS), ""]
        lines += [*(f"- {markdown(_at_its_limits(each))}" for each in workload.containers), ""]
    closing = [*_closing(result), *unchecked_summary(result.not_checked, verbose=False)]
    return "\n".join([*lines, markdown(" ".join(closing)), ""])


def render_csv(result: ResourcesResult) -> str:
    """One row for each container."""
    of_workload = ("file", "kind", "name", "namespace", "replicas", "qos_class", "render")
    amounts = [(side, resource) for resource in QOS_RESOURCES for side in ("requests", "limits")]
    of_container = (
        *("cpu_shares", "cpu_weight", "cpu_weight_linear", "cfs_quota_us", "cfs_period_us"),
        *("memory_limit_bytes", "oom_score_adj"),
    )
    headers = (*of_workload, "container", "role", *(f"{resource}_{side[:-1]}" for side, resource in amounts))
    rows = (
        [
            *(getattr(workload, name) for name in of_workload),
            *(container.name, container.role),
            *(getattr(container, side).get(resource) for side, resource in amounts),
            *(getattr(container, name) for name in of_container),
            *(workload.part, workload.environment),
        ]
        for workload in result.workloads
        for container in workload.containers
    )
    return csv_table((*headers, *of_container, "part", "environment"), rows)


def _title(workload: WorkloadResources) -> str:
    part = f" ({workload.part})" if workload.part else ""
    name = f"{workload.kind}/{workload.name}{part}{in_namespace(workload.namespace)}"
    replicas = {None: ", one pod on each node", 1: ""}.get(workload.replicas, f", {workload.replicas} pods")
    return f"{name}{replicas} ({location(workload.file, workload.line)})"


def _sentences(workload: WorkloadResources) -> Iterator[str]:
    if workload.render:
        yield f"From `{workload.render}`."
    if workload.refusal:
        yield f"Refused as it stands: {workload.refusal}"
    yield f"{workload.qos_class}: {_eviction(workload)}."
    limits = {name: amount for name, amount in workload.limits.items() if name not in workload.unlimited}
    unlimited = listed((named(name) for name in workload.unlimited), "or")
    parts = [f"requests {_amounts(workload.requests) or 'nothing'}"]
    if limits:
        parts.append(f"is limited to {_amounts(limits)}")
    if unlimited:
        parts.append(f"has no {unlimited} limit")
    yield f"The pod {'; it '.join(parts)}."


def _eviction(workload: WorkloadResources) -> str:
    """The kubelet sorts by use above the request, then by priority. The class only tells the former."""
    if workload.priority_class in SYSTEM_PRIORITIES:
        return f"never evicted under memory pressure, since it is {workload.priority_class}"
    memory = workload.requests.get("memory", "0")
    if workload.qos_class == "Guaranteed":
        return "evicted last, after every pod that uses more memory than it requests"
    if workload.qos_class == "BestEffort" or memory == "0":
        return "evicted first, before every pod that stays within its memory request"
    if "memory" not in workload.unlimited and workload.limits.get("memory") == memory:
        return "evicted as late as a Guaranteed pod, since it cannot use more memory than it requests"
    return f"evicted before Guaranteed pods once it uses more than {memory} of memory"


def _amounts(amounts: dict[str, str]) -> str:
    return listed(f"{amount} {named(name)}" for name, amount in amounts.items())


def _row(container: ContainerResources) -> list[Cell]:
    return [
        container.name if container.role == "app" else f"{container.name} ({container.role})",
        *(f"{container.requests.get(name, '-')} / {container.limits.get(name, '-')}" for name in QOS_RESOURCES),
        container.cpu_shares,
        f"{container.cpu_weight} ({container.cpu_weight_linear})",
        "?" if container.oom_score_adj is None else container.oom_score_adj,
    ]


def _at_its_limits(container: ContainerResources) -> str:
    throttled, killed = "never throttled", "has no memory limit"
    if quota := container.cfs_quota_us:
        throttled = f"throttled after {milliseconds(quota)} of each {milliseconds(container.cfs_period_us)}"
    if limit := container.memory_limit_bytes:
        killed = f"killed above {format_roughly('memory', limit * UNIT)}"
    return f"{container.name} is {throttled}, and {killed}."


def _closing(result: ResourcesResult) -> list[str]:
    if not result.workloads:
        return ["No workloads."]
    classes = Counter(workload.qos_class for workload in result.workloads)
    counts = ", ".join(f"{classes[name]} {name}" for name in ("Guaranteed", "Burstable", "BestEffort") if classes[name])
    unknown = any(each.oom_score_adj is None for workload in result.workloads for each in workload.containers)
    hint = " Give --node-memory to fill in each `?`." if unknown else ""
    return [f"{counted(len(result.workloads), 'workload')}: {counts}.", _LEGEND + hint]
