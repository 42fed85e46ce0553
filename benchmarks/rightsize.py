"""Times `k8slint rightsize` on a synthetic usage file, against merely splitting that file with the csv module.

python benchmarks/rightsize.py [ROWS]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

WORKLOADS = 50
PODS = 5 * WORKLOADS
START = 1_772_409_600
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: shop}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      containers:
        - {name: app, image: "shop/app:1.0", resources: {requests: {cpu: "1", memory: 1Gi}}}
"""
SPLIT = "import csv; sum(1 for _ in csv.reader(open('usage.csv')))"

Style = Callable[[datetime, str, float, int], str]


def numbers(moment: datetime, pod: str, cores: float, memory: int) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ},shop,{pod},app,{cores:.6f},{memory}"


def quantities(moment: datetime, pod: str, cores: float, memory: int) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ},shop,{pod},app,{cores * 1000:.0f}m,{memory >> 20}Mi"


def spreadsheet(moment: datetime, pod: str, cores: float, memory: int) -> str:
    return f"{moment:%d.%m.%Y %H:%M};shop;{pod};app;" + f"{cores:.6f};{memory}".replace(".", ",")


def write_usage(path: Path, rows: int, style: Style) -> None:
    rng = random.Random(1)
    header = "timestamp,namespace,pod,container,cpu,memory\n"
    with path.open("w") as stream:
        stream.write(header.replace(",", ";") if style is spreadsheet else header)
        for row in range(rows):
            step, pod = divmod(row, PODS)
            moment = datetime.fromtimestamp(START + 300 * step, timezone.utc)
            name = f"app{pod % WORKLOADS}-7d9f8b6c5d-x7k2{'bcdfg'[pod // WORKLOADS]}"
            stream.write(style(moment, name, rng.uniform(0.05, 0.6), rng.randrange(300 << 20, 500 << 20)) + "\n")


def measure(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak of memory in MiB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(arguments)} failed")
    mebibytes = used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, mebibytes


def main(rows: int = 1_000_000) -> None:
    print(f"{rows:,} rows\n{'':12}{'clock':>8}{'CPU':>8}{'memory':>10}  CPU, against csv.reader")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        manifests = (DEPLOYMENT.replace("NAME", f"app{index}") for index in range(WORKLOADS))
        (folder / "app.yaml").write_text("---\n".join(manifests))
        for style in (numbers, quantities, spreadsheet):
            write_usage(folder / "usage.csv", rows, style)
            clock, cpu, memory = measure(folder, "-m", "k8slint", "rightsize", "app.yaml", "--usage", "usage.csv")
            ratio = cpu / measure(folder, "-c", SPLIT)[1]
            print(f"{style.__name__:12}{clock:7.1f}s{cpu:7.1f}s{memory:6.0f} MiB  {ratio:.0f} times")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
