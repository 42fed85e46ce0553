"""Times `k8slint` against kubeconform and a bare yaml.load_all, as whole processes, in turn.

    python benchmarks/check.py --corpus deploy/ --schemas kubeconform-schemas/

docs/performance.md has the figures. Peak memory is measured on POSIX systems only.
"""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

K8SLINT = str(Path(sysconfig.get_path("scripts"), "k8slint"))
LOAD_ALL = """
import os, sys, yaml
top = sys.argv[1]
found = [os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names]
for path in found or [top]:
    if path.endswith((".yaml", ".yml", ".json")):
        with open(path, "rb") as stream:
            try:
                list(yaml.load_all(stream, yaml.CSafeLoader))
            except yaml.YAMLError:
                pass
"""
APPLICATION = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
        tier: web
    spec:
      containers:
        - name: app
          image: shop/{name}:1.4.2
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: LOG_LEVEL
              value: info
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: {name}
  namespace: shop
spec:
  selector:
    app: {name}
  ports:
    - port: 80
      targetPort: http
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of the largest process."""


def run_once(command: list[str], folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    peak = 0.0
    if hasattr(os, "wait4"):
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    if process.wait() not in (0, 1):
        sys.exit(f"{command[0]} did not check everything: exit code {process.returncode}")
    return Cost(time.perf_counter() - start, peak)


def compare(path: Path, schemas: Path | None, rounds: int) -> dict[str, Cost]:
    """Medians. The programs take turns, so that a busy machine slows all of them alike."""
    commands = {"k8slint": [K8SLINT, path.name], "yaml.load_all": [sys.executable, "-c", LOAD_ALL, path.name]}
    if schemas and shutil.which("kubeconform"):
        location = str(schemas / "{{.ResourceKind}}{{.KindSuffix}}.json")
        options = ["-strict", "-ignore-missing-schemas", "-output", "json", "-schema-location", location]
        commands["kubeconform"] = ["kubeconform", *options, path.name]
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            costs[name].append(run_once(command, path.parent))
    return {name: Cost(*map(statistics.median, zip(*runs[1:], strict=True))) for name, runs in costs.items()}


def write_applications(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"app-{number}.yaml").write_text(APPLICATION.format(name=f"app-{number}"))
    return folder


def copy_corpus(folder: Path, corpus: tuple[Path, ...], copies: int) -> Path:
    for copy in range(copies):
        for number, part in enumerate(corpus):
            shutil.copytree(part, folder / f"copy-{copy}" / f"{number}-{part.name}")
    return folder


FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.option("--corpus", multiple=True, type=FOLDER, help="A folder of real manifests. Repeatable.")
@click.option("--schemas", type=FOLDER, help="Standalone JSON Schemas for kubeconform, which must be on PATH.")
@click.option("--rounds", default=5, show_default=True)
def main(corpus: tuple[Path, ...], schemas: Path | None, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        inputs = [("One file", write_applications(top / "one", 1) / "app-0.yaml", rounds * 10)]
        if corpus:
            inputs.append(("The corpus", copy_corpus(top / "corpus", corpus, 1), rounds * 2))
            inputs.append(("Ten copies", copy_corpus(top / "copies", corpus, 10), rounds))
        inputs += [(f"{n:,} Deployments", write_applications(top / str(n), n), rounds) for n in (1_000, 10_000)]
        for label, path, repeats in inputs:
            costs = compare(path, schemas, repeats)
            ours = costs["k8slint"]
            ratio = ours.seconds / min(cost.seconds for cost in costs.values() if cost is not ours)
            times = "  ".join(f"{name} {cost.seconds:.3f}s" for name, cost in costs.items())
            print(f"{label:19} ratio {ratio:.2f}  {times}  peak {ours.mebibytes:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
