"""Reads all the input of a run, and arranges its objects in scopes. Every command starts here."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from k8slint.config.settings import Settings
from k8slint.engine.batches import make_batches, run_batches
from k8slint.engine.loading import Entry, Loaded, LoadOptions, home_of, load_source
from k8slint.engine.tasks import Outcome, Progress
from k8slint.errors import K8slintError
from k8slint.kube.objects import KubeObject
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload
from k8slint.results import NotChecked, TaskResult
from k8slint.sources.discovery import Inputs, discover
from k8slint.sources.origins import STDIN


class Group(NamedTuple):
    """One scope, with the entries to report on. The scope may hold more: the objects of `context`."""

    name: str
    """Empty for the plain files, else the name of the render's task."""
    scope: Scope
    entries: list[Entry]


class Inventory:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        """The plain files first, then each render."""
        self.entry_of: dict[KubeObject, Entry] = {}
        self.files = 0
        self.is_whole = False
        self.tasks: list[TaskResult] = []
        self.not_checked: list[NotChecked] = []
        self.troubles: list[str] = []

    def workloads(self) -> Iterator[tuple[Group, Entry, Workload]]:
        for group in self.groups:
            for entry in group.entries:
                for workload in group.scope.workloads(entry.obj) if entry.obj else ():
                    yield group, entry, workload

    def accounts(self) -> dict[str, Any]:
        """The fields that every RunResult has."""
        return {
            "tasks": tuple(self.tasks),
            "not_checked": tuple(dict.fromkeys(self.not_checked)),
            "troubles": tuple(dict.fromkeys(self.troubles)),
        }


def take_inventory(paths: Sequence[str], settings: Settings, progress: Progress | None = None) -> Inventory:
    inputs = discover(paths, settings)
    options = LoadOptions(settings.kube_version, settings.namespace, dict(settings.variables))
    inventory = Inventory()
    inventory.is_whole = inputs.is_whole
    inventory.troubles += inputs.troubles

    batches = make_batches([*inputs.files, *inputs.context_files])
    outcomes: dict[int, Outcome] = {}
    for index, outcome in run_batches(batches, options, settings.jobs):
        outcomes[index] = outcome
        if progress:
            progress(len(outcomes), len(batches))
    inventory.tasks = [outcomes[index].result(index) for index in range(len(batches))]

    plain = [loaded for index in range(len(batches)) for loaded in outcomes[index].loaded]
    if inputs.reads_stdin:
        plain.append(_load_stdin(options))
    _add_plain_group(inventory, plain, inputs, settings)
    if inputs.expects_manifests and not (inventory.files or inventory.troubles or inventory.not_checked):
        searched = ", ".join("standard input" if path == "-" else path for path in paths or ["."])
        inventory.troubles.append(f"found no Kubernetes manifest in {searched}")
    return inventory


def _load_stdin(options: LoadOptions) -> Loaded:
    from k8slint.sources.piped import piped_origin, read_stdin

    try:
        return load_source(read_stdin(), options, home_of(STDIN), piped_origin)
    except K8slintError as error:
        loaded = Loaded(STDIN)
        loaded.troubles.append(str(error))
        return loaded


def _add_plain_group(inventory: Inventory, plain: list[Loaded], inputs: Inputs, settings: Settings) -> None:
    context = set(inputs.context_files)
    reported = [loaded for loaded in plain if loaded.name not in context]
    entries = {entry.obj: entry for loaded in plain for entry in loaded.entries if entry.obj}
    scope = Scope(
        list(entries),
        settings.kube_version,
        is_whole=inputs.is_whole and not any(task.exit_code for task in inventory.tasks),
        blind_spots=[home for loaded in plain for home in loaded.blind_spots],
    )
    inventory.entry_of |= entries
    inventory.groups.append(Group("", scope, [entry for loaded in reported for entry in loaded.entries]))
    inventory.files += sum(bool(loaded.entries) for loaded in reported)
    inventory.not_checked += [item for loaded in reported for item in loaded.not_checked]
    inventory.troubles += [trouble for loaded in plain for trouble in loaded.troubles]
