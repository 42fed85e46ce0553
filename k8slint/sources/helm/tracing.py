"""Joins three views of a release: Helm's render, its render of the marked templates, and our own outline."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from k8slint.config.settings import HelmRelease
from k8slint.kube.paths import FieldPath, dig
from k8slint.parsing.documents import Document
from k8slint.parsing.source import Source
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.evaluation import Evaluation, TooLongError
from k8slint.sources.helm.marks import mark_at
from k8slint.sources.helm.outline import Slot, outline
from k8slint.sources.helm.printing import Spot
from k8slint.sources.helm.templates import Template, Templates
from k8slint.sources.helm.values import Values
from k8slint.sources.origins import FileOrigin
from k8slint.sources.piped import template_named_in
from k8slint.sources.written import documents_in

MarkName = tuple[int, int]


class Address(NamedTuple):
    """Names one document in any render of the release."""

    template: str
    """As Helm's `# Source:` comment gives it."""
    ordinal: int


class Trail(NamedTuple):
    """How far along a path the template's own keys go."""

    depth: int
    spot: Spot | None
    slots: list[Slot]
    """Several where the template prints the key more than once, and we cannot tell which time this is."""


class Addresses:
    """Is shown the documents of a render in turn."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._template = ""

    def next(self, source: Source, document: Document) -> Address:
        # Of a file in crds/, only the first document has a comment.
        self._template = template_named_in(source, document) or self._template
        self._counts[self._template] += 1
        return Address(self._template, self._counts[self._template] - 1)


class Tracer:
    """Does nothing until it is asked, so a chart without findings is rendered once."""

    def __init__(
        self,
        templates: Templates,
        chart: Chart,
        release: HelmRelease,
        assignments: tuple[str, ...],
        render_marked: Callable[[], str],
    ) -> None:
        self.templates = templates
        self.chart = chart
        self.release = release
        self._assignments = assignments
        self._render_marked = render_marked
        self._crds: dict[str, list[FileOrigin]] = {}
        self._outlines: dict[str, list[Slot]] = {}

    @cached_property
    def values(self) -> Values:
        return Values(self.chart, self.release.values, self._assignments)

    def file_of(self, name: str) -> tuple[Chart, str, FieldPath]:
        """For a `# Source:` name: the chart, the path in it, and the key of that chart's values."""
        chart, keys, steps = self.chart, [], name.split("/")[1:]
        while len(steps) > 2 and steps[0] == "charts" and (subchart := chart.dependencies().get(steps[1])):
            keys.append(steps[1])
            chart, steps = subchart, steps[2:]
        return chart, "/".join(steps), tuple(keys)

    def archive_of(self, file: str) -> str | None:
        """The .tgz that a file is in."""
        archives = (chart.archive for chart in self.chart.family() if chart.archive)
        return next((archive for archive in archives if file.startswith(f"{archive}/")), None)

    def crd(self, address: Address, rendered: object) -> FileOrigin | None:
        """The files in crds/ are not templates, so their documents stand as they are written."""
        if address.template not in self._crds:
            chart, path, _ = self.file_of(address.template)
            self._crds[address.template] = documents_in(chart.source(path)) if path.startswith("crds/") else []
        return next((origin for origin in self._crds[address.template] if origin.document.value == rendered), None)

    def first_use(self, address: Address, path: FieldPath) -> Spot | None:
        """Of a key that is given twice."""
        marked = None if self._crds.get(address.template) else self._marked_document(address)
        for fault in marked.document.faults if marked else ():
            if marked and fault.path == path and fault.earlier is not None:
                return self._spot_at(marked.source.text, fault.earlier)
        return None

    def _marked_document(self, address: Address) -> FileOrigin | None:
        siblings = self._marked.get(address.template, [])
        return siblings[address.ordinal] if address.ordinal < len(siblings) else None

    def _spot_at(self, text: str, offset: int) -> Spot | None:
        name = mark_at(text, offset)
        if name is None or name[0] >= len(self.templates.by_number):
            return None
        template = self.templates.by_number[name[0]]
        return Spot(template, name[1]) if name[1] in template.marks else None

    def follow(self, address: Address, rendered: object, path: FieldPath) -> Trail:
        slots = self._outline(address.template)
        marked = self._marked_document(address)
        if marked is None or dig(marked.document.value, "kind") != dig(rendered, "kind"):
            return Trail(0, None, slots)
        text, node = marked.source.text, marked.source.tree(marked.document).root
        trail = Trail(0, self._spot_at(text, node.start), self._document_slots(address, slots) or slots)
        for depth, step in enumerate(path, 1):
            if step not in node.children or not _agree(marked.document.value, rendered, path[:depth]):
                break
            heads = {other: node.keys.get(other, child) for other, child in node.children.items()}
            if spot := self._spot_at(text, heads[step].start):
                name = (spot.template.number, spot.offset)
                twins = [other for other, head in heads.items() if mark_at(text, head.start) == name]
                above = trail.slots if trail.depth == depth - 1 else _descendants(trail.slots)
                found = [slot for parent in above for slot in parent.children if _is_at(slot, name, step)]
                trail = Trail(depth, spot, _nth(found, twins.index(step), len(twins)))
            node = node.children[step]
        return trail

    def _document_slots(self, address: Address, slots: list[Slot]) -> list[Slot]:
        """Helm sorts documents by kind, so only those of one kind are in the template's order."""
        names = [_kind_mark(origin) for origin in self._marked[address.template]]
        name = names[address.ordinal]
        found = [slot for slot in slots if name in slot.marks]
        kinds = {
            str(dig(origin.document.value, "kind"))
            for origin, other in zip(self._marked[address.template], names, strict=True)
            if other == name
        }
        return _nth(found, names[: address.ordinal].count(name), names.count(name)) if len(kinds) == 1 else found

    @cached_property
    def _marked(self) -> dict[str, list[FileOrigin]]:
        documents: dict[str, list[FileOrigin]] = {}
        addresses = Addresses()
        for origin in documents_in(Source("", self._render_marked())):
            documents.setdefault(addresses.next(*origin).template, []).append(origin)
        return documents

    def _outline(self, name: str) -> list[Slot]:
        if name not in self._outlines:
            chart, path, keys = self.file_of(name)
            self._outlines[name] = self._evaluated(self.templates.by_file.get((chart, path)), keys)
        return self._outlines[name]

    def _evaluated(self, template: Template | None, keys: FieldPath) -> list[Slot]:
        values = self.values.root.get(*keys)
        try:
            return outline(Evaluation(self.templates, self.values).run(template, values)) if template and values else []
        except (TooLongError, RecursionError):
            return []


def _kind_mark(origin: FileOrigin) -> MarkName | None:
    start = origin.source.text.find(" kind:", origin.document.start, origin.document.end)
    return mark_at(origin.source.text, origin.source.text.rfind("\n", 0, start) + 1) if start > 0 else None


def _agree(marked: object, rendered: object, path: FieldPath) -> bool:
    """Sprig's `keys` gives another order in each render, so one list's index may not hold in the other."""
    return isinstance(path[-1], str) or dig(marked, *path, "name") == dig(rendered, *path, "name")


def _is_at(slot: Slot, name: MarkName, step: str | int) -> bool:
    return name in slot.marks and not slot.gates and (slot.key is None) == isinstance(step, int)


def _nth(slots: list[Slot], index: int, count: int) -> list[Slot]:
    return [slots[index]] if len(slots) == count else slots


def _descendants(slots: list[Slot]) -> list[Slot]:
    found = list(slots)
    for slot in found:
        found += slot.children
    return found
