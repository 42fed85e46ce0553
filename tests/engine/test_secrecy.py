"""However a Secret is mistyped, its values reach no output."""

import pytest

import k8slint
from k8slint.catalogue import builtin_rules
from k8slint.report.formats import FORMATS, render

HEAD = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n"
SLIPS = {
    "not-base64": HEAD + "data:\n  p: hunter2!\n",
    "no-space": HEAD + "stringData: {p:hunter2}\n",
    "as-in-env-file": HEAD + "stringData:\n  p=hunter2: x\n",
    "no-equals-sign": HEAD + "stringData:\n  p hunter2: x\n",
    "beside-a-fault": HEAD.replace("Secret", "ConfigMap") + "data: {password: hunter2, port: 1}\n",
    "braces": HEAD + "stringData:\n  p: {hunter2, hunter2}\n",
    "broken": HEAD + "stringData:\n  p: @hunter2\n",
    "broken-with-odd-kind": HEAD.replace("kind: Secret", "kind : secret") + "data:\n  p: @hunter2\n",
    "no-kind": "{apiVersion: v1, metadata: {name: a}, stringData: {p: hunter2}}\n",
    "plural-kind": HEAD.replace("Secret", "Secrets") + "stringData:\n  p: a\n  p: hunter2\n",
    "no-separator": HEAD + "data:\n  p: a\n  p: hunter2\n" + HEAD.replace("Secret", "ConfigMap"),
}


@pytest.mark.parametrize("text", SLIPS.values(), ids=SLIPS)
def test_no_format_shows_the_value(project, text):
    project.write("app.yaml", text)
    result = k8slint.lint(".", profile="all")
    assert result.findings
    for output_format in FORMATS:
        assert "hunter2" not in render(output_format, result, builtin_rules(), verbose=True)


def test_the_key_is_still_named(project):
    [finding] = project.lint(SLIPS["as-in-env-file"])
    assert (finding.line, finding.path) == (6, "stringData.p=***")
    assert finding.message.startswith("`p=***` is not a valid key")


CHART = {"Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n"}
FAILING_RENDERS = {
    "star-in-values": {**CHART, "values.yaml": "db: *hunter2\n", "templates/s.yaml": HEAD},
    "braces-through-tpl": {
        **CHART,
        "values.yaml": 'password: "{{hunter2}}"\n',
        "templates/s.yaml": HEAD + "stringData:\n  p: {{ tpl .Values.password . }}\n",
    },
    "star-in-resource": {"kustomization.yaml": "resources: [s.yaml]\n", "s.yaml": HEAD + "data:\n  p: *hunter2\n"},
    "list-in-patch": {
        "kustomization.yaml": "resources: [s.yaml]\npatches:\n"
        '- patch: "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: [hunter2]}"\n',
        "s.yaml": HEAD + "stringData: {p: a}\n",
    },
    "not-utf-8": {"kustomization.yaml": "secretGenerator: [{name: a, envs: [e]}]\n", "e": b"p=hunter2\xff\n"},
}


@pytest.mark.parametrize("files", FAILING_RENDERS.values(), ids=FAILING_RENDERS)
def test_a_failed_render_shows_neither_the_value_nor_its_bytes(project, program, files):
    program("helm" if "Chart.yaml" in files else "kustomize")
    for name, content in files.items():
        project.write(name, content)
    result = k8slint.lint(".")
    assert "[hidden]" in result.tasks[0].error
    assert "hunter2" not in repr(result)
    assert " ".join(map(str, b"hunter2")) not in repr(result)
