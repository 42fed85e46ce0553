"""Which column of a table holds what."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from k8slint.kube.wording import listed, quoted
from k8slint.rightsizing.usage.amounts import CPU, MEMORY, THROTTLED, CellError

FORMAT_COLUMN = "k8slint_format"
REQUIRED = ("pod", "container", "cpu", "memory")

_MEASURES = {"cpu": CPU, "memory": MEMORY, "throttled": THROTTLED}
_SPELLINGS = {
    "timestamp": ("timestamp", "datetime", "date time", "time stamp", "ts"),
    "date": ("date", "day"),
    "time": ("time",),
    "namespace": ("namespace", "ns"),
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
