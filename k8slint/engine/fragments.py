"""What Kustomize would have completed is not judged as if it were whole."""

from k8slint.engine.loading import Entry, Loaded, home_of
from k8slint.engine.tasks import Outcome
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig, format_path
from k8slint.kube.problems import Problem
from k8slint.results import NotChecked

_STRAY = "it lacks required fields and lies under a kustomization, so it is taken for a patch"


def unless_patch(stray: Loaded) -> Loaded:
    """For a file under a kustomization that none names. Kubebuilder leaves such patches in most operators."""
    is_called_patch = "patch" in "/".join(stray.name.lower().split("/")[-2:])
    for entry in stray.entries:
        if _lacks_fields(entry) or (is_called_patch and entry.obj and _may_be_partial(entry.obj)):
            patch = Loaded(stray.name)
            patch.not_checked.append(NotChecked(stray.name, _STRAY, "patch"))
            return patch
    return stray


def _lacks_fields(entry: Entry) -> bool:
    if entry.obj and entry.obj.key == "CustomResourceDefinition" and not dig(entry.obj.raw, "spec", "names"):
        return True
    return any(problem.rule == "missing-field" or problem.path[-1:] == ("$patch",) for problem in entry.problems)


def _may_be_partial(obj: KubeObject) -> bool:
    """Where no missing field tells: it is all metadata, or what it requires is not known or could not be read."""
    return obj.raw.keys() <= {"apiVersion", "kind", "metadata"} or not obj.is_served or bool(obj.unreadable)


def mark_as_part(outcome: Outcome) -> None:
    """For a part of an overlay that could not be built, which may have added a field or filled in a `$(VAR)`."""
    for part in outcome.loaded:
        part.blind_spots.append(home_of(part.name))
        for entry in part.entries:
            for problem in [problem for problem in entry.problems if _may_be_completed(entry, problem)]:
                entry.problems.remove(problem)
                reason = f"{entry.obj}: {format_path(problem.path)} may be set by an overlay that could not be built"
                part.not_checked.append(NotChecked(part.name, reason, "incomplete"))


def _may_be_completed(entry: Entry, problem: Problem) -> bool:
    value = dig(entry.obj.raw, *problem.path) if entry.obj else None
    return problem.rule == "missing-field" or (isinstance(value, str) and "$(" in value)
