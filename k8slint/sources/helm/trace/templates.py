"""The templates of a chart and its subcharts, each parsed at most once."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property

from k8slint.hints import NamedTuple
from k8slint.parsing.encoding import decode_exactly
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.trace.marks import Mark, MarkId, find_marks, with_marks
from k8slint.sources.helm.trace.syntax import Control, Literal, Parsed, Statement, parse


class TemplateOffset(NamedTuple):
    template: Template
    offset: int


class Template:
    def __init__(self, chart: Chart, path: str, number: int) -> None:
        self.chart = chart
        self.path = path
        self.source = chart.source(path)
        self.number = number
        self.is_helper = path.rpartition("/")[2].startswith("_")
        self.data = chart.files[path]

    @cached_property
    def parsed(self) -> Parsed:
        return parse(self.source.text)

    @cached_property
    def marks(self) -> dict[int, Mark]:
        return {mark.offset: mark for mark in find_marks(self.source.text)}

    @cached_property
    def certain_marks(self) -> frozenset[MarkId]:
        """Those that it prints once whenever it prints anything: no condition holds them, but one around it all."""
        body = self.parsed.body
        solid = [each for each in body if not isinstance(each, Literal) or self.source.text[slice(*each)].strip()]
        if len(solid) == 1 and isinstance(only := solid[0], Control) and only.action.keyword != "range":
            body = [] if only.otherwise else only.body
        literals = (each for each in body if isinstance(each, Literal))
        return frozenset((self.number, mark.offset) for each in literals for mark in self.marks_between(*each))

    @cached_property
    def _offsets(self) -> list[int]:
        return list(self.marks)

    def marks_between(self, start: int, end: int) -> list[Mark]:
        """With one at `end` itself."""
        offsets = self._offsets
        return [self.marks[offset] for offset in offsets[bisect_left(offsets, start) : bisect_left(offsets, end + 1)]]

    def text(self, *, is_marked: bool) -> str:
        text = decode_exactly(self.data)
        return with_marks(text, self.number, list(self.marks.values())) if is_marked else text


class Templates:
    def __init__(self, chart: Chart) -> None:
        files = [(member, path) for member in chart.family() for path in member.templates()]
        self.by_number = [Template(member, path, number) for number, (member, path) in enumerate(files)]
        self.by_file = dict(zip(files, self.by_number, strict=True))

    def position_of(self, name: MarkId | None) -> TemplateOffset | None:
        """None for an anchor of the user's own that only looks like a mark."""
        if name is None:
            return None
        number, offset = name
        is_ours = number < len(self.by_number) and offset in self.by_number[number].marks
        return TemplateOffset(self.by_number[number], offset) if is_ours else None

    @cached_property
    def defines(self) -> dict[str, tuple[Template, list[Statement]]]:
        """A name is shared by all charts of a release, and a parent's definition wins."""
        return {
            name: (template, body)
            for template in self.by_number
            if "define" in template.source.text or "block" in template.source.text
            for name, body in template.parsed.defines.items()
        }
