"""`--baseline` and `--write-baseline`."""

from __future__ import annotations

import click

from k8slint.cli.options import together
from k8slint.cli.output import log, log_error
from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory
from k8slint.engine.linting import run_lint
from k8slint.kube.wording import counted
from k8slint.report.escaping import printable

baseline_options = together(
    click.option("--baseline", metavar="FILE", help="Hide the findings that this file lists."),
    click.option("--write-baseline", metavar="FILE", help="Accept today's findings, by listing them here."),
)


def accept_findings(inventory: Inventory, settings: Settings, path: str) -> Settings:
    """Writes the baseline, and returns the settings that use it."""
    from k8slint.engine.baseline import write_baseline

    is_in_use = settings.baseline is not None
    settings = settings._replace(baseline=None)
    lint = run_lint(inventory, settings)
    if not lint.result.is_complete:
        log_error(f"{path} was not written, since it would lack what could not be checked. `k8slint init` can help.")
        return settings
    write_baseline(lint.with_repeats, path, settings)
    usage = "" if is_in_use else " To use it, pass `--baseline`, or set `baseline` in .k8slint.yaml."
    log(printable(f"Accepted {counted(len(lint.result.findings), 'finding')} in {path}.{usage}"))
    return settings._replace(baseline=path)
