"""A named text, with the means to turn its offsets into lines and columns."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from io import StringIO
from itertools import accumulate

from k8slint.parsing.documents import Document
from k8slint.parsing.encoding import decode
from k8slint.parsing.nodes import NodeTree

_FIRST_INDEXED = 8_000
_MOST_TREES = 64
"""Findings come document by document, so the last few are enough."""
_MOST_DECODINGS = 2


class Source:
    _last_line = 0, ""
    _indexed: tuple[int, Sequence[int]] = 0, (0,)

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @cached_property
    def may_suppress(self) -> bool:
        """False if it has no comment or annotation of ours."""
        return "k8slint" in self.text

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column, both from 1."""
        starts = self._starts(offset=offset)
        line = bisect_right(starts, offset)
        return line, offset - starts[line - 1] + 1

    def line(self, number: int) -> str:
        """Minified JSON has all its findings on one line, and they share one copy of it."""
        last = self._last_line
        if last[0] != number:
            starts = self._starts(line=number + 1)
            end = starts[number] if number < len(starts) else len(self.text)
            last = self._last_line = number, self.text[starts[number - 1] : end].rstrip("\r\n")
        return last[1]

    def offset(self, line: int, column: int = 1) -> int:
        return self._starts(line=line)[line - 1] + column - 1

    def tree(self, document: Document) -> NodeTree:
        return _tree(document, self)

    def _starts(self, offset: int = 0, line: int = 0) -> Sequence[int]:
        """Where the lines start, at least up to the offset and the line: a finding in a large CRD is near its top."""
        end, starts = self._indexed
        while end < len(self.text) and (end <= offset or len(starts) < line):
            end = self.text.find("\n", max(offset, 4 * end, _FIRST_INDEXED)) + 1 or len(self.text)
            text = self.text[:end]
            starts = [0, *accumulate(map(len, StringIO(text, newline="")))]  # `splitlines` knows more line breaks.
            starts = starts if text[-1] in "\r\n" else starts[:-1]
            self._indexed = end, starts
        return starts


@lru_cache(maxsize=_MOST_TREES)
def _tree(document: Document, source: Source) -> NodeTree:
    return document.tree(source.text)


class _Decoded(Source):
    """Keeps the trees of its documents itself, so that they go when it does."""

    def __init__(self, name: str, text: str) -> None:
        super().__init__(name, text)
        self._trees: dict[Document, NodeTree] = {}

    def tree(self, document: Document) -> NodeTree:
        if (tree := self._trees.get(document)) is None:
            if len(self._trees) >= _MOST_TREES:
                self._trees.clear()
            tree = self._trees[document] = document.tree(self.text)
        return tree


class EncodedSource(Source):
    """One of many files. To save memory, its text is kept only for a while, unless findings keep coming back to it."""

    _decodings = 0
    _kept: _Decoded | None = None

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.data = data
        self.size = len(data)

    @property
    def text(self) -> str:  # type: ignore[override]
        return (self._kept or self._decode()).text

    def tree(self, document: Document) -> NodeTree:
        """That of a common document holds its text, so the two go together."""
        return (self._kept or self._decode()).tree(document) if document.is_common else super().tree(document)

    def _starts(self, offset: int = 0, line: int = 0) -> Sequence[int]:
        return (self._kept or self._decode())._starts(offset, line)

    @lru_cache(maxsize=3)  # noqa: B019  (The last few are all that it keeps alive.)
    def _decode(self) -> _Decoded:
        decoded = _Decoded(self.name, decode(self.data))
        self._decodings += 1
        self._kept = decoded if self._decodings > _MOST_DECODINGS else None
        return decoded
