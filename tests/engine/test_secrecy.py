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
