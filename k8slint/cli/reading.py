"""Takes the inventory for a command, with a progress bar if that is slow and a person is watching."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory, take_inventory

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0


def read_inputs(paths: Sequence[str], settings: Settings) -> Inventory:
    with progress_bar() as progress:
        return take_inventory(paths, settings, progress)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    is_watched = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    bar = _Bar()
    try:
        yield bar.show if is_watched else None
    finally:
        bar.erase()


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._display: Progress | None = None

    def show(self, ended: int, total: int) -> None:
        if self._display is None and ended < total and time.monotonic() >= self._due:
            self._display = _start_display(ended, total)
        if self._display:
            self._display.update(self._display.task_ids[0], completed=ended, total=total, refresh=True)

    def erase(self) -> None:
        if self._display:
            self._display.stop()


def _start_display(ended: int, total: int) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn

    console = Console(stderr=True)
    columns = (SpinnerColumn("line"), BarColumn(), MofNCompleteColumn(), "tasks")
    # Without a refreshing thread, workers can still be forked.
    display = Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    display.add_task("", completed=ended, total=total)
    display.start()
    console.show_cursor()  # SIGTERM would leave it hidden.
    return display
