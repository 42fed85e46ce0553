"""What the LimitRanges, ResourceQuotas and Pod Security labels in the input refuse.

Most inputs have no such policy, so each model is imported only once one is found.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from k8slint.checks.base import WORKLOADS, Context, object_check, workload_check
from k8slint.kube.labels import POD_SECURITY
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload


@workload_check("limit-range-default", "limit-range-violation", needs=("LimitRange",))
def pod_in_limit_ranges(workload: Workload, context: Context) -> Iterator[Problem]:
    if workload.limit_ranges:
        from k8slint.kube.admission.bounds import pod_problems
        from k8slint.kube.admission.defaults import default_problems

        yield from _certain(
            lambda form: [*default_problems(form, context.version), *pod_problems(form)], workload, context
        )


@object_check("limit-range-violation", kinds=("PersistentVolumeClaim", WORKLOADS), needs=("LimitRange",))
def claims_in_limit_ranges(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if limit_ranges := context.scope.policies("LimitRange", obj):
        from k8slint.kube.admission.bounds import claim_problems
        from k8slint.kube.admission.claims import claims_of
        from k8slint.kube.admission.pods import is_sound

        for limit_range in limit_ranges:
            if obj.key != "PodTemplate" and is_sound(limit_range, context.scope):
                for claim in claims_of(obj):
                    yield from claim_problems(claim, limit_range)


@workload_check("quota-needs-resources", needs=("ResourceQuota",))
def quota_demands(workload: Workload, context: Context) -> Iterator[Problem]:
    if quotas := context.scope.policies("ResourceQuota", workload.obj):
        from k8slint.kube.admission.pods import is_sound
        from k8slint.kube.admission.quota_refusals import unmet_demands

        sound = [quota for quota in quotas if is_sound(quota, context.scope)]
        yield from _certain(lambda form: unmet_demands(form, sound, context.scope), workload, context)


@object_check("quota-exceeded", needs=("ResourceQuota",))
def quota_totals(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if context.scope.policies("ResourceQuota", obj):
        from k8slint.kube.admission.quota_refusals import excesses, explain_excess

        for excess in context.scope.derived(excesses).get(obj, ()):
            yield explain_excess(excess, context.scope)


def _enforces_pod_security(scope: Scope) -> bool:
    return any(POD_SECURITY in namespace.metadata.get("labels", ()) for namespace in scope.of_kind("Namespace"))


@workload_check("pod-security-violation", needs=("Namespace",), when=_enforces_pod_security)
def pod_security(workload: Workload, context: Context) -> Iterator[Problem]:
    obj = workload.obj
    if obj.namespace and (copies := context.scope.find("Namespace", obj.namespace, obj)):
        from k8slint.kube.admission.pod_security import enforced_standard, violations
        from k8slint.kube.admission.pods import is_submitted_as_written

        standard, *others = {enforced_standard(namespace, context.version) for namespace in copies}
        if standard and not others and is_submitted_as_written(obj):
            yield from violations(obj, workload.pod, standard, copies[0])


def _certain(judge: Callable[[Workload], Iterable[Problem]], workload: Workload, context: Context) -> list[Problem]:
    """The problems of the pod's best form, so none if the server may admit it."""
    from k8slint.kube.admission.pods import defaulted_forms

    return min((list(judge(form)) for form in defaulted_forms(workload, context.scope)), key=len, default=[])
