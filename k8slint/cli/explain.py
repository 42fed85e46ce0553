"""`k8slint explain`."""

from __future__ import annotations

import click

from k8slint.catalogue import builtin_rules
from k8slint.cli.options import config_option
from k8slint.cli.output import emit
from k8slint.config.loading import load_settings
from k8slint.report.catalogue import render_page


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [rule_id for rule_id in builtin_rules() if rule_id.startswith(typed)]


@click.command()
@click.argument("rule", shell_complete=_complete)
@config_option
def explain(rule: str, config: str | None) -> None:
    """Print a rule's page. Another linter's check id works too."""
    catalogue = load_settings(config).catalogue
    emit("\n".join(render_page(catalogue.rules[rule_id]) for rule_id in catalogue.expand(rule)))
