"""Usage from the cAdvisor series that a Prometheus has scraped from the kubelets."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import ceil, inf

from k8slint.errors import K8slintError
from k8slint.kube.wording import listed, quoted
from k8slint.kube.workloads import Workload
from k8slint.rightsizing.matching import SURE_PREFIX, pod_prefix
from k8slint.rightsizing.usage.prometheus import Prometheus, Stream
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
_MATCHER = re.compile(
    r"""\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^,"'\s]*))\s*(?:,|$)""", re.ASCII
)
_CLUSTER_LABEL = re.compile(
    r"(?:^|_)(?:cluster|clustername|tenant|env|environment|stage|region|datacenter|dc|site)(?:_|$)"
    r"|^vm_(?:account|project)_id$",
    re.IGNORECASE,
)

_Points = dict[ContainerId, dict[float, float]]


def parse_history(text: str) -> int:
    """Seconds, from a duration such as `14d` or `1d12h`."""
    parts = re.findall(r"([0-9]{1,6})([mhdw])", text)
    seconds = sum(int(count) * _DURATIONS[unit] for count, unit in parts)
    if "".join(count + unit for count, unit in parts) != text or not STEP <= seconds <= _LONGEST_HISTORY:
        raise K8slintError(f"{quoted(text)} is not a history. Give from 5m to 366d, such as 36h, 14d or 4w.")
    return seconds


def parse_selector(text: str) -> list[tuple[str, str]]:
    """Each label that a selector such as `cluster="prod",env!=dev` names, with its matcher in PromQL."""
    rest = text.strip().removeprefix("{").removesuffix("}")
    matchers: list[tuple[str, str]] = []
    while rest or not matchers:
        if not (found := _MATCHER.match(rest)):
            raise K8slintError(f"{quoted(text)} is not a selector. Give labels and values, such as cluster=prod.")
        label, operator, escaped, *plain = found.groups()
        value = f'"{escaped}"' if escaped is not None else json.dumps("".join(filter(None, plain)), ensure_ascii=False)
        matchers.append((label, f"{label}{operator}{value}"))
        rest = rest[found.end() :]
    return matchers


def fetch_usage(
    server: Prometheus,
    workloads: Iterable[Workload],
    history: int,
    now: float,
    matchers: Sequence[tuple[str, str]] = (),
) -> Usage:
    """One sample every five minutes, on the clock, so that two runs agree where they overlap."""
    usage: Usage = defaultdict(Series)
    selections = dict(_selections(workloads))
    chosen = "".join(f",{matcher}" for _, matcher in matchers)
    label_sets: set[frozenset[tuple[str, str]]] = set()
    last = ceil(now / STEP) * STEP
    for start in range(last - (history // STEP - 1) * STEP, last + 1, _WINDOW):
        end = min(start + _WINDOW - STEP, last)
        queries = _queries(selection + chosen for selection in selections)
        answers = [list(server.query_range(query, start, end, STEP)) for query in queries]
        label_sets.update(_cluster_labels(stream) for stream in answers[1])
        _refuse_mixed_clusters(server, label_sets, chosen={label for label, _ in matchers})
        cpu, memory, throttled = map(_points, answers)
        # A rate outlives its container by a few steps, so the gauge says when there was one.
        for key, times in memory.items():
            for time in sorted(times):
                usage[key].add(time, *(points[key].get(time, MISSING) for points in (cpu, memory, throttled)))
    if not usage:
        sought = " or ".join(selections.values()) + (f" with {chosen[1:]}" if chosen else "")
        raise K8slintError(
            f"Prometheus at {server.name} has no {_MEMORY} for {sought} in that time. "
            "Check the names, and that it scrapes the kubelets' cAdvisor."
        )
    return dict(usage)


def _cluster_labels(stream: Stream) -> frozenset[tuple[str, str]]:
    return frozenset((name, str(value)) for name, value in stream.labels.items() if _CLUSTER_LABEL.search(name))


def _refuse_mixed_clusters(
    server: Prometheus, label_sets: Collection[frozenset[tuple[str, str]]], chosen: Collection[str]
) -> None:
    """A selector that names a label has settled it, also where it lets several values through."""
    labels = [dict(label_set) for label_set in label_sets]
    for name in sorted({name for each in labels for name in each} - set(chosen)):
        if len(values := sorted({each.get(name, "") for each in labels})) > 1:
            shown = listed(quoted(value) if value else "absent" for value in values)
            raise K8slintError(
                f"Prometheus at {server.name} seems to hold several clusters, since the label {quoted(name)} is "
                f"{shown}. Pick one with --prometheus-selector {name}=VALUE, or take all with '{name}=~.*'."
            )


def _selections(workloads: Iterable[Workload]) -> Iterator[tuple[str, str]]:
    """Label matchers, each with its meaning. Whole namespaces are taken, to show what runs there with no manifest."""
    namespaces, prefixes = set(), set()
    for workload in workloads:
        if workload.obj.namespace:
            namespaces.add(workload.obj.namespace)
        else:
            prefixes.add(pod_prefix(workload)[:SURE_PREFIX])
    if namespaces:
        yield f"namespace=~{_any_of(namespaces)}", f"the namespace {listed(sorted(namespaces), 'or')}"
    if prefixes:
        yield f"pod=~{_any_of(prefixes, then='.*')}", f"the pods of {listed(sorted(prefixes), 'or')}"


def _any_of(names: Iterable[str], then: str = "") -> str:
    """A PromQL string with a regular expression in which each name is literal text."""
    literals = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) + then for name in sorted(names))
    return json.dumps("|".join(literals), ensure_ascii=False)


def _queries(selections: Iterable[str]) -> Iterator[str]:
    """CPU, memory and throttling. Memory keeps the labels that tell clusters apart, whatever they are called."""
    selectors = [f'{{{selection},container!="",container!="POD"}}' for selection in selections]
    by_container = "by (namespace, pod, container)"
    for grouping, expressions in (
        (by_container, [_rate(_CPU + selector) for selector in selectors]),
        ("without (id, image, name)", [f"max_over_time({_MEMORY}{selector}[{STEP}s])" for selector in selectors]),
        (by_container, [f"{_rate(_THROTTLED + selector)} / {_rate(_PERIODS + selector)}" for selector in selectors]),
    ):
        yield f"max {grouping} ({' or '.join(expressions)})"


def _rate(counter: str) -> str:
    """`rate` needs two scrapes within a step. Where they are further apart, the last two count."""
    return f"(rate({counter}[{STEP}s]) or irate({counter}[{3 * STEP}s]))"


def _points(streams: Iterable[Stream]) -> _Points:
    """The highest counts, so that a container counts once however many jobs scrape its kubelet."""
    points: _Points = defaultdict(dict)
    for labels, values in streams:
        known = points[ContainerId(*(str(labels.get(label, "")) for label in ContainerId._fields))]
        # Rounding drops the noise of floating point, which would turn 250m into 251m.
        known |= {time: max(round(value, 6), known.get(time, 0)) for time, value in values.items() if 0 <= value < inf}
    return points
