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
from k8slint.sources.helm.templates import Templates
from k8slint.sources.helm.trails import Trail, document_slots, follow_marks
from k8slint.sources.helm.values import Values
from k8slint.sources.origins import FileOrigin
from k8slint.sources.piped import template_named_in
from k8slint.sources.written import documents_in


class Address(NamedTuple):
    """Names one document in any render of the release."""

    template: str
    """As Helm's `# Source:` comment gives it."""
    ordinal: int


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
        self._outlines: dict[str, tuple[list[Slot], list[list[Slot]]]] = {}
        """For each template, the slots of all its documents, and those that each rendered one may be."""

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
        if marked is None:
            return None
        for fault in marked.document.faults:
            if fault.path == path and fault.earlier is not None:
                return self.templates.spot(mark_at(marked.source.text, fault.earlier))
        return None

    def _marked_document(self, address: Address) -> FileOrigin | None:
        siblings = self._marked.get(address.template, [])
        return siblings[address.ordinal] if address.ordinal < len(siblings) else None

    def follow(self, address: Address, rendered: object, path: FieldPath) -> Trail:
        if address.template not in self._outlines:
            slots = self._outline(address.template)
            self._outlines[address.template] = slots, document_slots(self._marked.get(address.template, []), slots)
        every, by_document = self._outlines[address.template]
        marked = self._marked_document(address)
        if marked is None or dig(marked.document.value, "kind") != dig(rendered, "kind"):
            return Trail(0, None, every)
        return follow_marks(self.templates, marked, by_document[address.ordinal] or every, rendered, path)

    @cached_property
    def _marked(self) -> dict[str, list[FileOrigin]]:
        documents: dict[str, list[FileOrigin]] = {}
        addresses = Addresses()
        for origin in documents_in(Source("", self._render_marked())):
            documents.setdefault(addresses.next(*origin).template, []).append(origin)
        return documents

    def _outline(self, name: str) -> list[Slot]:
        chart, path, keys = self.file_of(name)
        template, values = self.templates.by_file.get((chart, path)), self.values.root.get(*keys)
        try:
            return outline(Evaluation(self.templates, self.values).run(template, values)) if template and values else []
        except (TooLongError, RecursionError):
            return []
