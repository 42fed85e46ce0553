import subprocess
import sys

import pytest

from k8slint.engine.processors import usable_processors
from tests.manifests import container, deployment, dump

UNDER_SPAWN = "import multiprocessing; multiprocessing.set_start_method('spawn'); from k8slint.cli import main; main()"


def test_the_output_is_the_same_for_any_jobs_and_under_spawn(project):
    for number in range(520):
        project.write(f"app-{number}.yaml", dump(deployment(container(), name=f"app-{number}")))
    alone = project.run("--format", "json", "--jobs", 1)
    assert alone.stdout.count("best-effort-pod") == 520
    assert alone.stdout.count('"task_id"') > 2
    assert project.run("--format", "json", "--jobs", 3).stdout == alone.stdout
    command = [sys.executable, "-c", UNDER_SPAWN, "--format", "json", "--jobs", "2"]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stdout == alone.stdout


@pytest.mark.parametrize(
    "files", [{"cpu.max": "50000 100000"}, {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}]
)
def test_a_cpu_quota_caps_the_workers(project, files):
    for name, text in files.items():
        project.write(name, text)
    assert usable_processors(str(project.root)) == 1


def test_no_quota_leaves_every_processor(project):
    unlimited = usable_processors(str(project.root))
    project.write("cpu.max", "max 100000")
    assert usable_processors(str(project.root)) == unlimited


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("copies_die", [False, True])
def test_forked_copies_keep_order_and_identity_and_may_die(copies_die):
    script = f"""
import os, signal
from k8slint.engine.forking import map_in_forks
parent, shared = os.getpid(), object()
def work(number):
    if {copies_die} and os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    return number, shared, os.getpid()
numbers, objects, processes = zip(*map_in_forks(work, range(100), 3, [shared]))
print(list(numbers) == list(range(100)), set(objects) == {{shared}}, len(set(processes)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == f"True True {1 if copies_die else 3}\n"
