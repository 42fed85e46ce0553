"""Reads usage files, which hold a table or the saved output of `kubectl top pod --containers`."""

from __future__ import annotations

import codecs
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice

from click import unstyle

from k8slint.errors import K8slintError
from k8slint.hints import TextIO
from k8slint.kube.wording import counted, listed, quoted
from k8slint.parsing.errors import LimitError
from k8slint.rightsizing.usage.amounts import CPU, MEMORY, AmountReader, CellError
from k8slint.rightsizing.usage.series import MISSING, ContainerId, Series, Usage, merge
from k8slint.rightsizing.usage.table import LONGEST_PREAMBLE, RowError, TableReader, find_layout
from k8slint.rightsizing.usage.times import TimeReader
from k8slint.workspace.disk import Disk

MAX_USAGE_BYTES = 1 << 30
_NOT_TEXT = {
    b"PK\x03\x04": "it is a workbook or a zip archive. Save it as CSV.",
    b"\xd0\xcf\x11\xe0": "it is a workbook. Save it as CSV.",
    b"\x1f\x8b": "it is compressed. Unpack it, or pipe it into `--usage -`.",
}


def read_usage(disk: Disk, paths: Iterable[str], warn: Callable[[str], None]) -> Usage:
    usage: Usage = {}
    clusters: set[str] = set()
    for path in paths:
        name = "standard input" if path == "-" else path
        data = _read(disk, path)
        try:
            merge(usage, _parse(name, data, warn, clusters))
        except RowError as error:
            raise K8slintError(f"cannot read {name}, {error}") from None
        except K8slintError as error:
            raise K8slintError(f"cannot read {name}: {error}") from None
    if len(named := sorted(clusters - {""})) > 1:
        raise K8slintError(
            f"the usage holds several clusters ({listed(map(quoted, named))}), whose samples would be mixed. "
            "Keep the rows of one, or remove the `cluster` column to take them together."
        )
    return usage


def _read(disk: Disk, path: str) -> bytes:
    try:
        return disk.drain(path, MAX_USAGE_BYTES)
    except LimitError as error:
        raise K8slintError(f"{error}. Split it, and give --usage each part.") from None


def _parse(name: str, data: bytes, warn: Callable[[str], None], clusters: set[str]) -> Usage:
    """Adds the clusters that the file names to `clusters`."""

    def open_text() -> TextIO:
        return io.TextIOWrapper(io.BytesIO(data), _encoding(data), "replace")

    for signature, cause in _NOT_TEXT.items():
        if data.startswith(signature):
            raise K8slintError(cause)
    if layout := find_layout(open_text()):
        reader = TableReader(open_text, layout)
        usage = reader.read()
        clusters |= reader.clusters
        if reader.gaps:
            rows = counted(len(reader.gaps), "row lacks", "rows lack")
            warn(f"{name}: {rows} a container's name, CPU or memory. The first is row {reader.gaps[0]}.")
    elif is_top_output(open_text()):
        usage = read_top_output(open_text)
    else:
        raise K8slintError(
            "it has no header such as `timestamp,namespace,pod,container,cpu,memory`, "
            "and is not the output of `kubectl top pod --containers`."
        )
    if not usage:
        raise K8slintError("it holds no samples")
    return usage


def _encoding(data: bytes) -> str:
    """Kubernetes names are ASCII, so any 8-bit encoding can be read as UTF-8."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8-sig"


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
