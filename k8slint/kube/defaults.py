"""Built-in objects as the API server holds them: with its defaults, and in its one spelling of each value.

What only a cluster can know is not added: `status`, the uid and the times, a Service's addresses and node ports, and
the selector that a Job gets from its uid. Nor is what admission plug-ins add to a Pod.
"""

from __future__ import annotations

import base64
from collections.abc import Callable

from k8slint.hints import Any
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import Json, dig
from k8slint.kube.pod_templates import PREFERRED, REQUIRED
from k8slint.kube.quantity import UNIT, parse_quantity, suffix_of
from k8slint.kube.schemas.kinds import find_kind
from k8slint.kube.schemas.table import fields, is_struct

_RBAC = "rbac.authorization.k8s.io"
_FILE_MODE = {"defaultMode": 0o644}
_TCP = {"protocol": "TCP"}
_RBD = {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}
_SCALE_IO = {"storageMode": "ThinProvisioned", "fsType": "xfs"}
_CONTAINER = {"resources": {}, "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_MATCH = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = {**_MATCH, "failurePolicy": "Fail", "timeoutSeconds": 10}

# By type. An empty mapping stands for a struct that Go cannot leave out, and gets the defaults of its own type.
_DEFAULTS: dict[str, Json] = {
    "AzureDiskVolumeSource": {"cachingMode": "ReadWrite", "fsType": "ext4", "kind": "Shared", "readOnly": False},
    "CSIDriverSpec": {
        "attachRequired": True,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "podInfoOnMount": False,
        "requiresRepublish": False,
        "seLinuxMount": False,
        "storageCapacity": False,
        "volumeLifecycleModes": ["Persistent"],
    },
    "ConfigMapVolumeSource": _FILE_MODE,
    "Container": _CONTAINER,
    "ContainerPort": _TCP,
    "CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "failedJobsHistoryLimit": 1,
        "successfulJobsHistoryLimit": 3,
        "suspend": False,
    },
    "CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
    "DaemonSetSpec": {"revisionHistoryLimit": 10, "updateStrategy": {}},
    "DaemonSetUpdateStrategy": {"type": "RollingUpdate"},
    "DeploymentSpec": {"progressDeadlineSeconds": 600, "replicas": 1, "revisionHistoryLimit": 10, "strategy": {}},
    "DeploymentStrategy": {"type": "RollingUpdate"},
    "DownwardAPIVolumeSource": _FILE_MODE,
    "Endpoint": {"conditions": {}},
    "EndpointPort": _TCP,
    "EphemeralContainer": _CONTAINER,
    "FileKeySelector": {"optional": False},
    "GRPCAction": {"service": ""},
    "HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "HorizontalPodAutoscalerSpec": {"minReplicas": 1},
    "HostPathVolumeSource": {"type": ""},
    "ISCSIPersistentVolumeSource": {"iscsiInterface": "default", "lun": 0},
    "ISCSIVolumeSource": {"iscsiInterface": "default", "lun": 0},
    "IngressClassParametersReference": {"scope": "Cluster"},
    "JobTemplateSpec": {"metadata": {}},
    "MatchResources": _MATCH,
    "MutatingWebhook": {**_WEBHOOK, "reinvocationPolicy": "Never"},
    "NamedRuleWithOperations": {"scope": "*"},
    "NetworkPolicyPort": _TCP,
    "NetworkPolicySpec": {"podSelector": {}},
    "ObjectFieldSelector": {"apiVersion": "v1"},
    "PersistentVolumeClaimSpec": {"resources": {}, "volumeMode": "Filesystem"},
    "PersistentVolumeClaimTemplate": {"metadata": {}},
    "PersistentVolumeSpec": {"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"},
    "PodFailurePolicyOnPodConditionsPattern": {"status": "True"},
    "PodSpec": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    },
    "PodTemplateSpec": {"metadata": {}},
    "PriorityClass": {"preemptionPolicy": "PreemptLowerPriority", "value": 0},
    "Probe": {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "ProjectedVolumeSource": _FILE_MODE,
    "RBDPersistentVolumeSource": _RBD,
    "RBDVolumeSource": _RBD,
    "ReplicaSetSpec": {"replicas": 1},
    "ReplicationControllerSpec": {"replicas": 1},
    "ResourceFieldSelector": {"divisor": "0"},
    "RoleRef": {"apiGroup": _RBAC},
    "RollingUpdateDaemonSet": {"maxSurge": 0, "maxUnavailable": 1},
    "RollingUpdateDeployment": {"maxSurge": "25%", "maxUnavailable": "25%"},
    "RollingUpdateStatefulSetStrategy": {"partition": 0},
    "RuleWithOperations": {"scope": "*"},
    "ScaleIOPersistentVolumeSource": _SCALE_IO,
    "ScaleIOVolumeSource": _SCALE_IO,
    "Secret": {"type": "Opaque"},
    "SecretVolumeSource": _FILE_MODE,
    "ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "ServicePort": _TCP,
    "ServiceReference": {"port": 443},
    "ServiceSpec": {"sessionAffinity": "None", "type": "ClusterIP"},
    "SleepAction": {"seconds": 0},
    "StatefulSetOrdinals": {"start": 0},
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
    "StatefulSetSpec": {
        "persistentVolumeClaimRetentionPolicy": {},
        "podManagementPolicy": "OrderedReady",
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "serviceName": "",
        "updateStrategy": {},
    },
    "StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "TokenRequest": {"audience": ""},
    "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "ValidatingWebhook": _WEBHOOK,
}
# Go keeps no difference between a zero value and an absent one, except behind a pointer. Most flags and numbers
# are pointers, and most strings are not.
_PLAIN_FLAGS_AND_NUMBERS = frozenset(
    """
    chapAuthDiscovery chapAuthSession deprecated failureThreshold generation globalDefault
    healthCheckNodePort hostIPC hostNetwork hostPID hostPort initialDelaySeconds insecureSkipTLSVerify minReadySeconds
    nodePort number paused periodSeconds preserveUnknownFields publishNotReadyAddresses readOnly sslEnabled stdin
    stdinOnce successThreshold targetPort timeoutSeconds tty unschedulable
    """.split()  # noqa: SIM905
)
_KEPT_WHEN_EMPTY = frozenset(
    """
    CSIVolumeSource.fsType CSIVolumeSource.readOnly EndpointPort.appProtocol HTTPHeader.value
    IngressSpec.ingressClassName LocalVolumeSource.fsType PersistentVolumeClaimSpec.storageClassName
    PersistentVolumeClaimSpec.volumeAttributesClassName PodDNSConfigOption.value Sysctl.value
    TypedLocalObjectReference.apiGroup TypedObjectReference.apiGroup LeaseSpec.holderIdentity
    """.split()  # noqa: SIM905
)
_SET_BY_SERVER = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
_AUTOSCALING_PERIOD = 15


def defaulted(obj: KubeObject, version: int) -> Json:
    """A copy of the object's data, as the server would store it. Of a custom resource, only `metadata` changes."""
    kind = find_kind(obj.api_version, obj.kind, version)
    if kind is None:
        data = {**obj.data, "metadata": _stored(obj.metadata, "meta.v1.ObjectMeta", version)}
    else:
        empty: Json = {key: {} for key in ("metadata", "spec") if key in fields(kind.type_name, version)}
        data = _stored({**empty, **obj.data}, kind.type_name, version)
        data.pop("status", None)
        if complete := _BY_KIND.get(obj.key):
            complete(data)
    metadata = {key: value for key, value in data.get("metadata", {}).items() if key not in _SET_BY_SERVER}
    metadata.pop("namespace", None)
    return {**data, "metadata": {**metadata, "namespace": obj.namespace} if obj.namespace else metadata}


def defaulted_pod(template: PodTemplate, version: int) -> Json:
    """The Pod that is made from a template. A Pod gets a few defaults that a template does not."""
    written = {"apiVersion": "v1", "kind": "Pod", "metadata": template.metadata, "spec": template.spec}
    pod: Json = _stored(written, "core.v1.Pod", version)
    _pod(pod)
    return pod


def canonical_quantity(text: str) -> str:
    """As the server writes it: `0.5` is `500m`, and `1024Mi` is `1Gi`."""
    amount, suffix = parse_quantity(text), suffix_of(text)
    if amount == 0:
        return "0"
    if suffix.endswith("i") and amount % UNIT == 0 and abs(amount) >= 1024 * UNIT:
        amount, step, suffixes = amount // UNIT, 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
    elif len(suffix) > 1 and suffix[0] in "eE" and suffix != "Ei":
        step, suffixes = 1000, [f"e{power}" if power else "" for power in range(-3, 19, 3)]
    else:
        step, suffixes = 1000, ["m", "", "k", "M", "G", "T", "P", "E"]
    while amount % step == 0 and len(suffixes) > 1:
        amount, suffixes = amount // step, suffixes[1:]
    return f"{amount}{suffixes[0]}"


def _stored(value: Any, type_name: str, version: int) -> Any:
    if type_name == "quantity":
        return canonical_quantity(value)
    if type_name[0] == "[":
        return [_stored(item, type_name[2:], version) for item in value]
    if type_name[0] == "{":
        return {key: _stored(item, type_name[2:], version) for key, item in value.items()}
    if not is_struct(type_name):
        return value
    types, name = fields(type_name, version), type_name.rpartition(".")[2]
    written = {key: item for key, item in value.items() if item or _is_kept(name, key, types[key])}
    struct = {**_DEFAULTS.get(name, {}), **written}
    if complete := _BY_TYPE.get(name):
        complete(struct)
    return {key: _stored(item, types[key], version) for key, item in struct.items() if key in types}


def _is_kept(owner: str, key: str, type_name: str) -> bool:
    """Whether the zero value of a field differs from its absence."""
    if is_struct(type_name) or type_name == "any" or f"{owner}.{key}" in _KEPT_WHEN_EMPTY:
        return True
    return type_name in ("bool", "int32", "int64", "int-or-string") and key not in _PLAIN_FLAGS_AND_NUMBERS


# Defaults that depend on other fields. These get a struct's own copy, and must not change what lies deeper in it.


def _pull_policy(image: str) -> str:
    name, _, digest = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if image and (tag == "latest" or not (tag or digest)) else "IfNotPresent"


def _container(container: Json) -> None:
    container.setdefault("imagePullPolicy", _pull_policy(container.get("image", "")))


def _image_volume(source: Json) -> None:
    source.setdefault("pullPolicy", _pull_policy(source.get("reference", "")))


def _pod_spec(spec: Json) -> None:
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def _volume(volume: Json) -> None:
    if volume.keys() <= {"name"}:
        volume["emptyDir"] = {}


def _rolling_strategy(strategy: Json) -> None:
    if strategy["type"] == "RollingUpdate":
        strategy.setdefault("rollingUpdate", {})


def _stateful_strategy(strategy: Json) -> None:
    if "type" not in strategy:
        strategy["type"] = "RollingUpdate"
        strategy.setdefault("rollingUpdate", {})


def _stateful_set_spec(spec: Json) -> None:
    if claims := spec.get("volumeClaimTemplates"):
        envelope = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Pending"}}
        spec["volumeClaimTemplates"] = [{"metadata": {}, "spec": {}, **claim, **envelope} for claim in claims]


def _service_port(port: Json) -> None:
    port.setdefault("targetPort", port.get("port", 0))


def _service_spec(spec: Json) -> None:
    if spec["sessionAffinity"] == "ClientIP":
        timeout = dig(spec, "sessionAffinityConfig", "clientIP", "timeoutSeconds") or 10800
        spec["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": timeout}}
    else:
        spec.pop("sessionAffinityConfig", None)
    if spec["type"] in ("NodePort", "LoadBalancer") or (spec["type"] == "ClusterIP" and "externalIPs" in spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec["type"] == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)
    if spec["type"] != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")
        is_manual = spec.get("clusterIP") == "None" and "selector" not in spec
        spec.setdefault("ipFamilyPolicy", "RequireDualStack" if is_manual else "SingleStack")
    if "clusterIP" in spec:
        spec.setdefault("clusterIPs", [spec["clusterIP"]])


def _network_policy_spec(spec: Json) -> None:
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])


def _subject(subject: Json) -> None:
    if subject.get("kind") in ("User", "Group"):
        subject.setdefault("apiGroup", _RBAC)


def _limit_range_item(item: Json) -> None:
    if item.get("type") == "Container":
        if limits := {**item.get("max", {}), **item.get("default", {})}:
            item["default"] = limits
        if requests := {**item.get("min", {}), **limits, **item.get("defaultRequest", {})}:
            item["defaultRequest"] = requests


def _autoscaler_spec(spec: Json) -> None:
    """`metrics` is dropped again for autoscaling/v1, which has no such field."""
    target = {"type": "Utilization", "averageUtilization": 80}
    spec.setdefault("metrics", [{"type": "Resource", "resource": {"name": "cpu", "target": target}}])


def _autoscaler_behavior(behavior: Json) -> None:
    doubling = {"type": "Percent", "value": 100, "periodSeconds": _AUTOSCALING_PERIOD}
    four_pods = {"type": "Pods", "value": 4, "periodSeconds": _AUTOSCALING_PERIOD}
    for direction, rules in (
        ("scaleUp", {"policies": [four_pods, doubling], "stabilizationWindowSeconds": 0}),
        ("scaleDown", {"policies": [doubling]}),
    ):
        behavior[direction] = {"selectPolicy": "Max", **rules, **behavior.get(direction, {})}


def _definition_names(names: Json) -> None:
    names.setdefault("singular", names.get("kind", "").lower())
    names.setdefault("listKind", f"{names.get('kind', '')}List")


_BY_TYPE: dict[str, Callable[[Json], None]] = {
    "Container": _container,
    "CustomResourceDefinitionNames": _definition_names,
    "DaemonSetUpdateStrategy": _rolling_strategy,
    "DeploymentStrategy": _rolling_strategy,
    "EphemeralContainer": _container,
    "HorizontalPodAutoscalerBehavior": _autoscaler_behavior,
    "HorizontalPodAutoscalerSpec": _autoscaler_spec,
    "ImageVolumeSource": _image_volume,
    "LimitRangeItem": _limit_range_item,
    "NetworkPolicySpec": _network_policy_spec,
    "PodSpec": _pod_spec,
    "ServicePort": _service_port,
    "ServiceSpec": _service_spec,
    "StatefulSetSpec": _stateful_set_spec,
    "StatefulSetUpdateStrategy": _stateful_strategy,
    "Subject": _subject,
    "Volume": _volume,
}


# Defaults of a whole object, which the same type does not get inside a template. These get a deep copy.


def _pod(pod: Json) -> None:
    spec = pod["spec"]
    spec.setdefault("enableServiceLinks", True)
    for container in (*spec.get("initContainers", ()), *spec.get("containers", ())):
        resources = container["resources"]
        if "limits" in resources:
            resources["requests"] = {**resources["limits"], **resources.get("requests", {})}
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port.setdefault("hostPort", port.get("containerPort", 0))
    terms = [*spec.get("topologySpreadConstraints", ())]
    for affinity in (dig(spec, "affinity", kind) or {} for kind in ("podAffinity", "podAntiAffinity")):
        terms += [
            *affinity.get(REQUIRED, ()),
            *(each.get("podAffinityTerm", {}) for each in affinity.get(PREFERRED, ())),
        ]
    for term in terms:
        _select_own_labels(term, pod["metadata"].get("labels", {}))


def _select_own_labels(term: Json, labels: Json) -> None:
    for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
        for key in term.get(field, ()):
            if key in labels and "labelSelector" in term:
                requirement = {"key": key, "operator": operator, "values": [labels[key]]}
                term["labelSelector"].setdefault("matchExpressions", []).append(requirement)


def _job(job: Json) -> None:
    spec = job["spec"]
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    spec.setdefault("parallelism", 1)
    spec.setdefault("backoffLimit", 2**31 - 1 if "backoffLimitPerIndex" in spec else 6)
    spec.setdefault("completionMode", "NonIndexed")
    spec.setdefault("suspend", False)
    spec.setdefault("manualSelector", False)
    spec.setdefault("podReplacementPolicy", "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed")
    _inherit_labels(job)


def _replication_controller(controller: Json) -> None:
    if labels := _inherit_labels(controller):
        controller["spec"].setdefault("selector", labels)


def _inherit_labels(owner: Json) -> Json | None:
    labels: Json | None = dig(owner, "spec", "template", "metadata", "labels")
    if labels:
        owner["metadata"].setdefault("labels", labels)
    return labels


def _namespace(namespace: Json) -> None:
    if name := namespace["metadata"].get("name"):
        namespace["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = name
    if "kubernetes" not in (finalizers := namespace["spec"].setdefault("finalizers", [])):
        finalizers.append("kubernetes")


def _secret(secret: Json) -> None:
    for key, text in secret.pop("stringData", {}).items():
        secret.setdefault("data", {})[key] = base64.b64encode(text.encode(errors="replace")).decode()


def _endpoint_slice(endpoints: Json) -> None:
    for port in endpoints.get("ports", ()):
        port.setdefault("name", "")


_BY_KIND: dict[str, Callable[[Json], None]] = {
    "EndpointSlice": _endpoint_slice,
    "Job": _job,
    "Namespace": _namespace,
    "Pod": _pod,
    "ReplicationController": _replication_controller,
    "Secret": _secret,
}
