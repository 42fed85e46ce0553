"""A session holds the executor and the cache, and loads any version of a repository. Every command starts here."""

from __future__ import annotations

from _thread import allocate_lock
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import TracebackType

from k8slint.config.settings import Settings
from k8slint.engine.executor import Executor, Progress
from k8slint.engine.inventory import Inventory
from k8slint.engine.standalone import load_standalone
from k8slint.hints import TYPE_CHECKING, Any, TypeVar
from k8slint.results import TaskResult
from k8slint.sources.discovery import Inputs, find_context, find_deployer_files, find_inputs
from k8slint.workspace.views import Snapshot

if TYPE_CHECKING:
    import signal

    from k8slint.engine.jobs import Jobs, LazyTask
    from k8slint.sources.remotes import Remotes
    from k8slint.sources.units import Job
    from k8slint.store import Store
    from k8slint.workspace.cache import Cache
    from k8slint.workspace.memory import Memory
else:
    import _signal as signal  # `signal` only wraps it in enums, which are slow to define.

T = TypeVar("T")

_LEAST_FOR_INDEX = 300


class _Terminated(BaseException):
    """Carries the signal's number."""


class Session:
    """Use it in a `with` block, which must also hold the work on its inventories: locating may start a render.

    In the block, SIGTERM and SIGHUP unwind as Ctrl-C does, so that no program or temporary file is left.
    """

    def __init__(
        self,
        jobs: int | None = None,
        progress: Progress | None = None,
        store: Store | None = None,
        memory: Memory | None = None,
    ) -> None:
        """Sessions that share a `memory` parse and render only what differs between them."""
        self.executor = Executor(jobs, progress)
        self.store = store
        self.memory = memory
        self._jobs: Jobs | None = None
        self._cache: Cache | None = None
        self._lock = allocate_lock()
        self._signals: list[signal.Signals] = []

    def load(self, paths: Sequence[str], settings: Settings) -> Inventory:
        """Reads and renders what the paths hold in `settings.workspace`."""
        inventory = self.empty_inventory(paths, settings)
        context = find_context(settings)
        inputs = find_inputs(paths, settings, context, inventory.tools.workspace)
        inventory.is_whole = inputs.is_whole
        inventory.troubles += (*inputs.troubles, *context.troubles)
        if len(inputs.files) >= _LEAST_FOR_INDEX and not (settings.no_cache or self.memory):
            from k8slint.engine.file_index import index_files

            inventory.indexed = index_files(inventory.tools, inventory.paths, inputs.files)
        deployed = _load_environments(inventory, inputs, settings)
        if not settings.only_environments:
            load_standalone(inventory, inputs, context, deployed, settings)
        if inputs.expects_manifests:
            _note_empty_run(inventory, settings)
        if self.memory:
            from k8slint.engine.incremental import recall_locations

            recall_locations(inventory, self.memory)
        return inventory

    def empty_inventory(self, paths: Sequence[str], settings: Settings) -> Inventory:
        tools = _Tools(self, settings)
        return Inventory(paths, tools, self.executor, tools.finished_tasks)

    def cancel(self) -> None:
        """Any thread may call it. The work in hand, and any later work, then raises CancelledError."""
        with self._lock:
            self.executor.is_cancelled = True
            if self._jobs:
                self._jobs.programs.stop()

    def close(self) -> None:
        """For a session that outlives any `with` block."""
        self.cancel()
        self.executor.close()
        if self._cache:
            self._cache.trim()

    def run(self, job: Job, settings: Settings) -> str:
        from k8slint.engine.jobs import Jobs

        cache = self.open_cache(settings)
        with self._lock:
            self.executor.check_cancelled()
            self._jobs = self._jobs or Jobs(cache, self.memory)
        try:
            return self._jobs.run(job, settings.render_timeout)
        finally:
            self.executor.check_cancelled()

    def open_cache(self, settings: Settings) -> Cache:
        from k8slint.workspace.cache import Cache

        with self._lock:
            self._cache = self._cache or Cache(settings.workspace, is_on=not settings.no_cache)
        return self._cache

    def __enter__(self) -> Session:
        with suppress(ValueError):  # Only the main thread can handle a signal.
            for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
                if signal.getsignal(number) is signal.SIG_DFL:
                    signal.signal(number, _unwind)
                    self._signals.append(number)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        self.close()
        for number in self._signals:
            signal.signal(number, signal.SIG_DFL)
        if isinstance(error, _Terminated):
            signal.raise_signal(error.args[0])


def _load_environments(inventory: Inventory, inputs: Inputs, settings: Settings) -> frozenset[str]:
    """Returns the files that are deployed. Values on the command line ask for a chart by itself."""
    is_chart_asked_for = bool(settings.values or settings.set_values or settings.release_name)
    if not settings.only_environments and (is_chart_asked_for or not inputs.files):
        return frozenset()
    known = {file: source.names_a_deployer for file, source in inventory.indexed.items()}
    mentions = find_deployer_files(inputs, settings, inventory.tools.workspace, known)
    if not (mentions or settings.environments or settings.only_environments):
        return frozenset()
    from k8slint.engine.environments import load_environments

    return load_environments(inventory, inputs, mentions, settings)


def _unwind(number: int, _frame: object) -> None:
    raise _Terminated(number)


def _note_empty_run(inventory: Inventory, settings: Settings) -> None:
    renders = list(inventory.renders())
    if (settings.values or settings.set_values) and not any(render.name.startswith("helm ") for render in renders):
        inventory.troubles.append("--values and --set are for Helm charts, and the paths given hold none")
    if not (renders or inventory.files or inventory.troubles or inventory.not_checked):
        searched = ", ".join("standard input" if path == "-" else path for path in inventory.paths)
        inventory.troubles.append(f"found no Kubernetes manifest in {searched}")


class _Tools:
    def __init__(self, session: Session, settings: Settings) -> None:
        self.workspace = Snapshot(settings.workspace, session.memory)
        self._session = session
        self._settings = settings
        self._tasks: list[LazyTask[Any]] = []

    @property
    def remotes(self) -> Remotes:
        return self.workspace.once(self._make_remotes)

    @property
    def cache(self) -> Cache:
        return self._session.open_cache(self._settings)

    def run(self, job: Job) -> str:
        return self._session.run(job, self._settings)

    def task(self, name: str, work: Callable[[], T]) -> LazyTask[T]:
        from k8slint.engine.jobs import LazyTask

        self._tasks.append(task := LazyTask(name, work, self._session.executor))
        return task

    def finished_tasks(self) -> list[TaskResult]:
        """Sorted, since they were made as renders happened to end."""
        ended = [task.ending() for task in self._tasks if task.is_started]
        return sorted(ended, key=lambda task: (task.name, task.exit_code))

    def _make_remotes(self) -> Remotes:
        from k8slint.sources.remotes import Remotes

        return Remotes(self.workspace, self._settings.mirrors, self._session.store, self._settings.schema_catalogs)
