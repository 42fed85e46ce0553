"""Two definitions of one object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from k8slint.checks.base import Context, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope

_SHARED_BY_VARIANTS = 3


@object_check("duplicate-object")
def duplicate(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if context.scope.has_namesake(obj) and (earlier := context.scope.derived(_earlier_definitions).get(obj)):
        outcome = (
            "Remove one."
            if earlier.raw == obj.raw
            else "The one applied last replaces the other. Rename or remove one."
        )
        yield Problem(
            "duplicate-object",
            ("metadata", "name"),
            f"{obj} is defined twice. {outcome}",
            related=(SeeAlso(("metadata", "name"), "the other definition", earlier),),
        )


def _earlier_definitions(scope: Scope) -> dict[KubeObject, KubeObject]:
    """Files of one folder are applied together, but only a namespace makes it certain that they then collide.

    Equal copies in separate files, which let each file be applied alone, do no harm.
    """
    first: dict[tuple[object, ...], KubeObject] = {}
    earlier = {}
    repeats_by_unit: dict[object, dict[KubeObject, KubeObject]] = defaultdict(dict)
    for obj in filter(scope.has_namesake, scope.objects):
        metadata, (folder, unit) = obj.metadata, obj.home
        if not metadata.get("name") or (scope.ownership and obj.key == "Application.argoproj.io"):
            continue
        hook = dig(metadata, "annotations", "helm.sh/hook")
        in_unit = first.setdefault((obj.key, obj.namespace, obj.name, hook, unit), obj)
        in_folder = first.setdefault((obj.key, obj.namespace, obj.name, hook, folder), obj)
        if in_unit is not obj:
            earlier[obj] = in_unit
        elif in_folder is not obj and not scope.ownership:
            repeats_by_unit[unit][obj] = in_folder
    for repeats in repeats_by_unit.values():
        # A file that repeats this much is another release or variant of a bundle, and only one gets applied.
        if len(repeats) < _SHARED_BY_VARIANTS:
            earlier |= {
                obj: old for obj, old in repeats.items() if obj.metadata.get("namespace") and old.raw != obj.raw
            }
    return earlier
