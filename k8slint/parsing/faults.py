"""What can be wrong with a document before it is an object."""

from typing import Literal, NamedTuple


class Fault(NamedTuple):
    kind: Literal["syntax", "template", "duplicate", "dropped"]
    offset: int
    message: str
    path: tuple[str | int, ...] = ()
    earlier: int | None = None
    """The offset of a duplicate key's first use."""


class BrokenError(Exception):
    """The document cannot be read on from this offset."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message
