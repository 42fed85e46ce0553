"""Globs as Helm and Argo CD write them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

_MOST_ALTERNATIVES = 1_000


def matches_glob(pattern: str, path: str, *, separator: str = "/") -> bool:
    """With `{a,b}` and `**`. With no separator, `*` matches across folders too."""
    return any(
        _matches_steps(each.split("/"), path.split("/")) if separator else fnmatchcase(path, each)
        for each in _alternatives(pattern)
    )


@lru_cache(maxsize=256)
def _alternatives(pattern: str) -> list[str]:
    done: list[str] = []
    pending = [pattern]
    while pending and len(done) < _MOST_ALTERNATIVES:
        if choice := re.search(r"\{([^{}]*)\}", text := pending.pop()):
            pending += (text[: choice.start()] + each + text[choice.end() :] for each in choice[1].split(","))
        else:
            done.append(text)
    return done


def _matches_steps(patterns: Sequence[str], steps: Sequence[str]) -> bool:
    reached = {0}
    for pattern in patterns:
        if pattern == "**":
            reached = set(range(min(reached, default=len(steps) + 1), len(steps) + 1))
        else:
            reached = {depth + 1 for depth in reached if depth < len(steps) and fnmatchcase(steps[depth], pattern)}
    return len(steps) in reached
