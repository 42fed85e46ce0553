"""The line that an overlay's finding stands on, and where a fix goes."""

import textwrap

import pytest

from tests.sources.support import SOUND, deployment, error_lines, errors, line_at

pytestmark = pytest.mark.usefixtures("kustomize")

OVERLAY, BASE = "prod/kustomization.yaml", "base/app.yaml"
HEAD = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n"
CONTAINERS = "spec:\n  template:\n    spec:\n      containers:\n"
ENV_PATCH = f"{HEAD}{CONTAINERS}      - name: side\n        env:\n        - name: NEW\n          value: 7\n"
OPERATIONS = "- op: add\n  path: /spec/template/spec/containers/1/env/-\n  value:\n    name: NEW\n    value: 7\n"
SIDE = textwrap.indent(
    f"- name: side\n  image: side:1.0\n  resources: {SOUND}\n  env:\n  - {{name: OLD, value: x}}\n", " " * 8
)


def inline(text, indent=4):
    return "|-\n" + textwrap.indent(text, " " * indent)


@pytest.fixture
def overlay(project):
    project.write("base/kustomization.yaml", "resources: [app.yaml]\nnamePrefix: shop-")
    project.write(BASE, deployment(name="web-too") + "---\n" + deployment(spec="replicas: 1") + SIDE)
    project.write("prod/merge.yaml", ENV_PATCH)
    project.write("prod/operations.yaml", OPERATIONS)
    project.write("part/kustomization.yaml", f"kind: Component\npatches:\n- patch: {inline(ENV_PATCH)}")
    return lambda text: project.write(OVERLAY, f"resources: [../base]\n{text}")


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("patches: [{path: merge.yaml}]", "prod/merge.yaml"),
        ("patchesStrategicMerge: [merge.yaml]", "prod/merge.yaml"),
        ("patches: [{path: merge.yaml, target: {name: 'shop-w.b', labelSelector: '!absent'}}]", "prod/merge.yaml"),
        ("patches: [{path: operations.yaml, target: {name: web}}]", "prod/operations.yaml"),
        ("patchesJson6902: [{path: operations.yaml, target: {kind: Deployment, name: web}}]", "prod/operations.yaml"),
        (f"patches:\n- patch: {inline(ENV_PATCH)}", OVERLAY),
        (f"patches:\n- target: {{name: web}}\n  patch: {inline(OPERATIONS)}", OVERLAY),
        ("components: [../part]", "part/kustomization.yaml"),
    ],
)
def test_a_patch_is_blamed_and_fixed(project, overlay, text, file):
    overlay(text)
    assert error_lines("prod") == [(file, "value: 7")]
    before = (project.root / file).read_text(encoding="utf-8")
    project.run("prod", "--fix", "--select", errors("prod")[0].rule)
    assert (project.root / file).read_text(encoding="utf-8") == before.replace("value: 7", 'value: "7"')


def test_the_last_patch_wins_and_what_it_replaced_is_related(project, overlay):
    patches = "".join(f"- patch: {inline(HEAD)}    spec:\n      replicas: -1 # {name}\n" for name in ("first", "last"))
    overlay(f"patches:\n{patches}")
    [finding] = errors("prod")
    assert [line_at(finding), *map(line_at, finding.related)] == [
        (OVERLAY, "replicas: -1 # last"),
        (OVERLAY, "replicas: -1 # first"),
    ]


def test_a_fault_in_the_base_is_found_after_a_patch_has_moved_its_container(project, overlay):
    project.write(BASE, deployment("imagePullPolicy: Sometimes") + SIDE)
    project.write("prod/merge.yaml", ENV_PATCH.replace("7", "x"))
    overlay("patches: [{path: merge.yaml}]")
    assert error_lines("prod") == [(BASE, "imagePullPolicy: Sometimes")]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("replicas:\n- name: web\n  count: -1", "count: -1"),
        ("namespace: Shop", "namespace: Shop"),
        ("nameSuffix: _x", "nameSuffix: _x"),
        ("labels:\n- pairs:\n    team: a b", "team: a b"),
        ("configMapGenerator:\n- name: Settings\n  literals: [a=b]", "- name: Settings"),
        ("configMapGenerator:\n- name: settings\n  literals:\n  - a=b\n  - a b=c", "- a b=c"),
        (
            "patches:\n- target: {name: web}\n  patch: |\n    - op: remove\n      path: /spec/selector",
            "path: /spec/selector",
        ),
        (
            "patches:\n- target: {name: web}\n  patch: |\n    - op: add\n      path: /spec/replicaz\n      value: 1",
            "path: /spec/replicaz",
        ),
        (
            "replacements:\n- source: {name: web, fieldPath: metadata.name}\n  targets:\n  - select: {name: web}\n"
            "    fieldPaths:\n    - spec.template.spec.containers.[name=side].env.0.value\n"
            "    - spec.template.spec.containers.[name=side].resources.limits.memory",
            "- spec.template.spec.containers.[name=side].resources.limits.memory",
        ),
    ],
)
def test_a_setting_of_the_kustomization_is_blamed(overlay, text, line):
    overlay(text)
    assert set(error_lines("prod")) == {(OVERLAY, line)}


def test_an_image_is_blamed_on_the_tag_that_replaced_its_own(project, overlay):
    overlay("images:\n- name: side\n  newTag: latest")
    assert [line_at(each) for each in project.lint(select="latest-tag")] == [(OVERLAY, "newTag: latest")]


def test_an_object_is_found_after_a_patch_has_replaced_its_annotations(project, overlay):
    project.write(BASE, deployment(spec="replicas: -1"))
    overlay("patches: [{target: {name: web}, patch: '- {op: add, path: /metadata/annotations, value: {a: b}}'}]")
    assert error_lines("prod") == [(BASE, "replicas: -1")]


def test_a_comment_in_the_base_suppresses(project, overlay):
    project.write(BASE, deployment("").replace("- name: app", "- name: app # k8slint: ignore[best-effort-pod]"))
    overlay("")
    assert project.rules(select="best-effort-pod") == []


@pytest.mark.parametrize("name", ["[[:alpha:]]+", r"\pL+"])
def test_a_target_is_a_pattern_as_go_reads_it(overlay, name):
    patch = "patch: '- {op: add, path: /spec/replicas, value: -1}'"
    overlay(f"patches:\n- target: {{name: '{name}'}}\n  {patch}")
    assert error_lines("prod") == [(OVERLAY, patch)]
