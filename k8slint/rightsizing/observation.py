"""What the samples of one container say, over all of its pods."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from itertools import chain, filterfalse, pairwise
from math import ceil, isnan
from statistics import fmean, median

from k8slint.hints import NamedTuple
from k8slint.kube.quantity import MI, UNIT
from k8slint.rightsizing.usage.series import DAY, HOUR, MINUTE, Series

ENOUGH_SECONDS = 6.5 * DAY
ENOUGH_SAMPLES = 100
_GROWTH_PARTS = 6
_LEAST_GROWTH = 1.1


class Growth(NamedTuple):
    start: int
    end: int
    seconds: float


class Observation(NamedTuple):
    """Amounts are thousandths, and None where no sample has one."""

    samples: int
    seconds: float | None
    """From the first sample to the last. None if they have no times."""
    cpu_p95: int | None
    cpu_sized: int | None
    """At the percentile that the request is sized by."""
    cpu_max: int | None
    memory_max: int | None
    throttled: float | None
    """The mean share of periods."""
    growth: Growth | None
    is_enough: bool
    """Whether the samples of each resource are many enough, and span enough time, to have seen its peaks."""


def observe(pods: Collection[Series], cpu_percentile: float) -> Observation:
    cpu = sorted(_known(series.cpu for series in pods))
    memory = max(_known(series.memory for series in pods), default=None)
    times = set(_known(series.times for series in pods))
    throttled = list(_known(series.throttled for series in pods))
    seconds = max(times) - min(times) if times else None
    # A day is long enough to tell a leak from the morning's traffic. A shorter history counts as a whole.
    shortest = max(HOUR, min(DAY, 0.9 * (seconds or 0)))
    growths = (growth for series in pods for run in _runs(series) if (growth := _growth(run, shortest)))
    return Observation(
        samples=sum(map(len, pods)),
        seconds=seconds,
        cpu_p95=_percentile(cpu, 95),
        cpu_sized=_percentile(cpu, cpu_percentile),
        cpu_max=_percentile(cpu, 100),
        memory_max=None if memory is None else _bytes(memory),
        throttled=fmean(throttled) if throttled else None,
        growth=max(growths, key=lambda growth: growth.end - growth.start, default=None),
        is_enough=_is_enough(pods, "cpu") and _is_enough(pods, "memory"),
    )


def _is_enough(pods: Collection[Series], resource: str) -> bool:
    """A resource with no sample at all gets no advice, and so needs no evidence."""
    samples = (zip(series.times, getattr(series, resource), strict=True) for series in pods)
    times = [time for time, amount in chain.from_iterable(samples) if not isnan(amount)]
    known = list(filterfalse(isnan, times))
    return not times or (len(known) >= ENOUGH_SAMPLES and max(known) - min(known) >= ENOUGH_SECONDS)


def pods_at_the_end(pods: Iterable[Series]) -> int:
    """How many have a sample in the last ten minutes of the history. All, if samples have no times."""
    ends = [max(_known([series.times]), default=0) for series in pods]
    last = max(ends)
    return sum(end >= last - 10 * MINUTE for end in ends)


def _known(columns: Iterable[Iterable[float]]) -> Iterator[float]:
    return filterfalse(isnan, chain.from_iterable(columns))


def _percentile(ordered_cores: list[float], percent: float) -> int | None:
    """By nearest rank: the least sample that this share of the samples does not exceed."""
    if not ordered_cores:
        return None
    rank = ceil(Fraction(str(percent)) * len(ordered_cores) / 100)
    return ceil(round(ordered_cores[rank - 1] * UNIT, 6))


def _bytes(memory: float) -> int:
    return round(memory) * UNIT


def _runs(series: Series) -> Iterator[list[tuple[float, float]]]:
    """Time and memory, parted wherever memory halves, as it does at a restart."""
    points = sorted(point for point in zip(series.times, series.memory, strict=True) if not isnan(point[0] + point[1]))
    restarts = (index for index, (before, after) in enumerate(pairwise(points), 1) if after[1] < before[1] / 2)
    for start, end in pairwise([0, *restarts, len(points)]):
        yield points[start:end]


def _growth(run: list[tuple[float, float]], shortest: float) -> Growth | None:
    """Each sixth of the run is above the one before, and the rise has not levelled off, as a cache's does."""
    if len(run) < 2 * _GROWTH_PARTS or (seconds := run[-1][0] - run[0][0]) < shortest:
        return None
    edges = [len(run) * part // _GROWTH_PARTS for part in range(_GROWTH_PARTS + 1)]
    levels = [median(memory for _, memory in run[start:end]) for start, end in pairwise(edges)]
    rises = [after - before for before, after in pairwise(levels)]
    is_marked = levels[-1] >= max(_LEAST_GROWTH * levels[0], levels[0] + 8 * MI / UNIT)
    if is_marked and min(rises) > 0 and rises[-1] >= fmean(rises) / 4:
        return Growth(_bytes(run[0][1]), _bytes(run[-1][1]), seconds)
    return None
