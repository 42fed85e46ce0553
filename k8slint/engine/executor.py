"""Runs the tasks of a session side by side. Each ends in a result, whatever happens to the others."""

from __future__ import annotations

import gc
import math
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from k8slint.errors import K8slintError
from k8slint.tuples import NamedTuple
from k8slint.workspace.disk import Disk

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[str, int, int], None]
"""Told the activity, how many of its tasks have ended, and how many there are: as each ends, and in between."""
_REPORT_SECONDS = 0.05


class CancelledError(BaseException):
    """The session was cancelled. Like Ctrl-C, it passes every handler of ordinary exceptions."""


class Died(NamedTuple):
    """In place of the result of a worker process."""

    status: int
    """As in subprocess: negative for a signal."""


class Executor:
    """Work that waits for a program gets a thread, and work in Python gets a process."""

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        self.progress = progress
        self.is_cancelled = False
        self._jobs = jobs
        self._threads: ThreadPoolExecutor | None = None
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
        """For work that is due later anyway. It is done early if a processor is free while a program runs."""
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
                with suppress(Exception):  # It will fail again when it is due, and be reported then.
                    self._chores.pop()()
            for future in done:
                yield future
                self._report(activity, 1)

    def map(
        self, activity: str, function: Callable[[Item], Result], items: Sequence[Item], most_processes: int
    ) -> Iterator[Result | Died]:
        """In order. The standard pools fail every pending task when one worker dies. Here only its item fails."""
        self._total[activity] += len(items)
        count = min(most_processes, len(items), self.jobs) if most_processes > 1 else 1
        if count > 1:
            self.stop_threads()
        early: dict[int, Result | Died] = {}
        ended = _in_processes(function, items, count) if count > 1 else enumerate(map(function, items))
        for due in range(len(items)):
            while due not in early:
                self._report(activity, 0)
                early.update([next(ended)])
                self._report(activity, 1)
            if due == len(items) - 1:
                next(ended, None)  # Stops the workers, though the caller may ask for no more.
            yield early.pop(due)

    def can_fork(self) -> bool:
        """Whether `map` can share what is in memory, so that its function and items need not be sent."""
        self.stop_threads()
        return _can_fork()

    def stop_threads(self, *, drops_pending: bool = False) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=drops_pending)
            self._threads = None

    def _report(self, activity: str, ended: int) -> None:
        self.check_cancelled()
        self._ended[activity] += ended
        if self.progress:
            self.progress(activity, self._ended[activity], self._total[activity])


class _Worker(Generic[Item]):
    def __init__(self, function: Callable[[Item], object], items: Sequence[Item]) -> None:
        import multiprocessing

        # Forking saves each worker the imports, and the copying of its items.
        self._items, self._is_forked = items, _can_fork()
        method = "fork" if self._is_forked else multiprocessing.get_start_method(True) or "spawn"
        context: Any = multiprocessing.get_context(method)
        self.pipe, far_end = context.Pipe()
        shared = items if self._is_forked else None
        self.process = context.Process(target=_serve, args=(far_end, self.pipe, function, shared), daemon=True)
        self.process.start()
        far_end.close()

    def give(self, index: int) -> None:
        self.pipe.send(index if self._is_forked else self._items[index])

    def take(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            self.pipe.close()
            return Died(self.process.exitcode or 1)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[tuple[int, Result | Died]]:
    from multiprocessing.connection import wait

    waiting = list(reversed(range(len(items))))
    busy: dict[Any, tuple[_Worker[Item], int]] = {}
    idle: list[_Worker[Item]] = []
    ended: list[tuple[int, Result | Died]] = []
    try:
        while waiting or busy or ended:
            while waiting and len(busy) < count:
                index = waiting.pop()
                try:
                    worker = idle.pop() if idle else _Worker(function, items)
                    worker.give(index)
                except OSError:  # No more processes are allowed, or this one has just died.
                    yield index, function(items[index])
                else:
                    busy[worker.pipe] = worker, index
            while ended:  # Only now, so that no worker waits for what the caller does with them.
                yield ended.pop()
            for pipe in wait(busy) if busy else ():
                worker, index = busy[pipe]
                ended.append((index, result := worker.take()))
                del busy[pipe]
                idle += [] if isinstance(result, Died) else [worker]
    finally:
        for worker in (*idle, *(worker for worker, _ in busy.values())):
            worker.stop()


def _serve(pipe: Any, parent_end: Any, function: Callable[[Item], object], items: Sequence[Item] | None) -> None:
    parent_end.close()  # Else the pipe would stay open, and this process alive, if the parent were killed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.disable()
    try:
        while True:
            pipe.send(function(pipe.recv() if items is None else items[pipe.recv()]))
    except (EOFError, OSError):
        return


def _can_fork() -> bool:
    """It is safe only on Linux, while there is one thread, and unless the program has chosen another start method."""
    multiprocessing = sys.modules.get("multiprocessing")
    chosen = multiprocessing and multiprocessing.get_start_method(allow_none=True)
    return sys.platform == "linux" and threading.active_count() == 1 and chosen in (None, "fork")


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
