"""Shares work on objects that are already in memory between forked copies of this process."""

import os
import pickle
import signal
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, NoReturn, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Neighbours tend to need the same indexes and modules, so each process gets a few long runs of items.
_RUNS_PER_PROCESS = 4


def map_in_forks(
    function: Callable[[Item], Result], items: Sequence[Item], count: int, shared: Iterable[object]
) -> list[Result]:
    """As `map`, in `count` processes. Results may refer to `shared` objects, which keep their identity.

    `function` must have no effect but its result: the share of a copy that dies is done again here.
    """
    run = len(items) // (count * _RUNS_PER_PROCESS) + 1
    shares = [[item for index, item in enumerate(items) if index // run % count == turn] for turn in range(count)]
    by_id = {id(each): each for each in shared}
    with ExitStack() as stack:
        pipes = [_fork(function, share, by_id, stack) for share in shares[1:]]
        results = [
            iter((pipe and _received(pipe, by_id)) or [function(item) for item in share])
            for pipe, share in zip([None, *pipes], shares, strict=True)
        ]
    return [next(results[index // run % count]) for index in range(len(items))]


def _fork(
    function: Callable[[Item], object], share: list[Item], by_id: dict[int, object], stack: ExitStack
) -> BinaryIO | None:
    try:
        reading, writing = os.pipe()
        pipe = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
        with open(writing, "wb") as far_end:
            if not (child := os.fork()):
                pipe.close()
                _send(map(function, share), far_end, by_id)
    except OSError:  # No more processes are allowed.
        return None
    stack.callback(_reap, child)
    return pipe


def _send(results: Iterable[object], pipe: BinaryIO, by_id: dict[int, object]) -> NoReturn:
    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: object) -> int | None:
            return id(obj) if id(obj) in by_id else None

    try:
        Pickler(pipe).dump(list(results))
        pipe.flush()
    finally:
        os._exit(0)


def _received(pipe: BinaryIO, by_id: dict[int, object]) -> list[Result] | None:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, pid: int) -> object:
            return by_id[pid]

    try:
        results: list[Result] = Unpickler(pipe).load()
    except (EOFError, pickle.UnpicklingError):
        return None
    return results


def _reap(child: int) -> None:
    with suppress(ChildProcessError, ProcessLookupError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
