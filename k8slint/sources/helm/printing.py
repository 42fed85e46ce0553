"""What a template prints, with its values and keys kept apart from the text between them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from k8slint.sources.helm.functions import Unknown
from k8slint.sources.helm.marks import Mark
from k8slint.sources.traced import Traced

if TYPE_CHECKING:
    from k8slint.sources.helm.templates import Template


class Spot(NamedTuple):
    template: "Template"
    offset: int


class Output(NamedTuple):
    value: Traced
    style: str = "bare"
    """`bare`, `quoted`, or `dumped` as by `toYaml`."""
    spot: Spot | None = None


class Marked(NamedTuple):
    """Stands just before a marked key or item."""

    template: "Template"
    mark: Mark


class Branch(NamedTuple):
    """What may be printed. With a `gate`, it is not, but would be if that value were set."""

    pieces: list["Piece"]
    gate: Traced | None = None


Piece: TypeAlias = str | Output | Marked | Branch


class Printout(Traced):
    """The result of `include`, `toYaml` and the like, which a template can pass around as a value."""

    __slots__ = ("pieces",)

    def __init__(self, pieces: list[Piece]) -> None:
        super().__init__(None)
        self.pieces = pieces

    @classmethod
    def of(cls, value: Traced, style: str = "bare") -> "Printout":
        return cls([Output(value, style)])

    def trimmed(self) -> "Printout":
        pieces = list(self.pieces)
        for index, piece in enumerate(pieces):
            if isinstance(piece, str):
                pieces[index] = piece.lstrip()
            if pieces[index] and not (isinstance(piece, Branch) and piece.gate):
                break
        return Printout(pieces)


def printed(value: Traced, spot: Spot) -> list[Piece]:
    pieces = _pieces(value)
    return [piece._replace(spot=spot) if isinstance(piece, Output) and not piece.spot else piece for piece in pieces]


def indented(value: Traced, width: int, *, on_new_line: bool) -> Printout:
    margin = " " * width
    return Printout([f"\n{margin}" if on_new_line else margin, *_shifted(_pieces(value), margin)])


def _pieces(value: Traced) -> list[Piece]:
    return value.pieces if isinstance(value, Printout) else [Output(value)]


def _shifted(pieces: list[Piece], margin: str) -> Iterator[Piece]:
    for piece in pieces:
        if isinstance(piece, Branch):
            yield piece._replace(pieces=list(_shifted(piece.pieces, margin)))
        else:
            yield piece.replace("\n", f"\n{margin}") if isinstance(piece, str) else piece


def value_of(value: Traced) -> Traced:
    """A printout as a plain value: its text, or the one value that it prints."""
    if not isinstance(value, Printout):
        return value
    live = [piece for piece in value.pieces if not (isinstance(piece, Branch) and piece.gate)]
    if all(isinstance(piece, str) for piece in live):
        return Traced("".join(map(str, live)))
    solid = [piece for piece in live if not isinstance(piece, str) or piece.strip()]
    if len(solid) == 1 and isinstance(solid[0], Output):
        return solid[0].value
    return Unknown(*_outputs(live))


def _outputs(pieces: list[Piece]) -> Iterator[Traced]:
    for piece in pieces:
        if isinstance(piece, Output):
            yield piece.value
        elif isinstance(piece, Branch) and not piece.gate:
            yield from _outputs(piece.pieces)
