"""The cache of plain files, which only a large input uses."""

import json
import os
import pickle
import random
from collections import Counter
from pathlib import Path

import pytest
import yaml

import k8slint
from k8slint.engine import batches, linting, records
from k8slint.engine.batches import cut_into_batches
from k8slint.parsing.documents import Document
from k8slint.workspace.cache import Cache
from k8slint.workspace.disk import Disk
from tests.manifests import container, deployment, dump


def manifest(kind, name, body="", api_version="v1"):
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: shop\n{body}\n"


def web(extra="", label="web"):
    template = f"{{metadata: {{labels: {{app: {label}}}}}, spec: {{containers: [{{name: a, image: 'a:1', {extra}}}]}}}}"
    return manifest(
        "Deployment", "web", f"spec: {{selector: {{matchLabels: {{app: {label}}}}}, template: {template}}}", "apps/v1"
    )


def definition(size_type):
    schema = f"{{type: object, properties: {{spec: {{type: object, properties: {{size: {{type: {size_type}}}}}}}}}}}"
    return f"""
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {{name: widgets.example.com}}
        spec:
          group: example.com
          scope: Namespaced
          names: {{kind: Widget, plural: widgets}}
          versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]
    """


def own_rule(kind):
    return f"version: 1\nfor: object\nmessage: Not here.\ncel: object.kind != '{kind}'\n"


ENFORCE = "pod-security.kubernetes.io/enforce"
KEY_REFERENCE = "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]"
UNCHANGED = {
    "a/web.yaml": web(f"ports: [{{name: http, containerPort: 80}}], {KEY_REFERENCE}"),
    "a/service.yaml": manifest("Service", "web", "spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}"),
    "a/widget.yaml": manifest("Widget", "one", "spec: {size: 1}", "example.com/v1"),
}
CHOICES = {
    "z/settings.yaml": [manifest("ConfigMap", "settings", f"data: {{{key}: x}}") for key in "ab"],
    "a/earlier.yaml": [UNCHANGED["a/service.yaml"], UNCHANGED["a/widget.yaml"]],
    "z/crd.yaml": [definition("integer"), definition("string")],
    "z/limits.yaml": [
        manifest("LimitRange", "limits", f"spec: {{limits: [{{type: Container, {limit}: {{memory: 1Gi, cpu: 1}}}}]}}")
        for limit in ("default", "min")
    ],
    "z/quota.yaml": [manifest("ResourceQuota", "quota", f"spec: {{hard: {{{name}: 0}}}}") for name in ("cpu", "pods")],
    "z/namespace.yaml": [
        f"apiVersion: v1\nkind: Namespace\nmetadata: {{name: shop, labels: {{{ENFORCE}: {to}}}}}"
        for to in ("restricted", "privileged")
    ],
    ".k8slint.yaml": ["profile: strict", 'kube-version: "1.31"', "nodes: [{count: 1, cpu: 1m, memory: 1Mi}]", "{}"],
    "a/web.yaml": [UNCHANGED["a/web.yaml"], f"# k8slint: ignore[best-effort-pod] x\n\n{web()}", web(label="other")],
}


@pytest.fixture
def large(project, monkeypatch):
    """Small batches keep the files that change apart from those whose findings they change."""
    monkeypatch.setattr(batches, "_LEAST_FOR_BATCHES", 0)
    monkeypatch.setattr(batches, "_BATCH_WEIGHT", 1)
    monkeypatch.setattr("k8slint.engine.judging._ENTRIES_PER_BATCH", 0.1)
    monkeypatch.setattr("k8slint.engine.deferred._LEAST_CHARACTERS", 0)
    for name, text in UNCHANGED.items():
        project.write(name, text)
    return project


def uncached(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("K8SLINT_NO_CACHE", "1")
        return k8slint.lint(".")


@pytest.mark.parametrize(
    ("seed", "constant", "value"),
    [
        (0, "deferred._LEAST_CHARACTERS", 0),
        (1, "deferred._LEAST_CHARACTERS", 10_000),
        (2, "judging._CACHED_ENTRIES_PER_PROCESS", 1),
    ],
)
def test_a_cached_run_equals_an_uncached_one_after_any_change(large, monkeypatch, seed, constant, value):
    monkeypatch.setattr(f"k8slint.engine.{constant}", value)
    chance, rules = random.Random(seed), set()
    for _ in range(40):
        file = chance.choice(sorted(CHOICES))
        if chance.random() < 0.25:
            (large.root / file).unlink(missing_ok=True)
        else:
            large.write(file, chance.choice(CHOICES[file]))
        result = k8slint.lint(".")
        assert result == uncached(monkeypatch)
        rules |= {finding.rule for finding in result.findings}
    assert len(rules) > 8


def test_a_second_run_parses_nothing_and_repeats_no_check_of_one_object(large, monkeypatch):
    large.write("z/crd.yaml", definition("integer"))
    first = k8slint.lint(".")
    monkeypatch.delattr("k8slint.sources.manifests.read_documents")
    monkeypatch.delattr("k8slint.kube.custom.resources.judge_resource")
    monkeypatch.delattr("k8slint.kube.custom.crd_rules.crd_problems")
    assert k8slint.lint(".") == first
    assert first.is_complete
    assert not uncached(monkeypatch).is_complete


def test_a_namesake_that_appears_is_seen_from_the_file_that_did_not_change(large):
    assert "duplicate-object" not in large.rules()
    large.write("a/earlier.yaml", UNCHANGED["a/widget.yaml"].replace("size: 1", "size: 2"))
    assert [each.file for each in large.lint() if each.rule == "duplicate-object"] == ["a/widget.yaml"]


def test_a_large_definition_is_not_kept_and_is_parsed_again_for_a_resource_that_changed(large):
    large.write("z/crd.yaml", definition("integer, description: not-to-be-kept"))
    assert "invalid-custom-resource" not in large.rules()
    entries = [path.read_bytes() for path in Path(os.environ["K8SLINT_CACHE_DIR"]).rglob("*") if path.is_file()]
    assert any(b"widgets.example.com" in entry for entry in entries)
    assert not any(b"not-to-be-kept" in entry for entry in entries)
    large.write("a/widget.yaml", UNCHANGED["a/widget.yaml"].replace("size: 1", "size: big"))
    [finding] = [each for each in large.lint() if each.rule == "invalid-custom-resource"]
    assert [each.file for each in finding.related] == ["z/crd.yaml"]


def test_an_edit_that_keeps_size_and_time_is_seen(large):
    before = (path := large.write("a/web.yaml", web("imagePullPolicy: Never"))).stat()
    k8slint.lint(".")
    large.write("a/web.yaml", web("imagePullPolicy: Nevar"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert any("Nevar" in finding.message for finding in large.lint())


@pytest.fixture
def reads(large, monkeypatch):
    """With the index on, `reads()` lints, and gives the result and the manifests that were read."""
    monkeypatch.setattr("k8slint.engine.session._LEAST_FOR_INDEX", 0)
    monkeypatch.setattr("k8slint.workspace.disk._CLOCK_SECONDS", 0)
    read, paths = Disk.read, set()
    monkeypatch.setattr(Disk, "read", lambda disk, path: paths.add(path) or read(disk, path))

    def lint():
        paths.clear()
        return k8slint.lint("."), {path for path in paths if path.endswith(".yaml")}

    return lint


def test_only_a_file_that_has_changed_is_read_again(large, reads):
    path = large.write("z/other.yaml", manifest("ConfigMap", "good"))
    first, read = reads()
    assert read == {*UNCHANGED, "z/other.yaml"}
    assert reads() == (first, set())
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # The file system's clock may be coarse.
        large.write("z/other.yaml", manifest("ConfigMap", "B_AD"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    edited, read = reads()
    assert read == {"z/other.yaml"}
    assert any("B_AD" in finding.message for finding in edited.findings)


def test_a_file_that_has_only_just_changed_is_not_taken_on_trust(reads, monkeypatch):
    monkeypatch.setattr("k8slint.workspace.disk._CLOCK_SECONDS", 3_600)
    reads()
    assert reads()[1] == set(UNCHANGED)


@pytest.mark.parametrize("file", ["a/web.yaml", "z/crd.yaml"])
def test_a_file_that_changes_during_the_run_is_named(large, reads, monkeypatch, file):
    large.write("z/crd.yaml", definition("integer"))
    reads()
    large.write(".k8slint.yaml", "profile: strict")  # New findings need the text, and so does the rule on the Widget.
    run_lint = linting.run_lint

    def edit_first(*arguments):
        large.write(file, web())
        return run_lint(*arguments)

    monkeypatch.setattr(linting, "run_lint", edit_first)
    with pytest.raises(k8slint.K8slintError, match=f"{file} changed while it was being checked"):
        reads()


@pytest.mark.parametrize(
    "hidden",
    [
        "# k8slint: ignore-file[best-effort-pod] x\n" + web(),
        web().replace("  namespace:", "  annotations: {k8slint/ignore: best-effort-pod}\n  namespace:"),
        web().replace("  namespace:", '  annotations: {"\\u006b8slint/ignore": best-effort-pod}\n  namespace:'),
        dump(deployment(container())).replace("metadata:", "metadata:\n  annotations: {k8slint/ignore: resources}", 1),
    ],
)
def test_a_suppression_holds_in_a_file_that_is_not_read_again(large, reads, hidden):
    large.write("a/web.yaml", hidden)
    for result, _ in (reads(), reads()):
        assert (result.suppressed, [each for each in result.findings if each.rule == "best-effort-pod"]) == (1, [])


def test_files_that_findings_point_into_by_turns_are_not_parsed_for_each(large, monkeypatch):
    def listed(kind, name, body):
        items = [yaml.safe_load(manifest(kind, f"{name}-{number}", body(number))) for number in range(30)]
        large.write(f"{name}.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    def pod(number):
        keys = (f"{{name: {to}, valueFrom: {{configMapKeyRef: {{name: {to}-{number}, key: a}}}}}}" for to in "abcde")
        return f"spec: {{containers: [{{name: a, image: 'a:1', env: [{', '.join(keys)}]}}]}}"

    for name in "abcde":
        listed("ConfigMap", name, lambda _: "data: {b: x}")
    listed("Pod", "pod", pod)
    tree, parsed = Document.tree, []
    monkeypatch.setattr(Document, "tree", lambda document, text: parsed.append(document) or tree(document, text))
    assert sum(finding.rule == "missing-key" for finding in k8slint.lint(".").findings) == 150
    assert max(Counter(parsed).values()) <= 3


def test_an_own_rule_is_never_replayed(large):
    large.write(".k8slint.yaml", "own-rules: policy")
    for kind in ("Service", "Widget"):
        large.write("policy/no-such.yaml", own_rule(kind))
        assert [finding.object.kind for finding in large.lint() if finding.rule.endswith("no-such")] == [kind]


def test_other_code_does_not_use_the_records(large, monkeypatch):
    k8slint.lint(".")
    monkeypatch.setattr(records, "code_identity", lambda: "another")
    monkeypatch.delattr("k8slint.sources.manifests.read_documents")
    assert not k8slint.lint(".").is_complete


def test_a_record_that_is_not_plain_data_is_passed_over(project):
    kept = records.Records(Cache(Disk()))
    kept.put(key := kept.key("a"), pickle.dumps(os.getcwd))
    assert kept.get(key) is None


def test_a_new_file_changes_only_the_batches_around_it():
    def cut(names):
        return {tuple(batch) for batch in cut_into_batches(sorted(names), str, lambda _: 0.02)}

    names = [f"app-{number}.yaml" for number in range(2_000)]
    assert 30 < len(cut(names)) < 50
    assert len(cut([*names, "app-0-new.yaml"]) - cut(names)) <= 2


def test_a_large_file_is_a_batch_by_itself():
    sizes = {"a": 0.1, "b": 0.1, "large": 5, "z": 0.1}
    assert cut_into_batches(list(sizes), str, sizes.get) == [["a", "b"], ["large"], ["z"]]


def test_workers_fill_the_cache_too(project):
    for number in range(520):
        project.write(f"app-{number}.yaml", dump(deployment(container(), name=f"app-{number}")))
    outputs = [project.run("--format", "json", *flags).stdout for flags in (["--no-cache"], ["-j3"], [])]
    assert outputs[0].count("best-effort-pod") == 520
    assert outputs[0] == outputs[1] == outputs[2]
