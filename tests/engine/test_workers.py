import subprocess
import sys
import threading

import pytest

from k8slint.engine.executor import Executor, usable_processors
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
def test_workers_keep_the_order_and_one_that_dies_fails_only_its_own_item():
    script = """
import os, signal
from k8slint.engine.executor import Executor

wait, go = os.pipe()

def work(number):
    if number == 0:
        os.read(wait, 1)  # The main process starts here, and the worker at the end.
    if number == 3:
        os.write(go, b"!")
        os.kill(os.getpid(), signal.SIGKILL)
    return number

print(Executor(2).map("Testing", work, range(6), 6))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, timeout=60)
    assert result.stdout == "[0, 1, 2, Died(status=-9), 4, 5]\n"


@pytest.mark.parametrize(("jobs", "expected"), [(2, ["done"]), (1, [])])
def test_a_chore_is_done_early_only_on_a_free_processor(jobs, expected):
    executor, is_done, done = Executor(jobs), threading.Event(), []
    executor.when_idle(lambda: (done.append("done"), is_done.set()))
    executor.when_idle(lambda: 1 / 0)
    list(executor.as_ended("Testing", [executor.submit(lambda: is_done.wait(30 if expected else 0.2))]))
    executor.stop_threads()
    assert done == expected
