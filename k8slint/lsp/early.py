"""Early diagnostics for a file that feeds many releases, of which an edit mostly changes one."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from itertools import takewhile
from operator import eq

from lsprotocol import types

from k8slint.engine.incremental import narrowed
from k8slint.engine.linting import run_lint
from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.diagnostics import diagnostics_in, diagnostics_of

_MANY_RENDERS = 8


class Checked(NamedTuple):
    """The last text of a file that was checked in full."""

    lines: list[str]
    objects: frozenset[KubeObject]
    diagnostics: list[types.Diagnostic]


def check_in_full(analysis: Analysis, file: str) -> Checked:
    objects = frozenset(entry.obj for _, entry in analysis.entries(file) if entry.obj)
    return Checked(_lines(analysis, file), objects, diagnostics_in(analysis, file))


def early_diagnostics(analysis: Analysis, file: str, before: Checked) -> list[types.Diagnostic] | None:
    """Those of the objects that have changed, and the old ones of the lines that have not. None if it saves little."""
    view = analysis.view(file)
    changed = narrowed(view, lambda entry: entry.obj not in before.objects)
    renders, changed_renders = ({entry.render for entry in each.entries() if entry.obj} for each in (view, changed))
    if file in analysis.unparsed or len(renders) - len(changed_renders) < _MANY_RENDERS:
        return None
    new = diagnostics_of(analysis, changed, run_lint(changed, analysis.settings)).get(file, [])
    places = [(each.code, each.range) for each in new]
    return new + [each for each in _moved(before, _lines(analysis, file)) if (each.code, each.range) not in places]


def _lines(analysis: Analysis, file: str) -> list[str]:
    open_file = analysis.positions.open_files.get(file)
    return open_file.text.split("\n") if open_file else []


def _moved(before: Checked, lines: list[str]) -> Iterator[types.Diagnostic]:
    head = sum(takewhile(bool, map(eq, before.lines, lines)))
    tail = sum(takewhile(bool, map(eq, reversed(before.lines[head:]), reversed(lines[head:]))))
    for diagnostic in before.diagnostics:
        if diagnostic.range.start.line < head:
            yield diagnostic
        elif diagnostic.range.start.line >= len(before.lines) - tail:
            moved = deepcopy(diagnostic)
            moved.range.start.line += len(lines) - len(before.lines)
            moved.range.end.line += len(lines) - len(before.lines)
            yield moved
