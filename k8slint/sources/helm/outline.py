"""Arranges what a template prints by its indentation, as YAML would, so that each key has its values."""

from typing import NamedTuple

from k8slint.sources.helm.marks import MarkName
from k8slint.sources.helm.printing import Branch, Marked, Output, Piece
from k8slint.sources.traced import Traced


class Supply(NamedTuple):
    output: Output
    gates: tuple[Traced, ...]
    """The unset values that keep it from being printed."""


class Slot:
    """A document, a list item or a key."""

    def __init__(self, column: int, key: str | None = None, gates: tuple[Traced, ...] = ()) -> None:
        self.column = column
        self.key = key
        self.gates = gates
        self.marks: set[MarkName] = set()
        """A key's own mark. A list item or a document goes by those of its keys too."""
        self.children: list[Slot] = []
        self.supplies: list[Supply] = []
        self.text = ""
        """What is written out after the key, around the outputs."""


def outline(pieces: list[Piece]) -> list[Slot]:
    """A slot for each document."""
    builder = _Builder()
    builder.add(pieces, ())
    return builder.documents


class _Builder:
    def __init__(self) -> None:
        self.documents = [Slot(-1)]
        self._open = [self.documents[0]]
        self._line = ""
        self._in_key = False

    def add(self, pieces: list[Piece], gates: tuple[Traced, ...]) -> None:
        for piece in pieces:
            if isinstance(piece, str):
                self._add_text(piece, gates)
            elif isinstance(piece, Marked):
                self._add_mark(piece, gates)
            elif isinstance(piece, Output):
                self._add_output(piece, gates)
            else:
                self._add_branch(piece, gates)

    def _add_branch(self, branch: Branch, gates: tuple[Traced, ...]) -> None:
        before = list(self._open), self._line, self._in_key
        self.add(branch.pieces, (*gates, branch.gate) if branch.gate else gates)
        if branch.gate:
            self._open, self._line, self._in_key = before

    def _add_text(self, text: str, gates: tuple[Traced, ...]) -> None:
        for index, part in enumerate(text.split("\n")):
            if index:
                self._line, self._in_key = "", False
            if not self._line and part.startswith("---") and not gates:
                self.documents.append(Slot(-1))
                self._open = [self.documents[-1]]
            elif self._in_key:
                _, colon, rest = part.partition(":")
                self._in_key = not colon
                self._open[-1].text += rest
            elif self._line.strip() and gates == self._open[-1].gates:
                self._open[-1].text += part
            self._line += part

    def _add_mark(self, marked: Marked, gates: tuple[Traced, ...]) -> None:
        """An item counts as one column right of its dash, since a list may be as far left as its key."""
        name = (marked.template.number, marked.mark.offset)
        if (dash := self._line.rfind("-")) >= 0 and not self._line.strip(" -"):
            self._enter(Slot(dash + 1, None, gates))
        if marked.mark.key is not None:
            self._enter(Slot(len(self._line), marked.mark.key, gates))
            self._in_key = True
            if self._open[-2].key is None:
                self._open[-2].marks.add(name)
        self._open[-1].marks.add(name)

    def _enter(self, slot: Slot) -> None:
        self._close(slot.column)
        self._open[-1].children.append(slot)
        self._open.append(slot)

    def _close(self, column: int) -> None:
        while self._open[-1].column >= column:
            self._open.pop()

    def _add_output(self, output: Output, gates: tuple[Traced, ...]) -> None:
        if not self._line.strip():
            self._close(len(self._line) + 1)
            top, value = self._open[-1], output.value.value
            is_list = isinstance(value, list) or not (isinstance(value, dict) or top.supplies or top.text.strip())
            if not is_list:
                self._close(len(self._line))
        if not (self._in_key or self._line.lstrip().startswith("#")):
            self._open[-1].supplies.append(Supply(output, gates))
        self._line += "?"
