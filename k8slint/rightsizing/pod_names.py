"""The names that controllers give to pods."""

import re
from collections.abc import Iterator

from k8slint.kube.objects import KubeObject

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


def index_key(obj: KubeObject) -> str:
    return obj.name.rstrip("-")[:SURE_PREFIX]


def possible_keys(pod: str) -> Iterator[str]:
    """The `index_key` of any owner of this pod is among these."""
    yield pod[:SURE_PREFIX]
    yield from (pod[:position] for position, character in enumerate(pod[:SURE_PREFIX]) if character == "-")


def likeness(obj: KubeObject, pod: str) -> int:
    """How many characters of the pod's name are the object's. Zero if its controller would never name a pod so."""
    if obj.key == "PodTemplate":
        return 0
    is_indexed = obj.key == "Job" and obj.spec.get("completionMode") == "Indexed"
    tail = _INDEXED_JOB if is_indexed else _TAILS.get(obj.key, _CUSTOM)
    generated = "" if obj.metadata.get("name") else _RANDOM
    if pod.startswith(obj.name) and re.fullmatch(f"{generated}(?:{tail})", pod[len(obj.name) :]):
        return len(obj.name)
    return _likeness_when_cut(obj, pod) if len(pod) == _LONGEST_NAME and obj.key not in ("Pod", "StatefulSet") else 0


def _likeness_when_cut(obj: KubeObject, pod: str) -> int:
    """The server cuts a long name to make room for its random end. An indexed Job keeps the index too."""
    stem = pod[:-_RANDOM_LENGTH]
    if obj.is_job:
        stem = re.sub(rf"-{_INDEX}-$", "", stem)
    if len(stem) >= SURE_PREFIX and f"{obj.name}-".startswith(stem):
        return min(len(stem), len(obj.name))
    tail = _CUT_TAILS.get(obj.key if obj.is_builtin else "Deployment")
    is_cut_later = tail and stem.startswith(obj.name) and re.fullmatch(tail, stem[len(obj.name) :])
    return len(obj.name) if is_cut_later else 0
