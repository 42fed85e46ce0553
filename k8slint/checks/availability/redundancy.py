"""Whether a service outlasts the loss of a pod or a node."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.absence import is_all_seen
from k8slint.checks.availability.exclusive import exclusive_claims
from k8slint.checks.base import Context, object_check, workload_check
from k8slint.checks.coverage import has_budget, is_behind_service
from k8slint.checks.pods import declared_ports
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.scaling import HPA, autoscaler_of, least_replicas, most_replicas
from k8slint.kube.wording import counted, listed, quoted
from k8slint.kube.workloads import Workload

_STATELESS = ("Deployment", "Rollout.argoproj.io", "DeploymentConfig.apps.openshift.io")
_REPLICATED = (*_STATELESS, "StatefulSet")


@workload_check("too-few-replicas")
def replica_count(workload: Workload, context: Context) -> Iterator[Problem]:
    obj, scope, replicas = workload.obj, context.scope, workload.replicas
    minimum = context.options["too-few-replicas"]["minimum"]
    if obj.key not in _STATELESS or not replicas or replicas >= minimum or autoscaler_of(obj, scope):
        return
    if "replicas" not in obj.spec and not is_all_seen(obj, scope):
        return
    is_singleton = dig(obj.spec, "strategy", "type") == "Recreate" or any(exclusive_claims(workload, scope))
    if not is_singleton and (is_behind_service(workload, scope) or not scope.is_complete(obj)):
        yield Problem("too-few-replicas", ("spec", "replicas"), _too_few("This workload runs", replicas, minimum))


@object_check("too-few-replicas", kinds=(HPA,))
def autoscaler_minimum(scaler: KubeObject, context: Context) -> Iterator[Problem]:
    least, minimum = scaler.spec.get("minReplicas", 1), context.options["too-few-replicas"]["minimum"]
    if 0 < least < minimum:
        yield Problem(
            "too-few-replicas", ("spec", "minReplicas"), _too_few("This autoscaler scales down to", least, minimum)
        )


def _too_few(subject: str, replicas: int, minimum: float) -> str:
    outcome = "is an outage" if replicas == 1 else f"leaves only {replicas - 1}"
    return f"{subject} {counted(replicas, 'replica')}, so a crash or a node drain {outcome}. Keep at least {minimum:g}."


@object_check("autoscaler-without-room", kinds=(HPA,))
def autoscaler_room(scaler: KubeObject, _: Context) -> Iterator[Problem]:
    least = scaler.spec.get("minReplicas", 1)
    if least == scaler.spec.get("maxReplicas") and scaler.is_readable(("spec", "minReplicas")):
        message = f"The minimum and the maximum are both {least}, so this never scales. Raise `maxReplicas`."
        yield Problem("autoscaler-without-room", ("spec", "maxReplicas"), message)


@workload_check("replicas-not-spread")
def spread(workload: Workload, context: Context) -> Iterator[Problem]:
    """Any mechanism and any topology key will do."""
    spec = workload.pod.spec
    replicas = most_replicas(workload, context.scope) or 0
    if workload.obj.key not in _REPLICATED or replicas < 2:
        return
    if spec.get("topologySpreadConstraints") or any((dig(spec, "affinity", "podAntiAffinity") or {}).values()):
        return
    if not any(port.get("hostPort") or spec.get("hostNetwork") for _, port in declared_ports(workload)):
        yield Problem(
            "replicas-not-spread",
            (*workload.pod.spec_path, "topologySpreadConstraints"),
            "The scheduler may put all replicas on one node, and they then fail together. "
            "Add `topologySpreadConstraints` or a `podAntiAffinity`.",
        )


@workload_check("recreate-strategy")
def strategy(workload: Workload, context: Context) -> Iterator[Problem]:
    """A single replica is taken for one that must not run twice."""
    obj, scope = workload.obj, context.scope
    if obj.key != "Deployment" or dig(obj.spec, "strategy", "type") != "Recreate":
        return
    if (most_replicas(workload, scope) or 0) > 1 and is_behind_service(workload, scope):
        path = ("spec", "strategy", "type")
        message = "Each rollout stops all pods before it starts new ones, so their Service is down. Use RollingUpdate."
        yield Problem("recreate-strategy", path, message, fix=set_value(path, "RollingUpdate"))


@workload_check("missing-disruption-budget")
def budget_coverage(workload: Workload, context: Context) -> Iterator[Problem]:
    obj, scope = workload.obj, context.scope
    replicas = least_replicas(workload, scope) or 0
    if obj.key in _REPLICATED and replicas > 1 and is_all_seen(obj, scope) and not has_budget(workload, scope):
        yield Problem(
            "missing-disruption-budget",
            ("metadata", "name"),
            f"No PodDisruptionBudget selects these pods, so node drains can evict all {replicas} at once. "
            "Add one with `maxUnavailable: 1`.",
        )


@object_check("unhealthy-pods-block-drain", kinds=("PodDisruptionBudget",))
def unhealthy_policy(budget: KubeObject, _: Context) -> Iterator[Problem]:
    if "unhealthyPodEvictionPolicy" not in budget.spec:
        path = ("spec", "unhealthyPodEvictionPolicy")
        yield Problem(
            "unhealthy-pods-block-drain",
            path,
            "While too few pods are ready, even the crashing ones cannot be evicted, and drains hang. "
            "Set `unhealthyPodEvictionPolicy: AlwaysAllow`.",
            fix=set_value(path, "AlwaysAllow"),
        )


@workload_check("missing-priority-class")
def priority(workload: Workload, context: Context) -> Iterator[Problem]:
    name, path = workload.pod.spec.get("priorityClassName"), (*workload.pod.spec_path, "priorityClassName")
    accepted = context.options["missing-priority-class"]["accepted"]
    if name and accepted and name not in accepted:
        message = f"{quoted(name)} is not an accepted priority class. Use {listed(map(quoted, accepted), 'or')}."
        yield Problem("missing-priority-class", path, message)
    elif not name and is_verbatim(workload.obj):
        classes = context.scope.of_kind("PriorityClass")
        if not any(obj.data.get("globalDefault") for obj in classes):
            message = (
                "These pods have priority 0, so any pod with a higher one can preempt them. Set `priorityClassName`."
            )
            yield Problem("missing-priority-class", path, message)
