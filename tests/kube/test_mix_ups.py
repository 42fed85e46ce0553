"""The mistakes that people make most get their own cure, and one finding."""

import pytest

from tests.manifests import SOUND, container, deployment, dump, pod

BACKEND = {"serviceName": "web", "servicePort": 80}
METRIC = {"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": 50}}
SCALING = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 3}


def app(**fields):
    return pod(container(**{"resources": SOUND, **fields}))


def plain(api_version, kind, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec}


def refusals(project, obj):
    return [finding for finding in project.lint(dump(obj)) if finding.stage == "apply"]


@pytest.mark.parametrize(
    ("obj", "cure"),
    [
        (pod(securityContext={"readOnlyRootFilesystem": True}), "each container's `securityContext`"),
        (app(securityContext={"fsGroup": 1000}), "the pod's `securityContext`"),
        (app(resources={"cpu": 1}), "under `requests` or `limits`"),
        (app(env=[{"LEVEL": "debug"}]), "`{name: ..., value: ...}`"),
        (app(env=["LEVEL=debug"]), "`{name: ..., value: ...}`"),
        (app(env={"LEVEL": "debug"}), "`- {name: ..., value: ...}`"),
        (app(env={"name": "LEVEL", "value": "debug"}), "Start each item with `- `"),
        (app(ports=[8080]), "`containerPort: ...`"),
        (app(ports=["containerPort:8080"]), "a space after the colon"),
        (app(command="serve --fast"), "each word an item"),
        (pod(imagePullSecrets=["registry"]), "`name: ...`"),
        (pod(terminationGracePeriodSeconds="30s"), "no unit"),
        (pod(terminationGracePeriodSeconds="30"), "Remove the quotes"),
        (plain("apps/v1", "Deployment", **{**deployment()["spec"], "selector": {"app": "web"}}), "under `matchLabels`"),
        (plain("v1", "Service", selector={"matchLabels": {"app": "web"}}, ports=[{"port": 80}]), "labels directly"),
        (plain("networking.k8s.io/v1", "Ingress", backend=BACKEND), "`defaultBackend`"),
        (plain("autoscaling/v2", "HorizontalPodAutoscaler", **SCALING, metrics=[METRIC]), "type: Utilization"),
        (plain("batch/v1", "CronJob", schedule="@daily", template={}), "under `jobTemplate.spec`"),
    ],
)
def test_cure(project, obj, cure):
    [finding] = refusals(project, obj)
    assert cure in finding.message


def test_an_old_backend_is_not_renamed_into_another_fault(project):
    findings = refusals(project, plain("networking.k8s.io/v1", "Ingress", defaultBackend=BACKEND))
    assert [("`service: {name" in finding.message, finding.fix) for finding in findings] == [(True, None)] * 2


@pytest.mark.parametrize("source", ["secret", "persistentVolumeClaim"])
def test_a_name_by_analogy_is_renamed(project, source):
    obj = pod(volumes=[{"name": "data", source: {"name": "web"}}])
    assert len(refusals(project, obj)) == 1
    assert project.run("--fix", "--unsafe-fixes").returncode == 0
