"""`k8slint plan`."""

from __future__ import annotations

import sys

import click

from k8slint.capacity.planning import make_plan
from k8slint.capacity.records import PlanResult, WhatIf
from k8slint.capacity.scenarios import parse_what_if
from k8slint.cli.options import input_options, node_options, output_options
from k8slint.cli.output import emit, report_run_errors
from k8slint.cli.reading import read_inputs
from k8slint.config.loading import load_settings
from k8slint.config.nodes import candidates_from_flags
from k8slint.hints import Any


def _what_ifs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[WhatIf]:
    try:
        return [parse_what_if(text) for text in texts]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@input_options
@node_options
@output_options(("text", "json", "markdown", "html"))
@click.option(
    "--require",
    multiple=True,
    metavar="SCENARIO",
    callback=_what_ifs,
    help="Exit 1 unless the pods also fit in this scenario: autoscaled, rollout, peak, node-lost or zone-lost. "
    "Join several with +. Repeatable.",
)
@click.option(
    "--candidate",
    "candidates",
    multiple=True,
    metavar="POOL",
    help="Show how many nodes of this shape you would need, and their cost. "
    "For example cpu=4,memory=16Gi,price=140. Repeatable.",
)
def plan(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    output_format: str,
    output: str | None,
    require: list[WhatIf],
    candidates: tuple[str, ...],
    **flags: Any,
) -> int:
    """Check whether your workloads fit your nodes.

    Places each pod as the scheduler could, and reports the pods that stay Pending, the nodes needed, and what goes
    down with a node or a zone. Exits 1 if a pod stays Pending or a quota is exceeded.

    Give the nodes with --node, --nodes or `nodes` in the config. Otherwise the Node objects in the input are used.

    \b
    Example:
      k8slint plan deploy/ --node count=3,cpu=4,memory=16Gi --require node-lost
    """
    settings = load_settings(config, **flags)
    shapes = candidates_from_flags(candidates)
    result = make_plan(read_inputs(paths, settings), settings, require, shapes)
    emit(_render(result, output_format, verbose, to_file=output not in (None, "-")), output)
    return report_run_errors(result, failed=not result.passes)


def _render(result: PlanResult, output_format: str, verbose: bool, *, to_file: bool) -> str:
    if output_format == "json":
        from k8slint.report.plan.json_output import render_json

        return render_json(result)
    if output_format == "html":
        from k8slint.report.plan.page import render_page

        return render_page(result)
    from k8slint.report.plan.text import render_markdown, render_text

    if output_format == "markdown":
        return render_markdown(result, verbose=verbose)
    has_blocks = to_file or (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf")
    return render_text(result, verbose=verbose, has_blocks=has_blocks)
