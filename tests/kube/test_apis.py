import json

import pytest

from k8slint.kube.apis.availability import judge_api
from k8slint.kube.decoding import decode_object
from k8slint.kube.objects import Home
from k8slint.kube.problems import Edit
from tests.manifests import make

TEMPLATE = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "web:1"}]}}


def judged(api_version, kind, version=34, **fields):
    return judge_api(decode_object(make(api_version, kind, **fields), version, Home(), None)[0], version)


@pytest.mark.parametrize(
    ("api_version", "kind", "version", "rule", "words"),
    [
        ("batch/v1beta1", "CronJob", 34, "removed-api", "1.25, so kubectl refuses this. Use `batch/v1`"),
        (
            "extensions/v1beta1",
            "Ingress",
            34,
            "removed-api",
            "1.22, so kubectl refuses this. Use `networking.k8s.io/v1`",
        ),
        ("policy/v1beta1", "PodSecurityPolicy", 30, "removed-api", "pod-security.kubernetes.io/enforce"),
        ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 34, "removed-api", "structural schema"),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", 31, "deprecated-api", "1.32 refuses it"),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", 32, "removed-api", "removed in Kubernetes 1.32"),
        ("v1", "Endpoints", 33, "deprecated-api", "EndpointSlice"),
        ("resource.k8s.io/v1", "DeviceClass", 30, "unavailable-api", "needs Kubernetes 1.34"),
        ("resource.k8s.io/v1", "DeviceClass", 33, "unavailable-api", "Use `resource.k8s.io/v1beta2`"),
        ("resource.k8s.io/v1beta2", "DeviceClass", 34, "disabled-api", "turned it on. Use `resource.k8s.io/v1`"),
        ("core/v1", "Pod", 34, "unknown-api", "Use `v1`"),
        ("networking.k8s.io", "Ingress", 34, "unknown-api", "Use `networking.k8s.io/v1`"),
        ("networking.k8s.io/v1", "Service", 34, "unknown-api", "Use `v1`"),
        ("apps/v1", "deployment", 34, "unknown-api", "Did you mean `Deployment`?"),
        ("v1", "Route", 34, "unknown-api", "its own group"),
    ],
)
def test_verdict(api_version, kind, version, rule, words):
    problem = judged(api_version, kind, version)
    assert problem.rule == rule
    assert words in problem.message


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("v1", "Endpoints"),
        ("autoscaling/v1", "HorizontalPodAutoscaler"),
        ("serving.knative.dev/v1", "Service"),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
        ("kops/v1alpha2", "Cluster"),
        ("v1alpha1", "Settings"),
    ],
)
def test_served_and_foreign_kinds_pass(api_version, kind):
    assert judged(api_version, kind, 32) is None


def test_an_old_workload_gets_the_selector_that_it_had():
    assert judged("extensions/v1beta1", "Deployment", spec={"template": TEMPLATE}).fix.edits == (
        Edit("set", ("apiVersion",), "apps/v1"),
        Edit("set", ("spec", "selector", "matchLabels"), {"app": "web"}),
    )


def test_an_old_ingress_gets_new_backends():
    path = {"path": "/", "backend": {"serviceName": "web", "servicePort": "http"}}
    spec = {"backend": {"serviceName": "lost", "servicePort": 80}, "rules": [{"http": {"paths": [path]}}]}
    first = ("spec", "rules", 0, "http", "paths", 0)
    assert judged("networking.k8s.io/v1beta1", "Ingress", spec=spec).fix.edits[1:] == (
        Edit("set", ("spec", "defaultBackend"), {"service": {"name": "lost", "port": {"number": 80}}}),
        Edit("remove", ("spec", "backend")),
        Edit("set", (*first, "pathType"), "ImplementationSpecific"),
        Edit("set", (*first, "backend"), {"service": {"name": "web", "port": {"name": "http"}}}),
    )


@pytest.mark.parametrize(
    ("api_version", "kind", "spec"),
    [
        ("apps/v1beta1", "Deployment", {"template": TEMPLATE, "rollbackTo": {"revision": 1}}),
        ("policy/v1beta1", "PodDisruptionBudget", {"minAvailable": 1, "selector": {}}),
        ("autoscaling/v2beta1", "HorizontalPodAutoscaler", {"metrics": [{"resource": {"targetAverageValue": 1}}]}),
        ("extensions/v1beta1", "Ingress", {"rules": [7, {"http": {"paths": [[]]}}], "backend": "web"}),
    ],
)
def test_no_fix_where_the_result_would_be_refused_or_mean_something_else(api_version, kind, spec):
    assert judged(api_version, kind, spec=spec).fix is None


def test_a_removed_api_is_the_only_error_of_its_object(project):
    findings = project.lint(json.dumps(make("extensions/v1beta1", "Deployment", spec={"template": TEMPLATE})))
    assert [(f.rule, f.path) for f in findings if f.severity == "error"] == [("removed-api", "apiVersion")]


@pytest.mark.parametrize(
    "patch",
    [
        make("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration"),
        make("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", spec={"conversion": {}}),
        make("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec={"conversion": {"strategy": "Webhook"}}),
    ],
)
def test_a_patch_that_no_kustomization_names_is_not_judged(project, program, patch):
    program("kustomize", "kubectl")
    project.write("kustomization.yaml", "resources: [app.yaml]")
    project.write("patches/unused.yaml", json.dumps(patch))
    assert project.lint(json.dumps(make("v1", "ServiceAccount"))) == []
