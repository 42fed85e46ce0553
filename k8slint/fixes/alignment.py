"""Pairs the lines of a file before and after its fixes, in time that grows in step with its length."""

from collections import Counter
from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from itertools import pairwise


class LineMatcher(SequenceMatcher[str]):
    """difflib scans the rest of the file anew for each change. Here it sees one short stretch at a time."""

    def __init__(self, before: Sequence[str], after: Sequence[str]) -> None:
        super().__init__(None, before, after)
        self._before = before
        self._after = after

    def get_matching_blocks(self) -> list[Match]:
        ends = len(self._before), len(self._after)
        blocks: list[Match] = []
        for (old, new), (old_end, new_end) in pairwise([(0, 0), *_landmarks(self._before, self._after), ends]):
            stretch = SequenceMatcher(None, self._before[old:old_end], self._after[new:new_end])
            for block in stretch.get_matching_blocks()[:-1]:
                _append(blocks, Match(old + block.a, new + block.b, block.size))
        return [*blocks, Match(*ends, 0)]


def _landmarks(before: Sequence[str], after: Sequence[str]) -> list[tuple[int, int]]:
    """The old and new index of the lines that stay. Fixes move no line, so those are the ones whose count stays."""
    old_counts, new_counts = Counter(before), Counter(after)
    steady = {line for line, count in old_counts.items() if new_counts[line] == count}
    old, new = _occurrences(before, steady), _occurrences(after, steady)
    # A line that one fix removes and another adds keeps its count by chance. It is out of order, and so drops out.
    keys = list(old)
    runs = SequenceMatcher(None, keys, list(new)).get_matching_blocks()
    return [(old[key], new[key]) for run in runs for key in keys[run.a : run.a + run.size]]


def _occurrences(lines: Sequence[str], wanted: set[str]) -> dict[tuple[str, int], int]:
    """The index of the first, the second and each later occurrence of the wanted lines."""
    seen: Counter[str] = Counter()
    indexes = {}
    for index, line in enumerate(lines):
        if line in wanted:
            seen[line] += 1
            indexes[line, seen[line]] = index
    return indexes


def _append(blocks: list[Match], block: Match) -> None:
    """Blocks that touch become one, as difflib's do."""
    if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (block.a, block.b):
        blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + block.size)
    else:
        blocks.append(block)
