"""For checks that follow edits: what one file has a say in, and the locations that an edit leaves as they were."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from copy import copy
from functools import cache

from k8slint.engine.inventory import Entry, Inventory, Render
from k8slint.errors import K8slintError
from k8slint.kube.paths import dig
from k8slint.sources.manifests import objects_in
from k8slint.sources.origins import FileOrigin, documents_at
from k8slint.workspace.memory import Memory


def fed_by(inventory: Inventory, file: str) -> Inventory:
    """Narrowed to the entries in which the file has a say."""

    @cache
    def fed_entries(render: Render) -> set[Entry]:
        carriers = filter(None, map(inventory.entry_of.get, render.request.carriers))
        if any(map(is_fed, carriers)):
            return set(render.entries)
        return _made_from(render, file) if file in render.inputs else set()

    def is_fed(entry: Entry) -> bool:
        if isinstance(entry.origin, FileOrigin) and entry.origin.name == file:
            return True
        return entry in fed_entries(entry.render) if entry.render else False

    view = narrowed(inventory, is_fed)
    view.environments = [each for each in view.environments if each.render is None or file in each.render.inputs]
    return view


def narrowed(inventory: Inventory, is_wanted: Callable[[Entry], bool]) -> Inventory:
    """A view that reports on only some of the entries. They still meet all the others."""
    view = copy(inventory)
    view.environments = [each._replace(entries=list(filter(is_wanted, each.entries))) for each in view.environments]
    view.not_checked, view.troubles = list(view.not_checked), list(view.troubles)
    return view


def _made_from(render: Render, file: str) -> set[Entry]:
    """A file of objects gives just those. Values, templates and patches may reach any object of the render."""
    built = [entry for entry in render.entries if not isinstance(entry.origin, FileOrigin)]
    if file not in render.rendered.files or file in render.rendered.chart_files:
        return set(built)
    by_kind = defaultdict(list)
    for entry in built:
        by_kind[entry.obj and entry.obj.kind].append(entry)
    written = [raw for each in documents_at(render.tools.workspace, file) for _, raw in objects_in(each.value)]
    found = set(by_kind[None])
    for raw in written or [None]:
        alike, name = by_kind[str(dig(raw, "kind"))], str(dig(raw, "metadata", "name"))
        # An overlay may add to a name, or replace it.
        found.update([entry for entry in alike if entry.obj and name in entry.obj.name] or alike or built)
    return found


def recall_locations(inventory: Inventory, memory: Memory) -> None:
    """Tracing a field to its line costs more than judging it. The line holds while the texts behind it are the same."""
    workspace = inventory.tools.workspace

    def content(file: str) -> bytes | None:
        try:
            return workspace.read(file)
        except K8slintError:
            return None

    def version_of(entry: Entry) -> Hashable:
        return entry.origin.source.text if isinstance(entry.origin, FileOrigin) else version(entry.render)

    @cache
    def version(render: Render) -> object:
        carriers = filter(None, map(inventory.entry_of.get, render.request.carriers))
        behind = tuple((entry.origin.name, version_of(entry)) for entry in carriers)
        texts = frozenset((file, content(file)) for file in render.inputs)
        return memory.recall((render.name, render.unit.name, texts, behind), object)

    for render in inventory.renders():
        if not all(isinstance(entry.origin, FileOrigin) for entry in render.entries):
            render.locations = memory.recall(version(render), dict)
