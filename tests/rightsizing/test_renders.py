"""Advice lands in the values file or the patch that holds the number."""

import pytest

from tests.manifests import container, deployment, dump
from tests.rightsizing.support import HEADER, load, resources, rows

FIX = ("rightsize", "--usage", "usage.csv", "--fix")
GENEROUS = resources("cpu=1 memory=1Gi", "memory=1Gi")
ADVISED = resources("cpu=200m memory=460Mi", "memory=460Mi")


@pytest.fixture(autouse=True)
def usage(project):
    project.write("usage.csv", "\n".join([HEADER, *rows()]))


@pytest.fixture
def chart(project, program):
    program("helm")

    def write(values, *names):
        text = dump(deployment(*(container(name, resources="VALUES") for name in names)))
        project.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
        project.write(
            "chart/templates/web.yaml", text.replace("VALUES", "{{- toYaml .Values.resources | nindent 10 }}")
        )
        project.write("chart/values.yaml", dump({"resources": values}))

    return write


@pytest.fixture
def overlays(project, program):
    program("kustomize", "kubectl")
    project.write("base/web.yaml", dump(deployment(container(resources=GENEROUS))))
    project.write("base/kustomization.yaml", "resources: [web.yaml]")
    project.write("dev/kustomization.yaml", "namespace: dev\nresources: [../base]")
    project.write("prod/kustomization.yaml", "namespace: shop\nresources: [../base]")


def in_file(project, name):
    return load(project, name)[0]["spec"]["template"]["spec"]["containers"][0]["resources"]


@pytest.mark.parametrize("values", [GENEROUS, {}])
def test_a_charts_values(project, chart, values):
    chart(values, "app")
    assert "Changed chart/values.yaml." in project.run(*FIX).stderr
    assert load(project, "chart/values.yaml") == [{"resources": ADVISED}]


def test_each_number_is_changed_in_the_values_file_that_wins(project, chart):
    chart(GENEROUS, "app")
    project.write("prod.yaml", dump({"resources": resources("cpu=2")}))
    project.run(*FIX, "chart", "--values", "prod.yaml")
    assert load(project, "prod.yaml") == [{"resources": resources("cpu=200m")}]
    assert load(project, "chart/values.yaml") == [{"resources": resources("cpu=1 memory=460Mi", "memory=460Mi")}]


def test_a_release_name_that_was_not_given_is_pointed_out(project, chart):
    chart(GENEROUS, "app")
    template = project.root / "chart/templates/web.yaml"
    template.write_text(template.read_text().replace("name: web", "name: {{ .Release.Name }}"))
    assert "--release-name" in project.run(*FIX).stdout
    assert "Changed chart/values.yaml." in project.run(*FIX, "--release-name", "web").stderr


def test_values_that_also_size_a_container_with_no_data_are_left(project, chart):
    chart(GENEROUS, "app", "proxy")
    assert "Not changed: Deployment/web, container app" in project.run(*FIX).stderr
    assert load(project, "chart/values.yaml") == [{"resources": GENEROUS}]


def test_an_overlays_patch(project, overlays):
    project.write("prod/kustomization.yaml", "namespace: shop\nresources: [../base]\npatches: [{path: size.yaml}]")
    project.write("prod/size.yaml", dump(deployment(container(resources=resources("cpu=2 memory=2Gi", "memory=2Gi")))))
    assert "Changed prod/size.yaml." in project.run(*FIX).stderr
    assert (in_file(project, "prod/size.yaml"), in_file(project, "base/web.yaml")) == (ADVISED, GENEROUS)


def test_a_base_that_another_overlay_uses_is_left(project, overlays):
    assert "Not changed" in project.run(*FIX).stderr
    assert in_file(project, "base/web.yaml") == GENEROUS


def test_a_base_is_changed_if_each_overlay_that_may_own_the_pods_takes_it(project, overlays):
    for name in ("dev", "prod"):
        project.write(f"{name}/kustomization.yaml", "resources: [../base]")
    project.run(*FIX)
    assert in_file(project, "base/web.yaml") == ADVISED
