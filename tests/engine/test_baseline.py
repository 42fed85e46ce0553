import shutil

import pytest

import k8slint
from tests.conftest import ROOT
from tests.manifests import SOUND, container, dump, pod

UNLIMITED = {"requests": SOUND["requests"]}
OLD = pod(container(resources=UNLIMITED))


@pytest.fixture
def adopted(project):
    project.write("deploy/app.yaml", dump(OLD))
    assert project.run("--write-baseline", "baseline.json").returncode == 0
    return project


def test_old_findings_stay_hidden_when_lines_and_containers_move(adopted):
    moved = pod(container("log", resources=SOUND), container(resources=UNLIMITED))
    adopted.write("deploy/app.yaml", "# a comment\n" + dump(pod(name="first"), moved))
    result = k8slint.lint(baseline="baseline.json")
    assert (result.findings, result.suppressed) == ((), 1)


def test_the_same_fault_in_a_new_container_or_file_is_new(adopted):
    adopted.write("deploy/app.yaml", dump(pod(container("log", resources=UNLIMITED), container(resources=UNLIMITED))))
    adopted.write("other/app.yaml", dump(OLD))
    found = [(finding.file, finding.container) for finding in adopted.lint(baseline="baseline.json")]
    assert found == [("deploy/app.yaml", "log"), ("other/app.yaml", "app")]


def test_a_second_syntax_error_in_a_file_is_new(project):
    broken = "apiVersion: v1\nkind: Pod\n  metadata: x\n"
    project.write("app.yaml", broken)
    project.run("--write-baseline", "baseline.json")
    assert project.rules(f"{broken}---\n{broken}", baseline="baseline.json") == ["invalid-yaml"]


def test_it_works_from_a_subfolder_and_from_the_config(adopted, monkeypatch):
    monkeypatch.chdir("deploy")
    assert k8slint.lint(baseline="../baseline.json").suppressed == 1
    adopted.write(".k8slint.yaml", "baseline: baseline.json\n")
    assert k8slint.lint().suppressed == 1


def test_one_more_finding_is_one_more_line(adopted):
    before = (adopted.root / "baseline.json").read_text().splitlines()
    adopted.write("api.yaml", dump(pod(container(), name="api")))
    adopted.run("--write-baseline", "baseline.json")
    after = (adopted.root / "baseline.json").read_text().splitlines()
    assert set(before) < set(after)
    assert len(after) == len(before) + 1


def test_no_other_file_is_overwritten(adopted):
    result = adopted.run("--write-baseline", "deploy/app.yaml")
    assert (result.returncode, (adopted.root / "deploy/app.yaml").read_text()) == (2, dump(OLD))
    assert "is not a baseline" in result.stderr


def test_an_incomplete_run_keeps_the_old_baseline(adopted):
    before = (adopted.root / "baseline.json").read_text()
    result = adopted.run("missing/", "--write-baseline", "baseline.json")
    assert (result.returncode, (adopted.root / "baseline.json").read_text()) == (2, before)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<<<<<<< HEAD\n", "baseline.json:1:1: the baseline is not JSON"),
        ("[]", "is not a baseline"),
        ('{"format": "k8slint-baseline", "version": 2, "findings": []}', "needs a newer k8slint"),
        ('{"format": "k8slint-baseline", "version": 1, "findings": [{"file": 1}]}', "finding 1 of"),
    ],
)
def test_a_bad_baseline_is_named(project, text, words):
    project.write("baseline.json", text)
    with pytest.raises(k8slint.K8slintError, match=words):
        project.lint(dump(OLD), baseline="baseline.json")


def test_what_users_stored_in_version_1_still_works(project):
    """tests/stored/v1 is frozen: a release that needs it changed has broken a promise."""
    shutil.copytree(ROOT / "tests/stored/v1", project.root, dirs_exist_ok=True)
    result = k8slint.lint(select=["best-effort-pod", "memory-overcommit", "own"])
    assert ([finding.rule for finding in result.findings], result.suppressed) == (["own/has-owner"], 4)
