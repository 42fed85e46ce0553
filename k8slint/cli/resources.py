"""`k8slint resources`."""

from __future__ import annotations

import click

from k8slint.cli.options import input_options, output_options
from k8slint.cli.output import emit, report_run_errors
from k8slint.cli.reading import read_inputs
from k8slint.config.loading import load_settings
from k8slint.engine.measuring import measure, node_bytes
from k8slint.hints import Any
from k8slint.report.json_output import render_resources
from k8slint.report.resources import render_csv, render_markdown, render_table


@click.command()
@input_options
@output_options(("table", "json", "csv", "markdown"))
@click.option(
    "--node-memory",
    metavar="QUANTITY",
    help="The memory of a node, such as 16Gi. Needed to work out the oom_score_adj of Burstable pods.",
)
def resources(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    output_format: str,
    output: str | None,
    node_memory: str | None,
    **flags: Any,
) -> int:
    """Show what requests and limits do on a node.

    For each pod, shows its QoS class and its total requests and limits. For each container, shows its share of the
    CPU, and when it is throttled or killed.
    """
    capacity = node_bytes(node_memory)
    result = measure(read_inputs(paths, load_settings(config, **flags)), capacity)
    renderers = {"json": render_resources, "csv": render_csv, "markdown": render_markdown}
    emit(
        render_table(result, verbose=verbose) if output_format == "table" else renderers[output_format](result), output
    )
    return report_run_errors(result)
