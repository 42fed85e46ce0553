"""Follows a path through a marked document, and through the outline of its template beside it."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from k8slint.kube.paths import FieldPath, dig
from k8slint.parsing.nodes import Node
from k8slint.sources.helm.marks import MarkName, mark_at
from k8slint.sources.helm.outline import Slot
from k8slint.sources.helm.printing import Spot
from k8slint.sources.helm.templates import Templates
from k8slint.sources.origins import FileOrigin


class Trail(NamedTuple):
    """How far along a path the template's own keys go."""

    depth: int
    spot: Spot | None
    slots: list[Slot]
    """Several where the template prints the key more than once, and we cannot tell which time this is."""


def document_slots(documents: list[FileOrigin], slots: list[Slot]) -> list[list[Slot]]:
    """For each marked document of a template, the slots that it may be. It is known by the mark on its `kind`."""
    twins = defaultdict(list)
    for origin in documents:
        twins[_kind_mark(origin)].append(origin)
    result = {}
    for name, origins in twins.items():
        found = [slot for slot in slots if name in slot.marks]
        # Helm sorts documents by kind, so only those of one kind are in the template's order.
        is_ordered = len({str(dig(origin.document.value, "kind")) for origin in origins}) == 1
        for index, origin in enumerate(origins):
            result[origin] = _nth(found, index, len(origins)) if is_ordered else found
    return [result[origin] for origin in documents]


def follow_marks(
    templates: Templates, marked: FileOrigin, slots: list[Slot], rendered: object, path: FieldPath
) -> Trail:
    text, node = marked.source.text, marked.source.tree(marked.document).root
    trail = Trail(0, templates.spot(mark_at(text, node.start)), slots)
    for depth, step in enumerate(path, 1):
        if step not in node.children or not _agree(marked.document.value, rendered, path[:depth]):
            break
        name, ordinal, twins = _marks_below(node, text)[step]
        if spot := templates.spot(name):
            above = trail.slots if trail.depth == depth - 1 else _descendants(trail.slots)
            wanted = name, isinstance(step, int)
            found = [slot for parent in above for slot in _children_by_mark(parent).get(wanted, ())]
            trail = Trail(depth, spot, _nth(found, ordinal, twins))
        node = node.children[step]
    return trail


def _kind_mark(origin: FileOrigin) -> MarkName | None:
    key = origin.source.tree(origin.document).root.keys.get("kind")
    return mark_at(origin.source.text, key.start) if key else None


def _agree(marked: object, rendered: object, path: FieldPath) -> bool:
    """Sprig's `keys` gives another order in each render, so one list's index may not hold in the other."""
    return isinstance(path[-1], str) or dig(marked, *path, "name") == dig(rendered, *path, "name")


@lru_cache(maxsize=32)
def _marks_below(node: Node, text: str) -> dict[str | int, tuple[MarkName | None, int, int]]:
    """For each child: its mark, which use of that mark it is, and how many uses there are."""
    uses = defaultdict(list)
    for step, child in node.children.items():
        uses[mark_at(text, node.keys.get(step, child).start)].append(step)
    return {step: (name, ordinal, len(steps)) for name, steps in uses.items() for ordinal, step in enumerate(steps)}


@lru_cache(maxsize=32)
def _children_by_mark(parent: Slot) -> dict[tuple[MarkName | None, bool], list[Slot]]:
    """By each of their marks, and by whether they are list items."""
    children: dict[tuple[MarkName | None, bool], list[Slot]] = {}
    for slot in parent.children:
        for name in () if slot.gates else slot.marks:
            children.setdefault((name, slot.key is None), []).append(slot)
    return children


def _nth(slots: list[Slot], index: int, count: int) -> list[Slot]:
    return [slots[index]] if len(slots) == count else slots


def _descendants(slots: list[Slot]) -> list[Slot]:
    found = list(slots)
    for slot in found:
        found += slot.children
    return found
