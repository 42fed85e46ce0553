"""The files on disk, and the confinement of `--untrusted`."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile

from k8slint.errors import K8slintError
from k8slint.parsing.errors import MAX_FILE_BYTES, LimitError
from k8slint.workspace.base import FileType, Listed, Workspace

_FOLDER, _OTHER = Listed(True), Listed(False)
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_CLOCK_SECONDS = 3
"""Some file systems give two changes the same time if they are up to two seconds apart."""


class Disk(Workspace):
    def __init__(self, root: str | None = None) -> None:
        """The default root is the working directory."""
        try:
            super().__init__(os.path.realpath(root or os.getcwd()))
        except FileNotFoundError:
            raise K8slintError("the working directory no longer exists. Change to one that does.") from None

    def read(self, path: str) -> bytes:
        """Only regular files are opened: a named pipe could block forever."""
        if reason := self.refusal(path):
            raise K8slintError(f"cannot read {path}: {reason}")
        try:
            status = os.stat(full := os.path.join(self.root, path))
            if not stat.S_ISREG(status.st_mode):
                raise K8slintError(f"cannot read {path}: it is not a regular file")
            file = os.open(full, _READ_BYTES)  # `open` would take as long again as the reading.
            try:
                return _read_limited(partial(os.read, file), path, status.st_size)
            finally:
                os.close(file)
        except (OSError, ValueError) as error:
            raise K8slintError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None

    def type_of(self, path: str) -> FileType | None:
        full = os.path.join(self.root, path)
        try:
            mode = 0 if self.refusal(path) else os.lstat(full).st_mode
        except (OSError, ValueError):
            return None
        if stat.S_ISLNK(mode):
            with suppress(OSError):
                mode = os.stat(full).st_mode
        return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "other" if mode else None

    def list(self, folder: str) -> dict[str, Listed]:
        if reason := self.refusal(folder):
            raise K8slintError(f"cannot list {folder}: {reason}")
        try:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                return {entry.name: _listed(entry) for entry in entries}
        except OSError as error:
            raise K8slintError(f"cannot list {folder}: {error.strerror}") from None

    def resolve(self, path: str) -> str:
        return path if "\0" in path else self.name(os.path.realpath(os.path.join(self.root, path)))

    def stamp(self, path: str) -> tuple[int, ...] | None:
        """No program can set the time of a file's last change back. Windows has no such time."""
        try:
            status = os.stat(path if path.startswith("/") else f"{self.root}/{path}")
        except (OSError, ValueError):
            return None
        if os.name == "nt" or time.time() - status.st_ctime < _CLOCK_SECONDS or self.refusal(path):
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    def why_absent(self, path: str) -> str:
        try:
            os.lstat(os.path.join(self.root, path))
        except (FileNotFoundError, NotADirectoryError, ValueError):
            pass
        except OSError as error:
            return f"cannot read {path}: {error.strerror}"
        return super().why_absent(path)

    def is_pipe(self, path: str) -> bool:
        return self.type_of(path) == "other" and os.path.exists(full := self.absolute(path)) and _is_pipe(full)

    def is_same_file(self, one: str, other: str) -> bool:
        return self.is_file(one) and self.is_file(other) and os.path.samefile(self.absolute(one), self.absolute(other))

    def drain(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """All of a pipe or a file, or of standard input for `-`. Raises K8slintError."""
        name = "standard input" if path == "-" else path
        if path != "-" and (reason := self.refusal(path)):
            raise K8slintError(f"cannot read {path}: {reason}")
        try:
            if path != "-":
                with open(os.path.join(self.root, path), "rb") as stream:
                    return _read_limited(stream.read, name, limit=limit)
            if sys.stdin is None:
                raise K8slintError(f"cannot read {name}: it is closed")
            return _read_limited(sys.stdin.buffer.read, name, limit=limit)
        except OSError as error:
            raise K8slintError(f"cannot read {name}: {error.strerror}") from None


class ConfinedDisk(Disk):
    """Reaches only the repository, and the paths that the user named."""

    def __init__(
        self,
        root: str | None = None,
        paths: Sequence[str] = (),
        other_inputs: Iterable[str] = (),
        outputs: Iterable[str] = (),
        *,
        top: str | None = None,
    ) -> None:
        """An input brings its whole repository with it."""
        super().__init__(root)
        self._disk = Disk(self.root)
        own = top or self._disk.repository()
        # Outside a repository the working directory stands for one, unless it only holds the checkouts.
        are_checkouts = paths and not own and all(map(self._checkout_of, paths))
        self._allowed = [] if are_checkouts else [own or "."]
        for path in filter(self._is_users_own, (*paths, *other_inputs)):
            self._allowed.append(self._checkout_of(path) or self._repository_behind(path))
        self._allowed += [self.resolve(path) for path in outputs if self._is_users_own(path)]

    def refusal(self, path: str) -> str | None:
        real = self.resolve(path)
        if not self._holds(real):
            return "it leads outside the repository, which --untrusted forbids"
        # A checkout in CI keeps its token there.
        return "it leads into .git, which --untrusted forbids" if ".git" in real.lower().split("/") else None

    def _is_users_own(self, path: str) -> bool:
        """A path that enters the repository may leave it again, by a link that the repository supplies."""
        return not any(self._holds(self.resolve(step)) for step in _steps(self.absolute(path)))

    def _checkout_of(self, path: str) -> str | None:
        """The repository that the path is in at its first link, or at its end."""
        steps = takewhile(lambda step: not os.path.islink(step), _steps(self.absolute(path)))
        return self._disk.repository(self.name([*steps][-1]))

    def _repository_behind(self, path: str) -> str:
        """For a path that the user's own link leads on from."""
        steps = (self.resolve(step) for step in _steps(self.absolute(path)))
        return next(filter(None, map(self._disk.repository, steps)), None) or self.resolve(path)

    def _holds(self, path: str) -> bool:
        return any(self.below(path, folder) for folder in self._allowed)


def _steps(path: str) -> list[str]:
    above = os.path.dirname(path)
    return [path] if above == path else [*_steps(above), path]


def _is_pipe(path: str) -> bool:
    return stat.S_ISFIFO(os.stat(path).st_mode)


def _listed(entry: os.DirEntry[str]) -> Listed:
    return Listed(os.path.isdir(entry.path), True) if entry.is_symlink() else _FOLDER if entry.is_dir() else _OTHER


def _read_limited(read: Callable[[int], bytes], name: str, expected: int = 0, limit: int = MAX_FILE_BYTES) -> bytes:
    """Reads in pieces, since one read of the limit's size would allocate that much for every file."""
    pieces, size = [], 0
    while piece := read(min(expected - size, limit) + 1 if size < expected else 1 << 14):
        pieces.append(piece)
        if (size := size + len(piece)) > limit:
            raise LimitError(f"cannot read {name}: it is larger than {limit >> 20} MiB")
        if size == expected:  # One more byte was asked for, so this is the end.
            break
    return b"".join(pieces)


def file_identity(path: str) -> str:
    """Changes whenever the file is replaced or written."""
    status = os.stat(path)
    return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
