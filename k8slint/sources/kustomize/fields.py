"""Picks fields out of a kustomization, whose keys Kustomize reads in any case."""

from collections.abc import Iterator
from typing import Any

from k8slint.kube.paths import FieldPath
from k8slint.sources.traced import Written
from k8slint.sources.written import mapping, sequence

EACH = "*"


def is_inline(entry: Any) -> bool:
    """Some lists take either a file's name or its content."""
    return isinstance(entry, str) and ("\n" in entry.strip() or entry.lstrip().startswith("{"))


def select(value: Any, pattern: FieldPath, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """What stands at a pattern of lower-case keys and `*`."""
    if not pattern:
        yield path, value
    elif pattern[0] == EACH:
        for index, item in enumerate(sequence(value)):
            yield from select(item, pattern[1:], (*path, index))
    else:
        for key, item in mapping(value).items():
            if key.casefold() == pattern[0]:
                yield from select(item, pattern[1:], (*path, key))


def each(at: Written, *pattern: str) -> list[Written]:
    """As `select`, but with places, and without what is left empty."""
    return [at.below(*path) for path, value in select(at.value, pattern) if value is not None]
