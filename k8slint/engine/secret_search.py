"""Finds known secrets in a text, and blanks them out."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from k8slint.sources.secrets import MASK

_SHORTEST = 4
_LONGEST = 200
"""A longer secret is sought piece by piece."""
_SHORTEST_INSIDE_A_WORD = 8
"""A shorter secret is masked only as a whole word: `test` must not eat into `latest`."""


class SecretSearch:
    """Finds any of many secrets in a text, in a time that does not grow with their number."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({piece for secret in secrets if len(secret) >= _SHORTEST for piece in _pieces(secret)})
        self._lengths: dict[tuple[str, ...], set[int]] = defaultdict(set)
        """Of the secrets that start with these characters."""
        for secret in self._secrets:
            self._lengths[tuple(secret[:_SHORTEST])].add(len(secret))
        self._known: dict[str, Spans | None] = {}

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def masked(self, text: str, mask: str = MASK) -> str:
        """The very same text if it holds no secret."""
        if self._secrets and text not in self._known:
            self._known[text] = Spans(spans) if (spans := list(self.spans(text))) else None
        return found.masked(text, mask) if (found := self._known.get(text)) else text

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for letters in self._lengths.keys() & zip(*(text[shift:] for shift in range(_SHORTEST)), strict=False):
            beginning, start = "".join(letters), -1
            while (start := text.find(beginning, start + 1)) >= 0:
                ends = (self._end_of_secret(text, start, start + length) for length in self._lengths[letters])
                yield from ((start, end) for end in ends if end)

    def _end_of_secret(self, text: str, start: int, end: int) -> int | None:
        if self._first_from(text[start:end]) == text[start:end]:
            end = min(end, len(text))
            is_in_word = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
            return None if is_in_word and end - start < _SHORTEST_INSIDE_A_WORD else end
        cut = text.find("...", start + _SHORTEST, end + 2)  # A message may have cut the secret short.
        return cut if cut > 0 and self._first_from(text[start:cut]).startswith(text[start:cut]) else None

    def _first_from(self, text: str) -> str:
        index = bisect_left(self._secrets, text)
        return self._secrets[index] if index < len(self._secrets) else ""


def _pieces(secret: str) -> list[str]:
    return [secret[-_LONGEST:], *(secret[end - _LONGEST : end] for end in range(_LONGEST, len(secret), _LONGEST))]


class Spans:
    """Stretches of a text, in order, and joined where they overlap."""

    def __init__(self, spans: Iterable[tuple[int, int]]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start, end in sorted(spans):
            if self._ends and start <= self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], end)
            else:
                self._starts.append(start)
                self._ends.append(end)

    def overlap(self, start: int, end: int) -> bool:
        index = bisect_right(self._ends, start)
        return index < len(self._starts) and self._starts[index] < end

    def masked(self, text: str, mask: str) -> str:
        pieces: list[str] = []
        position = 0
        for start, end in zip(self._starts, self._ends, strict=True):
            pieces += text[position:start], re.sub(r"\S[^\r\n]*", mask, text[start:end])
            position = end
        return "".join((*pieces, text[position:]))
