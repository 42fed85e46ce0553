"""Follows a path through a marked document, and through the outline of its template beside it."""

from collections import defaultdict
from typing import NamedTuple

from k8slint.kube.paths import FieldPath, dig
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
        names = {other: mark_at(text, node.keys.get(other, child).start) for other, child in node.children.items()}
        if spot := templates.spot(names[step]):
            twins = [other for other, name in names.items() if name == names[step]]
            above = trail.slots if trail.depth == depth - 1 else _descendants(trail.slots)
            found = [slot for parent in above for slot in parent.children if _is_at(slot, names[step], step)]
            trail = Trail(depth, spot, _nth(found, twins.index(step), len(twins)))
        node = node.children[step]
    return trail


def _kind_mark(origin: FileOrigin) -> MarkName | None:
    key = origin.source.tree(origin.document).root.keys.get("kind")
    return mark_at(origin.source.text, key.start) if key else None


def _agree(marked: object, rendered: object, path: FieldPath) -> bool:
    """Sprig's `keys` gives another order in each render, so one list's index may not hold in the other."""
    return isinstance(path[-1], str) or dig(marked, *path, "name") == dig(rendered, *path, "name")


def _is_at(slot: Slot, name: MarkName | None, step: str | int) -> bool:
    return name in slot.marks and not slot.gates and (slot.key is None) == isinstance(step, int)


def _nth(slots: list[Slot], index: int, count: int) -> list[Slot]:
    return [slots[index]] if len(slots) == count else slots


def _descendants(slots: list[Slot]) -> list[Slot]:
    found = list(slots)
    for slot in found:
        found += slot.children
    return found
