"""What a user sees of a refusal: its words, its line and its fix."""

import subprocess
import sys

import pytest

from k8slint.kube.decoding import decode_object
from k8slint.kube.objects import Home
from k8slint.kube.validation import validate
from k8slint.kube.versions import NEWEST, OLDEST
from tests.manifests import container, deployment, dump, make, pod
from tests.oracle.mutations import Mutator, load_seeds


def refusals(project, *objects, **options):
    return [finding for finding in project.lint(dump(*objects), **options) if finding.stage == "apply"]


def stateful_set(*containers, name="web"):
    return {**deployment(*containers), "kind": "StatefulSet", "metadata": {"name": name}}


def rollout(*containers):
    return {**deployment(*containers), "apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}


def test_safe_fixes_mend_letter_case_quotes_order_and_space(project):
    text = """\
apiVersion: batch/v1
kind: CronJob
metadata: {name: web}
spec:
  schedule: "@daily"
  timeZone: %s
  jobTemplate:
    spec:
      podFailurePolicy:
        rules: [{action: FailJob, onExitCodes: {operator: In, values: %s}}]
      template:
        spec:
          restartPolicy: %s
          containers:
            - name: app
              image: %s
              ports: [{containerPort: 80, protocol: %s}]  # web
              readinessProbe: {tcpSocket: {port: %s}}
"""
    path = project.write("app.yaml", text % ("europe/paris", "[2, 1]", "never", '"web:1 "', "tcp", '"80"'))
    project.run("check", "--fix", "--fail-on", "error", "app.yaml")
    assert path.read_text() == text % ("Europe/Paris", "[1, 2]", "Never", '"web:1"', "TCP", "80")


def test_a_mismatch_stands_on_the_label_and_points_to_the_selector(project):
    obj = deployment()
    obj["spec"]["template"]["metadata"]["labels"]["app"] = "shop"
    [finding] = refusals(project, obj)
    lines = dump(obj).splitlines()
    assert [lines[place.line - 1].strip() for place in (finding, *finding.related)] == ["app: shop", "app: web"]


@pytest.mark.parametrize(
    ("release", "outcome"), [("1.33", "accepts the StatefulSet but refuses its pods"), ("1.34", "refuses this")]
)
def test_message_says_whether_the_object_or_its_pods_are_refused(project, release, outcome):
    [finding] = refusals(project, stateful_set(container("App")), kube_version=release)
    assert f"so the API server {outcome}." in finding.message


def test_a_volume_that_several_containers_miss_is_one_finding(project):
    mounts = [{"name": "cahce", "mountPath": "/cache"}]
    obj = pod(container("a", volumeMounts=mounts), container("b", volumeMounts=mounts), volumes=[{"name": "cache"}])
    [finding] = refusals(project, obj)
    assert finding.message.endswith("Did you mean `cache`?")


def test_nothing_follows_from_a_misspelt_field(project):
    service = make("v1", "Service", spec={"typ": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]})
    assert [finding.rule for finding in refusals(project, service)] == ["unknown-field"]


def test_a_placeholder_is_a_note_and_may_be_any_volume(project):
    obj = pod(container(volumeMounts=[{"name": "data", "mountPath": "/data"}]), volumes=[{"name": "${VOLUME}"}])
    assert [finding.rule for finding in refusals(project, obj)] == ["unfilled-variable"]


def test_a_custom_resource_may_leave_things_to_its_operator(project):
    unnamed = {"image": "web", "volumeMounts": [{"name": "data", "mountPath": "/data"}], "imagePullPolicy": "$(policy)"}
    assert refusals(project, rollout(unnamed)) == []
    [finding] = refusals(project, rollout(container(imagePullPolicy="Sometimes")))
    assert "refuses the pods made from this" in finding.message


@pytest.mark.parametrize(
    ("api_version", "rules"),
    [("example.com/v1", ["invalid-name"]), ("authorization.openshift.io/v1", []), ("builtin", [])],
)
def test_name_of_a_custom_kind(project, api_version, rules):
    obj = make(api_version, "Widget", metadata={"name": "system:Web"})
    assert [finding.rule for finding in refusals(project, obj)] == rules


@pytest.mark.parametrize(("size", "rules"), [(1024 * 1024, []), (1024 * 1024 + 1, ["too-large"])])
def test_data_is_measured_in_decoded_bytes(project, size, rules):
    obj = make("v1", "ConfigMap", data={"text": "é" + "a" * (size - 3)}, binaryData={"one": "YQ=="})
    assert [finding.rule for finding in refusals(project, obj)] == rules


def test_a_refused_secret_is_not_shown(project):
    secret = make("v1", "Secret", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": "hunter2"})
    secret["stringData"]["bad key"] = "hunter2"
    project.write("app.yaml", dump(secret))
    result = project.run("check", "app.yaml")
    assert "invalid-value" in result.stdout
    assert "invalid-data-key" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_an_encrypted_secret_may_hold_what_its_type_needs(project):
    data = dict.fromkeys(("tls.crt", "tls.key"), "ENC[AES256_GCM,data:YQ==]")
    assert refusals(project, make("v1", "Secret", type="kubernetes.io/tls", data=data, sops={"mac": "ENC[]"})) == []


def test_a_run_imports_only_the_topics_that_it_needs(project):
    project.write("app.yaml", dump(make("v1", "ConfigMap")))
    code = "import sys, k8slint; k8slint.lint('app.yaml'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "k8slint.kube.validation.config_data" in modules
    assert not {"k8slint.kube.validation.pods", "k8slint.kube.validation.addresses", "tzdata"} & set(modules)


@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_every_refusal_of_a_mutant_ends_with_a_cure(version):
    mutator = Mutator(load_seeds(), version, seed=version)
    objects = [decode_object(mutator.mutant()[0], version, Home(), None)[0] for _ in range(1000)]
    messages = [problem.message for obj in objects for problem in validate(obj, version)]
    assert len(messages) > len(objects) / 3
    assert [message for message in messages if ". " not in message or not message.endswith((".", "?"))] == []


def test_a_long_statefulset_name_really_makes_no_pods(project, control_plane):
    fitting, too_long = stateful_set(name="a" * 52), stateful_set(name="b" * 58)
    findings = project.lint(dump(fitting, too_long), select="long-statefulset-name")
    assert [finding.object.name for finding in findings] == ["b" * 58]
    with control_plane(controllers=["statefulset"]) as cluster:
        cluster.ensure_namespace("default")
        for obj in (fitting, too_long):
            assert cluster.request("POST", "/apis/apps/v1/namespaces/default/statefulsets", obj).ok

        def listed(resource):
            return cluster.request("GET", f"/api/v1/namespaces/default/{resource}").body["items"]

        cluster.wait_for("a refusal", lambda: any("no more than 63" in event["message"] for event in listed("events")))
        cluster.wait_for("a pod", lambda: listed("pods"))
        assert [made["metadata"]["name"] for made in listed("pods")] == ["a" * 52 + "-0"]


def test_a_variable_without_braces_is_a_placeholder_too(project):
    [note] = refusals(project, pod(serviceAccountName="$ACCOUNT"))
    assert (note.rule, "`$ACCOUNT`" in note.message) == ("unfilled-variable", True)
    project.write(".k8slint.yaml", "variables: {ACCOUNT: web}\n")
    assert project.rules() == []


def test_a_shells_variable_hides_no_advice(project):
    java = container(command=["sh", "-c", "java -Xmx2g $EXTRA -jar app.jar"], resources={"limits": {"memory": "1Gi"}})
    assert "heap-above-limit" in project.rules(dump(pod(java)))


def test_a_dollar_in_a_secret_is_not_quoted_as_a_placeholder(project):
    [finding] = refusals(project, make("v1", "Secret", data={"password": "$ECRET_1"}))
    assert (finding.rule, "ECRET" in finding.message) == ("wrong-type", False)
