"""Reads the plain files. Many of them are read in batches: side by side, or from the cache."""

from __future__ import annotations

from binascii import crc32
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory
from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, TypeAlias, TypeVar
from k8slint.kube.wording import counted
from k8slint.parsing.encoding import decode
from k8slint.parsing.source import EncodedSource, Source
from k8slint.sources.manifests import Loaded, LoadOptions, Textless, home_of, load, load_file

if TYPE_CHECKING:
    from k8slint.engine.records import Records
    from k8slint.engine.workers import Died

T = TypeVar("T")

# Weights are in bytes. Each file counts for a few thousand more, for opening it and validating its objects.
_FILE_WEIGHT = 4_000
_BATCH_WEIGHT = 100_000
_LEAST_FOR_BATCHES = 1_500_000

_Batch: TypeAlias = Sequence[EncodedSource]
_Contents: TypeAlias = dict[str, bytes]
_name = attrgetter("name")


def load_options(settings: Settings) -> LoadOptions:
    return LoadOptions(settings.kube_version, settings.namespace, dict(settings.variables))


def read_files(inventory: Inventory, files: Sequence[str], settings: Settings) -> list[Loaded]:
    """The batches depend on neither the number of workers nor the cache, so the list of tasks does not."""
    workspace, options = inventory.tools.workspace, load_options(settings)
    sources = _readable(inventory, files)
    if workspace.memory or sum(_FILE_WEIGHT + source.size for source in sources.values()) < _LEAST_FOR_BATCHES:
        if files:
            inventory.add_task(_task_name(files))
        in_turn = inventory.executor.in_turn("Reading", files)
        return [load_file(workspace, path, options, workspace.memory) for path in in_turn]
    from k8slint.engine.workers import Died

    batches = cut_into_batches(list(sources.values()), _name, lambda each: (_FILE_WEIGHT + each.size) / _BATCH_WEIGHT)
    found: dict[str, Loaded] = {}
    load_batches = _load_batches if settings.no_cache else _load_through_cache
    for batch, result in zip(batches, load_batches(inventory, batches, options), strict=True):
        task = _task_name(list(map(_name, batch)))
        if isinstance(result, Died):
            inventory.add_task(task, result.status, "The worker process died; its files were not checked.")
        else:
            inventory.add_task(task)
            found |= {textless.loaded.name: textless.with_texts(sources) for textless in result}
    found |= {path: load_file(workspace, path, options) for path in files if path not in sources}
    return [found[path] for path in files if path in found]


def cut_into_batches(items: Sequence[T], name_of: Callable[[T], str], size_of: Callable[[T], float]) -> list[list[T]]:
    """Each has a size of about 1. Names decide where one ends, so an edit or a new file changes no other batch."""
    batches: list[list[T]] = [[]]
    filled = 0.0
    for item in items:
        if (size := size_of(item)) > 2:  # Else an edit to a small neighbour would cost as much as one to this.
            batches.append([])
        batches[-1].append(item)
        filled += size
        if filled > 2 or (filled > 0.75 and crc32(name_of(item).encode(errors="replace")) / 2**32 < 4 * size):
            batches.append([])
            filled = 0
    return [batch for batch in batches if batch]


def _readable(inventory: Inventory, files: Sequence[str]) -> dict[str, EncodedSource]:
    sources: dict[str, EncodedSource] = {}
    for path in files:
        try:
            sources[path] = inventory.indexed.get(path) or EncodedSource(path, inventory.tools.workspace.read(path))
        except K8slintError:
            continue  # `load_file` reports it.
    return sources


def _contents(batch: _Batch) -> _Contents:
    return {source.name: source.data for source in batch}


def _task_name(files: Sequence[str]) -> str:
    return f"read {files[0]}" + (f" and {counted(len(files) - 1, 'more file')}" if len(files) > 1 else "")


def _load_batches(inventory: Inventory, batches: Sequence[_Batch], options: LoadOptions) -> list[list[Textless] | Died]:
    """Without the cache, whose modules are slow to import."""
    contents = list(map(_contents, batches))
    return inventory.executor.map("Reading", partial(_load_batch, options), contents, len(batches) // 2, _bulk)


def _load_through_cache(
    inventory: Inventory, batches: Sequence[_Batch], options: LoadOptions
) -> list[list[Textless] | Died]:
    from k8slint.engine.records import digest_of, records_of

    records, digests = records_of(inventory.tools), inventory.digests
    for source in chain(*batches) if records.is_on else ():
        indexed = inventory.indexed.get(source.name)
        digests[source.name] = indexed.digest if indexed else digest_of(source.data)
    keys = [records.key("files", options, [(each.name, digests.get(each.name)) for each in batch]) for batch in batches]
    kept = [_recall(records, key, batch, options) for key, batch in zip(keys, batches, strict=True)]
    missing = [(key, _contents(batch)) for key, batch, found in zip(keys, batches, kept, strict=True) if found is None]
    load_and_keep = partial(_load_and_keep, records, options)
    fresh = iter(inventory.executor.map("Reading", load_and_keep, missing, len(missing) // 2, lambda m: _bulk(m[1])))
    return [next(fresh) if result is None else result for result in kept]


def _recall(records: Records, key: str, batch: _Batch, options: LoadOptions) -> list[Textless] | None:
    files: list[Textless] | None = records.get(key)
    if files and len(files) == 1:
        from k8slint.engine.deferred import defer_to

        defer_to(files[0], lambda: _load_batch(options, _contents(batch))[0])
    return files


def _bulk(batch: _Contents) -> float:
    """Large files are CRDs and dashboards, which need few of the modules that others do."""
    return sum(map(len, batch.values())) / len(batch)


def _load_and_keep(records: Records, options: LoadOptions, keyed: tuple[str, _Contents]) -> list[Textless]:
    from k8slint.engine.deferred import without_large_content
    from k8slint.engine.records import pack

    key, batch = keyed
    files = _load_batch(options, batch)
    if not any(loaded.troubles for loaded, _ in files):  # They may be for want of memory.
        # A large file is a batch by itself. Any other is not worth a second parse.
        records.put(key, pack([without_large_content(files[0])] if len(files) == 1 else files))
    return files


def _load_batch(options: LoadOptions, batch: _Contents) -> list[Textless]:
    sources = (Source(path, decode(data)) for path, data in batch.items())
    return [Textless.of(load(source.name, [source], options, home_of(source.name))) for source in sources]
