"""What can be wrong with a text before it is an object, and the limits that keep it from exhausting time or memory."""

from __future__ import annotations

from k8slint.errors import K8slintError
from k8slint.hints import Literal, NamedTuple


class ParseError(NamedTuple):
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


MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 128
MAX_ALIAS_NODES = 200_000
"""In one document. A whole file may have one more for each of its characters."""
CHARACTERS_PER_NODE = 100
"""A long text counts as several values."""
MAX_NODES = 250_000
CHARACTERS_PER_FURTHER_NODE = 6
"""A file may have MAX_NODES keys and values, and one more for this many characters. Minified JSON is less dense."""
MAX_FAULTS = 20_000


class LimitError(K8slintError):
    """A file is past one of the limits, and is refused whole."""


def too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} levels deep")


def too_dense() -> LimitError:
    return LimitError(f"it holds more than {MAX_NODES:,} keys and values, which are nearly all empty or tiny")


def too_many_faults() -> LimitError:
    return LimitError(f"it has more than {MAX_FAULTS:,} faults")


def too_many_aliases() -> LimitError:
    return LimitError(f"its aliases expand to more than {MAX_ALIAS_NODES:,} values")
