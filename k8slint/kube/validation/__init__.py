"""What the API server checks in code, beyond the schema, for one object on its own.

Each topic is a module of functions that take a `Block` and record what they refuse. A module is
imported when an object first needs it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem
from k8slint.kube.validation.blocks import AdmissionDefaults, Block, Review
from k8slint.kube.validation.metadata import check_metadata


def validate(obj: KubeObject, version: int, defaults: AdmissionDefaults | None = None) -> list[Problem]:
    """What the server refuses when the object is created, and when pods are made from it.

    Without `defaults`, a gap that admission may fill is passed over.
    """
    problems: dict[FieldPath, Problem] = {}
    root = Block(obj.data, (), Review(obj, version, problems, defaults=defaults, is_pod=obj.key == "Pod"))
    check_metadata(root)
    if obj.is_served and (check := _check_of(obj.key)):
        check(root)
    elif obj.pods:
        from k8slint.kube.validation.pods import check_foreign_templates

        check_foreign_templates(root)
    return [problem for problem in problems.values() if _rests_on_readable_fields(problem, obj)]


def _rests_on_readable_fields(problem: Problem, obj: KubeObject) -> bool:
    if problem.rule == "conflicting-fields":
        # A lost neighbour may be the very field that allows this one.
        parent = problem.path[:-1]
        if any(lost[:-1] == parent and dig(obj.data, *lost) is None for lost in obj.unreadable):
            return False
    return obj.is_readable(problem.path) and all(obj.is_readable(also.path) for also in problem.related)


@cache
def _check_of(kind: str) -> Callable[[Block], None] | None:  # noqa: C901
    check: Callable[[Block], None] | None = None
    match kind:
        case "APIService":
            from k8slint.kube.validation.cluster import check_api_service as check
        case "ClusterRole" | "Role":
            from k8slint.kube.validation.rbac import check_role as check
        case "ClusterRoleBinding" | "RoleBinding":
            from k8slint.kube.validation.rbac import check_binding as check
        case "ConfigMap":
            from k8slint.kube.validation.config_data import check_config_map as check
        case "CronJob":
            from k8slint.kube.validation.jobs import check_cron_job as check
        case "CSIDriver":
            from k8slint.kube.validation.storage import check_csi_driver as check
        case "CustomResourceDefinition":
            from k8slint.kube.validation.definitions import check_definition as check
        case "DaemonSet":
            from k8slint.kube.validation.workloads import check_daemon_set as check
        case "Deployment":
            from k8slint.kube.validation.workloads import check_deployment as check
        case "Endpoints":
            from k8slint.kube.validation.endpoints import check_endpoints as check
        case "EndpointSlice":
            from k8slint.kube.validation.endpoints import check_endpoint_slice as check
        case "HorizontalPodAutoscaler":
            from k8slint.kube.validation.autoscalers import check_autoscaler as check
        case "Ingress":
            from k8slint.kube.validation.ingresses import check_ingress as check
        case "IngressClass":
            from k8slint.kube.validation.ingresses import check_ingress_class as check
        case "Job":
            from k8slint.kube.validation.jobs import check_job as check
        case "Lease":
            from k8slint.kube.validation.cluster import check_lease as check
        case "LimitRange":
            from k8slint.kube.validation.limit_ranges import check_limit_range as check
        case "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration":
            from k8slint.kube.validation.webhooks import check_webhooks as check
        case "Namespace":
            from k8slint.kube.validation.cluster import check_namespace as check
        case "NetworkPolicy":
            from k8slint.kube.validation.network_policies import check_network_policy as check
        case "PersistentVolume":
            from k8slint.kube.validation.storage import check_persistent_volume as check
        case "PersistentVolumeClaim":
            from k8slint.kube.validation.claims import check_claim as check
        case "Pod":
            from k8slint.kube.validation.pods import check_pod as check
        case "PodDisruptionBudget":
            from k8slint.kube.validation.rollouts import check_disruption_budget as check
        case "PodTemplate":
            from k8slint.kube.validation.pods import check_pod_template as check
        case "PriorityClass":
            from k8slint.kube.validation.cluster import check_priority_class as check
        case "ReplicaSet":
            from k8slint.kube.validation.workloads import check_replica_set as check
        case "ReplicationController":
            from k8slint.kube.validation.workloads import check_replication_controller as check
        case "ResourceQuota":
            from k8slint.kube.validation.quotas import check_quota as check
        case "RuntimeClass":
            from k8slint.kube.validation.cluster import check_runtime_class as check
        case "Secret":
            from k8slint.kube.validation.config_data import check_secret as check
        case "Service":
            from k8slint.kube.validation.services import check_service as check
        case "StatefulSet":
            from k8slint.kube.validation.workloads import check_stateful_set as check
        case "StorageClass":
            from k8slint.kube.validation.storage import check_storage_class as check
        case "ValidatingAdmissionPolicy":
            from k8slint.kube.validation.admission_policies import check_policy as check
        case "ValidatingAdmissionPolicyBinding":
            from k8slint.kube.validation.admission_policies import check_policy_binding as check
    return check
