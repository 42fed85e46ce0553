"""Runs the plainest `check`, as a hook gives it, without click: importing that would add a quarter to a short run.

Any other command line is left to click, and so is every mistake. A test holds the two to the same reading.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from k8slint.cli.output import Report, report_findings
from k8slint.cli.reading import invoked, read_for_linting
from k8slint.hints import Any
from k8slint.report.formats import FORMATS, render
from k8slint.workspace.disk import Disk

COMMANDS = (
    "check",
    "diff",
    "fetch",
    "resources",
    "plan",
    "rightsize",
    "rules",
    "explain",
    "environments",
    "init",
    "cache",
    "server",
)
"""Each is the function of that name in the module of that name."""

_SWITCHES = {"--no-cache": "no_cache", "--verbose": "verbose", "-v": "verbose"}


def plain_check(arguments: Sequence[str]) -> dict[str, Any] | None:
    """The parameters of `check`, by click's names. None unless there are only paths, a format and switches."""
    if os.name == "nt" or "_K8SLINT_COMPLETE" in os.environ:  # On Windows, click expands wildcards.
        return None
    first = arguments[0] if arguments else "check"
    if first != "check" and (first in COMMANDS or (first.isalpha() and not Disk().type_of(first))):
        return None
    given: dict[str, Any] = {"output_format": "text", "no_cache": False, "verbose": False}
    paths, words = [], iter(arguments[1:] if first == "check" else arguments)
    for word in words:
        if word in _SWITCHES:
            given[_SWITCHES[word]] = True
        elif word == "--format":
            given["output_format"] = next(words, None)
        elif word.startswith("--format="):
            given["output_format"] = word.partition("=")[2]
        elif word.startswith("-") and word != "-":
            return None
        else:
            paths.append(word)
    return given | {"paths": tuple(paths)} if given["output_format"] in FORMATS else None


def run_plain_check(given: dict[str, Any]) -> int:
    from k8slint.config.loading import load_settings

    with invoked(disk := Disk()):
        settings = load_settings(None, disk, no_cache=given["no_cache"])
        inventory = read_for_linting(given["paths"], settings)
        from k8slint.engine.linting import run_lint  # Only now, so that workers start to read sooner.

        result = run_lint(inventory, settings).result
        reports = [Report(given["output_format"], "-")]
        return report_findings(result, settings, reports, render, verbose=given["verbose"])
