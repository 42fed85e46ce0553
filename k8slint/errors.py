"""The one exception that means "the user can mend this", as opposed to a bug of ours."""

from __future__ import annotations

import os


class K8slintError(Exception):
    """Bad usage, config or input. The message names the cause and is fit to show as it is."""


class FileChangedError(K8slintError):
    """A file no longer holds what the cache knows of it, so the run cannot go on."""


def describe_bug(where: str, error: BaseException) -> str:
    """Owns up to an unexpected exception. Its text is left out, as it may quote a Secret."""
    if os.environ.get("K8SLINT_DEBUG"):
        raise error
    if isinstance(error, MemoryError):
        return f"there was not enough memory for {where}. Split the file, or check fewer at a time."
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    at = f" in {frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno}" if frame else ""
    return f"a bug in k8slint, not in your files, stopped {where} ({type(error).__name__}{at}). Please report it."


class UnknownEnvironmentError(K8slintError):
    """`--env` names one that this version of the repository does not have."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name
