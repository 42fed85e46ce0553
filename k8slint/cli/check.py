"""`k8slint check`."""

from __future__ import annotations

import click

from k8slint.cli.baseline import accept_findings, baseline_options
from k8slint.cli.fixing import fix_options, refuse_conflicts, run_fixes
from k8slint.cli.options import input_options, node_options, output_options, rule_options
from k8slint.cli.output import Report, report_findings
from k8slint.cli.reading import read_for_linting
from k8slint.cli.reports import refuse_shared_destination, report_option
from k8slint.config.loading import load_settings
from k8slint.engine.linting import run_lint
from k8slint.hints import Any
from k8slint.report.formats import FORMATS, render
from k8slint.workspace.disk import Disk
from k8slint.workspace.views import Buffers


@click.command()
@input_options
@click.option("--stdin-filename", metavar="PATH", help="Judge standard input as the new text of this file.")
@node_options
@output_options(FORMATS)
@report_option
@rule_options
@baseline_options
@fix_options
def check(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    stdin_filename: str | None,
    output_format: str,
    output: str | None,
    reports: list[Report],
    write_baseline: str | None,
    fix: bool,
    diff: bool,
    unsafe_fixes: bool,
    **flags: Any,
) -> int:
    """Lint files, folders, Helm charts and Kustomize overlays.

    `-` is standard input, and no path means the working directory.
    """
    output = output or "-"
    refuse_conflicts(click.get_current_context())
    refuse_shared_destination([output, *(report.file for report in reports)])
    if stdin_filename:
        if fix or diff or write_baseline or set(paths) - {"-"}:
            raise click.UsageError("--stdin-filename takes no other path, and no --fix, --diff or --write-baseline.")
        paths, flags["workspace"] = (stdin_filename,), _with_stdin_as(stdin_filename, flags["workspace"])
    settings = load_settings(config, **flags)
    if fix or diff:
        result, remarks = run_fixes(paths, settings, unsafe=unsafe_fixes, diff_to=output if diff else None)
    else:
        inventory = read_for_linting(paths, settings)
        if write_baseline:
            settings = accept_findings(inventory, settings, write_baseline)
        result, remarks = run_lint(inventory, settings).result, []
    if not diff:
        reports = [Report(output_format, output), *reports]
    return report_findings(result, settings, reports, render, remarks, verbose=verbose)


def _with_stdin_as(path: str, disk: Disk) -> Buffers:
    if disk.is_folder(path):
        raise click.UsageError(f"--stdin-filename takes a file, and {path} is a folder.")
    return Buffers(disk, {disk.name(path): disk.drain("-")})
