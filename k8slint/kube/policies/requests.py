"""What the API server shows a policy when an object is created or updated, and when a pod of it is created."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import cached_property

from k8slint.kube.admission.pods import defaulted_forms, is_submitted_as_written
from k8slint.kube.cel.programs import Activation
from k8slint.kube.cel.reads import Pattern
from k8slint.kube.cel.runtime import cel_value
from k8slint.kube.custom.definitions import UnusableSchemaError, definitions_of, served_versions
from k8slint.kube.defaults import canonical_quantity, defaulted, defaulted_pod
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import FieldPath, Json, dig, overlap
from k8slint.kube.quantity import Amounts, format_quantity
from k8slint.kube.schemas.kinds import CLUSTER_SCOPED, builtin_kinds, plural_of
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import SYSTEM_PRIORITIES, Workload

NAME_LABEL = "kubernetes.io/metadata.name"
NO_NAMESPACE = "the object's namespace: give one, or pass --namespace"

_GENERATED = "xxxxx"
_FROM_CLUSTER = "a field that the cluster fills in"
_FILLED_IN = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
# For each workload, the kind that owns its pods and the labels that they get.
_CONTROLLERS = {
    "CronJob": ("Job", _JOB_LABELS),
    "DaemonSet": ("DaemonSet", ("controller-revision-hash", "pod-template-generation")),
    "Deployment": ("ReplicaSet", ("pod-template-hash",)),
    "Job": ("Job", _JOB_LABELS),
    "StatefulSet": (
        "StatefulSet",
        ("apps.kubernetes.io/pod-index", "controller-revision-hash", "statefulset.kubernetes.io/pod-name"),
    ),
}
_DEFAULT_CLASSES = {
    "Ingress": ("IngressClass", "ingressClassName", "ingressclass.kubernetes.io/is-default-class"),
    "PersistentVolumeClaim": ("StorageClass", "storageClassName", "storageclass.kubernetes.io/is-default-class"),
}
# What `helm install` adds to each object.
_HELM = {
    "labels": {"app.kubernetes.io/managed-by": "Helm"},
    "annotations": {"meta.helm.sh/release-name": _GENERATED, "meta.helm.sh/release-namespace": _GENERATED},
}
# Go writes these lists even if they are null.
_NEVER_LEFT_OUT = {"ClusterRole": ("rules",), "EndpointSlice": ("endpoints", "ports"), "Role": ("rules",)}
_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_TOKEN_VOLUME = f"kube-api-access-{_GENERATED}"
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {
        "downwardAPI": {
            "items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]
        }
    },
]


class AdmissionRequest:
    """To create `obj`, to update `old` to it, or with `workload`, to create a pod that its controller makes."""

    def __init__(
        self,
        obj: KubeObject,
        scope: Scope,
        workload: Workload | None = None,
        *,
        by_helm: bool = False,
        old: KubeObject | None = None,
    ) -> None:
        self._by_helm = by_helm
        self.old: AdmissionRequest | None = AdmissionRequest(old, scope, by_helm=by_helm) if old else None
        self.operation = "UPDATE" if old else "CREATE"
        self.obj, self.scope, self.workload = obj, scope, workload
        self.kind = "Pod" if workload else obj.kind
        self.group, _, self.version = ("v1" if workload else obj.api_version).rpartition("/")
        self.definitions = [] if workload else definitions_of(obj, scope)
        self.resource: str = (
            dig(self.definitions[0].spec, "names", "plural") if self.definitions else plural_of(self.kind)
        )
        self.is_namespaced: bool | None = bool(obj.metadata.get("namespace")) or None
        """None for a custom kind with no definition, if the object names no namespace."""
        if self.definitions:
            self.is_namespaced = self.definitions[0].spec.get("scope") != "Cluster"
        elif workload or obj.is_builtin:
            self.is_namespaced = self.kind not in CLUSTER_SCOPED
        self.namespace = obj.namespace if self.is_namespaced else None
        self.name = None if workload else obj.metadata.get("name")
        """None if it is generated."""
        self.path: FieldPath = workload.pod.path if workload else ()

    def is_served_as(self, version: str) -> bool:
        api_version = f"{self.group}/{version}".lstrip("/")
        if self.workload or self.obj.is_builtin:
            return api_version in builtin_kinds().get(self.kind, ())
        return not self.definitions or any(api_version in served_versions(crd) for crd in self.definitions)

    @cached_property
    def labels(self) -> dict[str, str]:
        if self.workload:
            added = _CONTROLLERS.get(self.obj.key, ("", ()))[1]
            return {**dict.fromkeys(added, _GENERATED), **self.workload.pod.labels}
        if self.obj.key in ("Job", "Namespace", "ReplicationController"):
            return dict(self.stored["metadata"].get("labels", {}))
        return {**self.obj.metadata.get("labels", {}), **(_HELM["labels"] if self._by_helm else {})}

    @cached_property
    def namespace_object(self) -> KubeObject | None:
        return self.scope.find_one("Namespace", self.namespace, self.obj) if self.namespace else None

    @property
    def unreadable(self) -> list[Pattern]:
        new = [("object", *lost[len(self.path) :]) for lost in self.obj.unreadable if overlap(lost, self.path)]
        return [*new, *(("oldObject", *lost) for lost in (self.old.obj.unreadable if self.old else ()))]

    @cached_property
    def stored(self) -> Json:
        """After defaulting. The server's admission plug-ins have not yet added to a pod."""
        if self.workload:
            return _made_pod(self.workload, self.labels, self.scope.version)
        data = defaulted(self.obj, self.scope.version)
        if not self.obj.is_builtin:
            data = _with_schema_defaults(self.obj, data, self.scope)
        if not self.is_namespaced:
            data["metadata"].pop("namespace", None)
        if self.obj.key == "Job" and not data["spec"]["manualSelector"]:
            generated = {label: self.obj.name if "name" in label else _GENERATED for label in _JOB_LABELS}
            template = data["spec"].setdefault("template", {}).setdefault("metadata", {})
            template["labels"] = {**generated, **template.get("labels", {})}
            if not self.obj.metadata.get("labels"):
                data["metadata"]["labels"] = template["labels"]
        for field in _NEVER_LEFT_OUT.get(self.obj.key, ()):
            data.setdefault(field, self.obj.data.get(field))
        for key, added in _HELM.items() if self._by_helm else ():
            data["metadata"][key] = {**data["metadata"].get(key, {}), **added}
        if self.obj.key == "PersistentVolumeClaim":
            data["metadata"].setdefault("finalizers", []).append("kubernetes.io/pvc-protection")
        if self.obj.key in _DEFAULT_CLASSES:
            kind, field, mark = _DEFAULT_CLASSES[self.obj.key]
            for each in self.scope.of_kind(kind):
                if dig(each.metadata, "annotations", mark) == "true":
                    data["spec"].setdefault(field, each.name)
        return data

    @cached_property
    def forms(self) -> list[Activation]:
        """Each form in which the object may reach a policy. A refusal is certain only if it holds for all."""
        objects = [self.stored]
        if self.kind == "Pod" and not self.group:
            [workload] = [self.workload] if self.workload else self.scope.workloads(self.obj)
            forms = defaulted_forms(workload, self.scope) or [workload]
            objects = [pod for form in forms for pod in _admitted_pods(self.stored, form, self.scope)]
        kind = {"group": self.group, "version": self.version, "kind": self.kind}
        resource = {"group": self.group, "version": self.version, "resource": self.resource}
        request = {"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource}
        namespace = self.name if self.obj.key == "Namespace" else self.namespace
        details = {"name": self.name, "namespace": namespace, "operation": self.operation}
        shared = {
            "oldObject": None,
            "params": None,
            "request": {**request, "dryRun": False, **{key: value for key, value in details.items() if value}},
            "namespaceObject": self._shown_namespace(),
        }
        unknown = {path: what for what, paths in self._unknown() for path in paths}
        generated = {"name": self.name or f"{self.obj.name.rstrip('-')}-{_GENERATED}"}
        named = ({**each, "metadata": {**each["metadata"], **generated}} for each in objects)
        values = [cel_value({**shared, "object": each}) for each in named]
        if self.old:
            unknown |= self._unknown_in_update(self.old)
            values = [{**each, "oldObject": old.values["object"]} for each in values for old in self.old.forms]
        return [Activation(each, unknown) for each in values]

    def _unknown_in_update(self, old: AdmissionRequest) -> dict[Pattern, str]:
        if old.obj.api_version != self.obj.api_version:
            return {("oldObject",): "the stored object in this version of its API", ("object", "status"): _FROM_CLUSTER}
        unknown = {("oldObject", *path[1:]): what for path, what in old.forms[0].unknown.items() if path[0] == "object"}
        written_later = (("status",), ("metadata", "finalizers"))
        return unknown | {(root, *path): _FROM_CLUSTER for root in ("object", "oldObject") for path in written_later}

    def _shown_namespace(self) -> Json | None:
        if self.is_namespaced is False:
            return None
        if self.namespace_object:
            return {**defaulted(self.namespace_object, self.scope.version), "status": {"phase": "Active"}}
        return {"metadata": {"name": self.namespace}}

    def _unknown(self) -> Iterator[tuple[str, list[Pattern]]]:
        yield "the authorizer, which only a cluster has", [("authorizer",)]
        yield "the user who applies the object", [("request", key) for key in ("userInfo", "options", "uid")]
        yield _FROM_CLUSTER, [(root, "metadata", key) for root in ("object", "namespaceObject") for key in _FILLED_IN]
        if not self.name:
            yield "the name that the cluster generates", [("object", "metadata", "name"), ("request", "name")]
        if self.is_namespaced is not False and not self.namespace:
            yield NO_NAMESPACE, [("namespaceObject",), ("request", "namespace"), ("object", "metadata", "namespace")]
        elif self.namespace and not self.namespace_object:
            missing = "its Namespace, which is not in the input"
            yield missing, [("namespaceObject", "metadata", key) for key in ("labels", "annotations")]
        if self.workload or self.obj.is_builtin:
            yield _FROM_CLUSTER, [("object", *path) for path in self._filled_in()]

    def _filled_in(self) -> Iterator[Pattern]:
        spec = self.stored.get("spec", {})
        if self.kind != "Pod":
            yield ("status",)
        if self.kind == "Service":
            yield from (("spec", key) for key in ("clusterIP", "clusterIPs", "ipFamilies") if key not in spec)
            if spec["type"] in ("NodePort", "LoadBalancer") and not all("nodePort" in p for p in spec.get("ports", ())):
                yield "spec", "ports", None, "nodePort"
        elif self.kind == "Job" and not spec["manualSelector"]:
            yield "spec", "selector"
        elif self.kind == "Pod":
            if "priorityClassName" in spec and _priority_class(spec, self.obj, self.scope) is None:
                yield from (("spec", "priority"), ("spec", "preemptionPolicy"))
            if "runtimeClassName" in spec:
                yield from (("spec", key) for key in ("overhead", "nodeSelector", "tolerations"))
            if self.obj.key == "DaemonSet":
                yield from (("spec", "affinity"), ("spec", "tolerations"))
            if (
                "imagePullSecrets" not in spec
                and "serviceAccountName" in spec
                and not _account(spec, self.obj, self.scope)
            ):
                yield "spec", "imagePullSecrets"


def requests_of(obj: KubeObject, scope: Scope, *, by_helm: bool, old: KubeObject | None) -> Iterator[AdmissionRequest]:
    yield AdmissionRequest(obj, scope, by_helm=by_helm, old=old)
    if obj.pods and obj.key != "Pod" and is_submitted_as_written(obj):
        yield from (AdmissionRequest(obj, scope, workload) for workload in scope.written_workloads(obj))


def _with_schema_defaults(obj: KubeObject, data: Json, scope: Scope) -> Json:
    if not definitions_of(obj, scope):
        return data
    from k8slint.kube.custom.resources import stored_resource

    try:
        return {**stored_resource(obj, scope), "metadata": data["metadata"]}
    except UnusableSchemaError:
        return data


def _made_pod(workload: Workload, labels: Json, version: int) -> Json:
    obj, template = workload.obj, workload.pod
    owner_kind = _CONTROLLERS.get(obj.key, (obj.kind,))[0]
    owner = {"apiVersion": obj.api_version, "kind": owner_kind, "name": obj.name, "uid": _GENERATED, "controller": True}
    metadata: Json = {key: template.metadata[key] for key in ("annotations", "finalizers") if key in template.metadata}
    metadata |= {"labels": labels, "generateName": f"{obj.name}-", "namespace": obj.namespace or ""}
    spec = dict(template.spec)
    if obj.key == "StatefulSet":
        claims = [dig(claim, "metadata", "name") or "" for claim in obj.spec.get("volumeClaimTemplates", ())]
        spec["volumes"] = [volume for volume in spec.get("volumes", ()) if volume.get("name") not in claims]
        spec["volumes"] += [
            {"name": name, "persistentVolumeClaim": {"claimName": f"{name}-{obj.name}-0"}} for name in claims
        ]
        spec |= {"hostname": f"{obj.name}-0", "subdomain": obj.spec.get("serviceName", "")}
    return defaulted_pod(PodTemplate((), {**metadata, "ownerReferences": [owner]}, spec), version)


def _admitted_pods(written: Json, workload: Workload, scope: Scope) -> Iterator[Json]:
    """After the plug-ins LimitRanger, Priority, DefaultTolerationSeconds and ServiceAccount."""
    pod = copy.deepcopy(written)
    spec, obj = pod["spec"], workload.obj
    pod["status"] = {"phase": "Pending", "qosClass": workload.qos}
    containers = [*spec.get("initContainers", ()), *spec.get("containers", ())]
    for container, computed in zip(containers, workload.containers, strict=True):
        _add_resources(container["resources"], computed.requests, computed.limits)
    if workload.pod_level and "resources" in spec:
        _add_resources(spec["resources"], *workload.pod_level)
    spec |= _priority_class(spec, obj, scope) or {}
    for taint in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"):
        tolerations = spec.setdefault("tolerations", [])
        if not any(
            each.get("key") in (taint, None) and each.get("effect") in ("NoExecute", None) for each in tolerations
        ):
            tolerations.append({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
    spec["serviceAccount"] = spec.setdefault("serviceAccountName", "default")
    account = _account(spec, obj, scope)
    if secrets := account and account.data.get("imagePullSecrets"):
        spec.setdefault("imagePullSecrets", secrets)
    mounts = spec.get(
        "automountServiceAccountToken", account and account.data.get("automountServiceAccountToken", True)
    )
    if mounts is not False:
        yield _with_token(copy.deepcopy(pod))
    # An account that is made elsewhere may turn the token off.
    if mounts is False or (mounts is None and spec["serviceAccountName"] != "default"):
        yield pod


def _add_resources(resources: Json, requests: Amounts, limits: Amounts) -> None:
    for side, amounts in (("requests", requests), ("limits", limits)):
        for name, amount in amounts.items():
            resources.setdefault(side, {}).setdefault(name, canonical_quantity(format_quantity(name, amount)))


def _priority_class(spec: Json, obj: KubeObject, scope: Scope) -> Json | None:
    """The fields that a pod gets from its class. None if that is not in the input."""
    fields: Json = {"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}
    if (name := spec.get("priorityClassName")) in SYSTEM_PRIORITIES:
        return {**fields, "priority": SYSTEM_PRIORITIES[name]}
    defaults = (each for each in scope.of_kind("PriorityClass") if each.data.get("globalDefault"))
    if found := scope.find_one("PriorityClass", name, obj) if name else next(defaults, None):
        policy = found.data.get("preemptionPolicy", fields["preemptionPolicy"])
        return {"priorityClassName": found.name, "priority": found.data.get("value", 0), "preemptionPolicy": policy}
    return None if name else fields


def _account(spec: Json, obj: KubeObject, scope: Scope) -> KubeObject | None:
    return scope.find_one("ServiceAccount", spec["serviceAccountName"], obj)


def _with_token(pod: Json) -> Json:
    spec = pod["spec"]
    containers = (*spec.get("initContainers", ()), *spec.get("containers", ()))
    lacking = [c for c in containers if all(m.get("mountPath") != _TOKEN_PATH for m in c.get("volumeMounts", ()))]
    for container in lacking:
        container.setdefault("volumeMounts", []).append(
            {"name": _TOKEN_VOLUME, "readOnly": True, "mountPath": _TOKEN_PATH}
        )
    if lacking:
        volume = {"name": _TOKEN_VOLUME, "projected": {"sources": _TOKEN_SOURCES, "defaultMode": 0o644}}
        spec.setdefault("volumes", []).append(volume)
    return pod
