"""Keeps the patterns of a user's JSON Schema away from Python's `re`, which can backtrack for hours."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.custom.patterns import matches
from k8slint.kube.paths import Json
from k8slint.kube.wording import quoted

_SECONDS = 1
_MOST_REPEATS = 1_000_000
_HOLD_NAMES = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")
_HOLD_DATA = ("const", "default", "enum", "examples")

_given_up: set[str] = set()


class SlowPatternError(Exception):
    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern {quoted(pattern)} takes too long to match")


def search(pattern: str, text: str) -> bool:
    """What needs backtracking, such as a look-ahead, gets a second. A pattern that has used it up gets no other."""
    if (verdict := matches(pattern, text)) is not None:
        return verdict
    import regex

    # Compiling writes repeats out, and has no time limit.
    repeats = math.prod(max(int(count), 1) for count in re.findall(r"\{([0-9]{1,12})", pattern))
    if pattern not in _given_up and repeats <= _MOST_REPEATS:
        try:
            return regex.search(pattern, text, timeout=_SECONDS) is not None
        except regex.error as error:
            raise re.error(str(error)) from None
        except (TimeoutError, MemoryError):
            _given_up.add(pattern)
    raise SlowPatternError(pattern)


class _ListedKeys(dict[str, Any]):
    """A `patternProperties` in which each pattern has become a list of the keys that it matches."""

    def __init__(self, written: Json, keys: set[str]) -> None:
        super().__init__()
        self.written = written
        for number, (pattern, schema) in enumerate(written.items()):
            listed = "".join(f"|{re.escape(key)}" for key in sorted(keys) if search(pattern, key))
            self[rf"(?#{number})\A(?:(?!){listed})\Z"] = schema

    def __missing__(self, pattern: str) -> Any:
        """For a `$ref`."""
        return self.written[pattern]


def bounded_schema(schema: Json, value: Any) -> Json:
    """A copy for validating `value`. Three keywords search with `patternProperties`, deep inside jsonschema.

    It has no `$schema`, at which jsonschema would go back to the plain dialect, and so to its own `pattern`.
    """
    keys = set(_keys(value))

    def copy(part: Any, keyword: str = "") -> Any:
        if isinstance(part, list) and keyword not in _HOLD_DATA:
            return [copy(item) for item in part]
        if not isinstance(part, dict) or keyword in _HOLD_DATA:
            return part
        if keyword not in _HOLD_NAMES:
            return {key: copy(item, key) for key, item in part.items() if key != "$schema"}
        members = {name: copy(item) for name, item in part.items()}
        return _ListedKeys(members, keys) if keyword == "patternProperties" else members

    bounded: Json = copy(schema)
    return bounded


def as_written(part: Any) -> Any:
    """A part of a bounded schema, with its own patterns again."""
    if isinstance(part, dict):
        return {key: as_written(item) for key, item in getattr(part, "written", part).items()}
    return [as_written(item) for item in part] if isinstance(part, list) else part


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _keys(child)
