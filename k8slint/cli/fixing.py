"""The flags of `check` that fix. The engine is imported only when one of them is given."""

from __future__ import annotations

from collections.abc import Sequence

import click

from k8slint.cli.options import together
from k8slint.cli.output import emit
from k8slint.cli.reading import current_invocation
from k8slint.config.settings import Settings
from k8slint.results import LintResult

fix_options = together(
    click.option("--fix", is_flag=True, help="Make the safe fixes, and report what remains."),
    click.option("--diff", is_flag=True, help="Print the fixes as a diff in place of the findings. Changes nothing."),
    click.option("--unsafe-fixes", is_flag=True, help="Include the fixes that change how a workload runs."),
)


def refuse_conflicts(context: click.Context) -> None:
    given = context.params
    if not (given["fix"] or given["diff"]):
        if given["unsafe_fixes"]:
            context.fail("--unsafe-fixes needs --fix or --diff.")
    elif "-" in given["paths"]:
        context.fail("Standard input cannot be fixed. Name the files, or the chart or overlay, instead.")
    elif given["write_baseline"]:
        context.fail("Fix first, and write the baseline in a run of its own.")
    elif given["diff"] and given["output_format"] != "text":
        context.fail(f"--diff prints a diff. For the findings too, use --report {given['output_format']}=FILE.")


def run_fixes(
    paths: Sequence[str], settings: Settings, *, unsafe: bool, diff_to: str | None
) -> tuple[LintResult, list[str]]:
    """The findings that the files have in the end, and what to tell about the fixes."""
    from k8slint.fixes.diff import render_diff
    from k8slint.fixes.rounds import repair
    from k8slint.report.fixes import fix_summary

    invocation = current_invocation()
    assert invocation
    repaired = repair(invocation.session, paths, settings, unsafe=unsafe, write=diff_to is None)
    invocation.inventories.append(repaired.inventory)
    if diff_to:
        emit(render_diff(repaired.changes, repaired.inventory), diff_to)
    return repaired.result, list(fix_summary(repaired.summary, written=diff_to is None))
