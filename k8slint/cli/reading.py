"""The session of a command, with a progress bar if that is slow and a person is watching."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory
from k8slint.engine.session import Session
from k8slint.hints import TYPE_CHECKING
from k8slint.workspace.disk import Disk

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class Invocation:
    """What the parts of one command share."""

    def __init__(self, session: Session, disk: Disk, bar: _Bar, *, fails_on_unchecked: bool) -> None:
        self.session = session
        self.disk = disk
        self.bar = bar
        self.fails_on_unchecked = fails_on_unchecked
        self.inventories: list[Inventory] = []


_invocations: list[Invocation] = []
_last_ended: list[Invocation] = []
"""Keeps what was read until the process ends, which is quicker than freeing it."""


@contextmanager
def invoked(disk: Disk, jobs: int | None = None, *, fails_on_unchecked: bool = False) -> Iterator[Invocation]:
    is_watched = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    bar = _Bar()
    with Session(jobs, bar.show if is_watched else None) as session:
        _invocations.append(Invocation(session, disk, bar, fails_on_unchecked=fails_on_unchecked))
        try:
            yield _invocations[-1]
        finally:
            _last_ended[:] = [_invocations.pop()]
            bar.erase()


def current_invocation() -> Invocation | None:
    return _invocations[-1] if _invocations else None


def current_session() -> Session:
    invocation = current_invocation()
    assert invocation
    return invocation.session


def read_inputs(paths: Sequence[str], settings: Settings) -> Inventory:
    invocation = current_invocation()
    assert invocation
    invocation.inventories.append(inventory := invocation.session.load(paths, settings))
    return inventory


def read_for_linting(paths: Sequence[str], settings: Settings) -> Inventory:
    def import_linter() -> None:
        from k8slint.engine import linting, masking, selection  # noqa: F401
        from k8slint.kube.apis import availability  # noqa: F401
        from k8slint.kube.custom import definitions  # noqa: F401

        selection.RuleSet(settings, []).import_checks()

    current_session().executor.when_idle(import_linter)
    return read_inputs(paths, settings)


def erase_progress() -> None:
    """Before anything is printed."""
    if invocation := current_invocation():
        invocation.bar.erase()


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._display: Progress | None = None

    def show(self, activity: str, ended: int, total: int) -> None:
        if ended < total and time.monotonic() >= self._due:
            self._due = time.monotonic() + _REFRESH_SECONDS
            display = self._display = self._display or _start_display()
            display.update(display.task_ids[0], description=activity, completed=ended, total=total, visible=True)
            display.refresh()

    def erase(self) -> None:
        if self._display:
            self._display.stop()
            self._display = None


def _start_display() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn

    console = Console(stderr=True)
    columns = (SpinnerColumn("line"), "{task.description}", BarColumn(), MofNCompleteColumn())
    # Without a refreshing thread, workers can still be forked.
    display = Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False)
    display.add_task("", visible=False)
    display.start()
    console.show_cursor()  # SIGTERM would leave it hidden.
    return display
