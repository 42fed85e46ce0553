"""Usage as a CSV file: read whatever its separator, column order and preamble, and written by `--save-usage`."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from math import isnan
from operator import itemgetter

from k8slint.hints import NamedTuple, TextIO
from k8slint.kube.wording import counted, listed, quoted
from k8slint.rightsizing.usage.amounts import CPU, MEMORY, THROTTLED, AmountReader, CellError
from k8slint.rightsizing.usage.series import MISSING, ContainerId, Series, Usage
from k8slint.rightsizing.usage.times import TimeReader, format_time

FORMAT = "1"
"""Of the file that `--save-usage` writes. That is plain CSV, so its version is a column."""
FORMAT_COLUMN = "k8slint_format"
REQUIRED = ("pod", "container", "cpu", "memory")

_MEASURES = {"cpu": CPU, "memory": MEMORY, "throttled": THROTTLED}
_SPELLINGS = {
    "timestamp": ("timestamp", "datetime", "date time", "time stamp", "ts"),
    "date": ("date", "day"),
    "time": ("time",),
    "namespace": ("namespace", "ns"),
    "cluster": ("cluster",),
    "pod": ("pod",),
    "container": ("container",),
    "name": ("",),
    "cpu": ("cpu",),
    "memory": ("memory", "mem", "ram"),
    "throttled": ("throttled", "throttling", "cpu throttled"),
    FORMAT_COLUMN: ("k8slint format",),
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings}
_FILLERS = frozenset({"name", "usage", "used", "use", "working", "set", "in", "utc"})


class Column(NamedTuple):
    position: int
    unit: str = ""
    """As in `memory (MiB)`, for the cells that name none."""


def read_header(cells: Sequence[str]) -> dict[str, Column] | None:
    """The known columns by field, or None if this row is not a header. Columns such as `cpu_limit` are not known."""
    meanings = [(position, *meaning) for position, cell in enumerate(cells) if (meaning := _meaning(cell))]
    columns = {field: Column(position, unit) for position, field, unit in meanings}
    if "pod" in columns and "name" in columns:
        columns.setdefault("container", columns["name"])  # As `kubectl top` calls it.
    missing = [field for field in REQUIRED if field not in columns]
    if len(missing) > 2:
        return None
    if missing:
        cure = " Run `kubectl top pod` with `--containers`." if "name" in columns else ""
        raise CellError(f"the header has no {listed(map(quoted, missing), 'or')} column.{cure}")
    for position, field, _ in meanings:
        if position != columns[field].position:
            twins = f"{quoted(cells[position])} and {quoted(cells[columns[field].position])}"
            raise CellError(f"the columns {twins} both hold the {field}. Remove or rename one.")
    return columns


def _meaning(cell: str) -> tuple[str, str] | None:
    """The field and the unit."""
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell))
    all_words = re.findall(r"[^\W_]+|%", spaced.lower())
    words = [word for word in all_words if word not in _FILLERS]
    if (field := _FIELDS.get(" ".join(words))) and (words or all_words == ["name"]):
        return field, ""
    field = _FIELDS.get(" ".join(words[:-1]))
    if field in _MEASURES and words[-1] in _MEASURES[field].units:
        return field, words[-1]
    if field in ("timestamp", "time") and words[-1] in ("s", "ms", "seconds", "unix", "epoch", "iso"):
        return field, ""
    return None


LONGEST_PREAMBLE = 100
_SEPARATORS = ",;\t|"
_NOT_CONTAINERS = ("POD", "")
"""cAdvisor's names for the pause container and for the pod's total."""
_SPREADSHEET_ERRORS = ("####", "#N/A", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#DIV/0!")
_MOST_WHOLE_CORES = 32
_LEAST_BYTES = 1024 * 1024


class RowError(Exception):
    def __init__(self, row: int, cause: object) -> None:
        super().__init__(f"row {row}: {cause}")


class TableLayout(NamedTuple):
    separator: str
    header_row: int
    header: list[str]
    columns: dict[str, Column]


def find_layout(text: TextIO) -> TableLayout | None:
    """None if there is no header. A title may look like half a header, so it counts only if no whole one follows."""
    complaint = None
    for row, line in enumerate(islice(text, LONGEST_PREAMBLE), 1):
        for separator in _SEPARATORS:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if columns := read_header(cells):
                    return TableLayout(separator, row, cells, columns)
            except CellError as error:
                complaint = RowError(row, error)
            except csv.Error:
                continue
    if complaint:
        raise complaint
    return None


class TableReader:
    """`open_text` gives the text from its start, since an ambiguous cell is settled by looking at all the others."""

    def __init__(self, open_text: Callable[[], TextIO], layout: TableLayout) -> None:
        self._open_text = open_text
        self._layout = layout
        columns = layout.columns
        when = ("timestamp",) if "timestamp" in columns else ("date", "time")
        self._when = [columns[field].position for field in when if field in columns]
        self._names = [columns[field].position for field in ContainerId._fields if field in columns]
        self._time = TimeReader(lambda: self._cells(self._when))
        self._cpu = AmountReader(CPU, columns["cpu"].unit, self._numbers)
        self._memory = AmountReader(MEMORY, columns["memory"].unit, self._numbers)
        self._throttled = AmountReader(THROTTLED, columns.get("throttled", Column(0)).unit, self._numbers)
        self._series_by_cells: dict[tuple[str, ...], Series | None] = {}
        self._usage: Usage = {}
        self.clusters: set[str] = set()
        self.gaps: list[int] = []
        """The rows that lack a container's name, its CPU or its memory."""

    def read(self) -> Usage:
        columns, width = self._layout.columns, len(self._layout.header)
        names_of = itemgetter(*self._names)
        when_of = _joined(self._when)
        cpu_at, memory_at = columns["cpu"].position, columns["memory"].position
        throttled_at = columns["throttled"].position if "throttled" in columns else None
        format_at = columns[FORMAT_COLUMN].position if FORMAT_COLUMN in columns else None
        cluster_at = columns["cluster"].position if "cluster" in columns else None
        for row, cells in self._rows():
            try:
                if len(cells) != width:
                    cells = self._fitted(cells)
                if format_at is not None and cells[format_at] != FORMAT:
                    _check_format(cells[format_at])
                if (series := self._series(names_of(cells))) is None:
                    self.gaps.append(row)
                    continue
                cpu, memory = self._cpu.read(cells[cpu_at]), self._memory.read(cells[memory_at])
                throttled = MISSING if throttled_at is None else self._throttled.read(cells[throttled_at])
                time = self._time.read(when_of(cells))
            except CellError as error:
                if self._is_header(cells):
                    continue
                raise RowError(row, error) from None
            if isnan(cpu + memory):
                self.gaps.append(row)
                if isnan(cpu) and isnan(memory):
                    continue
            series.add(time, cpu, memory, throttled)
            if cluster_at is not None:
                self.clusters.add(cells[cluster_at].strip())
        if format_at is None:
            self._check_units()
        return {key: series for key, series in self._usage.items() if series}

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows below the header that are not empty, a comment or the rule of a Markdown table."""
        row = above = self._layout.header_row
        lines = islice(self._open_text(), above, None)
        reader = csv.reader(lines, delimiter=self._layout.separator, skipinitialspace=True)
        try:
            for cells in reader:
                text = "".join(cells).lstrip(" \t\xa0-:`\x1a")
                if "\n" in text and self._swallows_rows(cells):
                    raise csv.Error
                if text and (text[0] != "#" or text.startswith(_SPREADSHEET_ERRORS)):
                    yield row + 1, cells
                row = above + reader.line_num
        except csv.Error:
            raise RowError(row + 1, "it is not CSV. Look for a quotation mark that is never closed.") from None

    def _swallows_rows(self, cells: list[str]) -> bool:
        later_lines = (line for cell in cells for line in cell.split("\n")[1:])
        return any(line.count(self._layout.separator) >= len(self._layout.header) - 1 for line in later_lines)

    def _cells(self, positions: Sequence[int]) -> Iterator[str]:
        return (cells[position] for _, cells in self._rows() for position in positions if position < len(cells))

    def _numbers(self) -> Iterator[str]:
        return self._cells([self._layout.columns[field].position for field in ("cpu", "memory")])

    def _fitted(self, cells: list[str]) -> list[str]:
        """Only empty cells may be too many, and only those that are not needed too few."""
        width = len(self._layout.header)
        needed = max(*self._when, *self._names, *(self._layout.columns[field].position for field in REQUIRED))
        if len(cells) <= needed or "".join(cells[width:]).strip():
            cure = " Put a number that has a comma in quotes." if len(cells) > width else ""
            raise CellError(f"it has {counted(len(cells), 'cell')}, and the header has {width}.{cure}")
        return cells + [""] * (width - len(cells))

    def _is_header(self, cells: list[str]) -> bool:
        """Joined files repeat it."""
        return all(
            position < len(cells)
            and cells[position].strip("\ufeff ").lower() == self._layout.header[position].strip().lower()
            for position, _ in self._layout.columns.values()
        )

    def _series(self, cells: tuple[str, ...]) -> Series | None:
        if cells not in self._series_by_cells:
            *namespace, pod, container = (unicodedata.normalize("NFKC", cell).strip().lower() for cell in cells)
            key = ContainerId("".join(namespace), pod, container)
            is_container = pod and cells[-1].strip() not in _NOT_CONTAINERS
            self._series_by_cells[cells] = self._usage.setdefault(key, Series()) if is_container else None
        return self._series_by_cells[cells]

    def _check_units(self) -> None:
        """Millicores and mebibytes are often saved as bare numbers, which would be read as cores and bytes."""
        if self._cpu.largest_bare > _MOST_WHOLE_CORES and not self._cpu.has_bare_fraction:
            raise RowError(
                self._row_of(self._cpu, "cpu"),
                f"a CPU of {self._cpu.largest_bare:.0f} may be cores or millicores. "
                "Name the unit in the header: `cpu (cores)` or `cpu (m)`.",
            )
        if 0 < self._memory.largest_bare < _LEAST_BYTES:
            raise RowError(
                self._row_of(self._memory, "memory"),
                f"the largest memory without a unit is {self._memory.largest_bare:.7g}, which is very little in bytes. "
                "Name the unit in the header, as in `memory (MiB)` or `memory (bytes)`.",
            )

    def _row_of(self, reader: AmountReader, field: str) -> int:
        position = self._layout.columns[field].position
        for row, cells in self._rows():
            with suppress(CellError):  # A repeated header, or a total.
                if reader.read(cells[position]) == reader.largest_bare:
                    return row
        return self._layout.header_row


def _joined(positions: Sequence[int]) -> Callable[[list[str]], str]:
    if len(positions) == 1:
        return itemgetter(positions[0])
    return lambda cells: " ".join(cells[position] for position in positions)


def _check_format(cell: str) -> None:
    if cell.strip() not in ("", FORMAT, f"{FORMAT}.0", f"{FORMAT},0"):
        raise CellError(f"it is in format {quoted(cell)}, and this release reads format {FORMAT}. Upgrade k8slint.")


def saved_usage(usage: Usage) -> bytes:
    """Cores, bytes and a share from 0 to 1, with every digit."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", errors="replace", newline="")
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(("timestamp", "namespace", "pod", "container", "cpu", "memory", "throttled", FORMAT_COLUMN))
    when = cache(format_time)
    for key in sorted(usage):
        names = [_name(name) for name in key]
        writer.writerows(
            ("" if isnan(time) else when(time), *names, *map(_number, amounts), FORMAT) for time, *amounts in usage[key]
        )
    return stream.detach().getvalue()


def _name(name: str) -> str:
    """No Kubernetes name starts otherwise, and a spreadsheet might run one that does as a formula."""
    return name if not name or name[0].isalnum() or name[0] == "'" else f"'{name}"


def _number(amount: float) -> str:
    return "" if isnan(amount) else repr(amount).removesuffix(".0")
