"""Workspaces on top of others: under unsaved text, as a choice of files, and as one run sees them."""

from __future__ import annotations

import posixpath
from _thread import RLock
from collections.abc import Callable, Hashable, Mapping
from functools import partial

from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, Any, TypeVar
from k8slint.parsing.source import Source
from k8slint.workspace.base import FileType, Listed, Workspace, file_name, folder_of
from k8slint.workspace.disk import Disk

if TYPE_CHECKING:
    from k8slint.workspace.memory import Memory

T = TypeVar("T")


class Buffers(Workspace):
    """Unsaved texts stand in for their files, which need not exist yet."""

    def __init__(self, saved: Workspace, texts: Mapping[str, bytes]) -> None:
        super().__init__(saved.root)
        self._saved = saved
        self._texts = {saved.resolve(path): text for path, text in texts.items()}
        self._names = {file_name(path) for path in texts}
        self._new: dict[str, dict[str, Listed]] = {}
        """What each folder holds that is not saved yet."""
        for file in self._texts:
            path = file
            while saved.type_of(path) is None and not saved.refusal(path) and path != folder_of(path):
                self._new.setdefault(folder_of(path), {})[file_name(path)] = Listed(path != file)
                path = folder_of(path)

    def read(self, path: str) -> bytes:
        text = self._texts.get(self.resolve(path))
        return self._saved.read(path) if text is None else text

    def source(self, path: str) -> Source:
        return super().source(path) if self.resolve(path) in self._texts else self._saved.source(path)

    def type_of(self, path: str) -> FileType | None:
        is_unsaved = file_name(path) in self._names and self.resolve(path) in self._texts
        if is_unsaved:
            return "file"
        return self._saved.type_of(path) or ("folder" if path in self._new else None)

    def list(self, folder: str) -> dict[str, Listed]:
        if folder not in self._new:
            return self._saved.list(folder)
        return self._new[folder] | (self._saved.list(folder) if self._saved.is_folder(folder) else {})

    def resolve(self, path: str) -> str:
        return self._saved.resolve(path)

    def refusal(self, path: str) -> str | None:
        return self._saved.refusal(path)


class Copies(Workspace):
    """Files of another workspace in a new arrangement. `originals` has each one's path here, and there."""

    def __init__(self, workspace: Workspace, originals: Mapping[str, str]) -> None:
        super().__init__(workspace.root)
        self.originals = originals
        self._workspace = workspace
        self._folders: dict[str, dict[str, Listed]] = {".": {}}
        for file in originals:
            path = file
            while path != ".":
                self._folders.setdefault(folder_of(path), {})[file_name(path)] = Listed(path != file)
                path = folder_of(path)

    def read(self, path: str) -> bytes:
        if path not in self.originals:
            raise K8slintError(self.why_absent(path))
        return self._workspace.read(self.originals[path])

    def type_of(self, path: str) -> FileType | None:
        return "file" if path in self.originals else "folder" if path in self._folders else None

    def list(self, folder: str) -> dict[str, Listed]:
        return self._folders.get(folder, {})

    def resolve(self, path: str) -> str:
        return path


class Snapshot(Workspace):
    """What one run sees. Each file is read once, and other workspaces appear in it under names such as `<web 1.0>`."""

    def __init__(self, workspace: Workspace, memory: Memory | None = None) -> None:
        super().__init__(workspace.root)
        self.memory = memory
        self._workspace = workspace
        self._mounts: dict[str, tuple[Workspace, str]] = {}
        self._known: dict[Hashable, Any] = {}
        self._lock = RLock()

    def once(self, compute: Callable[..., T], *arguments: object) -> T:
        """`compute(*arguments)`, worked out once for all the renders of the run."""
        with self._lock:
            if (key := (compute, *arguments)) not in self._known:
                self._known[key] = compute(*arguments)
            result: T = self._known[key]
            return result

    def parsed(self, parse: Callable[[Source], T], source: Source) -> T:
        """As `once`, but kept for later runs too, since the result depends on the text alone."""
        return self.memory.recall((parse, source), partial(parse, source)) if self.memory else self.once(parse, source)

    def mount(self, label: str, workspace: Workspace, path: str = ".") -> str:
        """Returns the name under which the path now appears."""
        name = "<{}>".format(posixpath.normpath(label.replace(">", "").replace("..", "")))
        self._mounts.setdefault(name, (workspace, path))
        return name

    def original(self, path: str) -> str:
        """For a copy of a file or a folder, the path that a person would edit."""
        workspace, inner = self._route(path)
        if not isinstance(workspace, Copies):
            return path
        if inner in workspace.originals:
            return self.original(workspace.originals[inner])
        first = next((name for name, (is_folder, _) in workspace.list(inner).items() if not is_folder), None)
        return folder_of(self.original(f"{path}/{first}")) if first else path

    def read(self, path: str) -> bytes:
        workspace, inner = self._route(path)
        return self.once(workspace.read, inner)

    def source(self, path: str) -> Source:
        return self.once(self._source, self.original(path))

    def _source(self, path: str) -> Source:
        read = partial(super().source, path)
        return self.memory.recall((path, self.read(path)), read) if self.memory else read()

    def type_of(self, path: str) -> FileType | None:
        workspace, inner = self._route(path)
        return self.once(workspace.type_of, inner)

    def list(self, folder: str) -> dict[str, Listed]:
        workspace, inner = self._route(folder)
        return self.once(workspace.list, inner)

    def if_listed(self, folder: str) -> dict[str, Listed] | None:
        """Only of the disk, since a commit does not list `.git`."""
        return self._known.get((self._workspace.list, folder)) if isinstance(self._workspace, Disk) else None

    def resolve(self, path: str) -> str:
        if not is_mounted(path):
            return self.once(self._workspace.resolve, path)
        workspace, inner = self._route(path)
        name = _mount_name(path)
        below = name in self._mounts and workspace.below(workspace.resolve(inner), self._mounts[name][1])
        return self.join(name, below) if below else path

    def refusal(self, path: str) -> str | None:
        workspace, inner = self._route(path)
        return workspace.refusal(inner)

    def why_absent(self, path: str) -> str:
        return super().why_absent(path) if is_mounted(path) else self._workspace.why_absent(path)

    def stamp(self, path: str) -> tuple[int, ...] | None:
        return None if is_mounted(path) else self._workspace.stamp(path)

    def parent(self, folder: str) -> str | None:
        return None if folder in self._mounts else super().parent(folder)

    def _route(self, path: str) -> tuple[Workspace, str]:
        if is_mounted(path) and (name := _mount_name(path)) in self._mounts:
            workspace, top = self._mounts[name]
            return workspace, workspace.join(top, path[len(name) + 1 :])
        return self._workspace, path


def is_mounted(path: str) -> bool:
    return path.startswith("<")


def _mount_name(path: str) -> str:
    return path[: path.find(">") + 1]
