"""The turns of phrase that messages share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

REFUSED = "so the API server refuses this"

_LONGEST_QUOTE = 80


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"


def listed(words: Iterable[object], joint: str = "and", most: int = 8) -> str:
    """`a, b and c`. Past `most` words, the rest is counted."""
    items = [str(word) for word in words]
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def milliseconds(microseconds: int) -> str:
    return f"{microseconds / 1000:.1f}".removesuffix(".0") + "ms"


def named(resource: str) -> str:
    return "CPU" if resource == "cpu" else resource


def location(file: str, line: int | None, column: int | None = None) -> str:
    return ":".join(str(part) for part in (file, line, column) if part)


def in_namespace(namespace: str | None) -> str:
    """Words to follow an object's name, or nothing."""
    return f" in {namespace}" if namespace else ""


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    return _nearest(word, tuple(choices))


@lru_cache(maxsize=1024)
def _nearest(word: str, choices: tuple[str, ...]) -> str | None:
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:_LONGEST_QUOTE].lower(), by_lower, n=1, cutoff=0.75)
    return by_lower[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    meant = nearest(word, choices)
    return f" Did you mean `{meant}`?" if meant else ""
