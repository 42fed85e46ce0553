"""Between our files, lines and columns, and the editor's URIs and positions."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from k8slint.errors import K8slintError
from k8slint.hints import NamedTuple
from k8slint.parsing.source import Source
from k8slint.sources.origins import Location
from k8slint.workspace.base import Workspace
from k8slint.workspace.views import Snapshot, is_mounted


class OpenFile(NamedTuple):
    uri: str
    version: int | None
    text: str


def changed_text(text: str, change: types.TextDocumentContentChangeEvent, codec: PositionCodec) -> str:
    """The server asks for whole texts, but a client that sends a range must not have it taken for one."""
    if isinstance(change, types.TextDocumentContentChangeWholeDocument):
        return change.text
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)

    def offset(position: types.Position) -> int:
        if position.line >= len(lines):
            return len(text)
        line = lines[position.line].rstrip("\r\n")
        return sum(map(len, lines[: position.line])) + _column(line, position, codec)

    return text[: offset(change.range.start)] + change.text + text[offset(change.range.end) :]


def _column(line: str, position: types.Position, codec: PositionCodec) -> int:
    within = codec.position_from_client_units([f"{line}\n"], types.Position(0, position.character))
    return min(within.character, len(line))


class Positions:
    def __init__(
        self, workspace: Workspace, root: str, open_files: Mapping[str, OpenFile], codec: PositionCodec
    ) -> None:
        """`root` is the workspace's root as the editor spells it, which may be through a link."""
        self.open_files = open_files
        self._workspace = Snapshot(workspace)  # So that each file is split into lines once.
        self._root = root
        self._codec = codec

    def uri(self, file: str) -> str:
        if open_file := self.open_files.get(self._workspace.resolve(file)):
            return open_file.uri
        root = self._workspace.root if file.startswith("..") else self._root
        return Path(os.path.normpath(os.path.join(root, file))).as_uri()

    def position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(offset)
        return types.Position(line - 1, self._codec.client_num_units(source.line(line)[: column - 1]))

    def span(self, source: Source, start: int, end: int) -> types.Range:
        return types.Range(self.position(source, start), self.position(source, end))

    def offset(self, source: Source, position: types.Position) -> int:
        if position.line >= source.position(len(source.text))[0]:
            return len(source.text)
        line = source.line(position.line + 1)
        return source.offset(position.line + 1, _column(line, position, self._codec) + 1)

    def range(self, location: Location) -> types.Range:
        """The excerpt, else the line without its indentation, else the first line."""
        with suppress(K8slintError, IndexError):
            source, number = self._workspace.source(location.file), location.line or 1
            line = source.line(number)
            start, end = len(line) - len(line.lstrip()), len(line)
            if location.line and location.excerpt:
                start = min(location.excerpt.column - 1, end)
                end = min(start + location.excerpt.width, end)
            return self.span(source, source.offset(number, start + 1), source.offset(number, end + 1))
        return types.Range(types.Position(0, 0), types.Position(0, 0))

    def link(self, location: Location) -> types.Location | None:
        """None for what no editor can open: a file in an archive, in the store or in Git."""
        if is_mounted(location.file) or not self._workspace.is_file(location.file):
            return None
        return types.Location(self.uri(location.file), self.range(location))
