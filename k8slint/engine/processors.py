"""How many processors this process may really use, and how."""

import math
import os
import sys
import threading

_CGROUP = "/sys/fs/cgroup"


def usable_processors(cgroup: str = _CGROUP) -> int:
    """A container sees every processor of its node, but its CPU quota may feed only a few."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    words = _words(cgroup, "cpu.max") or _words(cgroup, "cpu/cpu.cfs_quota_us") + _words(
        cgroup, "cpu/cpu.cfs_period_us"
    )
    if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
        return min(visible, math.ceil(int(words[0]) / int(words[1])))
    return visible


def can_fork() -> bool:
    """It is safe only on Linux, while there is one thread, and unless the program has chosen another start method."""
    multiprocessing = sys.modules.get("multiprocessing")
    chosen = multiprocessing and multiprocessing.get_start_method(allow_none=True)
    return sys.platform == "linux" and threading.active_count() == 1 and chosen in (None, "fork")


def _words(folder: str, name: str) -> list[str]:
    try:
        with open(os.path.join(folder, name), encoding="ascii") as stream:
            return stream.read().split()
    except OSError:
        return []
