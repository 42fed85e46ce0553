"""Gives each series to the container that it was observed in, by the names that controllers give to pods."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from k8slint.engine.inventory import Entry, Environment, Inventory
from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath
from k8slint.kube.scaling import least_replicas, replica_range, rollouts_by_lender
from k8slint.kube.scope import Scope, may_share
from k8slint.kube.workloads import Container, Workload
from k8slint.rightsizing.observation import pods_at_the_end
from k8slint.rightsizing.usage.series import ContainerId, Usage

SURE_PREFIX = 45
"""So much of a workload's name is in the names of its pods, however long it is."""

_LONGEST_NAME = 63
_RANDOM_LENGTH = 5
# Kubernetes makes these parts without vowels, so that they never spell a word. Anonymised data often has
# hexadecimal in their place, which is no word either.
_NO_VOWEL = "[bcdfghjklmnpqrstvwxz2456789]"
_RANDOM = rf"(?:{_NO_VOWEL}{{5}}|[a-f]{{5}}|(?=[a-z]*[0-9])[a-z0-9]{{5}})"
_HASH = rf"(?:[4-9bcdf]{{6,10}}|(?=[a-z]*[0-9])(?=[0-9]*[a-z])(?:[0-9a-f]{{6,10}}|{_NO_VOWEL}{{8,10}}))"
_INDEX = "(?:0|[1-9][0-9]*)"

_DEPLOYMENT = rf"-{_HASH}-[a-z0-9]{{5}}"
_TAILS = {
    "Pod": "",
    "Deployment": _DEPLOYMENT,
    "StatefulSet": rf"-{_INDEX}",
    "CronJob": rf"-[0-9]{{8}}(?:-{_INDEX})?-[a-z0-9]{{5}}",
    **dict.fromkeys(("DaemonSet", "ReplicaSet", "ReplicationController", "Job"), rf"-{_RANDOM}"),
}
_INDEXED_JOB = rf"-{_INDEX}-[a-z0-9]{{5}}"
_CUSTOM = rf"{_DEPLOYMENT}|-{_INDEX}|-{_RANDOM}"
_CUT_TAILS = {"Deployment": r"-[4-9bcdf]{1,10}", "CronJob": r"-[0-9]{1,8}"}


def pod_prefix(workload: Workload) -> str:
    """What the names of its pods start with."""
    return workload.pod.pod_set.name if workload.pod.pod_set else workload.obj.name


def index_key(workload: Workload) -> str:
    return pod_prefix(workload).rstrip("-")[:SURE_PREFIX]


def possible_keys(pod: str) -> Iterator[str]:
    """The `index_key` of any owner of this pod is among these."""
    yield pod[:SURE_PREFIX]
    yield from (pod[:position] for position, character in enumerate(pod[:SURE_PREFIX]) if character == "-")


def likeness(workload: Workload, pod: str) -> int:
    """How many characters of the pod's name are the workload's. Zero if its controller would never name a pod so."""
    obj, name = workload.obj, pod_prefix(workload)
    if obj.key == "PodTemplate":
        return 0
    is_indexed = obj.key == "Job" and obj.spec.get("completionMode") == "Indexed"
    tail = _INDEXED_JOB if is_indexed else _TAILS.get(obj.key, _CUSTOM)
    if workload.pod.pod_set and workload.pod.pod_set.shards:
        tail = f"(?:-shard-{_INDEX})?(?:{tail})"
    generated = "" if obj.metadata.get("name") else _RANDOM
    if pod.startswith(name) and re.fullmatch(f"{generated}(?:{tail})", pod[len(name) :]):
        return len(name)
    return (
        _likeness_when_cut(obj, name, pod) if len(pod) == _LONGEST_NAME and obj.key not in ("Pod", "StatefulSet") else 0
    )


def _likeness_when_cut(obj: KubeObject, name: str, pod: str) -> int:
    """The server cuts a long name to make room for its random end. An indexed Job keeps the index too."""
    stem = pod[:-_RANDOM_LENGTH]
    if obj.is_job:
        stem = re.sub(rf"-{_INDEX}-$", "", stem)
    if len(stem) >= SURE_PREFIX and f"{name}-".startswith(stem):
        return min(len(stem), len(name))
    tail = _CUT_TAILS.get(obj.key if obj.is_builtin else "Deployment")
    is_cut_later = tail and stem.startswith(name) and re.fullmatch(tail, stem[len(name) :])
    return len(name) if is_cut_later else 0


class Subject:
    """A workload, with what was observed in each of its containers."""

    def __init__(self, entry: Entry, workload: Workload, environment: Environment) -> None:
        self.entry = entry
        """Of the object that holds the numbers."""
        self.workload = workload
        self.scope = environment.scope
        self.environment = environment.name
        self.label = environment.name or (f"`{entry.render.name}`" if entry.render else entry.origin.name)
        """The environment, the render or the file, to tell copies apart."""
        self.usage: dict[str, Usage] = defaultdict(dict)
        """By the container's name."""
        self.rivals: dict[Subject, None] = {}
        """Other workloads, such as the copy for another cluster, that the same pods may belong to."""

    def source(self, path: FieldPath) -> FieldPath | None:
        """Where a field of the pod template is written. None if an operator alone sets it."""
        pod_set = self.workload.pod.pod_set
        return pod_set.source(path) if pod_set else path

    def is_editable(self, container: Container) -> bool:
        return self.source((*container.path, "resources")) is not None

    def pod_counts(self) -> tuple[int, int]:
        """At rest and at most. A DaemonSet has as many as were last seen together."""
        least, counts = least_replicas(self.workload, self.scope), replica_range(self.workload, self.scope)
        if least is None or counts is None:
            seen = max((pods_at_the_end(usage.values()) for usage in self.usage.values()), default=1)
            return seen, seen
        return least, max(least, counts[1])


class Matches(NamedTuple):
    subjects: list[Subject]
    strays: Usage
    """What belongs to no container in the input."""


def subjects_in(inventory: Inventory) -> Iterator[Subject]:
    """An object that a controller owns, as a dump of a cluster has them, is sized through its owner."""
    for environment, entry, workload in inventory.workloads():
        if not workload.obj.controllers and not _only_lends(workload, environment.scope):
            pod_set = workload.pod.pod_set
            yield Subject(inventory.entry_of[pod_set.holder] if pod_set else entry, workload, environment)


def _only_lends(workload: Workload, scope: Scope) -> bool:
    """A Deployment whose pods are an Argo Rollout's, or have the same names, is sized through the Rollout."""
    rollouts = scope.derived(rollouts_by_lender).get(workload.obj, [])
    return any(each.name == workload.obj.name or replica_range(workload, scope) == (0, 0) for each in rollouts)


def match(inventory: Inventory, usage: Usage) -> Matches:
    matches = Matches(list(subjects_in(inventory)), {})
    index = defaultdict(list)
    for subject in matches.subjects:
        index[index_key(subject.workload)].append(subject)
    for key, series in usage.items():
        candidates = [subject for name in possible_keys(key.pod) for subject in index.get(name, ())]
        owners = [subject for subject in _best(candidates, key) if _has_container(subject, key.container)]
        for owner in owners:
            owner.usage[key.container][key] = series
            owner.rivals |= dict.fromkeys(other for other in owners if other is not owner)
        if not owners:
            matches.strays[key] = series
    return matches


def _best(candidates: list[Subject], key: ContainerId) -> list[Subject]:
    """The longest name wins, and then a namespace that is named over one that is left open."""
    scores = {
        subject: (score, namespace == key.namespace)
        for subject in candidates
        if may_share(namespace := subject.workload.obj.namespace, key.namespace or None)
        and (score := likeness(subject.workload, key.pod))
    }
    best = max(scores.values(), default=None)
    return [subject for subject, score in scores.items() if score == best]


def _has_container(subject: Subject, name: str) -> bool:
    return any(container.name == name for container in subject.workload.containers)
