"""`k8slint rightsize`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from math import isnan

import click

from k8slint.cli.options import input_options, output_options
from k8slint.cli.output import emit, log, log_error, report_run_errors
from k8slint.cli.overwriting import write_result
from k8slint.cli.reading import current_session, read_inputs
from k8slint.config.loading import load_settings
from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory
from k8slint.hints import Any
from k8slint.report.escaping import printable
from k8slint.report.rightsize.phrases import headline, title
from k8slint.report.rightsize.text import render_json, render_markdown, render_table
from k8slint.rightsizing.advising import Rightsizing, advise_all
from k8slint.rightsizing.matching import subjects_in
from k8slint.rightsizing.records import Policy, RightsizeResult
from k8slint.rightsizing.usage.files import read_usage
from k8slint.rightsizing.usage.series import Usage
from k8slint.rightsizing.usage.table import saved_usage
from k8slint.workspace.disk import Disk

_DEFAULT_HISTORY = "14d"
_SHARED_NUMBERS = (
    "If a number is shared with another environment, give this one values of its own, or a patch that names the "
    "container. The advice is then written there."
)


@click.command()
@input_options
@output_options(("table", "json", "markdown", "html"))
@click.option(
    "--usage",
    "usage_files",
    multiple=True,
    metavar="FILE",
    help="Read samples from a CSV file, or from saved `kubectl top pod --containers` output. Repeatable.",
)
@click.option(
    "--prometheus",
    metavar="URL",
    help="Read samples from this server. If it needs a token, set K8SLINT_PROMETHEUS_TOKEN.",
)
@click.option(
    "--prometheus-header",
    "headers",
    multiple=True,
    metavar="NAME:VALUE",
    help="Send this header with each query, such as X-Scope-OrgID:shop. Repeatable.",
)
@click.option(
    "--prometheus-selector",
    "selector",
    metavar="LABELS",
    help="Read only the series with these labels, such as cluster=prod.",
)
@click.option("--history", metavar="DURATION", help=f"How far back to query Prometheus.  [default: {_DEFAULT_HISTORY}]")
@click.option("--save-usage", "save_to", metavar="FILE", help="Save the samples, to read them later with --usage.")
@click.option(
    "--cpu-percentile",
    type=click.FloatRange(1, 100),
    default=Policy().cpu_percentile,
    show_default=True,
    metavar="N",
    help="The percentile of CPU use that becomes the request.",
)
@click.option(
    "--memory-headroom",
    type=click.FloatRange(0, 1000),
    default=Policy().memory_headroom,
    show_default=True,
    metavar="PERCENT",
    help="The margin to add to the peak memory use.",
)
@click.option("--diff", is_flag=True, help="Print the advice as a diff of your files, and change nothing.")
@click.option("--fix", is_flag=True, help="Write the advice into your files.")
@click.option("--unsafe-fixes", is_flag=True, help="Lower limits even with less than about a week of samples.")
def rightsize(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    output_format: str,
    output: str | None,
    usage_files: tuple[str, ...],
    prometheus: str | None,
    headers: tuple[str, ...],
    selector: str | None,
    history: str | None,
    save_to: str | None,
    cpu_percentile: float,
    memory_headroom: float,
    diff: bool,
    fix: bool,
    unsafe_fixes: bool,
    **flags: Any,
) -> int:
    """Recommend requests and limits from measured use.

    Reads samples of CPU and memory use from a file (--usage) or from Prometheus (--prometheus). Changes no file unless
    you give --fix. With Flux or Argo CD, use --env to say which cluster the samples come from.

    \b
    Example:
      k8slint rightsize deploy/ --prometheus http://localhost:9090 --diff
    """
    mistakes = {
        "Give the observed use with either --usage FILE or --prometheus URL.": bool(usage_files) == bool(prometheus),
        "--history goes with --prometheus. A usage file is taken whole.": history and not prometheus,
        "--prometheus-header and --prometheus-selector go with --prometheus.": (headers or selector) and not prometheus,
        "--unsafe-fixes needs --fix or --diff.": unsafe_fixes and not (diff or fix),
        "Standard input cannot be fixed. Name the files, or the chart or overlay.": (diff or fix) and "-" in paths,
        "--diff prints a diff, so it takes no --format.": diff and output_format != "table",
        "Standard input can hold the manifests or the usage, not both.": "-" in paths and "-" in usage_files,
        "--cpu-percentile and --memory-headroom take a number.": isnan(cpu_percentile + memory_headroom),
        "--save-usage takes the name of a file.": save_to in ("", "-"),
        "--output and --save-usage each need a file of their own.": _overwrite(output, save_to, *usage_files, *paths),
    }
    if mistake := next((message for message, is_made in mistakes.items() if is_made), None):
        raise click.UsageError(mistake)
    settings = load_settings(config, **flags)
    inventory = read_inputs(paths, settings)
    if prometheus:
        usage = _fetch(prometheus, headers, selector, history, inventory)
    else:
        usage = read_usage(flags["workspace"], usage_files, log_error)
    if save_to and usage:
        write_result(save_to, saved_usage(usage))
    run = advise_all(inventory, usage, Policy(cpu_percentile, memory_headroom), unsafe=unsafe_fixes)
    if not diff:
        emit(_render(run.result, output_format, verbose), output)
    troubles = _apply(run, inventory, settings, (output or "-") if diff else None) if diff or fix else []
    return report_run_errors(run.result._replace(troubles=(*run.result.troubles, *troubles)))


def _overwrite(output: str | None, save_to: str | None, *inputs: str) -> bool:
    written = [Disk().resolve(path) for path in (output, save_to) if path and path != "-"]
    return len(set(written) - set(map(Disk().resolve, inputs))) < len(written)


def _fetch(url: str, headers: Sequence[str], selector: str | None, history: str | None, inventory: Inventory) -> Usage:
    from k8slint.rightsizing.usage.cadvisor import fetch_usage, parse_history, parse_selector
    from k8slint.rightsizing.usage.prometheus import TOKEN_VARIABLE, Prometheus

    seconds = parse_history(history or _DEFAULT_HISTORY)
    matchers = [] if selector is None else parse_selector(selector)
    server = Prometheus(url, os.environ.get(TOKEN_VARIABLE, ""), headers)
    workloads = [subject.workload for subject in subjects_in(inventory) if subject.workload.obj.name]
    return fetch_usage(server, workloads, seconds, time.time(), matchers) if workloads else {}


def _render(result: RightsizeResult, output_format: str, verbose: bool) -> str:
    if output_format == "html":
        from k8slint.report.rightsize.page import render_page

        return render_page(result)
    if output_format == "json":
        return render_json(result)
    return (render_table if output_format == "table" else render_markdown)(result, verbose=verbose)


def _apply(run: Rightsizing, inventory: Inventory, settings: Settings, diff_to: str | None) -> list[str]:
    """Shows or makes the edits. A file that cannot be written does not stop the others, and is returned as trouble."""
    from k8slint.fixes.diff import render_diff
    from k8slint.fixes.drafts import save_all
    from k8slint.rightsizing.editing import plan_edits

    plan = plan_edits([each for each in run.proposals if not each.obstacle], inventory, current_session(), settings)
    if diff_to:
        emit(render_diff(plan.changes, inventory), diff_to)
        for each in run.result.recommendations:
            for caveat in each.caveats:
                log(printable(f"{title(each)}: {caveat.message}"))
        log(headline(run.result))
    blocked = ((each.entry, each.fix, each.obstacle) for each in run.proposals if each.obstacle)
    for entry, fix, reason in (*blocked, *plan.refused):
        log(printable(f"Not changed: {fix.description} ({entry.origin.name}): {reason}."))
    if plan.refused and settings.only_environments:
        log(_SHARED_NUMBERS)
    for container in run.held_back:
        log(printable(f"Held back: {container}: too little evidence to lower a limit. --unsafe-fixes lowers it."))
    if diff_to:
        return []
    troubles = save_all(plan.changes, settings.workspace)
    for change in plan.changes:
        if change.file not in troubles:
            log(printable(f"Changed {change.file}."))
    return list(troubles.values())
