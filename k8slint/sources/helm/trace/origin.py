"""From a field of a rendered object to the line to edit: in the values if it came from them, else in the template.

It joins three views of a release: Helm's render, its render of the marked templates, and our own outline.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig, format_path
from k8slint.kube.wording import quoted
from k8slint.parsing.errors import ParseError
from k8slint.parsing.source import Source
from k8slint.results import Related
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.locations import outside_archives
from k8slint.sources.helm.trace.blame import Blame, blame
from k8slint.sources.helm.trace.evaluation import Evaluation, TooLongError
from k8slint.sources.helm.trace.marks import mark_at
from k8slint.sources.helm.trace.outline import (
    NearestKey,
    OutlineNode,
    document_nodes,
    follow_certain_marks,
    follow_marks,
    outline,
)
from k8slint.sources.helm.trace.templates import TemplateOffset, Templates
from k8slint.sources.helm.values import Values, is_from_flag
from k8slint.sources.origins import (
    EditTarget,
    FileOrigin,
    Location,
    Written,
    documents_in,
    embedded_at,
    is_inside,
    location_at,
    split_inside,
    template_named_in,
)
from k8slint.sources.traced import Traced, is_layered
from k8slint.sources.units import RenderError, Task


class DocumentId(NamedTuple):
    """Names one document in any render of the release."""

    template: str
    """As Helm's `# Source:` comment gives it."""
    ordinal: int


def document_ids(documents: Sequence[FileOrigin]) -> Iterator[DocumentId]:
    counts, template = Counter[str](), ""
    for origin in documents:
        template = template_named_in(origin) or template  # Of a file in crds/, only the first document has a comment.
        yield DocumentId(template, counts[template])
        counts[template] += 1


def file_of(chart: Chart, name: str) -> tuple[Chart, str, FieldPath]:
    """For a `# Source:` name: the chart or subchart, the path in it, and the key of its values."""
    keys, steps = [], name.split("/")[1:]
    while len(steps) > 2 and steps[0] == "charts" and (subchart := chart.dependencies().get(steps[1])):
        keys.append(steps[1])
        chart, steps = subchart, steps[2:]
    return chart, "/".join(steps), tuple(keys)


class Tracer:
    """Does nothing until it is asked, so a chart without findings is rendered once."""

    def __init__(
        self,
        templates: Templates,
        chart: Chart,
        read_values: Callable[[], Values],
        marked_render: Task[str],
        is_foreign: Callable[[str], bool],
        documents: Mapping[DocumentId, FileOrigin],
    ) -> None:
        self.templates = templates
        self.chart = chart
        self._read_values = read_values
        self._marked_render = marked_render
        self._is_foreign = is_foreign
        self._crds: dict[str, list[FileOrigin]] = {}
        self._marked: dict[str, list[FileOrigin]] = {}
        self._outlines: dict[str, list[OutlineNode]] = {}
        self._by_document: dict[str, list[list[OutlineNode]]] = {}
        """For each template, the nodes that each of its rendered documents may be."""
        counts = Counter(each.template for each in documents)
        self._simple_outputs = {
            each.template
            for each, origin in documents.items()
            if counts[each.template] == 1 and not origin.document.errors
        }

    @cached_property
    def values(self) -> Values:
        return self._read_values()

    def is_read_only(self, file: str) -> bool:
        """Whether users cannot edit it, and have to override it in their own values."""
        return self._is_foreign(file) or self.chart.archive_of(file) is not None

    def crd(self, document_id: DocumentId, rendered: object) -> FileOrigin | None:
        """The files in crds/ are not templates, so their documents stand as they are written."""
        if document_id.template not in self._crds:
            chart, path, _ = file_of(self.chart, document_id.template)
            self._crds[document_id.template] = documents_in(chart.source(path)) if path.startswith("crds/") else []
        return next((origin for origin in self._crds[document_id.template] if origin.document.value == rendered), None)

    def first_use(self, document_id: DocumentId, path: FieldPath) -> TemplateOffset | None:
        """Of a key that is given twice."""
        marked = None if self._crds.get(document_id.template) else self._marked_document(document_id)
        if marked is None:
            return None
        for error in marked.document.errors:
            if error.path == path and error.earlier is not None:
                return self.templates.position_of(mark_at(marked.source.text, error.earlier))
        return None

    def _marked_document(self, document_id: DocumentId) -> FileOrigin | None:
        siblings = self._marked_documents(document_id.template)
        return siblings[document_id.ordinal] if document_id.ordinal < len(siblings) else None

    def follow_unmarked(self, document_id: DocumentId, rendered: object, path: FieldPath) -> NearestKey | None:
        """Most findings are on keys that a template always prints. Those need no second render."""
        chart, file, _ = file_of(self.chart, document_id.template)
        template = self.templates.by_file.get((chart, file))
        if template is None or document_id.template not in self._simple_outputs:
            return None
        return follow_certain_marks(self.templates, template, self._outline(document_id.template), rendered, path)

    def follow(self, document_id: DocumentId, rendered: object, path: FieldPath) -> NearestKey:
        if nearest := self.follow_unmarked(document_id, rendered, path):
            return nearest
        every = self._outline(document_id.template)
        if document_id.template not in self._by_document:
            marked_documents = self._marked_documents(document_id.template)
            self._by_document[document_id.template] = document_nodes(marked_documents, every)
        by_document = self._by_document[document_id.template]
        marked = self._marked_document(document_id)
        if marked is None or dig(marked.document.value, "kind") != dig(rendered, "kind"):
            return NearestKey(0, None, every)
        return follow_marks(self.templates, marked, by_document[document_id.ordinal] or every, rendered, path)

    def _marked_documents(self, template: str) -> list[FileOrigin]:
        """Marks need libyaml, which is slow, so only the output of a template with a finding is parsed."""
        if template not in self._marked:
            self._marked[template] = documents_in(Source("", "".join(self._marked_texts.get(template, ()))))
        return self._marked[template]

    @cached_property
    def _marked_texts(self) -> dict[str, list[str]]:
        try:
            output = self._marked_render.result()
        except (RenderError, OSError):  # It is reported as a failed task.
            return {}
        texts: dict[str, list[str]] = {}
        for part in output.removeprefix("---\n# Source: ").split("\n---\n# Source: "):
            texts.setdefault(part.partition("\n")[0].strip(), []).append(f"---\n# Source: {part}\n")
        return texts

    def _outline(self, name: str) -> list[OutlineNode]:
        if name not in self._outlines:
            self._outlines[name] = self._evaluate(name)
        return self._outlines[name]

    def _evaluate(self, name: str) -> list[OutlineNode]:
        chart, path, keys = file_of(self.chart, name)
        template, values = self.templates.by_file.get((chart, path)), self.values.root.get(*keys)
        try:
            return outline(Evaluation(self.templates, self.values).run(template, values)) if template and values else []
        except (TooLongError, RecursionError):
            return []


class ChartOrigin:
    def __init__(self, tracer: Tracer, document_id: DocumentId, rendered: Any) -> None:
        self.name = f"{tracer.chart.archive or tracer.chart.folder}/"
        self._tracer = tracer
        self._document_id = document_id
        self._rendered = rendered

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        if crd := self._crd():
            return self._outside_archives(crd.locate(path, on_key=on_key))
        if passed_on := self._in_a_string_value(path):
            return passed_on.locate(on_key=on_key)
        found = self._blame(path)
        in_template = self._in_template(found.position, on_key=on_key or found.nearest.depth < len(found.path))
        if value_to_edit := found.value_to_edit(on_key=on_key):
            is_unset = bool(found.match and found.match.rest) or value_to_edit.value in (None, "", {}, [])
            return self._in_values(value_to_edit, in_template, on_key=on_key, is_unset=is_unset)
        for value in found.values:
            if value.at and value.at.exists and not is_from_flag(value):
                in_template = in_template.with_related(value.at.locate(), "a value that goes into this")
        return self._outside_archives(in_template)

    def needs_marked_render(self, path: FieldPath) -> bool:
        return self._tracer.follow_unmarked(self._document_id, self._rendered, path) is None

    def locate_error(self, error: ParseError) -> Location:
        location = self.locate(error.path, on_key=True)
        if position := self._tracer.first_use(self._document_id, error.path):
            first = self._in_template(position, on_key=True)
            return location._replace(related=(Related(first.file, first.line, "first given"), *location.related))
        return location

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        if crd := self._crd():
            return None if self._tracer.is_read_only(crd.name) else crd.edit_target(path)
        if passed_on := self._in_a_string_value(path):
            return passed_on.edit_target()
        match = self._blame(path).match
        if not (match and match.is_exact and match.output) or (not match.rest and is_layered(match.value)):
            return None
        at, owns_key = match.value.at, match.is_inside and match.value.over is None
        if at is None or self._tracer.is_read_only(at.origin.name):
            at, owns_key = self._tracer.values.override(match.value), False
        target = at.edit_target(match.rest, owns_key=owns_key) if at else None
        override = self._tracer.values.override(match.value)
        return target and target._replace(
            keeps_quotes=target.keeps_quotes and match.output.style != "bare",
            override=override and override.below(*match.rest),
        )

    def _crd(self) -> FileOrigin | None:
        return self._tracer.crd(self._document_id, self._rendered)

    def _blame(self, path: FieldPath) -> Blame:
        nearest = self._tracer.follow(self._document_id, self._rendered, path)
        flat = tuple(step for step in path if not is_inside(step))
        return blame(
            nearest, self._tracer.values, _with_strings_parsed(self._rendered, path), flat, last_wins=flat != path
        )

    def _in_a_string_value(self, path: FieldPath) -> Written | None:
        """Where a path enters a string that is one value, passed on whole."""
        for depth in (depth for depth, step in enumerate(path) if is_inside(step)):
            match = self._blame(path[:depth]).match
            if match and not match.rest and match.value.at and isinstance(match.value.value, str):
                return match.value.at.below(*path[depth:])
        return None

    def _in_template(self, position: TemplateOffset | None, *, on_key: bool) -> Location:
        chart, path, _ = file_of(self._tracer.chart, self._document_id.template)
        if position is None:
            return Location(chart.path(path))
        source = position.template.source
        start, width = position.offset, len(source.text)
        if (mark := position.template.marks.get(start)) and mark.key is not None:
            value = re.compile(r" *: +([^\s#|>])").match(source.text, start + mark.width)
            start, width = (value.start(1), width) if value and not on_key else (start, mark.width)
        return location_at(source, start, width)

    def _in_values(self, value: Traced, in_template: Location, *, on_key: bool, is_unset: bool) -> Location:
        """Where the value is written, or if that is in no file of the user's, where the user can override it."""
        key = quoted(format_path(self._tracer.values.key_of[value]))
        hint = f"In the chart's values, this is {key}."
        if is_from_flag(value):
            return self._outside_archives(in_template)._replace(hint=f"The value comes from --set {key}.")
        location = in_template
        if value.at and value.at.exists and value.at.path:
            location = value.at.locate(on_key=on_key or is_unset or value.key_at is not None)
            location = location.with_related(in_template, "the template")
            if not self._tracer.is_read_only(location.file):
                return location._replace(hint=hint if is_unset else "")
        is_read_only = self._tracer.is_read_only(location.file)
        location = self._outside_archives(location)._replace(hint=hint)
        values = self._tracer.values
        override = values.override(value)
        if (is_read_only or location.line is None) and override and values.is_given(values.key_of[value][0]):
            return override.locate(on_key=True)._replace(related=location.related, hint=hint)
        return location

    def _outside_archives(self, location: Location) -> Location:
        return outside_archives(self._tracer.chart, location)


def _with_strings_parsed(value: Any, path: FieldPath) -> Any:
    """A copy in which each string that the path enters is replaced by the document in it."""
    outer, inner = split_inside(path)
    if not inner:
        return value
    if not outer:
        embedded = embedded_at(value, inner[0])
        return _with_strings_parsed(embedded and embedded.document.value, inner[1:])
    step, child = path[0], _with_strings_parsed(dig(value, path[0]), path[1:])
    if isinstance(value, list):
        return [child if index == step else item for index, item in enumerate(value)]
    return {**value, step: child} if isinstance(value, dict) else value
