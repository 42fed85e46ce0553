import os
import random
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

import k8slint
from k8slint.workspace.cache import Cache
from k8slint.workspace.disk import Disk
from tests.gitops.support import TEMPLATE, Repository, flux_kustomization, helm_release
from tests.sources.support import SOUND, deployment, write_chart


@pytest.fixture
def cache():
    return Path(os.environ["K8SLINT_CACHE_DIR"])


@pytest.fixture
def started(program, tmp_path, monkeypatch):
    """`started()` names the programs that ran since it was last called."""
    folder, log = tmp_path / "bin", tmp_path / "started"
    folder.mkdir()
    log.touch()
    for name in ("helm", "kustomize"):
        (folder / name).write_text(f'#!/bin/sh\necho {name} >> "{log}"\nexec "{program(name)}" "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def since():
        names = set(log.read_text().split())
        log.write_text("")
        return names

    return since


@pytest.fixture
def sources(project, started):
    """A chart that reads a file of its own, and an overlay. Each has a fault, so each is traced too."""
    template = deployment(spec='replicas: {{ .Files.Get "count.txt" | trim }}')
    write_chart(project, template)
    project.write("chart/count.txt", "-1")
    project.write("overlay/kustomization.yaml", "resources: [web.yaml]\nnamePrefix: eu-")
    project.write("overlay/web.yaml", deployment(spec="replicas: -2"))
    return project


def messages():
    return sorted(finding.message for finding in k8slint.lint(".").findings)


def test_a_second_run_starts_no_program(sources, started):
    first = sources.json(".")
    assert started() == {"helm", "kustomize"}
    assert sources.json(".") == first
    assert started() == set()


@pytest.mark.parametrize(("file", "name"), [("chart/count.txt", "helm"), ("overlay/web.yaml", "kustomize")])
def test_an_edit_that_keeps_size_and_time_renders_what_read_the_file(sources, started, file, name):
    messages()
    started()
    path = sources.root / file
    before = path.stat()
    path.write_text(path.read_text().replace("-1", "-7").replace("-2", "-7"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sum("-7" in message for message in messages()) == 1
    assert started() == {name}


def test_a_file_that_nothing_reads_renders_nothing(sources, started):
    messages()
    started()
    sources.write("overlay/README.md", "The overlay for Europe.")
    messages()
    assert started() == set()


@pytest.mark.parametrize(("args", "env"), [(["--no-cache"], {}), ([], {"K8SLINT_NO_CACHE": "1"})])
def test_the_cache_can_be_turned_off(sources, cache, args, env):
    assert sources.run(".", *args, env=env).returncode == 1
    assert not cache.exists()


def test_another_version_of_a_program_renders_again(sources, started):
    messages()
    started()
    with Path(shutil.which("helm")).open("a") as script:
        script.write("# upgraded\n")
    messages()
    assert started() == {"helm"}


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[::-1]])
def test_a_damaged_cache_changes_only_the_time(sources, cache, damage):
    first = sources.json(".")
    entries = [path for path in cache.rglob("*") if path.is_file()]
    assert entries
    for path in entries:
        path.write_bytes(damage(path.read_bytes()))
    assert sources.json(".") == first


def test_a_link_in_the_cache_is_replaced_and_not_written_through(sources, cache, tmp_path):
    first = sources.json(".")
    (target := tmp_path / "mine").write_text("mine")
    for path in [path for path in cache.rglob("*") if path.is_file()]:
        path.unlink()
        path.symlink_to(target)
    assert sources.json(".") == first
    assert target.read_text() == "mine"
    assert not any(path.is_symlink() for path in cache.rglob("*"))


def test_a_cache_that_cannot_be_made_changes_only_the_time(sources, tmp_path):
    (tmp_path / "file").touch()
    assert sources.json(".", env={"K8SLINT_CACHE_DIR": str(tmp_path / "file/cache")}) == sources.json(".")


def test_only_its_owner_can_read_the_cache(sources, cache):
    messages()
    assert {stat.S_IMODE(path.stat().st_mode) for path in cache.rglob("*")} == {0o700, 0o600}


def test_a_cache_in_the_repository_is_not_used(sources):
    subprocess.run(["git", "init", "-q"], check=True)
    assert sources.run(".", env={"K8SLINT_CACHE_DIR": "inside"}).returncode == 1
    assert not (sources.root / "inside").exists()


def test_dir_and_clear(sources, cache, started):
    messages()
    (cache / "other.txt").touch()
    assert sources.run("cache", "dir").stdout == f"{cache}\n"
    assert sources.run("cache", "clear").returncode == 0
    assert [path.name for path in cache.iterdir()] == ["other.txt"]


def test_what_was_used_longest_ago_is_dropped(project, cache):
    small = Cache(Disk(), most_bytes=16 * 2500)
    for age, key in enumerate(("a1", "a2", "a3")):
        small.put(key, random.Random(age).randbytes(1000))
        os.utime(next(cache.rglob(key)), (age, age))
    small.get("a1")
    small.trim()
    assert [small.get(key) is not None for key in ("a1", "a2", "a3")] == [True, False, True]


@pytest.mark.parametrize("seed", range(3))
def test_a_cached_run_equals_an_uncached_one_after_any_change(project, program, seed):
    program("helm"), program("kustomize")
    repo = Repository(project)
    choices = {
        "charts/web/values.yaml": [f"replicas: {count}\nresources: {SOUND}" for count in (1, -1)],
        "charts/web/templates/app.yaml": [TEMPLATE, deployment(spec='replicas: {{ .Files.Get "n.txt" | default 1 }}')],
        "charts/web/templates/more.yaml": [deployment(name="more", spec="replicas: -3")],
        "charts/web/n.txt": ["2", "-4"],
        "charts/web/.helmignore": ["more.yaml", "n.txt"],
        "clusters/production/apps.yaml": [flux_kustomization("./apps", spec) for spec in ("", "namePrefix: eu-")],
        "apps/release.yaml": [helm_release(), helm_release("values: {replicas: -5}")],
        "apps/kustomization.yaml": ["resources: [release.yaml]", "resources: [release.yaml, plain.yaml]"],
        "apps/plain.yaml": [deployment(name="plain", spec=f"replicas: {count}") for count in (1, -6)],
        "plain/web.yaml": [deployment(spec=f"replicas: {count}") for count in (1, -7)],
        "plain/service.yaml": ["apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 0}]}"],
        ".k8slint.yaml": ['kube-version: "1.31"', "profile: strict", "namespace: other"],
    }
    for file in ("clusters/production/apps.yaml", "apps/release.yaml", "apps/plain.yaml", "plain/web.yaml"):
        repo.write(file, choices[file][0])
    chance = random.Random(seed)
    for _ in range(8):
        for file in chance.sample(sorted(choices), 3):
            path, action = repo.root / file, chance.choice(["write", "write", "write", "rename", "delete"])
            if action == "write" or not path.exists():
                repo.write(file, chance.choice(choices[file]))
            elif action == "rename":
                path.replace(path.with_stem("renamed"))
            else:
                path.unlink()
        assert repo.json(".") == repo.json(".", "--no-cache")
