"""Reads the plain files. Many of them are read in batches: side by side, or from the cache."""

from __future__ import annotations

from binascii import crc32
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory
from k8slint.errors import K8slintError
from k8slint.kube.wording import counted
from k8slint.parsing.source import EncodedSource
from k8slint.sources.manifests import Loaded, LoadOptions, Textless, home_of, load, load_file
from k8slint.workspace.views import Snapshot

if TYPE_CHECKING:
    from k8slint.engine.records import Records
    from k8slint.engine.workers import Died

T = TypeVar("T")

# Weights are in bytes. Each file counts for a few thousand more, for opening it and validating its objects.
_FILE_WEIGHT = 4_000
_BATCH_WEIGHT = 300_000
_LEAST_FOR_BATCHES = 1_500_000

_Contents: TypeAlias = dict[str, bytes]


def load_options(settings: Settings) -> LoadOptions:
    return LoadOptions(settings.kube_version, settings.namespace, dict(settings.variables))


def read_files(inventory: Inventory, files: Sequence[str], settings: Settings) -> list[Loaded]:
    """The batches depend on neither the number of workers nor the cache, so the list of tasks does not."""
    workspace, options = inventory.tools.workspace, load_options(settings)
    contents = _readable(workspace, files)
    weights = {path: _FILE_WEIGHT + len(data) for path, data in contents.items()}
    if workspace.memory or sum(weights.values()) < _LEAST_FOR_BATCHES:
        if files:
            inventory.add_task(_task_name(files))
        in_turn = inventory.executor.in_turn("Reading", files)
        return [load_file(workspace, path, options, workspace.memory) for path in in_turn]
    from k8slint.engine.workers import Died

    groups = cut_into_batches(list(contents), str, lambda path: weights[path] / _BATCH_WEIGHT)
    batches = [{path: contents[path] for path in group} for group in groups]
    found: dict[str, Loaded] = {}
    load_batches = _load_batches if settings.no_cache else _load_through_cache
    for batch, result in zip(batches, load_batches(inventory, batches, options), strict=True):
        if isinstance(result, Died):
            message = "The worker process died; its files were not checked."
            inventory.add_task(_task_name(list(batch)), result.status, message)
            continue
        inventory.add_task(_task_name(list(batch)))
        for (path, data), textless in zip(batch.items(), result, strict=True):
            found[path] = textless.with_texts([EncodedSource(path, data)])
    found |= {path: load_file(workspace, path, options) for path in files if path not in contents}
    return [found[path] for path in files if path in found]


def cut_into_batches(items: Sequence[T], name_of: Callable[[T], str], size_of: Callable[[T], float]) -> list[list[T]]:
    """Each has a size of about 1. Names decide where one ends, so an edit or a new file changes no other batch."""
    batches: list[list[T]] = [[]]
    filled = 0.0
    for item in items:
        batches[-1].append(item)
        filled += (size := size_of(item))
        lot = crc32(name_of(item).encode(errors="replace")) / 2**32
        if filled > 4 or (filled > 0.5 and lot < 2 * size):
            batches.append([])
            filled = 0
    return [batch for batch in batches if batch]


def _readable(workspace: Snapshot, files: Sequence[str]) -> _Contents:
    contents = {}
    for path in files:
        with suppress(K8slintError):  # `load_file` reports it.
            contents[path] = workspace.read(path)
    return contents


def _task_name(files: Sequence[str]) -> str:
    return f"read {files[0]}" + (f" and {counted(len(files) - 1, 'more file')}" if len(files) > 1 else "")


def _load_batches(
    inventory: Inventory, batches: Sequence[_Contents], options: LoadOptions
) -> list[list[Textless] | Died]:
    return inventory.executor.map("Reading", partial(_load_batch, options), batches, len(batches) // 2, _bulk)


def _load_through_cache(
    inventory: Inventory, batches: Sequence[_Contents], options: LoadOptions
) -> list[list[Textless] | Died]:
    from k8slint.engine.records import digest_of, records_of

    records = records_of(inventory.tools)
    if records.is_on:
        inventory.digests |= {path: digest_of(data) for batch in batches for path, data in batch.items()}
    keys = [records.key("files", options, [(path, inventory.digests.get(path)) for path in each]) for each in batches]
    kept = [records.get(key) for key in keys]
    missing = [(key, batch) for key, batch, result in zip(keys, batches, kept, strict=True) if result is None]
    load_and_keep = partial(_load_and_keep, records, options)
    fresh = iter(inventory.executor.map("Reading", load_and_keep, missing, len(missing) // 2, lambda m: _bulk(m[1])))
    return [next(fresh) if result is None else result for result in kept]


def _bulk(batch: _Contents) -> float:
    """Large files are CRDs and dashboards, which need few of the modules that others do."""
    return sum(map(len, batch.values())) / len(batch)


def _load_and_keep(records: Records, options: LoadOptions, keyed: tuple[str, _Contents]) -> list[Textless]:
    from k8slint.engine.records import pack

    key, batch = keyed
    files = _load_batch(options, batch)
    if not any(loaded.troubles for loaded, _ in files):  # They may be for want of memory.
        records.put(key, pack(files))
    return files


def _load_batch(options: LoadOptions, batch: _Contents) -> list[Textless]:
    return [
        Textless.of(load(path, [EncodedSource(path, data)], options, home_of(path))) for path, data in batch.items()
    ]
