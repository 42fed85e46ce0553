"""`k8slint check`."""

from typing import Any

import click

from k8slint.catalogue import PROFILES
from k8slint.cli.baseline import accept_findings, baseline_options
from k8slint.cli.options import input_options, output_options
from k8slint.cli.output import conclude, emit
from k8slint.cli.reading import read_inputs
from k8slint.config.loading import load_settings
from k8slint.config.settings import FAIL_LEVELS
from k8slint.engine.linting import run_lint
from k8slint.report.json_output import render_findings
from k8slint.report.text import render_concise, render_text
from k8slint.results import SEVERITIES, LintResult


@click.command()
@input_options
@output_options(("text", "concise", "json"))
@click.option("--profile", type=click.Choice(PROFILES), help="`strict` adds production practice, `all` the rest.")
@click.option("--select", multiple=True, metavar="RULES", help="Run only these rules or families, comma-separated.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Do not run these rules or families.")
@click.option("--fail-on", type=click.Choice(FAIL_LEVELS), help="The mildest finding that exits 1.  [default: warning]")
@click.option("--schemas", multiple=True, metavar="PATH", help="CRDs to check custom resources against. Repeatable.")
@baseline_options
def check(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    output_format: str,
    output: str | None,
    write_baseline: str | None,
    **flags: Any,
) -> int:
    """Lint files, folders, Helm charts and Kustomize overlays.

    `-` is standard input, and no path means the working directory.
    """
    settings = load_settings(config, **flags)
    inventory = read_inputs(paths, settings)
    if write_baseline:
        settings = accept_findings(inventory, settings, write_baseline)
    result = run_lint(inventory, settings).result
    if output_format == "json":
        emit(render_findings(result), output)
    else:
        emit((render_text if output_format == "text" else render_concise)(result, verbose=verbose), output)
    return conclude(result, failed=_fails(result, settings.fail_on))


def _fails(result: LintResult, fail_on: str) -> bool:
    failing = () if fail_on == "never" else SEVERITIES[: FAIL_LEVELS.index(fail_on) + 1]
    return any(finding.severity in failing for finding in result.findings)
