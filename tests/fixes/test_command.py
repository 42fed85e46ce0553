"""`--fix` and `--diff`, as a user runs them."""

import codecs
import json
import subprocess

import pytest
import yaml

POD = """\
# The shop's front end.
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: app
      image: 'shop/web:1.4.2'   # pinned
      env:
        - {name: PORT, value: 8080}
      resources:
        requests: {cpu: 100m, memory: 512Mi}
        limits:
          memory: 512mi # as measured
"""
FIXED = POD.replace("value: 8080", "value: '8080'").replace("512mi", "512Mi")


def test_fix_edits_the_file_and_reports_what_remains(project):
    path = project.write("app.yaml", POD + "  colour: blue\n")
    run = project.run("--fix", "--format", "json")
    assert path.read_text() == FIXED + "  colour: blue\n"
    assert [finding["rule"] for finding in json.loads(run.stdout)["findings"]] == ["unknown-field"]
    assert (run.returncode, run.stderr) == (1, "Fixed 2 findings in 1 file.\n")


def test_a_second_run_has_nothing_to_do(project):
    project.write("app.yaml", POD)
    assert project.run("--fix").returncode == 0
    assert project.run("--fix").stderr == "Fixed nothing.\n"


def test_unsafe_fixes_are_held_back_and_counted(project):
    misspelt = FIXED.replace("resources:", "resorces:")
    path = project.write("app.yaml", misspelt)
    run = project.run("--fix", "--select", "unknown-field")
    assert run.stderr == "Fixed nothing. 1 unsafe fix held back: --unsafe-fixes includes it.\n"
    assert path.read_text() == misspelt
    project.run("--fix", "--unsafe-fixes", "--select", "unknown-field")
    assert path.read_text() == FIXED


def test_a_fix_that_another_brings_to_light_is_made_in_the_same_run(project):
    path = project.write("app.yaml", POD.replace("resources:", "Resources:"))
    project.run("--fix")
    assert path.read_text() == FIXED


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.rstrip().encode(),
        lambda text: codecs.BOM_UTF16_LE + text.replace("shop's", "😀").encode("utf-16-le"),
        lambda text: text.replace("shop's", "café's").encode("latin-1"),
        lambda text: f"---\n# Empty.\n---\n{text}...\n".encode(),
    ],
    ids=["crlf", "bom", "utf-16", "latin-1", "separators"],
)
def test_every_other_byte_stays(project, saved):
    path = project.write("app.yaml", saved(POD))
    project.run("--fix")
    assert path.read_bytes() == saved(FIXED)


def test_json_in_a_list(project):
    def listed(text):
        return json.dumps({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(text)]}, indent="\t")

    path = project.write("app.json", listed(POD).encode())
    project.run("--fix")
    assert path.read_text() == listed(FIXED)


def test_an_anchor_is_fixed_once_for_all_its_uses(project):
    def shared(text):
        return text.replace("resources:", "resources: &sized") + "    - {name: b, image: 'b:1', resources: *sized}\n"

    path = project.write("app.yaml", shared(POD))
    assert project.run("--fix").returncode == 0
    assert path.read_text() == shared(FIXED)


def test_an_anchor_that_is_right_for_another_use_stays_and_the_rest_is_fixed(project):
    text = POD.replace("value: 8080}", "value: &port 8080}\n      ports: [{containerPort: *port}]")
    path = project.write("app.yaml", text)
    run = project.run("--fix")
    assert path.read_text() == text.replace("512mi", "512Mi")
    assert "Not fixed: app.yaml:10 [wrong-type]: the text is shared through an anchor" in run.stderr


def test_a_rule_that_is_off_fixes_nothing(project):
    path = project.write("app.yaml", POD)
    project.run("--fix", "--ignore", "wrong-type")
    assert path.read_text() == POD.replace("512mi", "512Mi")


@pytest.mark.parametrize("name", ["app.yaml", "my app é.yaml", 'a"#b.yaml'])
@pytest.mark.parametrize("saved", [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_diff_changes_nothing_and_git_applies_it_as_fix_would(project, program, name, saved):
    before = saved(POD.replace("resources:", "Resources:")).encode()
    path = project.write(name, before)
    run = project.run("--diff", "--output", "fixes.patch")
    assert (run.returncode, run.stderr, path.read_bytes()) == (1, "Would fix 3 findings in 1 file.\n", before)
    subprocess.run([program("git"), "apply", "--whitespace=nowarn", "fixes.patch"], check=True)
    assert path.read_bytes() == saved(FIXED).encode()


@pytest.mark.parametrize(
    "secret",
    [
        "kind: Secret\nmetadata: {name: db}\nstringData:\n  a: hunter2 # was hunter1\n  pin: 987654\n  b: hunter3\n",
        "kind: Secret\nmetadata: {name: db}\nstringdata:\n  a: |\n    hunter2\n",
        "kind: Secret\nmetadata: {name: db}\nstringData:\n  a: hunter2\n  a: 987654\n",
        "kind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: 987654}}]\n",
        "kind: ConfigMap\nmetadata: {name: db}\ndata:\n  port: 80\n  DB_PASSWORD: hunter2\n",
    ],
)
def test_diff_shows_no_secret(project, secret):
    project.write("app.yaml", f"apiVersion: v1\n{secret}---\n{POD}")
    run = project.run("--diff")
    assert "***" in run.stdout
    assert "hunter" not in run.stdout + run.stderr
    assert "987654" not in run.stdout + run.stderr


def test_diff_leaves_out_context_that_it_would_have_to_mask(project, program):
    env = "      env:\n        - {name: PASSWORD, value: hunter2}\n        - {name: USER, value: shop}\n"
    path = project.write("app.yaml", POD.replace("      env:\n", env))
    diff = project.run("--diff").stdout
    assert "hunter2" not in diff
    subprocess.run([program("git"), "apply"], input=diff, text=True, check=True)
    assert path.read_text() == FIXED.replace("      env:\n", env)


def test_diff_cannot_steer_a_terminal_or_a_runner(project):
    args = "      args:\n        - |\n          ::error::x ##[error]y \u202e\n      env:"
    project.write("\x1b[2J.yaml", POD.replace("      env:", args))
    diff = project.run("--diff").stdout
    assert "error" in diff
    assert not [text for text in ("\x1b", "\u202e", " ::error", "##[") if text in diff]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--unsafe-fixes"], "needs --fix or --diff"),
        (["--fix", "-"], "Standard input cannot be fixed"),
        (["--diff", "--format", "json"], "--report json=FILE"),
    ],
)
def test_flags_that_make_no_sense_together(project, args, words):
    run = project.run(*args)
    assert run.returncode == 2
    assert words in run.stderr


def test_a_read_only_file_is_left_and_the_others_are_fixed(project):
    locked, free = project.write("a.yaml", POD), project.write("b/b.yaml", POD.replace("name: web", "name: b"))
    locked.chmod(0o444)
    run = project.run("--fix")
    assert (locked.read_text(), free.read_text()) == (POD, FIXED.replace("name: web", "name: b"))
    assert (run.returncode, run.stderr) == (
        2,
        "Fixed 2 findings in 1 file.\nk8slint: cannot fix a.yaml: it is read-only\n",
    )
