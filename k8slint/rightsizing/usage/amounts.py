"""Cells of CPU, memory and throttling, in the units and number styles that people save."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from k8slint.hints import NamedTuple
from k8slint.kube.wording import quoted
from k8slint.rightsizing.usage.series import MISSING

_NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<none>", "<unknown>"})
_CELL = re.compile(r"\+?([0-9.,][0-9.,' ]*?)(?:[eE]([-+]?[0-9]{1,3}))? ?([a-zA-Z%]*)")
_PLAIN = re.compile(r"[0-9]+[.,]?[0-9]*|[.,][0-9]+")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,' ])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)([.,])([0-9]+))?")
_EITHER = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_BEYOND_DOUBT = re.compile(r"[0-9]+[.,](?:[0-9]{4,}|[0-9]{1,2})")
_OTHER_MARK = {".": ",", ",": "."}
_LONGEST_CELL = 64
_MOST_REMEMBERED = 10_000


class Measure(NamedTuple):
    name: str
    units: Mapping[str, float]
    """By lower-case spelling."""
    most: float
    examples: str


CPU = Measure(
    "CPU",
    {
        **dict.fromkeys(("core", "cores", "cpu", "cpus", "vcpu", "vcpus"), 1),
        **dict.fromkeys(("m", "mcpu", "mcores", "millicore", "millicores", "millicpu"), 1e-3),
        **dict.fromkeys(("u", "microcores"), 1e-6),
        **dict.fromkeys(("n", "nanocores"), 1e-9),
    },
    most=2048,
    examples="`0.25` or `250m`",
)
MEMORY = Measure(
    "memory",
    {
        **dict.fromkeys(("b", "byte", "bytes"), 1),
        **{prefix + end: 1000**power for power, prefix in enumerate("kmgt", 1) for end in ("", "b")},
        **{prefix + end: 1024**power for power, prefix in enumerate("kmgt", 1) for end in ("i", "ib")},
    },
    most=2**46,
    examples="`419430400` or `400Mi`",
)
THROTTLED = Measure("throttling", {"%": 0.01, "percent": 0.01, "ratio": 1}, most=1, examples="`0.2` or `20%`")


class CellError(Exception):
    """Says what is wrong with a cell. Whoever reads the file adds the row."""


class AmountReader:
    """Reads one column. `all_numbers` gives the file's cells, and is called only to settle what `1,234` means."""

    def __init__(self, measure: Measure, unit: str = "", all_numbers: Callable[[], Iterable[str]] = tuple) -> None:
        self._measure = measure
        self._unit = unit
        self._scale = measure.units[unit] if unit else 1
        self._all_numbers = all_numbers
        self._decimal_marks: set[str] | None = None
        self._remembered: dict[str, float] = {}
        self.largest_bare = 0.0
        """Of the numbers for which neither the cell nor the header names a unit."""
        self.has_bare_fraction = False

    def read(self, cell: str) -> float:
        amount = self._remembered.get(cell)
        if amount is not None:
            return amount
        if cell.isdecimal() or _BEYOND_DOUBT.fullmatch(cell):
            amount, unit = float(cell.replace(",", ".")) * self._scale, self._unit
        else:
            amount, unit = self._parse(cell)
        if amount > self._measure.most:
            raise CellError(
                f"{quoted(cell)} is too much {self._measure.name} for one container. "
                f"Name its unit, in the cell or in the header, as in {self._measure.examples}."
            )
        if not unit:
            if amount > self.largest_bare:
                self.largest_bare = amount
            if amount % 1 > 0:
                self.has_bare_fraction = True
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[cell] = amount
        return amount

    def _parse(self, cell: str) -> tuple[float, str]:
        """The amount, and the unit that it was given in, if any."""
        text = _tidy(cell)
        form = _CELL.fullmatch(text) if len(text) <= _LONGEST_CELL else None
        if not form:
            if text.lower() in _NO_VALUE:
                return MISSING, ""
            raise self._unreadable(cell)
        digits, exponent, unit = form.groups("")
        scale = self._scale_of(unit, cell) if unit else self._scale
        number = digits.replace(",", ".") if exponent else self._ungrouped(digits, scale, cell)
        if not _PLAIN.fullmatch(number):
            raise self._unreadable(cell)
        return float(f"{number}e{exponent or 0}") * scale, unit or self._unit

    def _scale_of(self, unit: str, cell: str) -> float:
        if self._measure is MEMORY and unit == "m":
            raise CellError(f"{quoted(cell)} is thousandths of a byte to Kubernetes. Write `Mi` or `M`, if meant.")
        if unit.lower() not in self._measure.units or (self._measure is CPU and unit == "M"):
            raise self._unreadable(cell)
        return self._measure.units[unit.lower()]

    def _ungrouped(self, digits: str, scale: float, cell: str) -> str:
        """With a decimal point, and no separator of thousands."""
        if _EITHER.fullmatch(digits):
            mark = digits[-4]
            return digits.replace(mark, "." if self._is_decimal(mark, scale, cell) else "")
        if grouped := _GROUPED.fullmatch(digits):
            return f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}"
        return digits.replace(",", ".")

    def _is_decimal(self, mark: str, scale: float, cell: str) -> bool:
        if scale == 1:
            return self._measure is not MEMORY  # There are no thousands of cores, and no fractions of a byte.
        if self._decimal_marks is None:
            self._decimal_marks = {found for each in self._all_numbers() if (found := _decimal_mark(each))}
        if len(self._decimal_marks) == 1:
            return mark in self._decimal_marks
        if mark == "." and not self._decimal_marks:
            return True  # A Kubernetes quantity, and nothing in the file says otherwise.
        whole, fraction = (quoted(cell.strip().replace(mark, new)) for new in ("", "."))
        raise CellError(
            f"{quoted(cell)} may be {whole} or {fraction}, and the other rows do not settle it. "
            "Save the file with decimal points only, and no separator of thousands."
        )

    def _unreadable(self, cell: str) -> CellError:
        return CellError(f"{quoted(cell)} is not an amount of {self._measure.name}, such as {self._measure.examples}.")


def _tidy(cell: str) -> str:
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2019", "'")
    return text.strip()


def _decimal_mark(cell: str) -> str | None:
    """The mark that this cell proves its file to use."""
    form = _CELL.fullmatch(_tidy(cell)[:_LONGEST_CELL])
    if not form or _EITHER.fullmatch(form[1]):
        return None
    if grouped := _GROUPED.fullmatch(form[1]):
        return grouped[3] or _OTHER_MARK.get(grouped[2])
    return next((mark for mark in ".," if mark in form[1]), None)
