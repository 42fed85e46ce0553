"""All that a run has read: its objects, the renders that made them, and the environments in which they meet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter

from k8slint.config.settings import Settings
from k8slint.engine.executor import Executor
from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, Any, NamedTuple
from k8slint.kube.objects import Home, KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload
from k8slint.parsing.errors import ParseError
from k8slint.parsing.source import Source
from k8slint.results import NotChecked, Related, TaskResult
from k8slint.sources.json_schemas import JsonSchemas
from k8slint.sources.manifests import Loaded
from k8slint.sources.origins import EditTarget, FileOrigin, Location, Origin, PipedOrigin, Written

if TYPE_CHECKING:
    from k8slint.engine.file_index import IndexedSource
    from k8slint.sources.secrets import KnownSecrets
    from k8slint.sources.units import Rendered, RenderError, Task, Tools, Unit

_AS_LISTED = attrgetter("url", "requested", "version")


class Request(NamedTuple):
    """A unit, and on whose behalf it is rendered."""

    unit: Unit
    name: str
    """That of its task."""
    home: Home
    settings: Settings
    environment: str | None = None
    deployer: Entry | None = None
    """The Application, HelmRelease or Flux Kustomization that asks for it."""
    carriers: tuple[KubeObject, ...] = ()
    """The deployer, and the objects that it takes its source, values or variables from."""
    is_part: bool = False
    """It is a part of an overlay that could not be built."""
    may_fail: bool = False
    lacks_values: bool = False
    """Some of its values are not in the repository."""
    other_version: str | None = None
    """Says so, if a mirror's chart stands in for the version that the deployer asks for."""


class Render:
    """How a request ended: with objects, or with an error."""

    def __init__(
        self,
        request: Request,
        tools: Tools,
        rendered: Rendered,
        loaded: Loaded,
        origins: Sequence[Origin] = (),
        traces: Sequence[Task[object]] = (),
        error: RenderError | None = None,
    ) -> None:
        self.request = request
        self.name = request.name
        self.unit = request.unit
        self.tools = tools
        self.rendered = rendered
        self.loaded = loaded
        self.traces = traces
        self.error = error
        self.locations: dict[tuple[KubeObject, FieldPath, bool], Location] | None = None
        """Those that are known already, in a session that has a memory."""
        self.entries = entries_of(loaded, origins, self)
        self.entries += (Entry(None, at.origin, at.path, (problem,), (), self) for at, problem in rendered.problems)

    @property
    def inputs(self) -> frozenset[str]:
        return self.tools.workspace.once(self.unit.inputs, self.tools)

    def lineage(self) -> Iterator[Render]:
        """Itself, the render that made its deployer, and so on."""
        render: Render | None = self
        while render:
            yield render
            render = render.request.deployer.render if render.request.deployer else None

    def own_location(self, location: Location) -> Location:
        """What stands in somebody else's file is reported where this repository asks for that file."""
        if not self.tools.remotes.is_foreign(location.file):
            return location
        if reference := self.tools.remotes.reference_to(location.file, self.inputs):
            own = reference
        elif deployer := self.request.deployer:
            own = deployer.locate(("metadata", "name"))
        else:
            files = sorted(self.inputs, key=lambda file: (not file.endswith(("Chart.yaml", "ization.yaml")), len(file)))
            own = Location(next((file for file in files if not self.tools.remotes.is_foreign(file)), location.file))
        related = (Related(location.file, location.line, "the field itself"), *location.related)
        return own._replace(related=related, hint=location.hint, is_foreign=True)


class Entry:
    """An object with its origin. `obj` is None for what is wrong with a document as such."""

    __slots__ = ("errors", "obj", "origin", "prefix", "problems", "render", "secrets")

    def __init__(
        self,
        obj: KubeObject | None,
        origin: Origin,
        prefix: FieldPath = (),
        problems: tuple[Problem, ...] = (),
        errors: tuple[ParseError, ...] = (),
        render: Render | None = None,
    ) -> None:
        self.obj = obj
        self.origin = origin
        self.prefix = prefix
        """The object's path in its document: empty except in a List."""
        self.problems = problems
        self.errors = errors
        self.render = render
        self.secrets: KnownSecrets | None = None

    @property
    def written(self) -> Written:
        return Written(self.origin, self.obj and self.obj.raw, self.prefix)

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        known = self.render.locations if self.render else None
        if known is None or self.obj is None:
            return self._locate(path, on_key)
        if (self.obj, path, on_key) not in known:
            known[self.obj, path, on_key] = self._locate(path, on_key)
        return known[self.obj, path, on_key]

    def _locate(self, path: FieldPath, on_key: bool) -> Location:
        if on_key and self.obj and self.obj.is_builtin and isinstance(dig(self.obj.data, *path), (dict, list)):
            on_key = False  # A key that was decoded is sound, so in a chart the line to edit is its value's.
        location = self.origin.locate((*self.prefix, *path), on_key=on_key)
        return self.render.own_location(location) if self.render else location

    def locate_error(self, error: ParseError) -> Location:
        location = self.origin.locate_error(error)
        return self.render.own_location(location) if self.render else location

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        target = self.origin.edit_target((*self.prefix, *path))
        return None if target and self.render and self.render.tools.remotes.is_foreign(target.file) else target

    def source(self, file: str) -> Source | None:
        """The text of a file that one of its locations is in, as it was read."""
        origin = self.origin.piped if isinstance(self.origin, PipedOrigin) else self.origin
        if isinstance(origin, FileOrigin) and (origin.name == file or not self.render):
            return origin.source
        if self.render:
            with suppress(K8slintError):
                return self.render.tools.workspace.source(file)
        return None


def entries_of(loaded: Loaded, origins: Sequence[Origin] = (), render: Render | None = None) -> list[Entry]:
    origins = origins or loaded.documents
    return [
        Entry(each.obj, origins[each.document], each.prefix, each.problems, each.errors, render)
        for each in loaded.manifests
    ]


def start_tracing(entries: Iterable[Entry]) -> None:
    """For entries that are about to be located, so that the renders which that takes run side by side."""
    renders = dict.fromkeys(entry.render for entry in entries if entry.render and (entry.obj or entry.errors))
    for render in (render for render in renders if not render.locations):
        for task in render.traces:
            task.start()


class Environment(NamedTuple):
    """Objects that meet. The scope may hold more than the entries, which are what is reported on.

    With a name, it is one cluster. Without, it is the plain files, or one chart or overlay by itself.
    """

    name: str | None
    scope: Scope
    entries: Sequence[Entry]
    json_schemas: JsonSchemas
    renders: Sequence[Render] = ()
    roots: Sequence[str] = ()
    gaps: Sequence[NotChecked] = ()

    @property
    def render(self) -> Render | None:
        """The one render of an environment with no name."""
        return self.renders[0] if self.renders and self.name is None else None


class Inventory:
    def __init__(
        self, paths: Sequence[str], tools: Tools, executor: Executor, traces: Callable[[], list[TaskResult]]
    ) -> None:
        self.paths = paths or ["."]
        """As they were given."""
        self.tools = tools
        self.executor = executor
        self.indexed: dict[str, IndexedSource] = {}
        """Empty unless there are many files, and the cache is on."""
        self.digests: dict[str, str] = {}
        """Of the plain files that went through the cache."""
        self.environments: list[Environment] = []
        """The plain files first."""
        self.entry_of: dict[KubeObject, Entry] = {}
        self.files: set[str] = set()
        """Those that gave objects."""
        self.is_whole = False
        self.tasks: list[TaskResult] = []
        self.unrendered: set[str] = set()
        """The folders of the charts and overlays whose render failed, and is not allowed to."""
        self.unreadable: list[str] = []
        self.not_checked: list[NotChecked] = []
        self.troubles: list[str] = []
        self._traces = traces

    def entries(self) -> Iterator[Entry]:
        return (entry for environment in self.environments for entry in environment.entries)

    def renders(self) -> Iterator[Render]:
        return iter(dict.fromkeys(render for environment in self.environments for render in environment.renders))

    def workloads(self) -> Iterator[tuple[Environment, Entry, Workload]]:
        for environment in self.environments:
            for entry in environment.entries:
                for workload in environment.scope.workloads(entry.obj) if entry.obj else ():
                    yield environment, entry, workload

    def add_task(self, name: str, status: int = 0, error: str = "") -> None:
        """`status` is as in subprocess: negative for a signal."""
        self.tasks.append(TaskResult(len(self.tasks), name, abs(status), status < 0, error))

    def accounts(self) -> dict[str, Any]:
        """The fields that every RunResult has."""
        traces = (task._replace(task_id=number) for number, task in enumerate(self._traces(), len(self.tasks)))
        return {
            "tasks": (*self.tasks, *traces),
            "not_checked": tuple(dict.fromkeys(self.not_checked)),
            "troubles": tuple(dict.fromkeys(self.troubles)),
            "fetched": tuple(sorted(self.tools.remotes.fetched, key=_AS_LISTED)) if any(self.renders()) else (),
        }
