"""Writes a changed file so that it holds either all of the old text or all of the new."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress

from k8slint.errors import K8slintError
from k8slint.fixes.drafts import Change
from k8slint.parsing.source import read_bytes

_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def save_all(changes: Iterable[Change]) -> dict[str, str]:
    """A file that cannot be written does not stop the others. Returns the trouble with each such file."""
    troubles = {}
    for change in changes:
        try:
            save(change)
        except K8slintError as error:
            troubles[change.file] = str(error)
    return troubles


def save(change: Change) -> None:
    """Keeps the file's mode, owner and links. Raises K8slintError, and then the file is as it was."""
    path = os.path.realpath(change.file)
    try:
        status = os.stat(path)
        # Renaming over a read-only file would work, and so would anything that root does.
        if not (status.st_mode & _ANY_WRITE and os.access(path, os.W_OK)):
            raise K8slintError(f"cannot fix {change.file}: it is read-only")
        descriptor, draft = tempfile.mkstemp(prefix=".k8slint-", suffix=".tmp", dir=os.path.dirname(path))
        try:
            with open(descriptor, "wb") as stream:
                stream.write(change.after)
                stream.flush()
                os.fsync(descriptor)
            can_replace = status.st_nlink == 1 and _made_like(draft, path, status)
            if (current := read_bytes(path)) == change.after:
                return  # It is a hard link to a file that was fixed a moment ago.
            if current != change.before:
                raise K8slintError(f"cannot fix {change.file}: it has changed since it was checked")
            if can_replace:
                os.replace(draft, path)
            else:
                _overwrite(path, change)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
    except OSError as error:
        raise K8slintError(f"cannot fix {change.file}: {error.strerror}") from None


def _made_like(draft: str, path: str, status: os.stat_result) -> bool:
    """Gives the draft the file's owner, mode and extended attributes. False if that is not allowed."""
    own = os.stat(draft)
    try:
        if (own.st_uid, own.st_gid) != (status.st_uid, status.st_gid):
            shutil.chown(draft, status.st_uid, status.st_gid)
        shutil.copystat(path, draft)
    except PermissionError:
        return False
    os.utime(draft)
    return True


def _overwrite(path: str, change: Change) -> None:
    """For a file that a rename would part from its hard links or its owner. Any failure puts the old text back."""
    with open(path, "r+b", buffering=0) as stream:

        def put(data: bytes, position: int) -> None:
            stream.seek(position)
            while position < len(data):
                position += stream.write(data[position:])

        try:
            put(change.after, len(change.before))  # Growing first finds a full disk before an old byte is touched.
            put(change.after, 0)
            stream.truncate(len(change.after))
            os.fsync(stream.fileno())
        except BaseException:
            stream.truncate(len(change.before))
            put(change.before, 0)
            raise
