import pytest

import k8slint
from tests.manifests import SOUND, container, dump, pod

BARE = dump(pod(container()))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("profile: all\nprofil: all\n", r"\.k8slint\.yaml:2:1: unknown key `profil`\. Did you mean `profile`\?"),
        ("rules:\n  best-efort-pod: off\n", r":2:3: .* Did you mean `best-effort-pod`\?"),
        ("rules:\n  memory-overcommit: {ratio: lots}\n", ":2:30: `ratio` must be a number"),
        ("rules: {sorted-keys: error}\n", "another linter's check, and has no rule here"),
        ("kube-version: 1.3\n", "1.30"),
        ("context: [nowhere/]\n", "nowhere/ does not exist"),
        ("profile: all\nprofile: strict\n", "given twice"),
        ("profile: [all\n", r"\.k8slint\.yaml:1:"),
        ("- profile\n", "must be a mapping"),
    ],
)
def test_a_fault_is_named_with_its_line(project, config, words):
    project.write(".k8slint.yaml", config)
    with pytest.raises(k8slint.K8slintError, match=words):
        project.lint(BARE)


@pytest.mark.parametrize(
    "config", ["", "# nothing\n", "rules:\n", "kube-version: 1.30\n", "rules: {sorted-keys: off}\n"]
)
def test_these_change_nothing(project, config):
    project.write(".k8slint.yaml", config)
    assert project.rules(BARE) == ["best-effort-pod"]


def test_it_is_found_upwards_and_its_paths_are_its_own(project, monkeypatch):
    project.write(".k8slint.yaml", "exclude: [/deploy/vendor/]\n")
    project.write("deploy/vendor/app.yaml", BARE)
    project.write("deploy/app.yaml", BARE)
    monkeypatch.chdir("deploy")
    assert [finding.file for finding in project.lint()] == ["app.yaml"]


def test_flags_win(project):
    project.write(".k8slint.yaml", "profile: all\nrules: {best-effort-pod: off}\n")
    assert project.rules(BARE, profile="default") == []
    assert project.rules(BARE, select=["best-effort-pod"]) == ["best-effort-pod"]


def test_a_rule_wins_over_its_family(project):
    project.write(".k8slint.yaml", "rules: {best-effort-pod: note, resources: off}\n")
    assert [finding.severity for finding in project.lint(BARE)] == ["note"]


def test_context_counts_and_is_not_reported_on(project):
    limits = {"limits": [{"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}}]}
    limit_range = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "all"}, "spec": limits}
    project.write(".k8slint.yaml", "namespace: shop\ncontext: [platform/]\n")
    project.write("platform/limits.yaml", dump(limit_range) + "unknown: 1\n")
    project.write("app.yaml", BARE)
    assert k8slint.lint("app.yaml").findings == ()


def test_variables(project):
    text = dump(pod(container(resources={**SOUND, "limits": {"memory": "${MEMORY}"}})))
    assert project.rules(text) == ["unfilled-variable"]
    project.write(".k8slint.yaml", "variables: {MEMORY: 64Mi}\n")
    assert project.rules(text) == ["request-above-limit"]


def test_a_malformed_pattern_is_refused_in_the_config_and_skipped_in_gitignore(project):
    project.write("ignored.yaml", dump(pod(container())))
    project.write(".gitignore", "[z-a]\nignored.yaml\n")
    assert project.rules(dump(pod())) == []
    project.write(".k8slint.yaml", 'exclude: ["[z-a]"]\n')
    with pytest.raises(k8slint.K8slintError, match=r"1:10: a pattern is not valid: bad character range z-a"):
        project.lint()


def test_template_text_is_one_note_for_an_object(project):
    templated = pod(name="web-{{uid}}", metadata={"labels": {"cell": "{{cell}}", "shard": "{{shard}}"}})
    assert project.rules(dump(templated)) == ["unrendered-template"]
