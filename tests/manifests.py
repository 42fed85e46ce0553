"""Small valid manifests to vary in tests."""

import yaml

SOUND = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "256Mi"}}
HTTP = [{"name": "http", "containerPort": 8080}]


def make(api_version, kind, name="web", metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def container(name="app", **fields):
    return {"name": name, "image": "shop/web:1.4.2", **fields}


def pod(*containers, name="web", metadata=None, **spec):
    spec = {"containers": list(containers) or [container(resources=SOUND)], **spec}
    return make("v1", "Pod", name, metadata, spec=spec)


def deployment(*containers, name="web", metadata=None, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(*containers, **spec)["spec"]}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return make("apps/v1", "Deployment", name, metadata, spec=spec)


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


def quota(hard, name="compute", metadata=None, **spec):
    return make("v1", "ResourceQuota", name, metadata, spec={"hard": hard, **spec})


def limit_range(name="bounds", metadata=None, **item):
    return make("v1", "LimitRange", name, metadata, spec={"limits": [{"type": "Container", **item}]})


def priority_class(name, value):
    return make("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def dump(*objects):
    return yaml.dump_all(objects, Dumper=_NoAliases, sort_keys=False)
