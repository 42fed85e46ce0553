"""Times `k8slint plan` on 5,000 pods and 200 nodes, on ten times both, and on a billion replicas.

    python benchmarks/plan.py [--runs 3]

Exits 1 if ten times the input takes 15 times the CPU time or more, or a billion replicas take 3 times as long as one.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
MOST_GROWTH, MOST_FOR_A_BILLION = 15, 3


def deployment(name: str, replicas: int, rng: random.Random, rule: str) -> dict:
    selector = {"matchLabels": {"app": name}}
    requests = {"cpu": f"{rng.randrange(50, 900)}m", "memory": f"{rng.randrange(64, 3000)}Mi"}
    spec: dict = {"containers": [{"name": "app", "image": "shop/app:1", "resources": {"requests": requests}}]}
    if rule == "apart":
        terms = [{"topologyKey": HOSTNAME, "labelSelector": selector}]
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    elif rule in (HOSTNAME, ZONE):
        spread = {"topologyKey": rule, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
        spec["topologySpreadConstraints"] = [spread]
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": f"team-{rng.randrange(20)}"},
        "spec": {"replicas": replicas, "selector": selector, "template": template},
    }


def autoscaler(target: dict) -> dict:
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target["metadata"]["name"]}
    spec = {"scaleTargetRef": reference, "maxReplicas": 2 * target["spec"]["replicas"]}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": target["metadata"],
        "spec": spec,
    }


def cluster(pods: int) -> list[dict]:
    """Deployments of 10 replicas. Half have anti-affinity or a spread constraint, and a fifth an autoscaler."""
    rng = random.Random(1)
    rules = ("apart", "apart", ZONE, ZONE, HOSTNAME, "", "", "", "", "")
    deployments = [deployment(f"app-{number}", 10, rng, rng.choice(rules)) for number in range(pods // 10)]
    return [*deployments, *map(autoscaler, deployments[::5])]


def measure(title: str, objects: list[dict], nodes: int, runs: int) -> float:
    """Prints the best of the runs, and returns its CPU time."""
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.yaml").write_text(yaml.dump_all(json.loads(json.dumps(objects)), Dumper=yaml.CSafeDumper))
        pool = f"count={nodes},cpu=16,memory=64Gi,zones=3"
        command = [sys.executable, "-m", "k8slint", "plan", "all.yaml", "--node", pool]
        for _ in range(runs):
            start, before = time.perf_counter(), sum(os.times()[2:4])
            result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
            timings.append((sum(os.times()[2:4]) - before, time.perf_counter() - start))
            if result.returncode > 1:
                sys.exit(result.stderr)
    cpu, wall = min(timings)
    print(f"{title:<26}{cpu:7.2f} s CPU {wall:7.2f} s wall   {result.stdout.splitlines()[0]}")
    return cpu or wall  # Windows does not report a child's CPU time.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    small = measure("5,000 pods, 200 nodes", cluster(5_000), 200, runs)
    large = measure("50,000 pods, 2,000 nodes", cluster(50_000), 2_000, runs)
    one, billion = (
        measure(f"replicas: {count}", [deployment("app", count, random.Random(1), ZONE)], 3, runs)
        for count in (1, 10**9)
    )
    print(f"Ten times the input takes {large / small:.1f} times as long; a billion replicas, {billion / one:.1f}.")
    return int(large / small >= MOST_GROWTH or billion / one >= MOST_FOR_A_BILLION)


if __name__ == "__main__":
    sys.exit(main())
