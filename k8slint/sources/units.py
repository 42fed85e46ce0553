"""What every kind of source has in common. A new kind is a class that satisfies `Unit`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from k8slint.hints import TYPE_CHECKING, NamedTuple, Protocol, TypeVar
from k8slint.kube.problems import Problem
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.origins import FileOrigin, Origin, Written
from k8slint.workspace.views import Snapshot

if TYPE_CHECKING:
    from k8slint.sources.remotes import Remotes
    from k8slint.workspace.cache import Cache

T_co = TypeVar("T_co", covariant=True)

NOT_INSTALLED = 127
"""The status of a render whose program is missing, as a shell would give it."""
_CURES = "\nTo go on, "
_LONGEST_CAUSE = 400
JOB_FOLDER = "\0"
"""In a job's arguments: the folder that holds its files."""


class Program(NamedTuple):
    commands: tuple[tuple[str, ...], ...]
    """The first that is installed is used."""
    home_page: str
    variables: tuple[tuple[str, str], ...]


class Job(NamedTuple):
    """One run of a program, which is shown these files and no others. So this is also its key in the cache."""

    program: Program
    arguments: tuple[str, ...]
    files: Mapping[str, bytes]


class RenderError(Exception):
    """The message is fit to show."""

    def __init__(
        self,
        message: str,
        status: int = 1,
        *,
        is_out_of_reach: bool = False,
        problems: Sequence[tuple[Written, Problem]] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        """As in subprocess: negative for a signal."""
        self.is_out_of_reach = is_out_of_reach
        """The render lacks an input that is not in the repository, so its failure fails nothing."""
        self.problems = tuple(problems)
        """As in `Rendered`."""


class Task(Protocol[T_co]):
    def start(self) -> None:
        """Lets it run beside others."""

    def result(self) -> T_co:
        """Starts it if need be, and waits."""


class Tools(Protocol):
    """What a unit has to work with. Any thread may use it."""

    @property
    def workspace(self) -> Snapshot: ...

    @property
    def remotes(self) -> Remotes: ...

    @property
    def cache(self) -> Cache: ...

    def run(self, job: Job) -> str:
        """The program's output. Raises RenderError with its own words, in which paths are those of the job's files."""

    def task(self, name: str, work: Callable[[], T_co]) -> Task[T_co]:
        """It runs at most once, and only if asked to. Then it is counted among the tasks of the run."""


class Rendered(NamedTuple):
    sources: tuple[Source, ...]
    files: frozenset[str]
    """The templates or resource files that gave some of the text."""
    chart_files: frozenset[str] = frozenset()
    """The chart's own files, as opposed to the values that this release gives it."""
    chart_versions: frozenset[str] = frozenset()
    """The `version` and `appVersion` of each chart that went into it."""
    is_bare_chart: bool = False
    """It is a chart with nothing but its defaults."""
    gaps: tuple[NotChecked, ...] = ()
    """What it had to go without."""
    problems: tuple[tuple[Written, Problem], ...] = ()
    """What is wrong with the inputs themselves. Each problem's path leads on from what is written."""
    stand_in_namespace: str | None = None
    """What the text says where the real namespace is only given at deployment."""
    parts: tuple[tuple[Unit, Rendered], ...] = ()
    """The renders that went into this one."""


class Trace(NamedTuple):
    origins: Sequence[Origin]
    """One for each document."""
    tasks: tuple[Task[object], ...] = ()
    """What the origins will wait for when they are first asked."""


class Unit(Protocol):
    """A frozen recipe for some objects."""

    @property
    def name(self) -> str:
        """The command that a person would type."""

    @property
    def folder(self) -> str: ...

    @property
    def namespace(self) -> str | None:
        """For the objects that name none."""

    def inputs(self, tools: Tools) -> frozenset[str]:
        """The files that it would read, found without running anything."""

    def render(self, tools: Tools) -> Rendered:
        """Raises RenderError."""

    def trace(self, rendered: Rendered, documents: Sequence[FileOrigin], tools: Tools) -> Trace:
        """All the work waits until a location is asked for."""

    def salvage(self, error: RenderError, tools: Tools) -> Salvage:
        """The parts that can be checked without the whole."""

    def secrets(self, tools: Tools, *, for_error: bool) -> Iterable[str]:
        """Those that it is given. A program's error may quote anything, so it is cleared of more."""


class Salvage(NamedTuple):
    units: tuple[Unit, ...] = ()
    files: tuple[str, ...] = ()


class Files(NamedTuple):
    """Manifests that are deployed as they are written."""

    folder: str
    paths: tuple[str, ...]
    namespace: str | None = None

    @property
    def name(self) -> str:
        return f"read {self.folder}"

    def inputs(self, tools: Tools) -> frozenset[str]:
        return frozenset(map(tools.workspace.original, self.paths))

    def render(self, tools: Tools) -> Rendered:
        return Rendered(tuple(map(tools.workspace.source, self.paths)), self.inputs(tools))

    def trace(self, rendered: Rendered, documents: Sequence[FileOrigin], tools: Tools) -> Trace:
        return Trace(documents)

    def salvage(self, error: RenderError, tools: Tools) -> Salvage:
        return Salvage(files=tuple(filter(tools.workspace.is_file, self.paths)))

    def secrets(self, tools: Tools, *, for_error: bool) -> Iterable[str]:
        return ()


def with_cures(cause: str, folder: str, *cures: str) -> str:
    general = ("pipe a render of your own into `k8slint -`", f"list {folder}/ under `allow-unchecked` in .k8slint.yaml")
    *others, last = (*cures, *general)
    return f"{cause}{_CURES}{', '.join(others)}, or {last}."


def cause_in(message: str) -> str:
    """On one line, and without the cures. Helm's first line may only say where, and the cause comes last."""
    text = " ".join(message.partition(_CURES)[0].removeprefix("Error: ").split())
    half = _LONGEST_CAUSE // 2
    return text if len(text) <= _LONGEST_CAUSE else f"{text[:half]} ... {text[-half:]}"
