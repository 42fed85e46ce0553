"""The result of `k8slint rightsize`. The fields are those of the JSON output."""

from __future__ import annotations

from k8slint.hints import Literal, NamedTuple, TypeAlias
from k8slint.kube.wording import counted
from k8slint.record import Record
from k8slint.results import RunResult
from k8slint.rightsizing.usage.series import DAY, HOUR, MINUTE, Series

CaveatId: TypeAlias = Literal[
    "short-history",
    "missing-metric",
    "cpu-capped",
    "memory-capped",
    "above-limit",
    "memory-growing",
    "autoscaler",
    "guaranteed",
    "heap",
    "limit-range",
    "pod-resources",
    "quota",
    "operator",
    "several-namespaces",
    "ambiguous-pods",
]


class Policy(NamedTuple):
    cpu_percentile: float = 95
    memory_headroom: float = 15
    """Percent."""


class Caveat(Record):
    id: CaveatId
    message: str


class Observed(Record):
    cpu_p95: str | None
    cpu_max: str | None
    memory_max: str | None
    pods: int
    seconds: int | None


class Sizes(Record):
    """After defaulting."""

    requests: dict[str, str]
    limits: dict[str, str]


class ContainerRef(Record):
    file: str
    line: int | None
    kind: str
    name: str
    namespace: str | None
    container: str
    part: str | None
    """Which of a custom resource's several sets of pods it is in."""
    environment: str | None


class Recommendation(ContainerRef, internal=("series",)):
    samples: int
    evidence: Literal["enough", "too-little"]
    """With too little, `--fix` lowers no limit."""
    observed: Observed
    current: Sizes
    recommended: Sizes
    caveats: tuple[Caveat, ...]
    series: tuple[Series, ...]


class Stray(Record):
    """Samples that belong to no container in the input."""

    namespace: str | None
    pod: str
    container: str
    samples: int


class RequestTotals(Record):
    """What the workloads with advice request, over all of their pods."""

    current: dict[str, str]
    recommended: dict[str, str]
    change: dict[str, str]
    """Negative where resources are freed."""


class EnvironmentTotals(Record):
    name: str | None
    totals: RequestTotals


class RightsizeResult(RunResult, kw_only=True):
    policy: Policy
    recommendations: tuple[Recommendation, ...]
    no_data: tuple[ContainerRef, ...]
    no_workload: tuple[Stray, ...]
    environments: tuple[EnvironmentTotals, ...]
    """Those with advice, the one that most samples belong to first."""
    totals: RequestTotals
    """Those of the first environment, since two are never summed."""


def duration(seconds: float) -> str:
    for unit, name in ((DAY, "day"), (HOUR, "hour")):
        if seconds >= 2 * unit:
            return counted(round(seconds / unit), name)
    return counted(round(seconds / MINUTE), "minute")
