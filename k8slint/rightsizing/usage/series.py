"""Samples, held in arrays: a million take 32 MB."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from math import isnan, nan

from k8slint.hints import NamedTuple, TypeAlias

MISSING = nan
MINUTE, HOUR, DAY = 60, 3600, 86400


class ContainerId(NamedTuple):
    namespace: str
    """Empty where the data does not say."""
    pod: str
    container: str


class Series:
    """The samples of one container of one pod, in no particular order. Any value may be MISSING."""

    __slots__ = ("cpu", "memory", "throttled", "times")

    def __init__(self) -> None:
        self.times = array("d")
        """Seconds since 1970."""
        self.cpu = array("d")
        """Cores."""
        self.memory = array("d")
        """Bytes of the working set."""
        self.throttled = array("d")
        """The share of CFS periods in which the CPU limit held the container back."""

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[tuple[float, float, float, float]]:
        return zip(self.times, self.cpu, self.memory, self.throttled, strict=True)

    def add(self, time: float, cpu: float, memory: float, throttled: float = MISSING) -> None:
        self.times.append(time)
        self.cpu.append(cpu)
        self.memory.append(memory)
        self.throttled.append(throttled)


Usage: TypeAlias = dict[ContainerId, Series]


def merge(usage: Usage, more: Usage) -> None:
    """Exports often overlap, so a moment that `usage` already has is not counted again."""
    for key, series in more.items():
        known = usage.setdefault(key, series)
        if known is not series:
            seen = set(known.times)
            for sample in series:
                if isnan(sample[0]) or sample[0] not in seen:
                    known.add(*sample)
