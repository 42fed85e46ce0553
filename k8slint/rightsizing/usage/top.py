"""Usage from the saved output of `kubectl top pod --containers`: one snapshot, or many with a `date` above each."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from typing import TextIO

from click import unstyle

from k8slint.kube.wording import quoted
from k8slint.rightsizing.usage.amounts import CPU, MEMORY, AmountReader, CellError
from k8slint.rightsizing.usage.series import MISSING, ContainerId, Series, Usage
from k8slint.rightsizing.usage.table import LONGEST_PREAMBLE, RowError
from k8slint.rightsizing.usage.times import TimeReader

_NAME = r"[a-z0-9][a-z0-9.-]*"
_ROW = re.compile(rf"(?:({_NAME}) +)?({_NAME}) +({_NAME}|POD) +([0-9]+m) +([0-9]+Mi)(?: +(?:[0-9]+Mi|<unknown>))?")
_HEADER = re.compile(r"(?:NAMESPACE +)?(POD +)?NAME +CPU\(cores\) +MEMORY\(bytes\)(?: +SWAP\(bytes\))?", re.IGNORECASE)
_DECORATION = re.compile(r"#.*|```\w*|[-=_ ]*|[0-9]+m +[0-9]+Mi(?: +[0-9]+Mi)?")
"""Comments, rules, and the totals of `--sum`."""


def is_top_output(text: TextIO) -> bool:
    return any(_HEADER.fullmatch(line) or _ROW.fullmatch(line) for line in map(_tidy, islice(text, LONGEST_PREAMBLE)))


def read_top_output(open_text: Callable[[], TextIO]) -> Usage:
    usage: Usage = defaultdict(Series)
    cpu, memory, times = AmountReader(CPU), AmountReader(MEMORY), TimeReader(open_text)
    time = MISSING
    for row, line in enumerate(map(_tidy, open_text()), 1):
        if found := _ROW.fullmatch(line):
            if found[3] != "POD":
                try:
                    sample = time, cpu.read(found[4]), memory.read(found[5])
                except CellError as error:
                    raise RowError(row, error) from None
                usage[ContainerId(found[1] or "", found[2], found[3])].add(*sample)
        elif found := _HEADER.fullmatch(line):
            if not found[1]:
                raise RowError(row, "these are whole pods. Run `kubectl top pod` with `--containers`.")
        elif not _DECORATION.fullmatch(line):
            try:
                time = times.read(line)
            except CellError:
                if usage or re.search(r"\b[0-9]+(?:m|Mi)\b", line):  # Else it is a title.
                    cause = (
                        f"{quoted(line)} is neither a line of `kubectl top pod --containers` nor an unambiguous time."
                    )
                    raise RowError(row, cause) from None
    return dict(usage)


def _tidy(line: str) -> str:
    return " ".join(unstyle(line).split())
