"""Changes the store. Each change is one rename, so readers and other fetches need no lock, and see all or nothing."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from k8slint.store import Record, Remote, Store, read_record, short_name

_DRAFT_PREFIX = "draft-"
_ABANDONED_SECONDS = 86_400


def content_name(url: str, digest: str) -> str:
    return f"{short_name(url)}-{digest[:24]}"


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class StoreWriter:
    """Its methods raise OSError."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._layout = Path(store.content).parent
        self._drafts = self._layout / f"{_DRAFT_PREFIX}{uuid4().hex}"
        self._is_closed = False

    def close(self) -> None:
        self._is_closed = True
        shutil.rmtree(self._drafts, ignore_errors=True)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder on the store's own file system."""
        if self._is_closed:  # A download's thread can outlive an interrupted run by a moment.
            raise InterruptedError
        folder = self._drafts / uuid4().hex[:8]
        os.makedirs(self.store.folder, mode=0o700, exist_ok=True)  # It will hold private repositories.
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def has_content(self, name: str) -> bool:
        return Path(self.store.content, name).is_dir()

    def add(self, remote: Remote, version: str, path: str | None, content: Path | None = None) -> None:
        """`content` is a draft of the folder that `path` begins with. All that needs space comes before any rename."""
        with self.draft() as draft:
            fields = Record(str(remote), version, path)._asdict()
            (draft / "record").write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
            os.makedirs(self.store.records, exist_ok=True)
            if content and path:
                self._add_content(content, path.partition("/")[0])
            (draft / "record").replace(self.store.record_path(remote))

    def _add_content(self, folder: Path, name: str) -> None:
        os.makedirs(self.store.content, exist_ok=True)
        try:
            folder.rename(Path(self.store.content, name))
        except OSError:
            if not self.has_content(name):  # Else it was there, or another fetch was first.
                raise

    def unused(self, used: Iterable[Remote]) -> list[Path]:
        """The records of every other remote."""
        kept = {Path(self.store.record_path(remote)) for remote in used}
        return sorted(set(Path(self.store.records).glob("*.json")) - kept)

    def prune(self, records: Iterable[Path]) -> None:
        """Drops these records, the content that no record then names, and the drafts of fetches that were killed."""
        for path in records:
            path.unlink(missing_ok=True)
        left = (read_record(str(path)) for path in Path(self.store.records).glob("*.json"))
        named = {record.path.partition("/")[0] for record in left if record and record.path}
        for folder in list(Path(self.store.content).glob("*")):
            if folder.name not in named:
                with self.draft() as trash, suppress(FileNotFoundError):
                    folder.rename(trash / folder.name)
        for folder in self._layout.glob(f"{_DRAFT_PREFIX}*"):
            with suppress(FileNotFoundError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder)
