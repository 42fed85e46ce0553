"""Changes as a unified diff, which `git apply` and `patch -p1` take."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import pairwise

from click import style

from k8slint.engine.inventory import Inventory
from k8slint.engine.masking import Masking
from k8slint.fixes.drafts import FileChange
from k8slint.hints import NamedTuple
from k8slint.parsing.encoding import decode

_CONTEXT = 3
_COLOURS = {"-": "red", "+": "green"}
# Controls other than a tab and a line's own end, and what reorders text.
_STEERING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|\r(?!$)")
# What CI runners take for a command. A line that starts with `+` or `-` cannot start with `::`.
_COMMAND = re.compile(r"^\s+:(?=:[\w-]+(?: |::))|#(?=#\w*\[)")


class _Opcode(NamedTuple):
    tag: str
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def render_diff(changes: Iterable[FileChange], inventory: Inventory) -> str:
    """Secrets are masked and control characters escaped, so a hunk that holds any is only for reading."""
    masking = Masking([inventory], (entry for entry in inventory.entries() if entry.render))
    return "".join(f"{line}\n" for change in changes for line in _file_diff(change, masking))


def _file_diff(change: FileChange, masking: Masking) -> Iterator[str]:
    bom = "\ufeff" if change.before.startswith(codecs.BOM_UTF8) else ""
    before, after = decode(change.before), decode(change.after)
    old, new = _lines(bom + masking.file(before)), _lines(bom + masking.file(after))
    yield style(f"--- {_file_name(f'a/{change.file}')}", bold=True)
    yield style(f"+++ {_file_name(f'b/{change.file}')}", bold=True)
    for hunk in _hunks(_lines(bom + before), _lines(bom + after), old):
        first, last = hunk[0], hunk[-1]
        ranges = f"-{_range(first.old_start, last.old_end)} +{_range(first.new_start, last.new_end)}"
        yield style(f"@@ {ranges} @@", fg="cyan")
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from _signed(" " if tag == "equal" else "-", old[old_start:old_end])
            if tag != "equal":
                yield from _signed("+", new[new_start:new_end])


def _hunks(before: list[str], after: list[str], shown: list[str]) -> list[list[_Opcode]]:
    """With less context if that leaves a masked line out, since the diff then still applies."""
    matcher = LineMatcher(before, after)
    for context in range(_CONTEXT, 0, -1):
        hunks = [[_Opcode(*opcode) for opcode in hunk] for hunk in matcher.get_grouped_opcodes(context)]
        spans = (slice(hunk[0].old_start, hunk[-1].old_end) for hunk in hunks)
        if all(before[span] == shown[span] for span in spans):
            break
    return hunks


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _signed(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        text = _inert(sign + line.removesuffix("\n"))
        yield style(text, fg=_COLOURS[sign]) if sign in _COLOURS else text
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _inert(text: str) -> str:
    return _COMMAND.sub(r"\g<0>\\", _STEERING.sub(lambda found: ascii(found[0])[1:-1], text))


def _file_name(name: str) -> str:
    """As git writes it: an unusual name is quoted, with octal escapes, and a tab ends one that has a space."""
    if name.isprintable() and not re.search(r'["\\#]', name):
        return f"{name}\t" if " " in name else name
    octets = name.encode(errors="surrogateescape")
    return '"' + re.sub(rb'[^ -~]|["\\#]', lambda octet: b"\\%03o" % octet[0][0], octets).decode() + '"'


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
