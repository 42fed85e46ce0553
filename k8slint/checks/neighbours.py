"""Which of the other objects in the input an object certainly means, among copies and namesakes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from k8slint.kube.environment import Text, environment
from k8slint.kube.labels import selects
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import Json
from k8slint.kube.scope import Namesakes, Scope
from k8slint.kube.workloads import Container, Workload


def surroundings(obj: KubeObject) -> set[tuple[str, ...]]:
    """Two objects' surroundings overlap if their folders are the same, siblings, or parent and child."""
    return {obj.home.folder, obj.home.folder[:-1]}


def applied_together(one: KubeObject, other: KubeObject, scope: Scope) -> bool:
    """Whether they are of one render, or one folder of plain files. In an environment, all have the same folder."""
    return one.home.unit == other.home.unit or (not scope.ownership and one.home.folder == other.home.folder)


def deployed_together(near: KubeObject, other: KubeObject, scope: Scope) -> bool:
    """Whether `near` will meet `other`, and not a namesake from another application or environment."""
    if near.home.unit == other.home.unit or near.home.folder == other.home.folder:
        return True
    if not scope.is_complete(near) or near not in scope.find(near.key, near.name, other, near.namespace):
        return False
    if near.namespace is not None and near.namespace == other.namespace:
        return True
    are_two_applications = {near.home.folder, other.home.folder} <= scope.derived(_folders_with_workloads)
    return not are_two_applications and not surroundings(near).isdisjoint(surroundings(other))


def _folders_with_workloads(scope: Scope) -> set[tuple[str, ...]]:
    own = {obj.home.folder for obj in scope.objects if obj.pods}
    return own | scope.outer.derived(_folders_with_workloads) if scope.outer else own


def referred_to(key: str, name: str, near: KubeObject, scope: Scope) -> list[KubeObject]:
    """The copies of the object that `near` certainly means. What is said of it must hold for them all."""
    copies = scope.find(key, name, near)
    return copies if any(deployed_together(near, copy, scope) for copy in copies) else []


def variables_of(container: Container, workload: Workload, scope: Scope) -> dict[str, Text]:
    """The container's environment, with what it takes from the ConfigMaps that it certainly means."""

    def config_map(name: str) -> KubeObject | None:
        is_named = name and referred_to("ConfigMap", name, workload.obj, scope)
        return scope.find_one("ConfigMap", name, workload.obj) if is_named else None

    return environment(container, config_map)


def selected_by(selector: Json, near: KubeObject, scope: Scope) -> list[Workload]:
    """The nearest copies of the workloads that a selector matches. Empty unless one of them is certainly meant."""
    nearest = nearest_copies(
        repr((selector, near.namespace)), lambda: (each.obj for each in scope.selected(selector, near)), near, scope
    )
    found = [
        workload
        for obj in nearest
        for workload in scope.written_workloads(obj)
        if selects(selector, workload.pod.labels)
    ]
    return found if any(is_meant(workload.obj, near, scope) for workload in found) else []


def nearest_copies(
    question: str, search: Callable[[], Iterable[KubeObject]], near: KubeObject, scope: Scope
) -> list[KubeObject]:
    """The nearest copies of each object that a search finds. Many copies of a Service ask the same, so it runs once."""
    answers = scope.derived(_answers)
    if question not in answers:
        by_name: dict[tuple[str, str], list[KubeObject]] = defaultdict(list)
        for obj in dict.fromkeys(search()):
            by_name[obj.key, obj.name].append(obj)
        answers[question] = [Namesakes(group) for group in by_name.values()]
    return [obj for copies in answers[question] for obj in copies.nearest(near, None)]


def _answers(_: Scope) -> dict[str, list[Namesakes]]:
    return {}


def is_meant(selected: KubeObject, near: KubeObject, scope: Scope) -> bool:
    """Among single files, the selected workload may be a bystander, and the intended one may not have been given."""
    is_likely = near.home.unit == selected.home.unit or near.name.startswith(selected.name)
    return (is_likely or scope.is_complete(near)) and deployed_together(near, selected, scope)
