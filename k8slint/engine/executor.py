"""Runs the tasks of a session side by side. Each ends in a result, whatever happens to the others."""

from __future__ import annotations

import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress

from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, TypeAlias, TypeVar
from k8slint.workspace.disk import Disk

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from k8slint.engine.workers import Died, Fork

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int], None]
"""Told the activity, how many of its tasks have ended, and how many there are: as each ends, and in between."""
_REPORT_SECONDS = 0.05


class CancelledError(BaseException):
    """The session was cancelled. Like Ctrl-C, it passes every handler of ordinary exceptions."""


class Executor:
    """Work that waits for a program gets a thread, and work in Python gets a process."""

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        self.progress = progress
        self.is_cancelled = False
        self._jobs = jobs
        self._threads: ThreadPoolExecutor | None = None
        self._killed: list[Fork] = []
        self._chores: list[Callable[[], object]] = []
        self._ended: Counter[str] = Counter()
        self._total: Counter[str] = Counter()

    @property
    def jobs(self) -> int:
        self._jobs = self._jobs or usable_processors()
        return self._jobs

    def check_cancelled(self) -> None:
        if self.is_cancelled:
            raise CancelledError

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        from concurrent.futures import ThreadPoolExecutor

        self._threads = self._threads or ThreadPoolExecutor(self.jobs)
        return self._threads.submit(work)

    def when_idle(self, chore: Callable[[], object]) -> None:
        """For work that is due later anyway. It is done early while a program or a worker runs."""
        self._chores.append(chore)

    def in_turn(self, activity: str, items: Collection[Item]) -> Iterator[Item]:
        """For work that the caller does itself, so that it too shows as progress, and can be cancelled."""
        self._total[activity] += len(items)
        for item in items:
            self._report(activity, 0)
            yield item
            self._ended[activity] += 1

    def as_ended(self, activity: str, futures: Iterable[Future[Result]]) -> Iterator[Future[Result]]:
        from concurrent.futures import FIRST_COMPLETED, wait

        self._total[activity] += len(pending := set(futures))
        while pending:
            self._report(activity, 0)
            done, pending = wait(pending, _REPORT_SECONDS, FIRST_COMPLETED)
            while self._chores and 0 < len(pending) < self.jobs and not (done or any(each.done() for each in pending)):
                self._do_chore()
            for future in done:
                yield future
                self._report(activity, 1)

    def map(
        self,
        activity: str,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        most_processes: int,
        likeness: Callable[[Item], float] = lambda _: 0,
    ) -> list[Result | Died]:
        """Items of about the same `likeness` mostly go to one process."""
        from k8slint.engine.workers import in_forks, in_spawned

        order = sorted(range(len(items)), key=lambda index: likeness(items[index]))
        items = [items[index] for index in order]
        ended: Generator[tuple[int, Result | Died]] = ((index, function(item)) for index, item in enumerate(items))
        if most_processes > 1 and (count := min(most_processes, len(items), self.jobs)) > 1:
            if self.can_fork():
                ended = in_forks(function, items, count, self._do_chores, self._killed)
            else:
                ended = in_spawned(function, items, count)
        self._total[activity] += len(items)
        results = {}
        with closing(ended):
            for index, result in ended:
                results[order[index]] = result
                self._report(activity, 1)
        return [results[index] for index in range(len(items))]

    def can_fork(self) -> bool:
        """Whether `map` can share what is in memory, so that its function and items need not be sent."""
        self.stop_threads()
        return _can_fork()

    def close(self) -> None:
        self.stop_threads(drops_pending=True)
        while self._killed:
            self._killed.pop().status()

    def stop_threads(self, *, drops_pending: bool = False) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=drops_pending)
            self._threads = None

    def _do_chores(self) -> None:
        while self._chores:
            self._do_chore()

    def _do_chore(self) -> None:
        with suppress(Exception):  # It will fail again when it is due, and be reported then.
            self._chores.pop()()

    def _report(self, activity: str, ended: int) -> None:
        self.check_cancelled()
        self._ended[activity] += ended
        if self.progress:
            self.progress(activity, self._ended[activity], self._total[activity])


def _can_fork() -> bool:
    """It is safe only on Linux, while there is one thread, and unless the program has chosen another start method."""
    threading, multiprocessing = sys.modules.get("threading"), sys.modules.get("multiprocessing")
    chosen = multiprocessing and multiprocessing.get_start_method(allow_none=True)
    return sys.platform == "linux" and not (threading and threading.active_count() > 1) and chosen in (None, "fork")


def usable_processors(cgroup: str = "/sys/fs/cgroup") -> int:
    """A container sees every processor of its node, but its CPU quota may feed only a few."""

    def words(name: str) -> list[bytes]:
        try:
            return Disk(cgroup).read(name).split()
        except K8slintError:
            return []

    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = words("cpu.max") or words("cpu/cpu.cfs_quota_us") + words("cpu/cpu.cfs_period_us")
    if len(quota) == 2 and all(word.isdigit() and int(word) for word in quota):
        return min(visible, math.ceil(int(quota[0]) / int(quota[1])))
    return visible
