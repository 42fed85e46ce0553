"""What every version of a repository can do, wherever its files are kept."""

from __future__ import annotations

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator

from k8slint.hints import Literal, NamedTuple, TypeAlias
from k8slint.parsing.encoding import decode
from k8slint.parsing.source import Source

FileType: TypeAlias = Literal["file", "folder", "other"]
"""What a path leads to. `other` is a pipe, a device, or a link that leads nowhere."""


class Listed(NamedTuple):
    is_folder: bool
    is_link: bool = False


class Workspace(ABC):
    """Paths are as `name` gives them: relative to `root`, with `/`. They may lead above it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._repositories: dict[str, str | None] = {}
        self._folders_above: dict[str, str] = {}

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Raises K8slintError with the cause."""

    @abstractmethod
    def type_of(self, path: str) -> FileType | None:
        """None if nothing is there, or it may not be read."""

    @abstractmethod
    def list(self, folder: str) -> dict[str, Listed]:
        """Raises K8slintError with the cause."""

    @abstractmethod
    def resolve(self, path: str) -> str:
        """With its links followed."""

    def refusal(self, path: str) -> str | None:
        """Why the path may not be read or written, as a clause."""
        return None

    def if_listed(self, folder: str) -> dict[str, Listed] | None:
        """As `list`, but only where that costs nothing."""
        return None

    def stamp(self, path: str) -> tuple[int, ...] | None:
        """Changes whenever the file does. None where that is not certain."""
        return None

    def why_absent(self, path: str) -> str:
        return f"cannot read {path}: {reason}" if (reason := self.refusal(path)) else f"{path} does not exist"

    def is_file(self, path: str) -> bool:
        return self.type_of(path) == "file"

    def is_folder(self, path: str) -> bool:
        return self.type_of(path) == "folder"

    def source(self, path: str) -> Source:
        return Source(path, decode(self.read(path)))

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def name(self, path: str) -> str:
        """On another Windows drive, a path stays absolute."""
        if os.sep == "/" and not (normal := posixpath.normpath(path)).startswith(("/", "..")):
            return normal  # Nearly every path, and relpath is slow.
        return self._way(path, ".")

    def relative(self, path: str, folder: str) -> str:
        return self.name(path) if folder == "." else self._way(path, folder)

    def _way(self, path: str, folder: str) -> str:
        try:
            return os.path.relpath(self.absolute(path), self.absolute(folder)).replace(os.sep, "/")
        except ValueError:
            return self.absolute(path).replace(os.sep, "/")

    def join(self, folder: str, path: str) -> str:
        return self.name(posixpath.join(folder, path))

    def below(self, path: str, folder: str) -> str | None:
        """The way from the folder down to the path. `.` for the folder itself, and None for a path outside it."""
        if folder == "." and not path.startswith(("/", "..")):
            return path.rstrip("/")
        if folder and path.startswith(f"{folder}/") and "/." not in path and "//" not in f"{path}/":
            return path[len(folder) + 1 :]
        inner, outer = self.absolute(path), self.absolute(folder)
        if inner == outer:
            return "."
        outer = os.path.join(outer, "")
        return inner[len(outer) :].replace(os.sep, "/") if inner.startswith(outer) else None

    def repository(self, folder: str = ".") -> str | None:
        """The top folder of the Git repository that holds the folder."""
        if folder not in self._repositories:
            above = self._above(folder)
            may_be_top = ".git" in (self.if_listed(folder) or (".git",))
            is_top = may_be_top and os.path.exists(self.absolute(f"{folder}/.git"))
            self._repositories[folder] = folder if is_top else None if above == folder else self.repository(above)
        return self._repositories[folder]

    def parent(self, folder: str) -> str | None:
        """None for the top of a repository, or of the file system."""
        above = self._above(folder)
        return None if folder in (above, self.repository(folder)) else above

    def _above(self, folder: str) -> str:
        if folder not in self._folders_above:
            self._folders_above[folder] = self.join(folder, "..")
        return self._folders_above[folder]

    def upwards(self, folder: str) -> Iterator[str]:
        above: str | None = folder
        while above:
            yield above
            above = self.parent(above)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0].rstrip("/") or posixpath.dirname(path) or "."  # The first is five times as quick.


def file_name(path: str) -> str:
    return path.rpartition("/")[2]
