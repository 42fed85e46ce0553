"""What Kustomize or the cluster would complete is not judged as if it were whole."""

from __future__ import annotations

from collections.abc import Callable

from k8slint.kube.gitops import is_merged
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig, format_path
from k8slint.kube.problems import Problem
from k8slint.results import NotChecked
from k8slint.sources.manifests import Loaded, Manifest

_STRAY = "it lacks required fields and lies under a kustomization, so it is taken for a patch"


def unless_patch(stray: Loaded) -> Loaded:
    """For a file under a kustomization that none names. Kubebuilder leaves such patches in most operators."""
    is_called_patch = "patch" in "/".join(stray.name.lower().split("/")[-2:])
    for manifest in stray.manifests:
        if _lacks_fields(manifest) or (is_called_patch and manifest.obj and _may_be_partial(manifest.obj)):
            return Loaded(stray.name, not_checked=(NotChecked(stray.name, _STRAY, "patch"),))
    return stray


def _lacks_fields(manifest: Manifest) -> bool:
    obj = manifest.obj
    if obj and obj.key == "CustomResourceDefinition" and not dig(obj.raw, "spec", "names"):
        return True
    return any(problem.rule == "missing-field" or problem.path[-1:] == ("$patch",) for problem in manifest.problems)


def _may_be_partial(obj: KubeObject) -> bool:
    """Where no missing field tells: it is all metadata, or what it requires is not known or could not be read."""
    return obj.raw.keys() <= {"apiVersion", "kind", "metadata"} or not obj.is_served or bool(obj.unreadable)


def as_part(part: Loaded) -> Loaded:
    """For a part of an overlay that could not be built, which may have added a field or filled in a `$(VAR)`."""
    return _left_open(part, _may_be_completed, "an overlay that could not be built")._replace(has_blind_spot=True)


def unless_merged(loaded: Loaded, deployer: KubeObject) -> Loaded:
    """Flux and Argo CD can be told to apply some fields to an object that is there already, such as CoreDNS."""

    def is_open(manifest: Manifest, problem: Problem) -> bool:
        return problem.rule == "missing-field" and manifest.obj is not None and is_merged(manifest.obj, deployer)

    return _left_open(loaded, is_open, "the object in the cluster that it is merged into")


def _left_open(part: Loaded, is_open: Callable[[Manifest, Problem], bool], completion: str) -> Loaded:
    manifests, not_checked = [], list(part.not_checked)
    for manifest in part.manifests:
        open_ones = [problem for problem in manifest.problems if is_open(manifest, problem)]
        manifests.append(manifest._replace(problems=tuple(each for each in manifest.problems if each not in open_ones)))
        for problem in open_ones:
            reason = f"{manifest.obj}: {format_path(problem.path)} may be set by {completion}"
            not_checked.append(NotChecked(part.name, reason, "incomplete"))
    return part._replace(manifests=tuple(manifests), not_checked=tuple(not_checked))


def _may_be_completed(manifest: Manifest, problem: Problem) -> bool:
    value = dig(manifest.obj.raw, *problem.path) if manifest.obj else None
    return problem.rule == "missing-field" or (isinstance(value, str) and "$(" in value)
