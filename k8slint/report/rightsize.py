"""`k8slint rightsize` as a table, as Markdown and as JSON."""

from collections.abc import Iterator
from itertools import groupby

from click import style

from k8slint.kube.quantity import format_roughly, parse_quantity
from k8slint.kube.wording import counted, listed
from k8slint.report.escaping import log_line, markdown
from k8slint.report.json_output import render_document
from k8slint.report.summary import unchecked_summary
from k8slint.report.tables import markdown_table, paragraph, text_table
from k8slint.report.text import location
from k8slint.rightsizing.records import NAMES, ContainerRef, Recommendation, RightsizeResult, duration

HEADERS = ("", "Observed", "Request", "Limit")
_MOST_LISTED = 8


def render_table(result: RightsizeResult, *, verbose: bool = False) -> str:
    lines = []
    for each in result.recommendations:
        lines += [style(line, bold=True) for line in paragraph(f"{title(each)} ({location(each.file, each.line)})")]
        lines += paragraph(evidence(each), indent=2)
        lines += text_table(HEADERS, rows(each, "->"), indent=2)
        for caveat in each.caveats:
            first, *rest = paragraph(caveat.message, indent=4)
            lines += [f"  {style('!', fg='yellow', bold=True)} {first.lstrip()}", *rest]
        lines.append("")
    lines += [line for text in (headline(result), *gaps(result, verbose=verbose)) for line in paragraph(text)]
    return "".join(f"{log_line(line)}\n" for line in [*lines, *_unchecked(result, verbose=verbose)])


def render_markdown(result: RightsizeResult, *, verbose: bool = False) -> str:
    lines = [f"{markdown(headline(result))} {markdown(method(result))}", ""]
    for each in result.recommendations:
        lines += [f"### {markdown(title(each))}", "", markdown(f"{location(each.file, each.line)}. {evidence(each)}")]
        lines += ["", *markdown_table(HEADERS, rows(each, "\N{RIGHTWARDS ARROW}")), ""]
        lines += [*(f"- {markdown(caveat.message)}" for caveat in each.caveats), ""] if each.caveats else []
    for text in (*gaps(result, verbose=verbose), *_unchecked(result, verbose=False)):
        lines += [markdown(text), ""]
    return "\n".join(lines)


def render_json(result: RightsizeResult) -> str:
    body = {name: getattr(result, name) for name in ("recommendations", "no_data", "no_workload", "totals")}
    return render_document(result, body)


def title(container: ContainerRef) -> str:
    namespace = f" in {container.namespace}" if container.namespace else ""
    return f"{container.kind}/{container.name}{namespace}, container {container.container}"


def evidence(each: Recommendation) -> str:
    span = f" over {duration(each.observed.seconds)}" if each.observed.seconds else ""
    return f"{counted(each.samples, 'sample')} from {counted(each.observed.pods, 'pod')}{span}."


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
    effects: dict[str, list[str]] = {"frees": [], "adds": []}
    for resource, change in result.totals.change.items():
        verb, amount = "frees" if change.startswith("-") else "adds", roughly(resource, change.lstrip("-"))
        old, new = (roughly(resource, total[resource]) for total in (result.totals.current, result.totals.recommended))
        effects[verb] += [f"{amount} of {NAMES[resource]} ({old} to {new})"] if amount != "0" else []
    effect = ", and ".join(f"{verb} {listed(amounts)}" for verb, amounts in effects.items() if amounts)
    advice = f"the advice for {counted(len(result.recommendations), 'container')}"
    return f"Over all replicas, {advice} {effect or 'leaves the total requests as they are'}."


def method(result: RightsizeResult) -> str:
    percentile, headroom = result.policy
    return f"CPU is sized by p{percentile:g} of its use, and memory by its peak plus {headroom:g}%."


def gaps(result: RightsizeResult, *, verbose: bool) -> Iterator[str]:
    """Workloads with no data, and data with no workload."""
    by_workload = groupby(result.no_data, lambda each: (each.kind, each.name, each.namespace))
    unobserved = [
        f"{kind}/{name} ({', '.join(each.container for each in containers)})"
        for (kind, name, _), containers in by_workload
    ]
    by_pod = groupby(result.no_workload, lambda each: f"{each.namespace}/{each.pod}" if each.namespace else each.pod)
    strays = [f"{pod} ({', '.join(each.container for each in containers)})" for pod, containers in by_pod]
    for label, names in (("No data for", unobserved), ("No manifest for", strays)):
        most = len(names) if verbose else _MOST_LISTED
        if names:
            yield f"{label} {listed(names, most=most)}{' (--verbose lists them)' if len(names) > most else ''}."
    if any("release-name" in each.name for each in result.no_data):
        yield "Helm's stand-in for the release's name is in some of these names. Give the real one with --release-name."


def roughly(resource: str, quantity: str) -> str:
    return format_roughly(resource, parse_quantity(quantity))


def _unchecked(result: RightsizeResult, *, verbose: bool) -> list[str]:
    return unchecked_summary([item for item in result.not_checked if item.category != "no-schema"], verbose=verbose)
