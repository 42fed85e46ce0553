"""The advice as one HTML page, with plots of use against requests and limits."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from math import isnan

from k8slint.hints import NamedTuple
from k8slint.kube.quantity import UNIT, format_roughly, parse_quantity
from k8slint.kube.wording import location, named
from k8slint.kube.workloads import QOS_RESOURCES
from k8slint.report.html import render_html
from k8slint.report.rightsize import phrases
from k8slint.report.summary import unchecked_summary
from k8slint.rightsizing.records import Recommendation, RightsizeResult
from k8slint.rightsizing.sizing import rounded_up

_WIDTH, _HEIGHT = 440, 130
_MOST_BARS = 220


class Level(NamedTuple):
    classes: str
    label: str
    y: float


class Plot(NamedTuple):
    name: str
    top: str
    outline: str
    """An SVG path around the highest use of any pod in each stretch of time."""
    levels: list[Level]
    first: str
    last: str


def render_page(result: RightsizeResult) -> str:
    failed = [f"{task.name} failed." for task in result.tasks if task.exit_code]
    return render_html(
        "rightsize.html",
        result=result,
        say=phrases,
        location=location,
        plots=_plots,
        size=(_WIDTH, _HEIGHT),
        troubles=[*result.troubles, *failed],
        gaps=[*phrases.gaps(result, verbose=True), *unchecked_summary(result.not_checked, verbose=False)],
    )


def _plots(each: Recommendation) -> Iterator[Plot]:
    has_times = each.observed.seconds is not None
    for resource in QOS_RESOURCES:
        if not (peaks := _peaks(each, resource, has_times)):
            continue
        settings = {
            (when, side): quantity
            for when, sizes in (("current", each.current), ("advised", each.recommended))
            for side, amounts in (("request", sizes.requests), ("limit", sizes.limits))
            if (quantity := amounts.get(resource))
        }
        highest = max([round(max(peaks.values()) * UNIT), *map(parse_quantity, settings.values())])
        top = rounded_up(resource, highest * 21 // 20)
        levels = [
            Level(f"{when} {side}", f"{when} {side} {quantity}", _y(parse_quantity(quantity), top))
            for (when, side), quantity in settings.items()
            if when == "current" or quantity != settings.get(("current", side))
        ]
        ends = map(_moment, (min(peaks), max(peaks))) if has_times else ("first sample", "last sample")
        yield Plot(named(resource), format_roughly(resource, top), _outline(peaks, top), levels, *ends)


def _peaks(each: Recommendation, resource: str, has_times: bool) -> dict[float, float]:
    """The highest value at each time, or failing that at each position."""
    peaks: dict[float, float] = {}
    for series in each.series:
        times = series.times if has_times else range(len(series))
        for time, value in zip(times, getattr(series, resource), strict=True):
            if value > peaks.get(time, -1) and not isnan(time):
                peaks[time] = value
    return peaks


def _outline(peaks: dict[float, float], top: int) -> str:
    """A stretch with no sample stays empty."""
    first, span, count = min(peaks), max(peaks) - min(peaks), min(len(peaks), _MOST_BARS)
    bars = [0.0] * count
    for time, value in peaks.items():
        bar = round((time - first) / span * (count - 1)) if span else 0
        bars[bar] = max(bars[bar], value)
    steps = (f"V{_y(value * UNIT, top):g}H{end * _WIDTH / count:.1f}" for end, value in enumerate(bars, 1))
    return f"M0 {_HEIGHT}{''.join(steps)}V{_HEIGHT}Z"


def _y(amount: float, top: int) -> float:
    return round(_HEIGHT * (1 - amount / top), 1)


def _moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%d %H:%M} UTC"
