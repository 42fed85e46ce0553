"""`k8slint init`."""

from __future__ import annotations

import click

from k8slint.catalogue import Catalogue
from k8slint.cli.output import emit, log
from k8slint.cli.reading import invoked
from k8slint.config.settings import CONFIG_NAMES, Settings
from k8slint.engine.survey import survey
from k8slint.errors import K8slintError
from k8slint.report.starter_config import render_config
from k8slint.workspace.disk import Disk


@click.command()
@click.option("--output", "-o", default=CONFIG_NAMES[0], metavar="FILE", help="Write it here. `-` prints it.")
def init(output: str) -> None:
    """Write a short config that fits this repository."""
    disk = Disk()
    for name in CONFIG_NAMES if output in CONFIG_NAMES else [output]:
        if disk.type_of(name):
            raise K8slintError(f"{name} exists, and was left as it is. `k8slint init --output -` prints a new config.")
    with invoked(disk) as invocation:
        found = survey(invocation.session, Settings(Catalogue(), disk))
    emit(render_config(*found), output)
    if output != "-":
        log(f"Wrote {output}. Read it, then run `k8slint`.")
