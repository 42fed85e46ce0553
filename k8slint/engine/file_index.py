"""Spares a run the reading of files that have not changed. As Git's index does, it goes by size, times and inode."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from k8slint.engine.records import digest_of, pack, records_of
from k8slint.errors import FileChangedError, K8slintError
from k8slint.parsing.source import EncodedSource
from k8slint.sources.discovery import names_a_deployer
from k8slint.sources.units import Tools
from k8slint.workspace.base import Workspace

_Facts = tuple[int, str, bool]


class IndexedSource(EncodedSource):
    """It knows all that a run asks of a file whose objects are in the cache, and is read only if more is asked."""

    def __init__(self, workspace: Workspace, name: str, facts: _Facts | None = None) -> None:
        """Without `facts` it reads the file, which may raise K8slintError."""
        self.name = name
        self._workspace = workspace
        if facts is None:
            self.data = data = workspace.read(name)
            facts = len(data), digest_of(data), names_a_deployer(data)
        self.facts = facts
        self.size, self.digest, self.names_a_deployer = facts

    @cached_property
    def data(self) -> bytes:  # type: ignore[override]
        if digest_of(data := self._workspace.read(self.name)) != self.digest:
            raise FileChangedError(f"{self.name} changed while it was being checked. Run k8slint again.")
        return data


def index_files(tools: Tools, paths: Sequence[str], files: Sequence[str]) -> dict[str, IndexedSource]:
    """`files` are those in `paths`. One that cannot be read is left out, and so are all if the cache is off."""
    workspace, records = tools.workspace, records_of(tools)
    if not records.is_on:
        return {}
    key = records.key("index", workspace.root, list(paths))
    before, now, sources = records.get(key) or {}, {}, {}
    for file in files:
        stamp, (old_stamp, facts) = workspace.stamp(file), before.get(file, (None, None))
        try:
            sources[file] = source = IndexedSource(workspace, file, facts if stamp == old_stamp else None)
        except K8slintError:
            continue
        if stamp:
            now[file] = stamp, source.facts
    if now != before:
        records.put(key, pack(now))
    return sources
