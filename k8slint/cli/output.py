"""Results go to standard output or a file. Trouble goes to standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from k8slint.cli.reading import current_invocation, erase_progress
from k8slint.config.settings import FAIL_LEVELS, Settings
from k8slint.errors import K8slintError
from k8slint.hints import NamedTuple, TextIO
from k8slint.report.escaping import log_line, printable, unstyle
from k8slint.report.summary import task_summary
from k8slint.results import SEVERITIES, LintResult, RunResult

CLEAN, FINDINGS, TROUBLE = 0, 1, 2
_ALWAYS_THERE = ("no-schema", "indirect-pods", "patch", "cycle")
"""Nearly every repository has these, so --fail-on-unchecked passes them."""


class Report(NamedTuple):
    format: str
    file: str


def emit(text: str, file: str | None = None) -> None:
    """Colours are kept only on a terminal."""
    try:
        if file is None or file == "-":
            _write(sys.stdout, text)
        else:
            from k8slint.cli.overwriting import write_result

            write_result(file, unstyle(text).encode(errors="backslashreplace"))
    except BrokenPipeError:
        pass  # The reader has seen enough, as `head` does. The exit code still tells the result.
    except OSError as error:
        raise K8slintError(f"cannot write to standard output: {error.strerror}") from None


def report_findings(
    result: LintResult,
    settings: Settings,
    reports: Sequence[Report],
    render: Callable[..., str],
    remarks: Sequence[str] = (),
    *,
    verbose: bool,
) -> int:
    """Returns the exit code. A report that cannot be written does not stop the others."""
    is_written = True
    for report in reports:
        try:
            emit(render(report.format, result, settings.catalogue.rules, verbose=verbose), report.file)
        except K8slintError as error:
            log_error(str(error))
            is_written = False
    for remark in remarks:
        log(remark)
    status = report_run_errors(result, failed=fails(result, settings.fail_on))
    return status if is_written else TROUBLE


def log(line: str) -> None:
    with suppress(OSError):
        _write(sys.stderr, f"{log_line(line)}\n")


def log_error(message: str) -> None:
    log(f"k8slint: {printable(message)}")


def fails(result: LintResult, fail_on: str) -> bool:
    failing = () if fail_on == "never" else SEVERITIES[: FAIL_LEVELS.index(fail_on) + 1]
    return any(finding.severity in failing for finding in result.findings)


def report_run_errors(result: RunResult, *, failed: bool = False) -> int:
    """Reports what went wrong with the run itself, and returns the exit code."""
    for trouble in result.troubles:
        log_error(trouble)
    for line in task_summary(result.tasks):
        log(line)
    invocation = current_invocation()
    gaps = (
        [gap for gap in result.not_checked if gap.category not in _ALWAYS_THERE]
        if invocation and invocation.fails_on_unchecked
        else []
    )
    for gap in gaps:
        log_error(f"not checked: {gap.file}: {gap.reason}")
    if gaps or not result.is_complete:
        return TROUBLE
    return FINDINGS if failed else CLEAN


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    erase_progress()
    encoding = stream.encoding or "utf-8"
    text = text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)
    try:
        stream.write(text if _wants_colour(stream) else unstyle(text))
        stream.flush()
    except OSError:
        # Else Python tries to flush the rest at exit, and prints a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def _wants_colour(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and (bool(os.environ.get("FORCE_COLOR")) or stream.isatty())
