"""Seeded random namespaces: some policies, and some objects for them to judge."""

SIZES = {
    "cpu": ["0", "50m", "100m", "250m", "0.5", "1", "1500m", "2", "4"],
    "memory": ["0", "64Mi", "100M", "128Mi", "256Mi", "1G", "1Gi", "2Gi", "4Gi"],
    "ephemeral-storage": ["0", "1Gi", "2Gi", "10Gi"],
    "storage": ["1G", "1Gi", "2Gi", "5Gi", "10Gi"],
    "example.com/gpu": ["1", "2", "4"],
}
QUOTAS = {
    **{f"{side}{name}": SIZES[name][4:] for side in ("", "requests.", "limits.") for name in ("cpu", "memory")},
    **{f"{side}ephemeral-storage": ["1Gi", "5Gi"] for side in ("", "requests.", "limits.")},
    **dict.fromkeys(("pods", "count/pods", "requests.example.com/gpu"), ("0", "1", "2", "3", "5")),
}
OBJECT_QUOTAS = {
    **dict.fromkeys(("requests.storage", "fast.storageclass.storage.k8s.io/requests.storage"), SIZES["storage"]),
    **dict.fromkeys(("persistentvolumeclaims", "fast.storageclass.storage.k8s.io/persistentvolumeclaims"), "0123"),
    **dict.fromkeys(("services", "services.nodeports", "services.loadbalancers", "count/services"), "012"),
    **dict.fromkeys(("configmaps", "count/configmaps", "count/deployments.apps", "count/statefulsets.apps"), "01"),
}
SCOPES = [
    *({"scopes": [name]} for name in ("Terminating", "NotTerminating", "NotBestEffort", "CrossNamespacePodAffinity")),
    {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "Exists"}]}},
    {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["a"]}]}},
]
PROFILES = [{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "app"}]
SHARED_SECURITY = {
    "runAsNonRoot": [True, False, None],
    "runAsUser": [0, 1000],
    "runAsGroup": [0],
    "seccompProfile": [*PROFILES, None],
    "appArmorProfile": PROFILES,
    "seLinuxOptions": [
        {"type": "container_engine_t"},
        {"type": "spc_t"},
        {"user": "u"},
        {"role": "r"},
        {"level": "s0"},
    ],
}
SYSCTLS = ["net.ipv4.tcp_rmem", "net.ipv4.tcp_fin_timeout", "net.ipv4.ip_local_reserved_ports", "kernel.msgmax"]
CONTAINER_SECURITY = {
    **SHARED_SECURITY,
    "privileged": [True, False],
    "allowPrivilegeEscalation": [True, None],
    "procMount": ["Default", "Unmasked"],
    "capabilities": [{"drop": ["ALL"], "add": [name]} for name in ("NET_BIND_SERVICE", "CHOWN", "NET_RAW")] + [None],
}
POD_SECURITY = {**SHARED_SECURITY, "sysctls": [[{"name": name, "value": "1"}] for name in SYSCTLS]}
CONTAINER_FIELDS = {
    "ports": [[{"containerPort": 80, "hostPort": port}] for port in (0, 80)],
    "readinessProbe": [{action: {"port": 80, "host": "db"}} for action in ("httpGet", "tcpSocket")],
    "lifecycle": [{hook: {"httpGet": {"port": 80, "host": "db"}}} for hook in ("postStart", "preStop")],
}
VOLUMES = [{}, {"hostPath": {"path": "/"}}, {"nfs": {"server": "s", "path": "/"}}, {"secret": {"secretName": "s"}}]
POD_FIELDS = {
    **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC", "hostUsers"), (True, False)),
    "volumes": [[{"name": "data", **source}] for source in VOLUMES],
    "os": [{"name": "linux"}, {"name": "windows"}],
}
ANNOTATIONS = dict.fromkeys(
    (
        "container.apparmor.security.beta.kubernetes.io/app-0",
        "container.seccomp.security.alpha.kubernetes.io/app-0",
        "seccomp.security.alpha.kubernetes.io/pod",
    ),
    ("unconfined", "runtime/default", "localhost/app"),
)
PINS = ["latest"] * 6 + [f"v1.{minor}" for minor in (0, 7, 8, 18, 19, 21, 22, 23, 24, 25, 27, 29, 31, 32, 33, 34, 50)]


def random_case(rng):
    """The namespace's labels, its policies, and its other objects."""
    return rng.choice((limit_range_case, quota_case, pod_security_case))(rng)


def some(rng, choices, chance):
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < chance}


def ordered(rng, fields, chances):
    """Resource lists in which each field is no larger than the next."""
    lists = {}
    for name, chance in chances.items():
        if rng.random() < chance:
            sizes = sorted(rng.choices(SIZES[name], k=len(fields)), key=SIZES[name].index)
            for field, size in zip(fields, sizes[:1] * len(fields) if "/" in name else sizes, strict=True):
                if rng.random() < 0.6 or ("/" in name and field == "limits"):
                    lists.setdefault(field, {})[name] = size
    return lists


def manifest(kind, name, spec):
    group = "apps/" if kind in ("Deployment", "StatefulSet") else ""
    return {"apiVersion": f"{group}v1", "kind": kind, "metadata": {"name": name}, **({"spec": spec} if spec else {})}


def limit_range(rng, name):
    items = []
    chances = {"cpu": 0.6, "memory": 0.6, "ephemeral-storage": 0.1, "example.com/gpu": 0.1}
    if rng.random() < 0.8:
        items.append({"type": "Container", **ordered(rng, ("min", "defaultRequest", "default", "max"), chances)})
    if rng.random() < 0.25:
        items.append({"type": "Pod", **ordered(rng, ("min", "max"), chances)})
    for item in items:
        if rng.random() < 0.15:
            item["maxLimitRequestRatio"] = {rng.choice(("cpu", "memory")): rng.choice(("1", "1.5", "2", "10"))}
    if bounds := ordered(rng, ("min", "max"), {"storage": 0.3}):
        items.append({"type": "PersistentVolumeClaim", **bounds})
    return manifest("LimitRange", name, {"limits": items})


def claim_spec(rng):
    requests = {"storage": rng.choice(SIZES["storage"])}
    storage_class = some(rng, {"storageClassName": ["fast", ""]}, 0.5)
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": requests}, **storage_class}


def workload(rng, name, spec, annotations=None):
    kind = rng.choice(("Pod", "Deployment", "StatefulSet"))
    metadata = {"labels": {"app": name}, "annotations": annotations or {}}
    if kind == "Pod":
        return {**manifest(kind, name, spec), "metadata": {"name": name, **metadata}}
    spec.pop("activeDeadlineSeconds", None)
    outer = {"replicas": rng.randint(1, 3), "selector": {"matchLabels": {"app": name}}}
    if kind == "StatefulSet":
        outer |= {
            "serviceName": name,
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec(rng)}],
        }
    return manifest(kind, name, {**outer, "template": {"metadata": metadata, "spec": spec}})


def pod_spec(rng, fields):
    """`fields()` gives those of one container."""
    spec = {"containers": [{"name": f"app-{n}", "image": "web:1", **fields()} for n in range(rng.choice((1, 1, 2)))]}
    for n in range(rng.choice((0, 0, 0, 1, 2))):
        sidecar = some(rng, {"restartPolicy": ["Always"]}, 0.5)
        spec.setdefault("initContainers", []).append({"name": f"init-{n}", "image": "web:1", **sidecar, **fields()})
    return spec


def sized_workload(rng, name):
    chances = {"cpu": 0.8, "memory": 0.8, "ephemeral-storage": 0.1, "example.com/gpu": 0.1}
    spec = pod_spec(rng, lambda: {"resources": ordered(rng, ("requests", "limits"), chances)})
    term = {"topologyKey": "zone", "namespaces": ["other"]}
    extras = {
        "resources": [ordered(rng, ("requests", "limits"), {"cpu": 0.8, "memory": 0.8})],
        "activeDeadlineSeconds": [60],
        "priorityClassName": ["system-cluster-critical"],
        "affinity": [{"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}],
    }
    return workload(rng, name, spec | some(rng, extras, 0.15))


def limit_range_case(rng):
    ranges = [limit_range(rng, f"range-{n}") for n in range(rng.choice((1, 1, 1, 2)))]
    return {}, ranges, [sized_workload(rng, "web")]


def quota_case(rng):
    policies = [limit_range(rng, "range")] if rng.random() < 0.3 else []
    for n in range(rng.choice((1, 1, 2))):
        spec = {"hard": some(rng, QUOTAS | OBJECT_QUOTAS, 0.08)}
        if rng.random() < 0.3:
            spec = {"hard": some(rng, {key: QUOTAS[key] for key in ("pods", "cpu")}, 0.7), **rng.choice(SCOPES)}
        elif rng.random() < 0.1:
            spec = {"hard": {"pods": rng.choice("012")}, "scopes": ["BestEffort"]}
        policies.append(manifest("ResourceQuota", f"quota-{n}", spec))
    objects = [sized_workload(rng, f"web-{n}") for n in range(rng.choice((1, 1, 2)))]
    for n in range(rng.randint(0, 2)):
        service = {"type": rng.choice(("ClusterIP", "NodePort", "LoadBalancer")), "ports": [{"port": 80}]}
        kind, spec = rng.choice((("Service", service), ("ConfigMap", None), ("PersistentVolumeClaim", claim_spec(rng))))
        objects.append(manifest(kind, f"other-{n}", spec))
    return {}, policies, objects


def pod_security_case(rng):
    def container():
        hardened = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        return {"securityContext": hardened | some(rng, CONTAINER_SECURITY, 0.06), **some(rng, CONTAINER_FIELDS, 0.04)}

    context = {"runAsNonRoot": True, "seccompProfile": PROFILES[0]} | some(rng, POD_SECURITY, 0.08)
    spec = pod_spec(rng, container) | some(rng, POD_FIELDS, 0.08) | {"securityContext": context}
    if spec.get("os") == {"name": "windows"}:
        spec = pod_spec(rng, dict) | {"os": spec["os"], "securityContext": {"runAsNonRoot": rng.random() < 0.8}}
    label = "pod-security.kubernetes.io/enforce"
    labels = {label: rng.choice(("baseline", "restricted")), f"{label}-version": rng.choice(PINS)}
    return labels, [], [workload(rng, "web", spec, some(rng, ANNOTATIONS, 0.05))]
