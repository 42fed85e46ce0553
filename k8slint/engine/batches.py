"""Shares the plain files out into tasks."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from k8slint.engine.loading import LoadOptions, load_file
from k8slint.engine.tasks import Outcome
from k8slint.kube.wording import counted

# Weights are in bytes. Each file counts for a few thousand more, for opening it and validating its objects.
_FILE_WEIGHT = 4_000
_BATCH_WEIGHT = 500_000
_WORTH_WORKERS = 1_500_000


class Batch(NamedTuple):
    files: tuple[str, ...]
    weight: int

    @property
    def name(self) -> str:
        more = f" and {counted(len(self.files) - 1, 'more file')}" if len(self.files) > 1 else ""
        return f"read {self.files[0]}{more}"

    def run(self, options: LoadOptions) -> Outcome:
        return Outcome(self.name, [load_file(path, options) for path in self.files])


def make_batches(files: Sequence[str]) -> list[Batch]:
    """The batches do not depend on the number of workers, so neither does the list of tasks."""
    batches, start, weight = [], 0, 0
    for end, path in enumerate(files, 1):
        weight += _FILE_WEIGHT + _size(path)
        if weight >= _BATCH_WEIGHT or end == len(files):
            batches.append(Batch(tuple(files[start:end]), weight))
            start, weight = end, 0
    return batches


def run_batches(batches: Sequence[Batch], options: LoadOptions, jobs: int | None) -> Iterator[tuple[int, Outcome]]:
    """Each batch's index and outcome, as it ends. Workers start only where they save more than they cost."""
    if jobs != 1 and len(batches) > 1 and sum(batch.weight for batch in batches) >= _WORTH_WORKERS:
        from k8slint.engine.processors import usable_processors

        if (count := min(jobs or usable_processors(), len(batches))) > 1:
            from k8slint.engine.workers import run_in_workers

            return run_in_workers(batches, options, count)
    return ((index, batch.run(options)) for index, batch in enumerate(batches))


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
