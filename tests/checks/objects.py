"""The objects that stand around a workload."""

from tests.manifests import deployment

HTTP = [{"name": "http", "containerPort": 8080}]


def make(api_version, kind, name="web", metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def with_spec(obj, **fields):
    return {**obj, "spec": {**obj["spec"], **fields}}


def in_namespace(namespace, obj):
    return {**obj, "metadata": {**obj["metadata"], "namespace": namespace}}


def replicated(replicas, *containers, **spec):
    return with_spec(deployment(*containers, **spec), replicas=replicas)


def as_kind(api_version, kind, obj):
    return {**obj, "apiVersion": api_version, "kind": kind}


def job(*containers, **spec):
    template = deployment(*containers, restartPolicy="Never", **spec)["spec"]["template"]
    return make("batch/v1", "Job", spec={"template": template})


def service(selector=None, name="web", ports=({"port": 80},), **spec):
    selector = {"app": "web"} if selector is None else selector
    return make("v1", "Service", name, spec={"selector": selector, "ports": list(ports), **spec})


def budget(name="web", app="web", **spec):
    return make("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": app}}, **spec})


def autoscaler(minimum, maximum=10, **target):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", **target}
    spec = {"scaleTargetRef": target, "minReplicas": minimum, "maxReplicas": maximum}
    return make("autoscaling/v2", "HorizontalPodAutoscaler", spec=spec)


def scaled_object(**spec):
    return make("keda.sh/v1alpha1", "ScaledObject", spec={"scaleTargetRef": {"name": "web"}, **spec})


def ingress(name="web", **port):
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": port or {"number": 80}}}}
    return make("networking.k8s.io/v1", "Ingress", spec={"rules": [{"http": {"paths": [path]}}]})


def config_map(name="settings", metadata=None, **data):
    return make("v1", "ConfigMap", name, metadata, data=data)
