"""References to objects that are not in the input, and that teams often keep elsewhere."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.absence import is_absent
from k8slint.checks.base import Context, object_check, workload_check
from k8slint.checks.neighbours import referred_to
from k8slint.checks.references.config import generated_for, needs_of
from k8slint.checks.references.ports import is_headless
from k8slint.checks.references.products import may_be_made, may_create_secrets
from k8slint.checks.references.selectors import unmatched
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Workload

_MADE_BY_THE_CLUSTER = ("kube-root-ca.crt", "istio-ca-root-cert", "openshift-service-ca.crt")


@workload_check("missing-service-account")
def service_account(workload: Workload, context: Context) -> Iterator[Problem]:
    field = "serviceAccountName" if "serviceAccountName" in workload.pod.spec else "serviceAccount"
    name = workload.pod.spec.get(field, "")
    if name != "default" and is_absent("ServiceAccount", name, workload.obj, context.scope):
        yield Problem(
            "missing-service-account",
            (*workload.pod.spec_path, field),
            f"The input has no ServiceAccount {quoted(name)} in this namespace. Unless the cluster has it, "
            "no pod is created. Correct the name, or add the account.",
        )


@workload_check("missing-config-source")
def config_sources(workload: Workload, context: Context) -> Iterator[Problem]:
    scope, seen = context.scope, set()
    for need in needs_of(workload):
        is_new = (need.kind, need.name) not in seen and need.name not in _MADE_BY_THE_CLUSTER
        seen.add((need.kind, need.name))
        if (
            is_new
            and is_absent(need.kind, need.name, workload.obj, scope)
            and not may_be_made(need.name, workload.obj, scope)
        ):
            if "misses-generated-name" in context.options and generated_for(need.kind, need.name, workload.obj, scope):
                continue
            if need.kind == "Secret" and may_create_secrets(workload.obj, scope):
                continue
            yield Problem(
                "missing-config-source",
                need.name_path,
                f"The input has no {need.kind} {quoted(need.name)} in this namespace. Unless the cluster has it, "
                f"{need.outcome}. Correct the name, or add the {need.kind}.",
            )


@object_check("missing-headless-service", kinds=("StatefulSet",))
def headless_service(obj: KubeObject, context: Context) -> Iterator[Problem]:
    name, path = obj.spec.get("serviceName", ""), ("spec", "serviceName")
    services = referred_to("Service", name, obj, context.scope)
    outcome = "so the pods get no stable DNS names of their own"
    if services and not any(is_headless(service) for service in services):
        message = f"{services[0]} is not headless, {outcome}. Name a Service with `clusterIP: None`."
        yield Problem("missing-headless-service", path, message, (SeeAlso(("spec",), "the Service", services[0]),))
    elif is_absent("Service", name, obj, context.scope):
        message = (
            f"The input has no Service {quoted(name)} in this namespace, {outcome}. Add it, with `clusterIP: None`."
        )
        yield Problem("missing-headless-service", path, message)


@object_check("network-policy-selects-nothing", kinds=("NetworkPolicy",))
def policy_selectors(policy: KubeObject, context: Context) -> Iterator[Problem]:
    for path, selector, outcome in _pod_selectors(policy.spec):
        if found := unmatched(selector, path, policy, context.scope, outcome):
            yield Problem("network-policy-selects-nothing", path, *found)


def _pod_selectors(spec: Json) -> Iterator[tuple[FieldPath, Json, str]]:
    """Peers in other namespaces are left out."""
    yield ("spec", "podSelector"), spec.get("podSelector", {}), "the policy has no effect"
    for direction, side in (("ingress", "from"), ("egress", "to")):
        for rule_index, rule in enumerate(spec.get(direction, ())):
            for index, peer in enumerate(rule.get(side, ())):
                if "podSelector" in peer and "namespaceSelector" not in peer:
                    path = ("spec", direction, rule_index, side, index, "podSelector")
                    yield path, peer["podSelector"], "this allows no traffic"
