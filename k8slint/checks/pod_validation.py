"""What the API server refuses in pods that are known only once all objects are read.

An operator makes them from a custom resource, or admission fills them in.
"""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import CUSTOM, WORKLOADS, Context, object_check
from k8slint.kube.objects import KubeObject, PodSet
from k8slint.kube.paths import FieldPath, dig, overlap
from k8slint.kube.problems import Problem
from k8slint.kube.workloads import Workload, allows_overcommit

_OUTCOME = "the API server refuses the pods made from this"


@object_check("invalid-resource", "conflicting-fields", kinds=(WORKLOADS,))
def unfilled_gaps(obj: KubeObject, context: Context) -> Iterator[Problem]:
    """A LimitRange or a default PriorityClass may complete a pod before the server validates it."""
    if any(map(_may_rest_on_defaults, context.scope.written_workloads(obj))):
        from k8slint.kube.admission.defaults import problems_despite_defaults

        yield from problems_despite_defaults(obj, context.scope)


def _may_rest_on_defaults(workload: Workload) -> bool:
    if workload.pod.spec.get("priority") or workload.pod.spec.get("preemptionPolicy") == "Never":
        return True
    return not all(allows_overcommit(name) for container in workload.containers for name in container.requests)


@object_check("request-above-limit", "invalid-resource", "invalid-quantity", kinds=(CUSTOM,))
def refused_resources(obj: KubeObject, context: Context) -> Iterator[Problem]:
    for workload in context.scope.workloads(obj):
        if pod_set := workload.pod.pod_set:
            from k8slint.kube.operator_pods import problems_as_written

            problems = [
                *problems_as_written(_refusals(workload, context), workload),
                *_non_quantities(pod_set, context),
            ]
            # A whole pod template in the custom resource has been validated as one.
            yield from (each for each in problems if not any(overlap(each.path, pod.path) for pod in obj.pods))


def _refusals(workload: Workload, context: Context) -> list[Problem]:
    from k8slint.kube.validation.blocks import Block, Review
    from k8slint.kube.validation.resources import check_requirements

    problems: dict[FieldPath, Problem] = {}
    review = Review(workload.obj, context.version, problems, _OUTCOME)
    for container in workload.containers:
        check_requirements(Block(container.spec.get("resources", {}), (*container.path, "resources"), review))
    return list(problems.values())


def _non_quantities(pod_set: PodSet, context: Context) -> Iterator[Problem]:
    """Where the definition is at hand, its schema reports these."""
    obj = pod_set.holder
    paths = [path for path in pod_set.unreadable if len(path) > 1 and path[-2] in ("requests", "limits")]
    if not paths:
        return
    from k8slint.kube.custom.definitions import definitions_of
    from k8slint.kube.schemas.wrong_types import explain_wrong_type

    if not definitions_of(obj, context.scope) and context.json_schema(obj.api_version, obj.kind) is None:
        values = ((path, dig(obj.data, *path)) for path in paths)
        yield from (explain_wrong_type(value, "quantity", path) for path, value in values if value is not None)
