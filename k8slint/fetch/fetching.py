"""Loads the input, downloads what it lacks, and loads it again, until nothing is missing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from k8slint.engine.executor import Executor
from k8slint.engine.inventory import Inventory
from k8slint.errors import K8slintError
from k8slint.fetch.downloads import Download, Downloader, is_pinned
from k8slint.fetch.network import Network
from k8slint.fetch.writing import StoreWriter
from k8slint.hints import NamedTuple
from k8slint.kube.apis.history import is_builtin_api
from k8slint.kube.custom.definitions import definitions_of
from k8slint.store import Remote, Store, read_record

_MOST_ROUNDS = 20


class FetchOptions(NamedTuple):
    update: bool = False
    prune: bool = False
    dry_run: bool = False
    jobs: int | None = None


class FetchResult(NamedTuple):
    downloads: list[Download]
    """In a dry run, those that would be made."""
    kept: int
    """How many more things the input uses, which the store had."""
    unrendered: list[str]
    """The renders that failed, and may refer to more."""
    troubles: list[str]
    pruned: list[str] | None
    """None if the store was not pruned."""


class Fetch:
    def __init__(self, store: Store, network: Network, options: FetchOptions, executor: Executor) -> None:
        self._store = store
        self._writer = StoreWriter(store)
        self._downloader = Downloader(network, self._writer, executor, options.jobs)
        self._options = options
        self._network = network
        self._downloads: dict[str, Download] = {}
        """By record, which every spelling of a remote shares."""

    def run(self, load: Callable[[], Sequence[Inventory]]) -> FetchResult:
        """`load` gives each version of the input that is to be checked."""
        with closing(self._writer), closing(self._network):
            inventories = self._fetch_sources(load)
            # Last, since a chart may bring the definition. A catalog that lacks a schema leads to the next one.
            while self._download(schemas := _schemas_sought(inventories), are_schemas=True):
                pass
            used = [*schemas, *_sources_sought(inventories)]
            unrendered = sorted({task.name for each in inventories for task in each.tasks if task.exit_code})
            troubles = list(dict.fromkeys(trouble for each in inventories for trouble in each.troubles))
            downloads = list(self._downloads.values())
            knows_all = not (unrendered or troubles or any(download.status for download in downloads))
            pruned = self._prune(used) if self._options.prune and knows_all else None
        kept = {self._store.record_path(remote) for remote in used if self._store.find(remote)} - self._downloads.keys()
        return FetchResult(downloads, len(kept), unrendered, troubles, pruned)

    def _fetch_sources(self, load: Callable[[], Sequence[Inventory]]) -> Sequence[Inventory]:
        for _ in range(_MOST_ROUNDS):
            inventories = load()
            if not self._download(_sources_sought(inventories)):
                return inventories
        raise K8slintError(f"what was fetched still refers to more after {_MOST_ROUNDS} rounds.")

    def _download(self, sought: Sequence[Remote], *, are_schemas: bool = False) -> bool:
        """Whether the store has changed."""
        wanted = {self._store.record_path(each): each for each in sought if self._is_wanted(each, are_schemas)}
        remotes = [remote for record, remote in wanted.items() if record not in self._downloads]
        before = list(map(self._state, remotes))
        self._downloads |= {self._store.record_path(remote): Download(remote) for remote in remotes}
        if self._options.dry_run:
            return False
        for download in self._downloader.download(remotes, remotes if are_schemas else ()):
            self._downloads[self._store.record_path(download.remote)] = download
        return before != list(map(self._state, remotes))

    def _is_wanted(self, remote: Remote, is_schema: bool) -> bool:
        stored, is_absent = self._state(remote)
        return not (stored or (is_absent and is_schema)) or (self._options.update and not is_pinned(remote))

    def _state(self, remote: Remote) -> tuple[object, bool]:
        return self._store.find(remote), self._store.is_known_absent(remote)

    def _prune(self, used: Sequence[Remote]) -> list[str]:
        records = self._writer.unused(used)
        names = list(map(_name_of, records))
        if not self._options.dry_run:
            try:
                self._writer.prune(records)
            except OSError as error:
                raise K8slintError(f"cannot prune the store in {self._store.folder}: {error.strerror}") from None
        return sorted(names)


def _name_of(path: Path) -> str:
    record = read_record(str(path))
    return str(record.remote) if record else path.name


def _sources_sought(inventories: Sequence[Inventory]) -> list[Remote]:
    return sorted((remote for each in inventories for remote in each.tools.remotes.asked), key=str)


def _schemas_sought(inventories: Sequence[Inventory]) -> list[Remote]:
    sought: set[Remote] = set()
    for inventory in inventories:
        kinds = {
            (obj.api_version, obj.kind)
            for environment in inventory.environments
            for obj in (entry.obj for entry in environment.entries)
            if obj and not (obj.is_builtin or is_builtin_api(obj.api_version))
            if not definitions_of(obj, environment.scope)
            if environment.json_schemas.find(obj.api_version, obj.kind, []) is None
        }
        sought.update(remote for kind in kinds for remote in inventory.tools.remotes.schema(*kind).sought)
    return sorted(sought, key=str)
