"""Which workloads the Services, disruption budgets and network policies of a scope select."""

from __future__ import annotations

from collections.abc import Iterable

from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import Json
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload


def is_behind_service(workload: Workload, scope: Scope) -> bool:
    return workload in scope.derived(_behind_services)


def has_budget(workload: Workload, scope: Scope) -> bool:
    return workload in scope.derived(_under_budgets)


def has_network_policy(workload: Workload, scope: Scope) -> bool:
    return workload in scope.derived(_under_network_policies)


def _behind_services(scope: Scope) -> set[Workload]:
    services = (obj for obj in scope.of_kind("Service") if obj.spec.get("selector"))
    return _covered(scope, ((obj, {"matchLabels": obj.spec["selector"]}) for obj in services))


def _under_budgets(scope: Scope) -> set[Workload]:
    budgets = (obj for obj in scope.of_kind("PodDisruptionBudget") if "selector" in obj.spec)
    return _covered(scope, ((obj, obj.spec["selector"]) for obj in budgets))


def _under_network_policies(scope: Scope) -> set[Workload]:
    return _covered(scope, ((obj, obj.spec.get("podSelector", {})) for obj in scope.of_kind("NetworkPolicy")))


def _covered(scope: Scope, selectors: Iterable[tuple[KubeObject, Json]]) -> set[Workload]:
    return set(scope.selected_by_any([(selector, obj.namespace) for obj, selector in selectors]))
