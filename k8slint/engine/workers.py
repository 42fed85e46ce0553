"""Runs batches in worker processes.

The standard pools fail every pending task when one worker dies. Here only that worker's task fails,
with the worker's own exit status.
"""

import gc
import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from typing import TYPE_CHECKING, Any

from k8slint.engine.loading import LoadOptions
from k8slint.engine.processors import can_fork
from k8slint.engine.tasks import Outcome

if TYPE_CHECKING:
    from k8slint.engine.batches import Batch


class _Worker:
    def __init__(self, options: LoadOptions) -> None:
        context = _context()
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, self.pipe, options), daemon=True)
        self.process.start()
        far_end.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run_in_workers(batches: Sequence["Batch"], options: LoadOptions, count: int) -> Iterator[tuple[int, Outcome]]:
    waiting = sorted(range(len(batches)), key=lambda index: batches[index].weight)
    busy: dict[Any, tuple[_Worker, int]] = {}
    idle: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                index = waiting.pop()
                try:
                    worker = idle.pop() if idle else _Worker(options)
                    worker.pipe.send(batches[index])
                except OSError:  # No more processes are allowed, or this one has just died.
                    yield index, batches[index].run(options)
                else:
                    busy[worker.pipe] = worker, index
            for pipe in wait(busy) if busy else ():
                worker, index = busy.pop(pipe)
                yield index, _outcome(worker, batches[index], idle)
    finally:
        for worker in (*idle, *(worker for worker, _ in busy.values())):
            worker.stop()


def _outcome(worker: _Worker, batch: "Batch", idle: list[_Worker]) -> Outcome:
    try:
        outcome: Outcome = worker.pipe.recv()
    except (EOFError, OSError):
        worker.process.join()
        worker.pipe.close()
        return Outcome(
            batch.name, [], worker.process.exitcode or 1, "The worker process died; its files were not checked."
        )
    idle.append(worker)
    return outcome


def _context() -> Any:
    """Forking saves each worker the imports."""
    return multiprocessing.get_context("fork" if can_fork() else multiprocessing.get_start_method(True) or "spawn")


def _serve(pipe: Any, parent_end: Any, options: LoadOptions) -> None:
    parent_end.close()  # Else the pipe would stay open, and this process alive, if the parent were killed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.disable()
    try:
        while True:
            pipe.send(pipe.recv().run(options))
    except (EOFError, OSError):
        return
