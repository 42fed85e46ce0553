"""`k8slint diff`."""

from __future__ import annotations

from functools import partial

import click

from k8slint.cli.options import READ_OPTIONS, input_options, named_paths, node_options, output_options, rule_options
from k8slint.cli.output import Report, report_findings
from k8slint.cli.reading import current_session
from k8slint.cli.reports import refuse_shared_destination, report_option
from k8slint.config.loading import load_settings
from k8slint.diff.comparison import compare
from k8slint.diff.versions import load_commits, load_environments
from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.report.diff import render
from k8slint.report.formats import FORMATS
from k8slint.workspace.base import Workspace


@click.command()
@click.option(
    "--base",
    metavar="REF",
    help="The branch or commit to compare with, from its merge base.  "
    "[default: the pull request's target in CI, else HEAD]",
)
@click.option("--head", metavar="REF", help="The branch or commit that has the change.  [default: the working tree]")
@click.option("--base-env", metavar="NAME", help="Compare two environments: this one, and the one of --env.")
@input_options
@node_options
@output_options(FORMATS)
@report_option
@rule_options
def diff(
    paths: tuple[str, ...],
    base: str | None,
    head: str | None,
    base_env: str | None,
    config: str | None,
    verbose: bool,
    output_format: str,
    output: str | None,
    reports: list[Report],
    workspace: Workspace,
    **flags: Any,
) -> int:
    """Say what a change will do to each cluster.

    Compares the objects that two versions of your Git repository deploy. It shows which workloads restart, how CPU
    and memory change, what is removed, and which updates the API server will refuse. Findings that the old version
    already had do not fail it.

    \b
    k8slint diff                 your uncommitted edits
    k8slint diff --base main     your branch, as a pull request into main
    k8slint diff --base-env staging --env production
    """
    reports = [Report(output_format, output or "-"), *reports]
    refuse_shared_destination([report.file for report in reports])
    if base_env is None:
        given = named_paths({**flags, "config": config}, READ_OPTIONS)
        settings_of = partial(load_settings, config, **flags)
        versions = load_commits(current_session(), workspace, paths, settings_of, given, base, head)
    elif base is None and head is None:
        versions = load_environments(current_session(), paths, load_settings(config, workspace, **flags), base_env)
    else:
        raise K8slintError("--base-env compares two environments of the working tree, so it takes no --base or --head.")
    return report_findings(compare(versions), versions.head.settings, reports, render, verbose=verbose)
