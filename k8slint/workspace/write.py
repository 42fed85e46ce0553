"""Writes files so that each is either whole or as it was, and lays out files for another program."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from k8slint.errors import K8slintError
from k8slint.workspace.base import Workspace

_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def write_file(workspace: Workspace, path: str, data: bytes, *, replaces: bytes | None = None) -> None:
    """Keeps the file's mode, owner and links. Raises K8slintError, and then the file is as it was.

    `replaces` is what the file must still hold, for an edit.
    """
    failure = f"cannot {'write to' if replaces is None else 'fix'} {path}"
    if reason := workspace.refusal(path):
        raise K8slintError(f"{failure}: {reason}")
    try:
        if os.path.exists(full := workspace.absolute(path)) and not os.path.isfile(full):
            with open(full, "wb") as stream:  # A pipe or a device, which has nothing to lose.
                stream.write(data)
        else:
            replace_file(os.path.realpath(full), data, replaces)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise K8slintError(f"{failure}: {error.strerror or error}") from None


def replace_file(path: str, data: bytes, expected: bytes | None = None) -> None:
    """`path` is absolute. Raises OSError."""
    status = os.stat(path) if expected is not None or os.path.exists(path) else None
    # Renaming over a read-only file would work, and so would anything that root does.
    if status and not (status.st_mode & _ANY_WRITE and os.access(path, os.W_OK)):
        raise OSError("it is read-only")
    draft = os.path.join(os.path.dirname(path), f".k8slint-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            can_replace = status is None or (status.st_nlink == 1 and _made_like(draft, path, status))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        current = b""
        if expected is not None or not can_replace:
            with open(path, "rb") as stream:
                current = stream.read()
        if expected is not None and current not in (expected, data):  # Through a hard link, it may be fixed already.
            raise OSError("it has changed since it was checked")
        if can_replace:
            os.replace(draft, path)
        else:
            _overwrite(path, current, data)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _made_like(draft: str, path: str, status: os.stat_result) -> bool:
    """Gives the draft the file's owner, mode and extended attributes. False if that is not allowed."""
    import shutil

    own = os.stat(draft)
    try:
        if (own.st_uid, own.st_gid) != (status.st_uid, status.st_gid):
            shutil.chown(draft, status.st_uid, status.st_gid)
        shutil.copystat(path, draft)
    except PermissionError:
        return False
    os.utime(draft)
    return True


def _overwrite(path: str, before: bytes, after: bytes) -> None:
    """For a file that a rename would part from its hard links or its owner. Any failure puts the old text back."""
    with open(path, "r+b", buffering=0) as stream:

        def put(data: bytes, position: int) -> None:
            stream.seek(position)
            while position < len(data):
                position += stream.write(data[position:])

        try:
            put(after, len(before))  # Growing first finds a full disk before an old byte is touched.
            put(after, 0)
            stream.truncate(len(after))
            os.fsync(stream.fileno())
        except BaseException:
            stream.truncate(len(before))
            put(before, 0)
            raise


@contextmanager
def materialized(files: Mapping[str, bytes]) -> Iterator[str]:
    """A temporary folder that holds just these files. Their paths are relative, and do not lead upwards."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="k8slint-") as temporary:
        top = os.path.realpath(temporary)
        for folder in {os.path.dirname(path) for path in files}:
            os.makedirs(os.path.join(top, folder), exist_ok=True)
        for path, data in files.items():
            with open(os.path.join(top, path), "wb") as stream:
                stream.write(data)
        yield top
