"""A run is a job of tasks. Each ends in an outcome, whatever happens to the others."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from k8slint.engine.loading import Loaded
from k8slint.results import TaskResult

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many tasks have ended, and how many there are."""


class Outcome(NamedTuple):
    name: str
    loaded: list[Loaded]
    status: int = 0
    """As in subprocess: negative for a signal."""
    error: str = ""

    def result(self, task_id: int) -> TaskResult:
        return TaskResult(task_id, self.name, abs(self.status), self.status < 0, self.error)
