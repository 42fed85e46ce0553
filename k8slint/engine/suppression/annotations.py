"""Our own ignore annotations, and those of kube-linter, kube-score and Polaris."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.catalogue import Rule
from k8slint.engine.inventory import Entry
from k8slint.engine.suppression.mentions import Cover, Mention
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath

_KEY = "k8slint/ignore"


def own_annotations(obj: KubeObject, entry: Entry) -> dict[str | None, Cover]:
    """By container. None stands for the whole object."""
    covers: dict[str | None, Cover] = {}
    for path, written in _annotations(obj):
        for key, value in written.items():
            if key == _KEY or key.startswith(f"{_KEY}."):
                location = entry.locate((*path, "metadata", "annotations", key))
                cover = covers.setdefault(key[len(_KEY) + 1 :] or None, Cover())
                cover.mentions += (Mention(name, location) for name in value.replace(",", " ").split())
    return covers


def ignored_by_peers(obj: KubeObject, rule: Rule) -> bool:
    return any(_is_ignored(annotations, rule) for _, annotations in _annotations(obj))


def _is_ignored(annotations: dict[str, str], rule: Rule) -> bool:
    def is_true(key: str) -> bool:
        return annotations.get(key, "").lower() == "true"

    # Those linters give advice. Who exempts an object from all of it has not asked to hear of no refusal.
    is_advice = rule.stage not in ("apply", "admission")
    scored = annotations.get("kube-score/ignore", "").replace(",", " ").split()
    return (
        (is_advice and ("kube-linter.io/ignore-all" in annotations or is_true("polaris.fairwinds.com/exempt")))
        or any(f"ignore-check.kube-linter.io/{check}" in annotations for check in rule.peers.get("kube-linter", ()))
        or any(check in scored for check in rule.peers.get("kube-score", ()))
        or any(is_true(f"polaris.fairwinds.com/{check}-exempt") for check in rule.peers.get("polaris", ()))
    )


def _annotations(obj: KubeObject) -> Iterator[tuple[FieldPath, dict[str, str]]]:
    """Those of the object, and of its pod templates."""
    if annotations := obj.metadata.get("annotations"):
        yield (), annotations
    for pod in obj.pods:
        if pod.path and (annotations := pod.metadata.get("annotations")):
            yield pod.path, annotations
