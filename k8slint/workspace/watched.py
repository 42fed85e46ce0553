"""The disk as a long-lived process sees it: asked once, and asked again only where it has changed."""

from __future__ import annotations

import os
from collections.abc import Callable

from k8slint.hints import Any, TypeVar
from k8slint.parsing.source import Source
from k8slint.workspace.base import FileType, Listed, Workspace
from k8slint.workspace.disk import Disk

T = TypeVar("T")


class Watched(Workspace):
    """It polls, since not every editor reports changes, and none reports those outside its own folders."""

    def __init__(self, disk: Disk) -> None:
        super().__init__(disk.root)
        self._disk = disk
        self._known: dict[str, tuple[object, dict[str, Any]]] = {}
        """For each path, its stamp, and the answers that were given since it had that stamp."""

    def has_seen(self, path: str) -> bool:
        return path in self._known

    def refresh(self) -> bool:
        """Forgets what has changed on disk, and says whether anything has. Any thread may call it."""
        changed = [path for path, (stamp, _) in self._known.copy().items() if self._stamp(path) != stamp]
        for path in changed:
            self._known.pop(path, None)
        return bool(changed)

    def read(self, path: str) -> bytes:
        return self._answer(self._disk.read, path)

    def source(self, path: str) -> Source:
        return self._answer(super().source, path)

    def type_of(self, path: str) -> FileType | None:
        return self._answer(self._disk.type_of, path)

    def list(self, folder: str) -> dict[str, Listed]:
        return self._answer(self._disk.list, folder)

    def resolve(self, path: str) -> str:
        return self._answer(self._disk.resolve, path)

    def refusal(self, path: str) -> str | None:
        return self._answer(self._disk.refusal, path)

    def _answer(self, question: Callable[[str], T], path: str) -> T:
        _, answers = self._known.get(path) or self._known.setdefault(path, (self._stamp(path), {}))
        if question.__name__ not in answers:
            answers[question.__name__] = question(path)
        answer: T = answers[question.__name__]
        return answer

    def _stamp(self, path: str) -> object:
        try:
            status = os.stat(os.path.join(self.root, path))
        except (OSError, ValueError):
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
