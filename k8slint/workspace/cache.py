"""Results that are kept between runs. Damaged, stale or unwritable, the cache changes only the time."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from functools import partial

from k8slint.errors import K8slintError
from k8slint.workspace.base import Workspace

MOST_BYTES = 512 << 20
_SHELVES = 16
_CHECK_BYTES = 4


def cache_folder() -> str:
    if named := os.environ.get("K8SLINT_CACHE_DIR"):
        return os.path.abspath(named)
    import platformdirs

    return platformdirs.user_cache_dir("k8slint", appauthor=False)


def clear_cache() -> None:
    """Only our own folder in it, since the variable may name one that holds other things."""
    import shutil

    try:
        with suppress(FileNotFoundError):
            shutil.rmtree(_entries_folder())
    except OSError as error:
        raise K8slintError(f"cannot clear {cache_folder()}: {error.strerror}") from None


def code_identity() -> str:
    """Changes with any file of k8slint. An install from Git keeps its version while its rules change."""
    files: list[os.stat_result] = []
    for folder, inner, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        inner[:] = sorted(set(inner) - {"__pycache__", "rules"})
        files += (os.stat(os.path.join(folder, name)) for name in sorted(names))
    return str([(status.st_size, status.st_mtime_ns) for status in files])


def _entries_folder() -> str:
    return os.path.join(cache_folder(), "entries")


class Cache:
    """Keys are hexadecimal digests. Any thread or process may use it."""

    def __init__(self, workspace: Workspace, *, is_on: bool = True, most_bytes: int = MOST_BYTES) -> None:
        self._folder = _entries_folder() if is_on else None
        self._most_bytes = most_bytes
        self._grown: set[str] = set()
        if self._folder and not _is_private(self._folder, workspace):
            self._folder = None

    @property
    def is_on(self) -> bool:
        return self._folder is not None

    def get(self, key: str) -> bytes | None:
        if self._folder is None:
            return None
        try:
            with open(path := os.path.join(self._folder, key[0], key), "rb", buffering=0) as stream:
                head, body = stream.read(len(key) + _CHECK_BYTES + 1), stream.read()
            if head != _head(key, body, is_compressed=head.endswith(b"\1")):
                return None
            data = zlib.decompress(body) if head[-1] else body
        except (OSError, zlib.error):
            self._grown.add(os.path.dirname(path))  # It will be put there, perhaps by a worker.
            return None
        with suppress(OSError):
            os.utime(path)
        return data

    def put(self, key: str, data: bytes, *, is_compressed: bool = True) -> None:
        """An entry that is half written fails its check, so it needs no draft."""
        if self._folder:
            with suppress(OSError):
                if not os.path.isdir(shelf := os.path.join(self._folder, key[0])):
                    os.makedirs(shelf, 0o700, exist_ok=True)
                self._grown.add(shelf)
                body = zlib.compress(data, 1) if is_compressed else data
                if os.path.lexists(path := os.path.join(shelf, key)):
                    os.unlink(path)  # Else a link would be followed.
                with open(path, "xb", opener=partial(os.open, mode=0o600)) as stream:
                    stream.writelines((_head(key, body, is_compressed=is_compressed), body))

    def trim(self) -> None:
        """Drops what was used longest ago. Each shelf has its share, so a run looks only at those that it added to."""
        while self._grown:
            with suppress(OSError), os.scandir(self._grown.pop()) as listing:
                size = 0
                for entry in sorted(listing, key=lambda entry: entry.stat().st_mtime, reverse=True):
                    if (size := size + entry.stat().st_size) > self._most_bytes // _SHELVES:
                        os.unlink(entry.path)


def _head(key: str, body: bytes, *, is_compressed: bool) -> bytes:
    return key.encode() + zlib.crc32(body).to_bytes(_CHECK_BYTES, "big") + bytes([is_compressed])


def _is_private(folder: str, workspace: Workspace) -> bool:
    """A pull request must not be able to supply a cache, nor another user to read one."""
    top = workspace.repository()
    is_within = any(workspace.below(path, top or ".") for path in (folder, os.path.realpath(folder)))
    if is_within and (top or workspace.refusal("/")):
        return False
    try:
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.stat(folder)
    except OSError:
        return False
    return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
