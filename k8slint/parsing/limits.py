"""Bounds that keep any file from exhausting time or memory. All are far above real manifests."""

from k8slint.errors import K8slintError

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 128
MAX_ALIAS_NODES = 200_000
"""In one document. A whole file may have one more for each of its characters."""
CHARACTERS_PER_NODE = 100
"""A long text counts as several values."""


class LimitError(K8slintError):
    """A file is past one of the limits, and is refused whole."""


def too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} levels deep")


def too_many_aliases() -> LimitError:
    return LimitError(f"its aliases expand to more than {MAX_ALIAS_NODES:,} values")
