"""What pods, claims and other objects charge to a ResourceQuota.

A usage is keyed as `spec.hard` is (`requests.cpu`, `count/services`) and is in thousandths, counts too.
`scope.policies("ResourceQuota", obj)` gives the quotas that govern an object.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from k8slint.kube.admission.claims import Claim, default_storage_classes, pod_claims
from k8slint.kube.admission.pods import default_priority_classes
from k8slint.kube.labels import meets
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import Json, dig
from k8slint.kube.pod_templates import PREFERRED, REQUIRED
from k8slint.kube.quantity import UNIT, Amounts, parse_amounts, whole_units
from k8slint.kube.schemas.kinds import plural_of
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload

_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_COUNTED_BY_PLAIN_NAME = ("ConfigMap", "ReplicationController", "ResourceQuota", "Secret", "Service")
_MAKES = {"Deployment": "count/replicasets.apps"}


def hard_limits(quota: KubeObject) -> Amounts:
    return parse_amounts(quota.spec.get("hard", {}))


def _total(usages: Iterable[Amounts]) -> Amounts:
    summed: Amounts = {}
    for usage in usages:
        for name, amount in usage.items():
            summed[name] = summed.get(name, 0) + amount
    return summed


def replica_charge(quota: KubeObject, workload: Workload, scope: Scope) -> Amounts:
    """What each replica charges to this quota: its pod and its own claims, as far as the quota's scopes match."""
    claims = pod_claims(workload.obj, workload.pod)
    usages = [_claim_usage(claim, scope) for claim in claims if _matches_claim(quota, claim)]
    return _total([_pod_usage(workload), *usages] if matches_pod(quota, workload, scope) else usages)


def object_charge(quota: KubeObject, obj: KubeObject, scope: Scope) -> Amounts:
    """What an object charges to this quota once, whatever its replicas. A Pod counts as a replica instead."""
    if obj.key == "PersistentVolumeClaim":
        claim = Claim((), obj.metadata, obj.spec)
        return _claim_usage(claim, scope) if _matches_claim(quota, claim) else {}
    return {} if obj.key == "Pod" or any(_requirements(quota)) else _object_usage(obj)


def _pod_usage(workload: Workload) -> Amounts:
    requests, limits = workload.charged
    usage = {"pods": UNIT, "count/pods": UNIT}
    for name, amount in requests.items():
        usage[f"requests.{name}"] = amount
        if name in _COMPUTE or name.startswith("hugepages-"):
            usage[name] = amount
    return usage | {f"limits.{name}": limits[name] for name in _COMPUTE if name in limits}


def _claim_usage(claim: Claim, scope: Scope) -> Amounts:
    usage = {"persistentvolumeclaims": UNIT, "requests.storage": whole_units(claim.requests.get("storage", 0)) * UNIT}
    storage_class = scope.derived(_default_storage_class) if claim.storage_class is None else claim.storage_class
    if storage_class:
        usage |= {f"{storage_class}.storageclass.storage.k8s.io/{name}": amount for name, amount in usage.items()}
    return usage | {"count/persistentvolumeclaims": UNIT}


def _object_usage(obj: KubeObject) -> Amounts:
    """For any namespaced object but a Pod or a claim."""
    plural = plural_of(obj.kind)
    usage = {f"count/{plural}.{obj.group}".rstrip("."): UNIT}
    if obj.key in _COUNTED_BY_PLAIN_NAME:
        usage[plural] = UNIT
    if obj.key in _MAKES:
        usage[_MAKES[obj.key]] = UNIT
    if obj.key == "Service":
        usage["services.loadbalancers"] = UNIT * (obj.spec.get("type") == "LoadBalancer")
        usage["services.nodeports"] = UNIT * _node_ports(obj.spec)
    return usage


def matches_pod(quota: KubeObject, workload: Workload, scope: Scope) -> bool:
    """Whether the pod lies in all of the quota's scopes."""
    return all(_pod_in_scope(requirement, workload, scope) for requirement in _requirements(quota))


def _matches_claim(quota: KubeObject, claim: Claim) -> bool:
    return all(
        requirement.get("scopeName") == "VolumeAttributesClass"
        and _class_matches(requirement, claim.spec.get("volumeAttributesClassName"))
        for requirement in _requirements(quota)
    )


def _requirements(quota: KubeObject) -> Iterator[Json]:
    yield from ({"scopeName": name, "operator": "Exists"} for name in quota.spec.get("scopes", ()))
    yield from quota.spec.get("scopeSelector", {}).get("matchExpressions", ())


def _pod_in_scope(requirement: Json, workload: Workload, scope: Scope) -> bool:
    spec = workload.pod.spec
    match name := str(requirement.get("scopeName")):
        case "Terminating" | "NotTerminating":
            return ("activeDeadlineSeconds" in spec) == (name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return (workload.qos == "BestEffort") == (name == "BestEffort")
        case "PriorityClass":
            return _class_matches(requirement, spec.get("priorityClassName") or scope.derived(_default_priority_class))
        case "CrossNamespacePodAffinity":
            return any(term.get("namespaces") or "namespaceSelector" in term for term in _pod_affinity_terms(spec))
    return False


def _class_matches(requirement: Json, name: str | None) -> bool:
    return meets(name or None, requirement.get("operator", ""), requirement.get("values", ()))


def _pod_affinity_terms(spec: Json) -> Iterator[Json]:
    for side in ("podAffinity", "podAntiAffinity"):
        affinity = dig(spec, "affinity", side) or {}
        yield from affinity.get(REQUIRED, ())
        for weighted in affinity.get(PREFERRED, ()):
            yield weighted.get("podAffinityTerm", {})


def _node_ports(service: Json) -> int:
    ports = service.get("ports", ())
    if service.get("type") == "LoadBalancer" and not service.get("allocateLoadBalancerNodePorts", True):
        return sum(bool(port.get("nodePort")) for port in ports)
    return len(ports) if service.get("type") in ("NodePort", "LoadBalancer") else 0


def _default_priority_class(scope: Scope) -> str | None:
    return _only_name(default_priority_classes(scope))


def _default_storage_class(scope: Scope) -> str | None:
    return _only_name(default_storage_classes(scope))


def _only_name(classes: list[KubeObject]) -> str | None:
    names = {obj.name for obj in classes}
    return names.pop() if len(names) == 1 else None
