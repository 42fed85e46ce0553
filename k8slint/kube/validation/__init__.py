"""What the API server checks in code, beyond the schema, for one object on its own.

Each topic is a module of functions that take a `Block` and record what they refuse. A module is
imported when an object first needs it.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem
from k8slint.kube.validation.blocks import Block, Review
from k8slint.kube.validation.metadata import check_metadata

_CHECKS = {
    "APIService": "cluster.check_api_service",
    "ClusterRole": "rbac.check_role",
    "ClusterRoleBinding": "rbac.check_binding",
    "ConfigMap": "config_data.check_config_map",
    "CronJob": "jobs.check_cron_job",
    "CSIDriver": "storage.check_csi_driver",
    "CustomResourceDefinition": "definitions.check_definition",
    "DaemonSet": "workloads.check_daemon_set",
    "Deployment": "workloads.check_deployment",
    "Endpoints": "endpoints.check_endpoints",
    "EndpointSlice": "endpoints.check_endpoint_slice",
    "HorizontalPodAutoscaler": "autoscalers.check_autoscaler",
    "Ingress": "ingresses.check_ingress",
    "IngressClass": "ingresses.check_ingress_class",
    "Job": "jobs.check_job",
    "Lease": "cluster.check_lease",
    "LimitRange": "limit_ranges.check_limit_range",
    "MutatingWebhookConfiguration": "webhooks.check_webhooks",
    "Namespace": "cluster.check_namespace",
    "NetworkPolicy": "network_policies.check_network_policy",
    "PersistentVolume": "storage.check_persistent_volume",
    "PersistentVolumeClaim": "claims.check_claim",
    "Pod": "pods.check_pod",
    "PodDisruptionBudget": "rollouts.check_disruption_budget",
    "PodTemplate": "pods.check_pod_template",
    "PriorityClass": "cluster.check_priority_class",
    "ReplicaSet": "workloads.check_replica_set",
    "ReplicationController": "workloads.check_replication_controller",
    "ResourceQuota": "quotas.check_quota",
    "Role": "rbac.check_role",
    "RoleBinding": "rbac.check_binding",
    "RuntimeClass": "cluster.check_runtime_class",
    "Secret": "config_data.check_secret",
    "Service": "services.check_service",
    "StatefulSet": "workloads.check_stateful_set",
    "StorageClass": "storage.check_storage_class",
    "ValidatingAdmissionPolicy": "admission_policies.check_policy",
    "ValidatingAdmissionPolicyBinding": "admission_policies.check_policy_binding",
    "ValidatingWebhookConfiguration": "webhooks.check_webhooks",
}


def validate(obj: KubeObject, version: int) -> list[Problem]:
    """What the server refuses when the object is created, and when pods are made from it."""
    problems: dict[FieldPath, Problem] = {}
    root = Block(obj.data, (), Review(obj, version, problems))
    check_metadata(root)
    if obj.is_served and obj.key in _CHECKS:
        _load(_CHECKS[obj.key])(root)
    elif obj.pods:
        _load("pods.check_foreign_templates")(root)
    return [problem for problem in problems.values() if _rests_on_readable_fields(problem, obj)]


def _rests_on_readable_fields(problem: Problem, obj: KubeObject) -> bool:
    if problem.rule == "conflicting-fields":
        # A lost neighbour may be the very field that allows this one.
        parent = problem.path[:-1]
        if any(lost[:-1] == parent and dig(obj.data, *lost) is None for lost in obj.unreadable):
            return False
    return obj.is_readable(problem.path) and all(obj.is_readable(also.path) for also in problem.related)


@cache
def _load(name: str) -> Callable[[Block], None]:
    module, _, function = name.partition(".")
    check: Callable[[Block], None] = getattr(import_module(f"{__name__}.{module}"), function)
    return check
