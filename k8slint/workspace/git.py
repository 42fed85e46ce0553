"""A Git commit as a workspace. It never touches the checkout, the index or the stash."""

from __future__ import annotations

import os
import posixpath
import subprocess
import threading
import weakref
from itertools import accumulate

from k8slint.errors import K8slintError
from k8slint.hints import Any, NamedTuple
from k8slint.parsing.errors import MAX_FILE_BYTES, LimitError
from k8slint.workspace.base import FileType, Listed, Workspace, file_name, folder_of

_LINK, _FOLDER, _SUBMODULE = "120000", "040000", "160000"
_MOST_STEPS = 400


class _Blob(NamedTuple):
    mode: str
    object_id: str


def git(folder: str, *arguments: str) -> str:
    """What the command prints in a folder, which is absolute. Raises K8slintError with Git's own words."""
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, env=_environment(), check=False)
    except (OSError, ValueError) as error:
        raise K8slintError(f"cannot run git: {getattr(error, 'strerror', error)}") from None
    if done.returncode:
        raise K8slintError(os.fsdecode(done.stderr).strip().removeprefix("fatal: "))
    return os.fsdecode(done.stdout)


def remote_urls(folder: str) -> list[str]:
    try:
        return [
            line.partition(" ")[2] for line in git(folder, "config", "--get-regexp", r"^remote\..*\.url$").splitlines()
        ]
    except K8slintError:
        return []


def current_branch(folder: str) -> str | None:
    try:
        return git(folder, "symbolic-ref", "--short", "HEAD").strip()
    except K8slintError:
        return None


def find_commit(folder: str, ref: str) -> str | None:
    try:
        return git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}").strip()
    except K8slintError:
        return None


def _environment() -> dict[str, str]:
    """A partial clone would otherwise download what it lacks."""
    return {**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}


class Commit(Workspace):
    """Paths outside the repository, and in its submodules, are those of `disk`."""

    def __init__(self, disk: Workspace, top: str, commit: str) -> None:
        super().__init__(disk.root)
        self._disk = disk
        self._top = top
        self._blobs = {".": _Blob(_FOLDER, "")}
        self._folders: dict[str, list[str]] = {".": []}
        for line in git(disk.absolute(top), "ls-tree", "-r", "-t", "-z", "--full-tree", commit).split("\0")[:-1]:
            fields, _, path = line.partition("\t")
            self._blobs[path] = _Blob(*fields.split()[::2])
            self._folders.setdefault(folder_of(path), []).append(file_name(path))
        self._reader = _BlobReader(disk.absolute(top))

    def borrow(self, path: str) -> None:
        """Takes a file or a folder that the commit lacks from the disk, as it does a submodule."""
        inner, mode = self.below(self.name(path), self._top), _SUBMODULE
        while inner and inner not in self._blobs:
            self._blobs[inner] = _Blob(mode, "")
            self._folders.setdefault(folder_of(inner), []).append(file_name(inner))
            inner, mode = folder_of(inner), _FOLDER

    def read(self, path: str) -> bytes:
        real, inner = self._follow(path)
        if inner is None:
            return self._disk.read(real)
        if self.type_of(real) != "file":
            raise K8slintError(f"cannot read {path}: it is not a file in this commit")
        return self._reader.read(self._blobs[inner].object_id, path)

    def type_of(self, path: str) -> FileType | None:
        real, inner = self._follow(path)
        if inner is None:
            return self._disk.type_of(real)
        if inner not in self._blobs:
            own = self.below(self.name(path), self._top)
            return "other" if self._mode(own) == _LINK else None
        types: dict[str, FileType] = {_FOLDER: "folder", _LINK: "other"}
        return types.get(self._blobs[inner].mode, "file")

    def list(self, folder: str) -> dict[str, Listed]:
        real, inner = self._follow(folder)
        if inner is None:
            return self._disk.list(real)
        if inner not in self._folders:
            raise K8slintError(f"cannot list {folder}: it is not a folder in this commit")
        modes = {name: self._blobs[posixpath.normpath(f"{inner}/{name}")].mode for name in self._folders[inner]}
        return {
            name: Listed(self.is_folder(f"{real}/{name}"), mode == _LINK)
            if mode in (_LINK, _SUBMODULE)
            else Listed(mode == _FOLDER)
            for name, mode in modes.items()
        }

    def resolve(self, path: str) -> str:
        return self._follow(path)[0]

    def refusal(self, path: str) -> str | None:
        real, inner = self._follow(path)
        return self._disk.refusal(real) if inner is None else None

    def _follow(self, path: str) -> tuple[str, str | None]:
        """The path with its links followed, and the same from the repository's top if the commit holds it."""
        path = given = self.name(path)
        steps: list[str] = []  # What is left of links' targets. Each is taken singly, since `..` may follow a link.
        for _ in range(_MOST_STEPS):
            inner = self.below(path, self._top)
            link = self._first_link(inner) if inner else None
            if inner and link and self._blobs[link].mode == _LINK:
                target = os.fsdecode(self._reader.read(self._blobs[link].object_id, path))
                path = self.join(self._top, "/" if target.startswith("/") else folder_of(link))
                steps[:0] = (target + inner[len(link) :]).split("/")
            elif steps:
                path = self.join(path, steps.pop(0))
            else:
                return path, None if link else inner
        return given, self.below(given, self._top)  # A loop.

    def _first_link(self, inner: str) -> str | None:
        """On the way down to a path. A submodule counts as one."""
        heads = accumulate(inner.split("/"), posixpath.join)
        return next((head for head in heads if self._mode(head) in (_LINK, _SUBMODULE)), None)

    def _mode(self, inner: str | None) -> str | None:
        return self._blobs[inner].mode if inner and inner in self._blobs else None


class _BlobReader:
    """One `git cat-file` for each process, since a worker must not share its parent's."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._children: dict[int, subprocess.Popen[bytes]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _BlobReader, (self._folder,)

    def read(self, object_id: str, path: str) -> bytes:
        with self._lock:
            child = self._children.get(os.getpid()) or self._start()
            assert child.stdin
            assert child.stdout
            child.stdin.write(f"{object_id}\n".encode())
            child.stdin.flush()
            size = child.stdout.readline().rpartition(b" ")[2].strip()
            if size.isdigit() and int(size) <= MAX_FILE_BYTES:
                return child.stdout.read(int(size) + 1)[:-1]
            _stop(self._children.pop(os.getpid()))
        if size.isdigit():
            raise LimitError(f"cannot read {path}: it is larger than {MAX_FILE_BYTES >> 20} MiB")
        raise K8slintError(f"cannot read {path}: this clone lacks its content. Clone without --filter.")

    def _start(self) -> subprocess.Popen[bytes]:
        command = ["git", "-C", self._folder, "cat-file", "--batch"]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        child = self._children[os.getpid()] = subprocess.Popen(command, env=_environment(), **pipes)
        weakref.finalize(self, _stop, child)
        return child


def _stop(child: subprocess.Popen[bytes]) -> None:
    with child:
        child.kill()
