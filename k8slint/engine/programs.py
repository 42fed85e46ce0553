"""Runs other programs: without a shell, under a time limit, and so that none outlives the run."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from k8slint.parsing.encoding import decode
from k8slint.parsing.errors import MAX_FILE_BYTES
from k8slint.sources.units import NOT_INSTALLED, RenderError

_CANNOT_RUN = 126


class Programs:
    """Any thread may call `run`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False

    def run(self, command: Sequence[str], environment: Mapping[str, str], timeout: float) -> str:
        """The program's output. Raises RenderError with its own words if it fails."""
        with self._child(command, environment) as child:
            try:
                output, errors = child.communicate(timeout=min(timeout, 86_400))
            except subprocess.TimeoutExpired:
                _kill(child)
                message = f"It was stopped after {timeout:g} s. To allow more, raise --render-timeout."
                raise RenderError(message, child.wait() or 1) from None
        if child.returncode:
            raise RenderError(decode(errors).strip(), child.returncode)
        if len(output) > MAX_FILE_BYTES:
            raise RenderError(f"Its output is larger than {MAX_FILE_BYTES >> 20} MiB.")
        return decode(output)

    def stop(self) -> None:
        """Ends the programs that are running, and starts no more."""
        with self._lock:
            self._is_stopped = True
            for child in self._running:
                _kill(child)

    @contextmanager
    def _child(self, command: Sequence[str], environment: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
        with self._lock:
            if self._is_stopped:
                raise RenderError("The run was interrupted.")
            try:
                child = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=environment,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise RenderError(
                    f"Cannot run {command[0]}: {getattr(error, 'strerror', error)}.", _CANNOT_RUN
                ) from None
            self._running.add(child)
        with child:
            try:
                yield child
            finally:
                _kill(child)
                with self._lock:
                    self._running.discard(child)


def _kill(child: subprocess.Popen[bytes]) -> None:
    """The whole process group, since a version manager's shim runs the real program as its own child."""
    if child.returncode is None:
        with suppress(OSError):
            if hasattr(os, "killpg"):
                os.killpg(child.pid, signal.SIGKILL)
            else:
                child.kill()


def find_program(names: Sequence[str], home_page: str) -> tuple[str, str]:
    """The name and the path of the first that is installed."""
    for name in names:
        if found := shutil.which(name):
            return name, found
    raise RenderError(f"Found no {' and no '.join(names)} on PATH. To install it, see {home_page}", NOT_INSTALLED)
