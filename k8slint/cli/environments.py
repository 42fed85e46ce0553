"""`k8slint environments`."""

from __future__ import annotations

import click

from k8slint.cli.options import input_options, output_options
from k8slint.cli.output import emit, report_run_errors
from k8slint.cli.reading import read_inputs
from k8slint.config.loading import load_settings
from k8slint.engine.overview import overview
from k8slint.hints import Any
from k8slint.report.environments import render_json, render_text


@click.command()
@input_options
@output_options(("text", "json"))
@click.option("--tree", is_flag=True, help="Draw who renders whom.")
def environments(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    output_format: str,
    output: str | None,
    tree: bool,
    **flags: Any,
) -> int:
    """List what Flux and Argo CD deploy to each cluster, and what could not be seen."""
    result = overview(read_inputs(paths, load_settings(config, **flags)))
    emit(render_json(result) if output_format == "json" else render_text(result, tree=tree, verbose=verbose), output)
    return report_run_errors(result)
