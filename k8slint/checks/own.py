"""Shows objects, and what is computed from them, to a team's own rules."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from k8slint.checks.base import Check, Context, Unchecked
from k8slint.hints import Any
from k8slint.kube import cgroups
from k8slint.kube.cel import UndecidedError
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem
from k8slint.kube.quantity import Amounts, whole_units
from k8slint.kube.workloads import Container, Workload
from k8slint.user_rules import OwnRule


def own_check(rule_id: str, rule: OwnRule) -> Check:
    def run(obj: KubeObject, context: Context) -> Iterator[Problem | Unchecked]:
        for variables, workload, container in _subjects(rule, obj, context) if _applies(rule, obj) else ():
            try:
                for violation in rule.test(variables):
                    path = _in_manifest(rule.field or violation.path, workload, container)
                    yield Problem(rule_id, path, f"{rule.message} {violation.reason}".lstrip())
            except UndecidedError as cause:
                yield Unchecked("cel", f"the rule {rule_id} {cause}")

    return Check((rule_id,), None, run, is_own=True)


def _applies(rule: OwnRule, obj: KubeObject) -> bool:
    if rule.kinds and obj.kind not in rule.kinds and f"{obj.kind}.{obj.group}" not in rule.kinds:
        return False
    return not rule.namespaces or any(obj.namespace and fnmatchcase(obj.namespace, each) for each in rule.namespaces)


def _subjects(
    rule: OwnRule, obj: KubeObject, context: Context
) -> Iterator[tuple[dict[str, Any], Workload | None, Container | None]]:
    if rule.subject == "object":
        yield {"object": obj.data}, None, None
        return
    for workload in context.scope.written_workloads(obj):
        variables = {"object": obj.data, "pod": _pod(workload)}
        if rule.subject == "pod":
            yield variables, workload, None
        else:
            for container, shown in zip(workload.containers, variables["pod"]["containers"], strict=True):
                yield {**variables, "container": shown}, workload, container


def _pod(workload: Workload) -> Json:
    requests, limits = workload.charged
    return {
        "metadata": workload.pod.metadata,
        "spec": workload.pod.spec,
        "replicas": workload.replicas,
        "qos_class": workload.qos,
        "requests": _numbers(requests),
        "limits": _numbers(limits),
        "containers": [_container(workload, container) for container in workload.containers],
    }


def _container(workload: Workload, container: Container) -> Json:
    kernel = cgroups.kernel_settings(workload, container)
    return {
        **container.spec,
        "role": container.role,
        "requests": _numbers(container.requests),
        "limits": _numbers(container.limits),
        "cpu_weight": cgroups.cpu_weight(kernel.cpu_shares),
        **kernel._asdict(),
    }


def _numbers(amounts: Amounts) -> dict[str, int]:
    return {name: amount if name == "cpu" else whole_units(amount) for name, amount in amounts.items()}


def _in_manifest(path: FieldPath, workload: Workload | None, container: Container | None) -> FieldPath:
    """A computed value has no line, so its finding goes to what it is computed from."""
    if workload is None:
        return path
    if container is None and len(path) > 1 and path[0] == "containers" and path[1] in range(len(workload.containers)):
        container, path = workload.containers[int(path[1])], path[2:]
    if container:
        return (*container.path, *(("resources", *path) if path[:1] in (("requests",), ("limits",)) else path))
    if path[:1] == ("replicas",):
        return (*workload.pod.path[:-1], "replicas")
    return (*workload.pod.path, *(path if path[:1] in (("metadata",), ("spec",)) else ("spec", "containers")))
