import csv
import dataclasses
import io
import subprocess
import sys

import pytest

import k8slint
from tests.conftest import ROOT
from tests.manifests import container, dump, pod

CACHE = ROOT / "examples/cache.yaml"
BARE = dump(pod(container()))


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["good.yaml"], 0),
        (["compose.yaml"], 0),
        ([], 1),
        (["check", "bare.yaml"], 1),
        (["--fail-on", "error"], 0),
        (["--ignore", "best-effort-pod,sorted-keys"], 0),
        (["--select", "nonsense"], 2),
        (["--kube-version", "1.12"], 2),
        (["--nonsense"], 2),
        (["bare.yaml", "missing.yaml"], 2),
        (["docs"], 2),
    ],
)
def test_exit_codes(project, args, status):
    project.write("good.yaml", dump(pod(name="good")))
    project.write("bare.yaml", BARE)
    project.write("compose.yaml", "services: {web: {image: nginx}}\n")
    project.write("docs/mkdocs.yml", "site_name: Shop\n")
    result = project.run(*args)
    assert (result.returncode, bool(result.stderr)) == (status, status == 2)


def test_a_finding_shows_its_line(project):
    project.write("cache.yaml", CACHE.read_text().replace("300Mi", "1Gi"))
    assert project.run().stdout.splitlines()[:4] == [
        "cache.yaml:12:19: error[request-above-limit] Pod/cache, container redis",
        "   |",
        "12 |           memory: 1Gi",
        "   |                   ^^^",
    ]


def test_piped_helm_output_names_the_template_and_no_rendered_line(project):
    [finding] = project.json("-", stdin=f"---\n# Source: api/templates/pod.yaml\n{BARE}")["findings"]
    assert (finding["file"], finding["line"]) == ("api/templates/pod.yaml", None)


def test_gitignore_is_respected_unless_a_file_is_named(project):
    project.write(".gitignore", "build/\n")
    project.write("build/app.yaml", BARE)
    project.write("app.yaml", dump(pod()))
    assert (project.run().returncode, project.run("build/app.yaml").returncode) == (0, 1)


def test_resources_of_the_example(project):
    [workload] = project.json("resources", CACHE, "--node-memory", "16Gi")["workloads"]
    assert (workload["qos_class"], workload["requests"]) == ("Burstable", {"cpu": "600m", "memory": "400Mi"})
    settings = [(each["cpu_shares"], each["cfs_quota_us"], each["oom_score_adj"]) for each in workload["containers"]]
    assert settings == [(512, 100_000, 982), (102, 30_000, 994)]


def test_the_table_fits_100_columns_and_csv_holds_no_formula(project):
    project.write("app.yaml", dump(pod(container("=" + "x" * 200), name="y" * 250)))
    assert max(map(len, project.run("resources").stdout.splitlines())) <= 100
    [row] = csv.DictReader(io.StringIO(project.run("resources", "--format", "csv").stdout))
    assert row["container"].startswith("'=")


@pytest.mark.parametrize("command", ["resources", "plan"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BARE.replace("kind: Pod", "kind: pod"), "app.yaml:2: Kubernetes has no kind `pod`. Did you mean `Pod`?"),
        (BARE.replace("kind: Pod\n", ""), "has no `kind`"),
        (BARE + BARE, "no `---` between two objects"),
    ],
    ids=["misspelt-kind", "no-kind", "no-separator"],
)
def test_a_pod_that_would_go_uncounted_is_named(project, command, text, words):
    project.write("app.yaml", text)
    result = project.run(command)
    assert result.returncode == 2
    assert words in result.stderr


def test_the_api_returns_what_the_json_holds(project):
    project.write("app.yaml", BARE)
    [shown], [finding] = project.json()["findings"], k8slint.lint().findings
    assert shown.keys() == {field.name for field in dataclasses.fields(finding) if field.name[0] != "_"}
    assert (shown["message"], shown["line"]) == (finding.message, finding.line)
    assert k8slint.resources([CACHE]).workloads[0].containers[1].cfs_quota_us == 30_000


def test_explain_takes_another_linters_id(project):
    assert "# missing-cpu-limit" in project.run("explain", "cpuLimitsMissing").stdout


def test_completion(project):
    words = {"_K8SLINT_COMPLETE": "bash_complete", "COMP_WORDS": "k8slint explain best-", "COMP_CWORD": "2"}
    assert project.run(env=words).stdout.split() == ["plain,best-effort-pod"]


def imported_by(*args):
    result = subprocess.run([sys.executable, "-X", "importtime", *args], capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_a_plain_run_imports_nothing_heavy(project):
    ours = imported_by("-m", "k8slint", project.write("app.yaml", BARE), "--fail-on=never") - imported_by(
        "-c", "import click, yaml"
    )
    assert "k8slint.engine.linting" in ours
    assert not ours & {"jsonschema", "rich", "jinja2", "ruamel.yaml", "multiprocessing", "subprocess", "pathspec"}


def test_a_hooks_run_on_a_plain_file_imports_no_package(project):
    file = project.write("app.yaml", "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n")
    imported = imported_by("-m", "k8slint", "check", file)
    assert "k8slint.engine.linting" in imported
    assert not imported & {"click", "yaml", "dataclasses", "typing"}


def test_checks_are_imported_only_for_the_kinds_that_they_need(project):
    script = "import sys, k8slint; k8slint.lint('.'); print(*sys.modules)"

    def imported():
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()

    project.write("app.yaml", BARE)
    before = imported()
    project.write("limits.yaml", "apiVersion: v1\nkind: LimitRange\nmetadata: {name: a}\nspec: {limits: []}")
    assert "k8slint.checks.images" in before
    assert "k8slint.checks.admission" in set(imported()) - set(before)


@pytest.mark.parametrize(("word", "meant"), [("lint", "check"), ("resource", "resources"), ("version", "--version")])
def test_a_mistaken_command_is_not_taken_for_a_path_unless_it_is_one(project, word, meant):
    refused = project.run(word, ".")
    assert (refused.returncode, f"Did you mean `k8slint {meant}`?" in refused.stderr) == (2, True)
    project.write(f"{word}/app.yaml", BARE)
    assert project.run(word).returncode == 1
