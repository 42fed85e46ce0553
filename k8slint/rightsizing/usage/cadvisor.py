"""Usage from the cAdvisor series that a Prometheus has scraped from the kubelets."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import ceil, inf

from k8slint.errors import K8slintError
from k8slint.kube.objects import KubeObject
from k8slint.kube.wording import listed, quoted
from k8slint.rightsizing.pod_names import SURE_PREFIX
from k8slint.rightsizing.usage.prometheus import Prometheus
from k8slint.rightsizing.usage.series import DAY, HOUR, MINUTE, MISSING, ContainerId, Series, Usage

STEP = 5 * MINUTE
_WINDOW = DAY
"""Of one query: 288 points for each series, where the API allows 11,000."""

_DURATIONS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_LONGEST_HISTORY = 366 * DAY
_CPU = "container_cpu_usage_seconds_total"
_MEMORY = "container_memory_working_set_bytes"
_THROTTLED = "container_cpu_cfs_throttled_periods_total"
_PERIODS = "container_cpu_cfs_periods_total"

_Points = dict[ContainerId, dict[float, float]]


def parse_history(text: str) -> int:
    """Seconds, from a duration such as `14d` or `1d12h`."""
    parts = re.findall(r"([0-9]{1,6})([mhdw])", text)
    seconds = sum(int(count) * _DURATIONS[unit] for count, unit in parts)
    if "".join(count + unit for count, unit in parts) != text or not STEP <= seconds <= _LONGEST_HISTORY:
        raise K8slintError(f"{quoted(text)} is not a history. Give from 5m to 366d, such as 36h, 14d or 4w.")
    return seconds


def fetch_usage(server: Prometheus, workloads: Iterable[KubeObject], history: int, now: float) -> Usage:
    """One sample every five minutes, on the clock, so that two runs agree where they overlap."""
    usage: Usage = defaultdict(Series)
    selections = dict(_selections(workloads))
    last = ceil(now / STEP) * STEP
    for start in range(last - (history // STEP - 1) * STEP, last + 1, _WINDOW):
        end = min(start + _WINDOW - STEP, last)
        cpu, memory, throttled = (_points(server, query, start, end) for query in _queries(selections))
        # A rate outlives its container by a few steps, so the gauge says when there was one.
        for key, times in memory.items():
            for time in times:
                usage[key].add(time, *(points[key].get(time, MISSING) for points in (cpu, memory, throttled)))
    if not usage:
        raise K8slintError(
            f"Prometheus at {server.name} has no {_MEMORY} for {' or '.join(selections.values())} in that time. "
            "Check the names, and that it scrapes the kubelets' cAdvisor."
        )
    return dict(usage)


def _selections(workloads: Iterable[KubeObject]) -> Iterator[tuple[str, str]]:
    """Label matchers, each with its meaning. Whole namespaces are taken, to show what runs there with no manifest."""
    namespaces, prefixes = set(), set()
    for obj in workloads:
        if obj.namespace:
            namespaces.add(obj.namespace)
        else:
            prefixes.add(obj.name[:SURE_PREFIX])
    if namespaces:
        yield f"namespace=~{_any_of(namespaces)}", f"the namespace {listed(sorted(namespaces), 'or')}"
    if prefixes:
        yield f"pod=~{_any_of(prefixes, then='.*')}", f"the pods of {listed(sorted(prefixes), 'or')}"


def _any_of(names: Iterable[str], then: str = "") -> str:
    """A PromQL string with a regular expression in which each name is literal text."""
    literals = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) + then for name in sorted(names))
    return json.dumps("|".join(literals), ensure_ascii=False)


def _queries(selections: Iterable[str]) -> Iterator[str]:
    """CPU, memory and throttling. `max` counts a container once, however many jobs scrape its kubelet."""
    selectors = [f'{{{selection},container!="",container!="POD"}}' for selection in selections]
    for expressions in (
        [_rate(_CPU + selector) for selector in selectors],
        [f"max_over_time({_MEMORY}{selector}[{STEP}s])" for selector in selectors],
        [f"{_rate(_THROTTLED + selector)} / {_rate(_PERIODS + selector)}" for selector in selectors],
    ):
        yield f"max by (namespace, pod, container) ({' or '.join(expressions)})"


def _rate(counter: str) -> str:
    """`rate` needs two scrapes within a step. Where they are further apart, the last two count."""
    return f"(rate({counter}[{STEP}s]) or irate({counter}[{3 * STEP}s]))"


def _points(server: Prometheus, query: str, start: int, end: int) -> _Points:
    points: _Points = defaultdict(dict)
    for labels, values in server.query_range(query, start, end, STEP):
        key = ContainerId(*(str(labels.get(label, "")) for label in ContainerId._fields))
        # Rounding drops the noise of floating point, which would turn 250m into 251m.
        points[key] |= {time: round(value, 6) for time, value in values.items() if 0 <= value < inf}
    return points
