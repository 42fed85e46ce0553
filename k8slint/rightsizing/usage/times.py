"""Timestamps, as programs and spreadsheets write them. One without an offset is taken as UTC."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timezone

from k8slint.kube.wording import quoted
from k8slint.rightsizing.usage.amounts import CellError
from k8slint.rightsizing.usage.series import DAY, HOUR, MINUTE, MISSING

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?")
_CLOCK = re.compile(
    r"t?(?<![0-9])(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)? ?(?:z|utc|gmt)? ?"
    r"(?:(?P<sign>[-+])(?P<hours_ahead>[01][0-9]):?(?P<minutes_ahead>[0-5][0-9])?)?"
)
_YEAR_LAST = re.compile(r"\s*([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})(?![0-9])")
_EARLIEST, _LATEST = 946_684_800, 4_102_444_800  # The years 2000 and 2100.
_SPREADSHEET_DAYS_TO_1970 = 25_569
_MOST_REMEMBERED = 100_000


class TimeReader:
    """Reads one column. `all_times` gives its cells, and is called only to settle what `01/02/2026` means."""

    def __init__(self, all_times: Callable[[], Iterable[str]]) -> None:
        self._all_times = all_times
        self._day_first: set[bool] | None = None
        self._remembered: dict[str, float] = {}
        self._midnights: dict[str, float] = {}

    def read(self, cell: str) -> float:
        time = self._remembered.get(cell)
        if time is None:
            try:
                time = self._parse(cell.strip())
            except ValueError:
                raise CellError(
                    f"{quoted(cell)} is not a time, such as `2026-03-01T09:30:00Z` or seconds since 1970."
                ) from None
            if len(self._remembered) < _MOST_REMEMBERED:
                self._remembered[cell] = time
        return time

    def _parse(self, text: str) -> float:
        if not text:
            return MISSING
        if _NUMBER.fullmatch(text):
            time = _from_number(text)
        else:
            try:
                time = _seconds(datetime.fromisoformat(text))
            except ValueError:
                time = self._from_words(unicodedata.normalize("NFKC", text).lower())
        if not _EARLIEST <= time < _LATEST:
            raise ValueError(text)
        return time

    def _from_words(self, text: str) -> float:
        clock = _CLOCK.search(text)
        date = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
        if date not in self._midnights:
            self._midnights[date] = _seconds(datetime(*self._year_month_day(date)))
        return self._midnights[date] + (_since_midnight(clock) if clock else 0)

    def _year_month_day(self, date: str) -> tuple[int, int, int]:
        numbers = [int(digits) for digits in re.findall(r"[0-9]{1,4}", date)]
        months = [_MONTHS.index(word[:3]) + 1 for word in re.findall(r"[a-z]+", date) if word[:3] in _MONTHS]
        if months:
            day, year = numbers if numbers and numbers[0] <= 31 else reversed(numbers)
            return _full_year(year), months[0], day
        first, second, third = numbers
        if not (found := _YEAR_LAST.match(date)):
            return first, second, third
        if found[2] == "." or self._is_day_first(first, second, found[0]):
            return _full_year(third), second, first
        return _full_year(third), first, second

    def _is_day_first(self, first: int, second: int, date: str) -> bool:
        if self._day_first is None:
            pairs = {(int(found[1]), int(found[3])) for cell in self._all_times() if (found := _YEAR_LAST.match(cell))}
            self._day_first = {one > other for one, other in pairs if max(one, other) > 12}
        if first == second or max(first, second) > 12:
            return first > second
        if len(self._day_first) != 1:
            raise CellError(
                f"in {quoted(date.strip())} the day or the month may come first, and the other rows do not settle it. "
                "Save the dates with the year first, as in `2026-03-01`."
            )
        return True in self._day_first


def format_time(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).isoformat().replace("+00:00", "Z")


def _from_number(text: str) -> float:
    """Within this century the readings do not overlap, so the size of the number tells its unit."""
    if layout := {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}.get(len(text)):
        with suppress(ValueError):
            return _seconds(datetime.strptime(text, layout))
    number = float(text.replace(",", "."))
    if number < _EARLIEST:
        return round((number - _SPREADSHEET_DAYS_TO_1970) * DAY)
    return next((number / unit for unit in (1, 1e3, 1e6, 1e9) if number / unit < _LATEST), number)


def _since_midnight(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    ahead = int(clock["hours_ahead"] or 0) * HOUR + int(clock["minutes_ahead"] or 0) * MINUTE
    local = hour * HOUR + int(clock["minute"]) * MINUTE + float((clock["second"] or "0").replace(",", "."))
    return local + ahead if clock["sign"] == "-" else local - ahead


def _full_year(year: int) -> int:
    return year + 2000 if year < 100 else year


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
