"""What a template prints, as the evaluation sees it: text, values, marks and branches, in order."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.hints import NamedTuple, TypeAlias
from k8slint.sources.helm.trace.functions import Unknown
from k8slint.sources.helm.trace.marks import Mark
from k8slint.sources.helm.trace.syntax import Literal
from k8slint.sources.helm.trace.templates import Template, TemplateOffset
from k8slint.sources.traced import Traced


class PrintedValue(NamedTuple):
    value: Traced
    style: str = "bare"
    """`bare`, `quoted`, or `dumped` as by `toYaml`."""
    position: TemplateOffset | None = None
    is_misindented: bool = False
    """It follows a key that has nothing else, and is not indented enough to be that key's value."""


class PrintedMark(NamedTuple):
    """Stands just before a marked key or item."""

    template: Template
    mark: Mark


class Alternative(NamedTuple):
    """What may be printed. With an `unset_condition`, it is not, but would be if that value were set."""

    pieces: list[Piece]
    unset_condition: Traced | None = None


Piece: TypeAlias = str | PrintedValue | PrintedMark | Alternative


class PrintedText(Traced):
    """The result of `include`, `toYaml` and the like, which a template can pass around as a value."""

    __slots__ = ("pieces",)

    def __init__(self, pieces: list[Piece]) -> None:
        super().__init__(None)
        self.pieces = pieces

    @classmethod
    def of(cls, value: Traced, style: str = "bare") -> PrintedText:
        return cls([PrintedValue(value, style)])

    def trimmed(self) -> PrintedText:
        pieces = list(self.pieces)
        for index, piece in enumerate(pieces):
            if isinstance(piece, str):
                pieces[index] = piece.lstrip()
            if pieces[index] and not (isinstance(piece, Alternative) and piece.unset_condition):
                break
        return PrintedText(pieces)


def printed(value: Traced, position: TemplateOffset) -> list[Piece]:
    pieces = _pieces(value)
    return [
        piece._replace(position=position) if isinstance(piece, PrintedValue) and not piece.position else piece
        for piece in pieces
    ]


def indented(value: Traced, width: int, *, on_new_line: bool) -> PrintedText:
    margin = " " * width
    return PrintedText([f"\n{margin}" if on_new_line else margin, *_shifted(_pieces(value), margin)])


def _pieces(value: Traced) -> list[Piece]:
    return value.pieces if isinstance(value, PrintedText) else [PrintedValue(value)]


def _shifted(pieces: list[Piece], margin: str) -> Iterator[Piece]:
    for piece in pieces:
        if isinstance(piece, Alternative):
            yield piece._replace(pieces=list(_shifted(piece.pieces, margin)))
        else:
            yield piece.replace("\n", f"\n{margin}") if isinstance(piece, str) else piece


def value_of(value: Traced) -> Traced:
    """Printed text as a plain value: its text, or the one value that it prints."""
    if not isinstance(value, PrintedText):
        return value
    live = [piece for piece in value.pieces if not (isinstance(piece, Alternative) and piece.unset_condition)]
    if all(isinstance(piece, str) for piece in live):
        return Traced("".join(map(str, live)))
    solid = [piece for piece in live if not isinstance(piece, str) or piece.strip()]
    if len(solid) == 1 and isinstance(solid[0], PrintedValue):
        return solid[0].value
    return Unknown(*_outputs(live))


def _outputs(pieces: list[Piece]) -> Iterator[Traced]:
    for piece in pieces:
        if isinstance(piece, PrintedValue):
            yield piece.value
        elif isinstance(piece, Alternative) and not piece.unset_condition:
            yield from _outputs(piece.pieces)


def literal_pieces(template: Template, literal: Literal) -> Iterator[Piece]:
    """The literal's text, cut at each mark. A mark at its very end belongs to the action that follows."""
    start = literal.start
    for mark in template.marks_between(start, literal.end):
        yield template.source.text[start : mark.offset]
        yield PrintedMark(template, mark)
        start = mark.offset
    yield template.source.text[start : literal.end]
