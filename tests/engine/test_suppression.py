import pytest

import k8slint
from tests.manifests import SOUND, container, deployment, dump, pod

TWO = """\
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - name: app
    image: shop/web:1.4.2
    resources:
      requests: {cpu: 100m, memory: 64Mi}
  - name: log
    image: shop/log:1.4.2
    resources:
      requests: {cpu: 100m, memory: 64Mi}
"""
IGNORE = "# k8slint: ignore[missing-memory-limit] it is bounded by its cache size"
UNLIMITED = {"requests": SOUND["requests"]}


def above(line, comment=IGNORE):
    lines = TWO.splitlines()
    return "\n".join([*lines[: line - 1], comment, *lines[line - 1 :], ""])


def beside(line, comment=IGNORE):
    lines = TWO.splitlines()
    return "\n".join([*lines[: line - 1], f"{lines[line - 1]}  {comment}", *lines[line:], ""])


def left(project, text, **options):
    return [finding.container or finding.rule for finding in project.lint(text, **options)]


@pytest.mark.parametrize("placed", [above, beside])
@pytest.mark.parametrize(
    ("line", "expected"),
    [(1, []), (5, []), (6, []), (7, ["log"]), (9, ["log"]), (11, ["app"]), (8, ["unused-suppression", "app", "log"])],
)
def test_a_comment_covers_its_node_and_all_below(project, placed, line, expected):
    assert left(project, placed(line)) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_comment_ends_with_its_document(project, newline):
    text = f"{IGNORE}\n---\n{TWO}---\n{TWO.replace('name: web', 'name: api')}".replace("\n", newline)
    assert {finding.object.name for finding in project.lint(text.encode())} == {"api"}


def test_ignore_file_counts_what_it_hides(project):
    project.write("app.yaml", beside(4, "# k8slint: ignore-file[resources]"))
    result = k8slint.lint()
    assert (result.findings, result.suppressed) == ((), 2)


def test_a_comment_inside_a_string_is_data(project):
    note = "    note: |\n      # k8slint: ignore-file[missing-memory-limit]\n      # k8slint: ignore[nonsense]"
    assert left(project, above(5, f"  annotations:\n{note}")) == ["app", "log"]


def test_a_comment_covers_what_an_alias_brings_in(project):
    text = TWO.replace("resources:\n", "resources: &small\n", 1).rpartition("    resources:")[0]
    project.write("app.yaml", f"{text}    resources: *small  {IGNORE}\n")
    assert left(project, None) == ["app"]


@pytest.mark.parametrize(
    ("comment", "words"),
    [("# k8slint: ignore[missing-memory-limt]", "`missing-memory-limit`?"), ("# k8slint: ignore", "names no rule")],
)
def test_a_mistaken_comment_is_explained(project, comment, words):
    [finding] = [each for each in project.lint(above(1, comment)) if each.rule == "unused-suppression"]
    assert words in finding.message
    assert finding.line == 1


def test_a_suppression_is_not_unused_if_its_rule_did_not_run(project):
    assert project.rules(f"# k8slint: ignore[missing-cpu-limit, sorted-keys]\n{dump(pod())}") == []


def test_a_hook_run_leaves_suppressions_that_other_files_may_need(project):
    project.write("app.yaml", f"# k8slint: ignore[autoscaler-without-request]\n{dump(pod())}")
    assert k8slint.lint("app.yaml").findings == ()
    assert project.rules() == ["unused-suppression"]


def test_the_line_of_a_secret_is_not_shown(project):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  key: hunter2  # k8slint: ignore[x]\n"
    project.write("app.yaml", f"{dump(pod())}---\n{secret}")
    output = project.run().stdout
    assert "unused-suppression" in output
    assert "hunter2" not in output


def annotated(annotations, *, on_template=False):
    workload = deployment(container(resources=UNLIMITED), container("log", resources=UNLIMITED))
    (workload["spec"]["template"] if on_template else workload)["metadata"]["annotations"] = annotations
    return dump(workload)


@pytest.mark.parametrize("on_template", [False, True])
@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({"k8slint/ignore": "missing-memory-limit, missing-cpu-limit"}, []),
        ({"k8slint/ignore": "memoryLimitsMissing"}, []),
        ({"k8slint/ignore.log": "missing-memory-limit"}, ["app"]),
        ({"k8slint/ignore.gone": "missing-memory-limit"}, ["app", "log", "unused-suppression"]),
        ({"ignore-check.kube-linter.io/unset-memory-requirements": ""}, []),
        ({"ignore-check.kube-linter.io/unset-cpu-requirements": "x"}, ["app", "log"]),
        ({"kube-linter.io/ignore-all": "false"}, []),
        ({"kube-score/ignore": "pod-probes, container-resources"}, []),
        ({"polaris.fairwinds.com/memoryLimitsMissing-exempt": "True"}, []),
        ({"polaris.fairwinds.com/exempt": "true"}, []),
        ({"polaris.fairwinds.com/exempt": "false"}, ["app", "log"]),
    ],
)
def test_annotations(project, annotations, on_template, expected):
    assert sorted(left(project, annotated(annotations, on_template=on_template))) == expected


def test_exempting_all_advice_hides_no_refusal(project):
    resources = {"requests": {"cpu": 1, "memory": "2Gi"}, "limits": {"memory": "1Gi"}}
    refused = pod(container(resources=resources), metadata={"annotations": {"kube-linter.io/ignore-all": ""}})
    assert project.rules(dump(refused)) == ["request-above-limit"]


def test_overrides_apply_by_path(project):
    project.write(".k8slint.yaml", "overrides:\n  - paths: [dev/]\n    rules: {missing-memory-limit: off}\n")
    project.write("dev/app.yaml", TWO)
    project.write("prod/app.yaml", TWO)
    assert {finding.file for finding in project.lint()} == {"prod/app.yaml"}


@pytest.fixture
def overlays(project, program):
    """The base excuses its `latest` tag, which only `dev` keeps."""
    program("kustomize", "kubectl")
    base = dump(pod(container(image="shop/web", resources=SOUND)))
    project.write("base/pod.yaml", base.replace("shop/web", "shop/web  # k8slint: ignore[latest-tag]"))
    project.write("base/kustomization.yaml", "resources: [pod.yaml]\n")
    project.write("dev/kustomization.yaml", "resources: [../base]\n")
    project.write("prod/kustomization.yaml", "resources: [../base]\nimages: [{name: shop/web, newTag: v1}]\n")


@pytest.mark.usefixtures("overlays")
def test_comments_count_in_every_file_of_a_render(project):
    project.write(
        "dev/kustomization.yaml",
        """
        resources: [../base]
        patches:
          - target: {kind: Pod}
            patch: |
              - op: add
                path: /spec/containers/0/securityContext
                value: {privileged: true}  # k8slint: ignore[privileged-container]
        """,
    )
    assert project.rules() == []


@pytest.mark.usefixtures("overlays")
def test_a_comment_in_a_base_is_unused_only_if_the_run_covers_the_base(project):
    assert k8slint.lint("prod").findings == ()
    (project.root / "dev/kustomization.yaml").unlink()
    assert project.rules() == ["unused-suppression"]


def test_a_stale_comment_in_a_chart_without_findings(project, program):
    program("helm")
    project.write("api/Chart.yaml", "{apiVersion: v2, name: api, version: 1.0.0}\n")
    project.write("api/templates/pod.yaml", dump(pod()).replace("1.4.2", "{{ .Values.tag }}"))
    project.write("api/values.yaml", "tag: latest  # k8slint: ignore[latest-tag]\n")
    assert project.rules() == []
    project.write("api/values.yaml", "tag: v1  # k8slint: ignore[latest-tag]\n")
    assert [(finding.rule, finding.file) for finding in project.lint()] == [("unused-suppression", "api/values.yaml")]


def test_every_comment_that_covers_a_finding_counts_as_used(project):
    lines = TWO.splitlines()
    for index in (12, 10, 10, 8, 4):
        lines.insert(index, IGNORE)
    assert left(project, "\n".join(lines)) == []


def test_a_comment_with_nothing_below_it_is_unused(project):
    assert left(project, f"{TWO}{IGNORE}\n{IGNORE}\n") == ["app", "log", "unused-suppression", "unused-suppression"]
