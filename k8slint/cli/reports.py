"""`--report`, with which one run of `check` or `diff` writes several reports."""

from __future__ import annotations

from collections.abc import Sequence

import click

from k8slint.cli.output import Report
from k8slint.errors import K8slintError
from k8slint.report.formats import FORMATS
from k8slint.workspace.disk import Disk


def _parsed(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> list[Report]:
    reports = [Report(*text.partition("=")[::2]) for text in given]
    if not all(report.format in FORMATS and report.file for report in reports):
        raise click.BadParameter(f"give FORMAT=FILE, where FORMAT is one of {', '.join(FORMATS)}.")
    return reports


report_option = click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FORMAT=FILE",
    callback=_parsed,
    help="Also write the result to a file, in any format. Repeatable.",
)


def refuse_shared_destination(files: Sequence[str]) -> None:
    seen = set()
    for file in files:
        if (real := Disk().resolve(file)) in seen:
            where = "standard output" if file == "-" else file
            raise K8slintError(f"two outputs would both go to {where}. Give each a file of its own.")
        seen.add(real)
