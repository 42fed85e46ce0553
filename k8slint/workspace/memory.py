"""What a long-lived process keeps from one session to the next, so that an edit costs only what it changes."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from k8slint.hints import Any, TypeVar

T = TypeVar("T")


class Memory:
    """A key holds all that its result depends on, so nothing here is ever stale. Any thread may use it."""

    def __init__(self) -> None:
        self._recent: dict[Hashable, Any] = {}
        self._older: dict[Hashable, Any] = {}

    def recall(self, key: Hashable, compute: Callable[[], T]) -> T:
        result: T | None = self._recent.get(key)
        if result is None:
            result = self._older.get(key)
            result = self._recent[key] = compute() if result is None else result
        return result

    def forget_unused(self) -> None:
        """Drops what nothing has asked for since the last call."""
        self._older, self._recent = self._recent, {}
