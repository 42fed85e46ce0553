"""Finds the field that makes an expression fail. The API server does not say, but it is the line to edit.

Each list that the expression loops over is first cut down to an item that fails alone. Since `&&`, `||` and `?:`
stop as soon as they can, the last field that is then read is the one that decided.
"""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.cel import EvaluationError, UndecidedError
from k8slint.kube.cel.programs import Activation, CelProgram
from k8slint.kube.cel.reads import Pattern, expand
from k8slint.kube.paths import FieldPath, dig, holds

_MOST_TRIES = 200
_ENVELOPE = (("kind",), ("apiVersion",))


def culprit(program: CelProgram, activation: Activation, variable: str) -> FieldPath:
    """A path in the variable's value, which need not exist. Empty if no field can be blamed."""
    search = _CulpritSearch(program, activation, variable)
    loops = {pattern[1:n] for pattern in program.patterns for n in _wildcards(pattern) if pattern[0] == variable}
    for loop in sorted(loops, key=lambda pattern: (len(pattern), str(pattern))):
        for path, items in list(expand(loop, search.value)):
            if isinstance(items, (list, dict)) and items:
                search.narrow(path, items)
    search.outcome(search.value, traced=True)
    for patterns in program.last_reads():
        inside = sorted((each[1:] for each in patterns if each[0] == variable and each[1:] not in _ENVELOPE), key=str)
        if inside:
            return max(map(search.resolve, inside), key=lambda found: found[0])[1]
    return ()


def _wildcards(pattern: Pattern) -> Iterator[int]:
    return (position for position, step in enumerate(pattern) if step is None)


class _CulpritSearch:
    def __init__(self, program: CelProgram, activation: Activation, variable: str) -> None:
        self._program, self._activation, self._variable = program, activation, variable
        self.value = activation.values[variable]
        self._failure = self.outcome(self.value)
        self._kept: dict[FieldPath, str | int] = {}
        """For each list or map that was cut down, the item that is left, by its place in the whole."""
        self._tries = 0

    def outcome(self, value: Any, *, traced: bool = False) -> object:
        activation = Activation({**self._activation.values, self._variable: value}, self._activation.unknown)
        try:
            return self._program.evaluate(activation, traced=traced)
        except (EvaluationError, UndecidedError) as error:
            return str(error)

    def narrow(self, path: FieldPath, items: Any) -> None:
        steps = list(items) if isinstance(items, dict) else range(len(items))
        if self._still_fails(path, type(items)()):
            return
        for step in steps:
            if self._still_fails(path, {step: items[step]} if isinstance(items, dict) else [items[step]]):
                self._kept[path] = step
                return

    def _still_fails(self, path: FieldPath, part: Any) -> bool:
        self._tries += 1
        if self._tries > _MOST_TRIES or self.outcome(value := _with(self.value, path, part)) != self._failure:
            return False
        self.value = value
        return True

    def resolve(self, pattern: Pattern) -> tuple[int, FieldPath]:
        """How much of the pattern exists, and its path in the whole value. That ends at a list with no one culprit."""
        path: FieldPath = ()
        whole: FieldPath = ()
        depth = 0
        for step in pattern:
            if (original := step if isinstance(step, str) else self._kept.get(path, step)) is None:
                break
            left = 0 if path in self._kept and isinstance(original, int) else original
            depth += holds(dig(self.value, *path), left)
            path, whole = (*path, left), (*whole, original)
        return depth, whole


def _with(value: Any, path: FieldPath, part: Any) -> Any:
    if not path:
        return part
    copy = value.copy()
    copy[path[0]] = _with(value[path[0]], path[1:], part)
    return copy
