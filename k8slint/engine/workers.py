"""Worker processes. The standard pools fail every pending item when one worker dies. Here only its own item fails."""

from __future__ import annotations

import gc
import mmap
import os
import select
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from k8slint.hints import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

if TYPE_CHECKING:
    import pickle
    import signal
else:  # Their wrappers add nothing that is used here, and no worker can start until they are loaded.
    import _pickle as pickle
    import _signal as signal

Item = TypeVar("Item")
Result = TypeVar("Result")

_NEWEST_PROTOCOL = -1
_SIZE_BYTES = 8
_MOST_FORKS = 254
"""A byte has to hold each one's number."""
_PIPE_BYTES = 1 << 20
"""So that a worker can go on while this process is busy with an item of its own."""


class Died(NamedTuple):
    """In place of the result of a worker process."""

    status: int
    """As in subprocess: negative for a signal."""


def in_forks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    count: int,
    first: Callable[[], object],
    killed: list[Fork],
) -> Generator[tuple[int, Result | Died]]:
    """Each item's index and result, as it ends. This process is one of the `count`, once it has called `first`.

    It takes items from the start, and the forks from the end. So if like items stand together, few of the imports
    and indexes that they need are made twice. `multiprocessing` would take as long to import as 50 files to check.

    Freeing a fork's memory takes a while, so those that still run at the end go into `killed`, to be waited for later.
    """
    takers = mmap.mmap(-1, len(items))  # Shared. If two processes take one item at once, only time is lost.

    def results(taker: int, indexes: Iterable[int]) -> Iterator[tuple[int, Result]]:
        for index in indexes:
            if not takers[index]:
                takers[index] = taker
                yield index, function(items[index])

    forks: dict[int, Fork] = {}
    statuses: dict[int, int] = {}
    pending = set(range(len(items)))
    try:
        with suppress(OSError):  # No more processes are allowed.
            for number in range(1, min(count, _MOST_FORKS)):
                forks[number] = Fork(results(number, reversed(range(len(items)))))
        first()
        own = results(_MOST_FORKS, range(len(items)))
        while pending and ((ended := list(islice(own, 1))) or forks):
            for index, result in chain(ended, _arrived(forks, statuses, waits=not ended)):
                if index in pending:
                    pending.remove(index)
                    yield index, result
        yield from ((index, Died(statuses[takers[index]] or 1)) for index in pending)
    finally:
        for fork in forks.values():
            fork.kill()
        killed += forks.values()


def _arrived(forks: dict[int, Fork], statuses: dict[int, int], *, waits: bool) -> Iterator[tuple[int, Any]]:
    """All that the forks have sent. One that has ended moves from `forks` to `statuses`."""
    for number, fork in list(forks.items()) if _readable(forks.values(), waits=waits) else ():
        while number in forks and _readable([fork], waits=False):
            if packed := _read(fork.pipe, int.from_bytes(_read(fork.pipe, _SIZE_BYTES), "big")):
                yield pickle.loads(packed)
            else:
                forks.pop(number).kill()
                statuses[number] = fork.status()


def _readable(forks: Iterable[Fork], *, waits: bool) -> bool:
    pipes = select.poll()
    for fork in forks:
        pipes.register(fork.pipe, select.POLLIN)
    return bool(pipes.poll(None if waits else 0))


class Fork:
    """Runs through the results, and sends each after its size."""

    def __init__(self, results: Iterator[object]) -> None:
        import fcntl

        self.pipe, outlet = os.pipe()
        try:
            with suppress(OSError):
                fcntl.fcntl(outlet, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            self._pid = os.fork()
            if not self._pid:
                self._serve(results, outlet)
        except OSError:
            os.close(self.pipe)
            raise
        finally:
            os.close(outlet)

    def kill(self) -> None:
        os.close(self.pipe)
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def status(self) -> int:
        """As in subprocess."""
        with suppress(ChildProcessError):  # The program that calls us may ignore SIGCHLD.
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return 0

    def _serve(self, results: Iterator[object], outlet: int) -> NoReturn:
        try:
            os.close(self.pipe)  # Else this process would go on if its parent were killed.
            _become_worker()
            stream = os.fdopen(outlet, "wb")
            for result in results:
                packed = pickle.dumps(result, _NEWEST_PROTOCOL)
                stream.writelines((len(packed).to_bytes(_SIZE_BYTES, "big"), packed))
                stream.flush()
        finally:
            os._exit(1)


def _read(pipe: int, size: int) -> bytes:
    """Empty if the pipe ends first."""
    pieces = []
    while size and (piece := os.read(pipe, size)):
        pieces.append(piece)
        size -= len(piece)
    return b"" if size else b"".join(pieces)


def in_spawned(
    function: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Generator[tuple[int, Result | Died]]:
    """As `in_forks`, for where forking is not safe. The function and the items are sent."""
    from multiprocessing.connection import wait

    waiting = list(reversed(range(len(items))))
    busy: dict[Any, tuple[_Spawned, int]] = {}
    idle: list[_Spawned] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                index = waiting.pop()
                try:
                    worker = idle.pop() if idle else _Spawned(function)
                    worker.pipe.send(items[index])
                except OSError:  # No more processes are allowed, or this one has just died.
                    yield index, function(items[index])
                else:
                    busy[worker.pipe] = worker, index
            for pipe in wait(busy) if busy else ():
                worker, index = busy[pipe]
                result = worker.take()
                del busy[pipe]
                idle += [] if isinstance(result, Died) else [worker]
                yield index, result
    finally:
        for worker in (*idle, *(worker for worker, _ in busy.values())):
            worker.stop()


class _Spawned:
    def __init__(self, function: Callable[[Any], object]) -> None:
        import multiprocessing

        context: Any = multiprocessing.get_context(multiprocessing.get_start_method(True) or "spawn")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve_spawned, args=(far_end, self.pipe, function), daemon=True)
        self._process.start()
        far_end.close()

    def take(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            self.pipe.close()
            return Died(self._process.exitcode or 1)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _serve_spawned(pipe: Any, parent_end: Any, function: Callable[[Any], object]) -> None:
    parent_end.close()  # Else the pipe would stay open, and this process alive, if the parent were killed.
    _become_worker()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(function(pipe.recv()))


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.disable()
