"""Fixes in charts and overlays, with the real Helm and Kustomize."""

import pytest

from tests.manifests import container, dump, pod

TEMPLATE = """\
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    nonce: x{{ randAlphaNum 8 }}
spec:
  ports:
    - port: 80
      protocol: {{ .Values.protocol }}
"""
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  url: {{ .Values.protocol }}://web\n"
PATCH = """\
resources: [../base]
patches:
  - target: {kind: Pod}
    patch: |-
      - op: add
        path: /spec/containers/0/resources
        value:
          limits: {memory: 512mi} # measured
"""


@pytest.fixture
def values(project, program):
    program("helm")
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    project.write("chart/templates/service.yaml", TEMPLATE)
    return project.write("chart/values.yaml", "protocol: tcp # the usual\n")


@pytest.fixture
def base(project, program):
    program("kustomize", "kubectl")
    project.write("base/kustomization.yaml", "resources: [pod.yaml]\n")
    for name in ("dev", "prod"):
        project.write(f"{name}/kustomization.yaml", f"resources: [../base]\nnamespace: {name}\n")
    return project.write("base/pod.yaml", dump(pod(container(imagePullPolicy="always"))))


def test_the_edit_goes_to_the_values_file_whatever_is_random_in_the_chart(project, values):
    assert "+protocol: TCP # the usual" in project.run("--diff").stdout
    assert project.run("--fix").stderr == "Fixed 1 finding in 1 file.\n"
    assert values.read_text() == "protocol: TCP # the usual\n"


def test_the_edit_goes_to_the_values_file_that_won(project, values):
    prod = project.write("prod.yaml", "protocol: udp\n")
    project.run("chart", "-f", "prod.yaml", "--fix")
    assert (values.read_text(), prod.read_text()) == ("protocol: tcp # the usual\n", "protocol: UDP\n")


def test_a_value_that_another_object_also_uses_stays(project, values):
    project.write("chart/templates/config.yaml", CONFIG_MAP)
    run = project.run("--fix")
    assert values.read_text() == "protocol: tcp # the usual\n"
    assert "would also change ConfigMap/web" in run.stderr


def test_diff_hides_a_value_that_ends_in_a_secret(project, values):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  a: {{ .Values.word | b64enc }}\n"
    project.write("chart/templates/secret.yaml", secret)
    values.write_text("protocol: tcp\nword: hunter2\n")
    diff = project.run("--diff").stdout
    assert "+protocol: TCP" in diff
    assert "hunter2" not in diff


def test_a_base_is_fixed_once_for_all_overlays(project, base):
    assert project.run("--fix").stderr.startswith("Fixed 1 finding in 1 file.")
    assert base.read_text() == dump(pod(container(imagePullPolicy="Always")))


def test_a_base_stays_if_one_overlay_does_not_ask(project, base):
    project.write(".k8slint.yaml", "overrides:\n  - paths: [dev/]\n    rules: {writable-root-filesystem: on}\n")
    run = project.run("--fix", "--unsafe-fixes")
    assert "readOnlyRootFilesystem" not in base.read_text()
    assert "imagePullPolicy: Always" in base.read_text()
    assert "`kustomize build prod` would also change Pod/web" in run.stderr


def test_one_overlay_alone_makes_only_safe_fixes_in_a_base_that_another_uses(project, base):
    (project.root / ".git").mkdir()
    flags = ("--fix", "--unsafe-fixes", "--select", "writable-root-filesystem,invalid-choice")
    assert "`kustomize build prod` reads the file too" in project.run("dev", *flags).stderr
    assert base.read_text() == dump(pod(container(imagePullPolicy="Always")))
    project.run(*flags)
    assert "readOnlyRootFilesystem: true" in base.read_text()


def test_an_excluded_base_is_not_edited(project, base):
    project.write(".k8slint.yaml", "exclude: [base/]\n")
    assert "the file that sets the field is excluded" in project.run("--fix").stderr
    assert "imagePullPolicy: always" in base.read_text()


def test_the_edit_goes_to_an_inline_patch(project, base):
    overlay = project.write("prod/kustomization.yaml", PATCH)
    project.run("--fix")
    assert overlay.read_text() == PATCH.replace("512mi", "512Mi")
