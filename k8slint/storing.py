"""Writes a file that users keep, so that it is either whole or as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from k8slint.errors import K8slintError


@contextmanager
def replacing(path: str) -> Iterator[TextIO]:
    """Keeps the file's mode, and a link to it. Raises K8slintError with the cause."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device, which has nothing to lose.
            with _opened(path) as stream:
                yield stream
        else:
            with _draft_of(os.path.realpath(path)) as stream:
                yield stream
    except OSError as error:
        raise K8slintError(f"cannot write to {path}: {error.strerror}") from None


@contextmanager
def _draft_of(target: str) -> Iterator[TextIO]:
    draft = f"{target}.{os.getpid()}.tmp"
    try:
        with _opened(draft) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)


def _opened(path: str) -> TextIO:
    return open(path, "w", encoding="utf-8", errors="replace", newline="")
