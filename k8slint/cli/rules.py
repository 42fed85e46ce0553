"""`k8slint rules`."""

from __future__ import annotations

import click

from k8slint.cli.options import config_option, output_options
from k8slint.cli.output import emit
from k8slint.config.loading import load_settings
from k8slint.report.catalogue import render_rules_json, render_rules_text


@click.command()
@config_option
@output_options(("text", "json"))
def rules(config: str | None, output_format: str, output: str | None) -> None:
    """List the rules."""
    render = render_rules_json if output_format == "json" else render_rules_text
    emit(render(load_settings(config).catalogue.rules.values()), output)
