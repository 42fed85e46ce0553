"""A run is a job of tasks. Each ends in an outcome, whatever happens to the others."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from k8slint.engine.loading import Loaded
from k8slint.results import TaskResult

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many tasks have ended, and how many there are: as each ends, and now and then in between."""


class Tally:
    """Counts the tasks that have ended. The total grows when a failed render is tried in parts."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self.total = total
        self._ended = 0
        self._progress = progress

    def advance(self) -> None:
        self._ended += 1
        self.report()

    def report(self) -> None:
        if self._progress:
            self._progress(self._ended, self.total)


class Outcome(NamedTuple):
    name: str
    loaded: list[Loaded]
    status: int = 0
    """As in subprocess: negative for a signal."""
    error: str = ""

    def result(self, task_id: int) -> TaskResult:
        return TaskResult(task_id, self.name, abs(self.status), self.status < 0, self.error)
