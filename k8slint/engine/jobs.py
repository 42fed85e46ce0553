"""Runs Helm and Kustomize, each job once: its output is kept for the session, and in the cache."""

from __future__ import annotations

import hashlib
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future

from k8slint.engine.executor import Executor
from k8slint.engine.programs import Programs, find_program
from k8slint.hints import Generic, TypeVar
from k8slint.results import TaskResult
from k8slint.sources.units import JOB_FOLDER, Job, Program, RenderError
from k8slint.version import __version__
from k8slint.workspace.cache import Cache
from k8slint.workspace.disk import file_identity
from k8slint.workspace.memory import Memory
from k8slint.workspace.write import materialized

T = TypeVar("T")

_PASSING_TROUBLE = (
    r"(?i)no space|too many open|cannot allocate|out of memory|temporarily|permission denied|input/output"
)
_SUCCEEDED, _FAILED = b"+", b"-"


class Jobs:
    """Any thread may call `run`."""

    def __init__(self, cache: Cache, memory: Memory | None = None) -> None:
        self.programs = Programs()
        self._cache = cache
        self._commands: dict[Program, tuple[tuple[str, ...], str]] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._memory = memory or Memory()

    def run(self, job: Job, timeout: float) -> str:
        command, identity = self._command(job.program)
        key = _key(job, identity)
        with self._locks.setdefault(key, threading.Lock()):
            output = self._memory.recall(key, lambda: self._cached_output(key, job, command, timeout))
        text = output[1:].decode(errors="replace")
        if output.startswith(_FAILED):
            raise RenderError(text)
        return text

    def _cached_output(self, key: str, job: Job, command: tuple[str, ...], timeout: float) -> bytes:
        if (output := self._cache.get(key)) is None:
            self._cache.put(key, output := self._output(job, command, timeout))
        return output

    def _output(self, job: Job, command: tuple[str, ...], timeout: float) -> bytes:
        """Raises RenderError for a failure that need not happen again."""
        # No setting may make one machine's render differ from another's.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
        environment |= {"GOGC": "400", **dict(job.program.variables)}  # With fewer collections, it is a fifth faster.
        with materialized(job.files) as folder:
            if sum(lock.locked() for lock in list(self._locks.values())) > 1:
                environment["GOMAXPROCS"] = "1"  # Beside other jobs, more threads only cost CPU time.
            arguments = [argument.replace(JOB_FOLDER, folder) for argument in job.arguments]
            try:
                return _SUCCEEDED + self.programs.run([*command, *arguments], environment, timeout).encode()
            except RenderError as error:
                message = error.message.replace(folder, "")
                if (
                    error.status == 1
                    and re.search(r"(?mi)^error: ", message)
                    and not re.search(_PASSING_TROUBLE, message)
                ):
                    return _FAILED + message.encode()
                raise RenderError(message, error.status) from None

    def _command(self, program: Program) -> tuple[tuple[str, ...], str]:
        """With what tells the program from another version of it, without the time that it takes to ask."""
        if program not in self._commands:
            name, path = find_program([command[0] for command in program.commands], program.home_page)
            verbs = next(command[1:] for command in program.commands if command[0] == name)
            self._commands[program] = (path, *verbs), file_identity(path)
        return self._commands[program]


class LazyTask(Generic[T]):
    """Runs at most once, and only if it is asked to."""

    def __init__(self, name: str, work: Callable[[], T], executor: Executor) -> None:
        self.is_started = False
        self._name = name
        self._work = work
        self._executor = executor
        self._future: Future[T] | None = None

    def start(self) -> None:
        if not self.is_started:
            self.is_started, self._future = True, self._executor.submit(self._work)

    def result(self) -> T:
        if self._future is None:  # Here and now: the caller may be the thread that the task would wait for.
            self.is_started, self._future = True, Future()
            try:
                self._future.set_result(self._work())
            except (RenderError, OSError) as error:
                self._future.set_exception(error)
        return self._future.result()

    def ending(self) -> TaskResult:
        try:
            self.result()
        except RenderError as error:
            return TaskResult(0, self._name, abs(error.status), error.status < 0, error.message)
        except OSError as error:
            return TaskResult(0, self._name, 1, False, str(error))
        return TaskResult(0, self._name, 0, False)


def _key(job: Job, program_identity: str) -> str:
    digest = hashlib.sha256(ascii((__version__, program_identity, job.program, job.arguments)).encode())
    for path, data in sorted(job.files.items()):
        digest.update(ascii((path, len(data))).encode())
        digest.update(data)
    return digest.hexdigest()
