"""One run of `k8slint rightsize`: match, observe, size, and record."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from k8slint.engine.inventory import Entry, Inventory
from k8slint.engine.masking import masked
from k8slint.engine.measuring import note_broken_documents
from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig, overlap
from k8slint.kube.problems import Edit, Fix
from k8slint.kube.quantity import format_amounts, format_quantity
from k8slint.kube.wording import listed
from k8slint.kube.workloads import QOS_RESOURCES, Container, Side, Workload
from k8slint.rightsizing.autoscaling import fit_autoscalers
from k8slint.rightsizing.bounds import fit_container, fit_pod, fit_quotas, has_pod_bounds, keep_limits
from k8slint.rightsizing.caveats import caveats_for
from k8slint.rightsizing.matching import Subject, match
from k8slint.rightsizing.observation import Observation, observe
from k8slint.rightsizing.records import (
    ContainerRef,
    EnvironmentTotals,
    Observed,
    Policy,
    Recommendation,
    RequestTotals,
    RightsizeResult,
    Sizes,
    Stray,
)
from k8slint.rightsizing.sizing import Advice, advise, edits_for, resized
from k8slint.rightsizing.usage.series import ContainerId, Usage
from k8slint.sources.origins import EditTarget

_SIDES: tuple[Side, ...] = ("requests", "limits")


class Proposal(NamedTuple):
    """Advice as a fix."""

    entry: Entry
    fix: Fix
    environment: str | None
    obstacle: str | None
    """Why it must not be written, as a clause."""


class Rightsizing(NamedTuple):
    result: RightsizeResult
    proposals: list[Proposal]
    held_back: list[str]
    """The containers whose limits the proposals leave higher than advised, for lack of evidence."""


def advise_all(inventory: Inventory, usage: Usage, policy: Policy, *, unsafe: bool = False) -> Rightsizing:
    """With `unsafe`, the proposals lower limits however little evidence there is."""
    note_broken_documents(inventory)
    subjects, strays = match(inventory, usage)
    seen = {
        subject: {name: observe(pods.values(), policy.cpu_percentile) for name, pods in subject.usage.items()}
        for subject in subjects
        if subject.usage
    }
    advised = written = _advise(inventory, seen, policy, is_cautious=False)
    if not unsafe and not all(each.is_enough for containers in seen.values() for each in containers.values()):
        written = _advise(inventory, seen, policy, is_cautious=True)

    recommendations: list[Recommendation] = []
    by_environment: dict[str | None, list[tuple[Subject, Workload]]] = defaultdict(list)
    for subject, advices in advised.items():
        changed = resized(subject.workload, advices, subject.scope.version)
        recommendations += [_recommendation(subject, advice, changed) for advice in advices]
        by_environment[subject.environment].append((subject, changed))
    likeliest = sorted(
        by_environment, key=lambda name: -sum(r.samples for r in recommendations if r.environment == name)
    )
    result = RightsizeResult(
        policy=policy,
        recommendations=tuple(recommendations),
        no_data=tuple(each for subject in subjects for each in _unobserved(subject)),
        no_workload=tuple(_stray(key, len(strays[key])) for key in sorted(strays)),
        environments=tuple(EnvironmentTotals(name, _totals(by_environment[name])) for name in likeliest),
        totals=_totals(by_environment[likeliest[0]] if likeliest else ()),
        **inventory.accounts(),
    )
    proposals = [each for subject, advices in written.items() for each in _proposals(subject, advices)]
    held_back = [
        f"{subject.workload}, container {full.container.name}"
        for subject in advised
        for full, cautious in zip(advised[subject], written[subject], strict=True)
        if any(full.advised(resource) != cautious.advised(resource) for resource in QOS_RESOURCES)
    ]
    return Rightsizing(masked(result, inventory), proposals, held_back)


def _advise(
    inventory: Inventory, seen: Mapping[Subject, Mapping[str, Observation]], policy: Policy, *, is_cautious: bool
) -> dict[Subject, list[Advice]]:
    advised = {}
    for subject, observations in seen.items():
        workload = subject.workload
        advised[subject] = advices = [
            advise(workload, container, subject.scope, observations[container.name], policy)
            for container in workload.containers
            if container.name in observations
        ]
        for advice in advices:
            for resource in () if subject.is_editable(advice.container) else QOS_RESOURCES:
                advice.withdraw(resource, "operator", f"the operator sizes this container, not the {workload.obj.kind}")
            if is_cautious and not advice.observation.is_enough:
                keep_limits(advice)
        fit_autoscalers(workload, advices, subject.scope)
        for advice in advices:
            fit_container(workload, advice)
        fit_pod(workload, advices, subject.scope.version)
    fit_quotas(advised, (each.scope for each in inventory.environments))
    return advised


def _unobserved(subject: Subject) -> Iterator[ContainerRef]:
    """An init container is usually gone before the first sample."""
    for container in subject.workload.running:
        if container.name not in subject.usage and subject.is_editable(container):
            yield ContainerRef(**_whereabouts(subject, container))


def _stray(key: ContainerId, samples: int) -> Stray:
    return Stray(key.namespace or None, key.pod, key.container, samples)


def _totals(changes: Iterable[tuple[Subject, Workload]]) -> RequestTotals:
    before, after = Counter[str](), Counter[str]()
    for subject, changed in changes:
        before.update(_requested(subject, subject.workload))
        after.update(_requested(subject, changed))
    return RequestTotals(
        current=format_amounts({name: before[name] for name in QOS_RESOURCES}),
        recommended=format_amounts({name: after[name] for name in QOS_RESOURCES}),
        change=format_amounts({name: after[name] - before[name] for name in QOS_RESOURCES}),
    )


def _requested(subject: Subject, workload: Workload) -> dict[str, int]:
    """By all pods at rest."""
    pods = subject.pod_counts()[0]
    return {name: pods * amount for name, amount in workload.charged.requests.items()}


def _whereabouts(subject: Subject, container: Container) -> dict[str, Any]:
    workload, obj = subject.workload, subject.workload.obj
    place = subject.entry.locate(subject.source(container.path) or workload.written_path(container))
    names = {"kind": obj.kind, "name": obj.name, "namespace": obj.namespace, "container": container.name}
    return {"file": place.file, "line": place.line, **names, "part": workload.part, "environment": subject.environment}


def _recommendation(subject: Subject, advice: Advice, advised: Workload) -> Recommendation:
    container, seen = advice.container, advice.observation
    pods = subject.usage[container.name]
    return Recommendation(
        **_whereabouts(subject, container),
        samples=seen.samples,
        evidence="enough" if seen.is_enough else "too-little",
        observed=Observed(
            cpu_p95=_quantity("cpu", seen.cpu_p95),
            cpu_max=_quantity("cpu", seen.cpu_max),
            memory_max=_quantity("memory", seen.memory_max),
            pods=len(pods),
            seconds=None if seen.seconds is None else round(seen.seconds),
        ),
        current=_sizes(container),
        recommended=_sizes(next(each for each in advised.containers if each.path == container.path)),
        caveats=caveats_for(subject, advice),
        series=tuple(pods.values()),
    )


def _proposals(subject: Subject, advices: list[Advice]) -> list[Proposal]:
    """One for each container, unless only the advice for all of them together keeps the pod inside its bounds."""
    workload = subject.workload
    proposals = []
    for group in [advices] if has_pod_bounds(workload) else [[advice] for advice in advices]:
        edits = tuple(edit for advice in group for edit in _edits(subject, advice))
        obstacle = None
        if subject.environment and any(
            rival.environment not in (None, subject.environment) for rival in subject.rivals
        ):
            obstacle = "the pods may be those of another environment. Name the samples' cluster with --env"
        elif any(_edit_targets(rival, group) != _edit_targets(subject, group) for rival in subject.rivals):
            obstacle = "the pods may be those of another workload"
        elif not all(_is_readable(subject, edit.path) for edit in edits):
            obstacle = "its resources hold a placeholder, or something else that is not a quantity"
        if edits:
            names = listed(advice.container.name for advice in group)
            fix = Fix(f"{workload}, container {names}", edits)
            proposals.append(Proposal(subject.entry, fix, subject.environment, obstacle))
    return proposals


def _edit_targets(subject: Subject, advices: list[Advice]) -> list[EditTarget | None]:
    """Overlays that take these numbers from one base agree on them, so it does not matter whose the pods are."""
    names = {advice.container.name for advice in advices}
    targets = (
        subject.entry.edit_target(subject.source(container.resource_path(side, resource)) or ())
        for container in subject.workload.containers
        if container.name in names
        for side in _SIDES
        for resource in QOS_RESOURCES
    )
    return [target and target._replace(override=None) for target in targets]


def _edits(subject: Subject, advice: Advice) -> list[Edit]:
    edits = {edit.path: edit.value for edit in edits_for(advice)}
    container, pod_set = advice.container, subject.workload.pod.pod_set
    if edits and pod_set:
        # An operator drops its defaults once any value is given, and a node pool those of its Kafka.
        for side in _SIDES:
            for name, quantity in container.spec.get("resources", {}).get(side, {}).items():
                path = container.resource_path(side, name)
                if dig(pod_set.holder.data, *(pod_set.source(path) or ())) is None:
                    edits.setdefault(path, quantity)
    return [Edit("set", source, value) for path, value in edits.items() if (source := subject.source(path))]


def _is_readable(subject: Subject, path: FieldPath) -> bool:
    pod_set = subject.workload.pod.pod_set
    if pod_set is None:
        return subject.workload.obj.is_readable(path)
    return pod_set.holder.is_readable(path) and not any(overlap(path, lost) for lost in pod_set.unreadable)


def _sizes(container: Container) -> Sizes:
    return Sizes(format_amounts(container.requests), format_amounts(container.limits))


def _quantity(resource: str, amount: int | None) -> str | None:
    return None if amount is None else format_quantity(resource, amount)
