"""The templates of a chart and of its subcharts, parsed and marked when first needed."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from k8slint.parsing.encoding import decode_exactly, encode_like
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.marks import Mark, MarkName, find_marks, pinned, with_marks
from k8slint.sources.helm.printing import Marked, Piece, Spot
from k8slint.sources.helm.syntax import Literal, Parsed, Statement, parse


class Template:
    def __init__(self, chart: Chart, path: str, number: int) -> None:
        self.chart = chart
        self.source = chart.source(path)
        self.number = number
        self.is_helper = path.rpartition("/")[2].startswith("_")
        self._data = chart.files[path]

    @property
    def is_random(self) -> bool:
        return pinned(self.source.text) != self.source.text

    @cached_property
    def parsed(self) -> Parsed:
        return parse(self.source.text)

    @cached_property
    def marks(self) -> dict[int, Mark]:
        return {mark.offset: mark for mark in find_marks(self.source.text)}

    @cached_property
    def _offsets(self) -> list[int]:
        return list(self.marks)

    def pieces(self, literal: Literal) -> Iterator[Piece]:
        """The literal's text, cut at each mark. A mark at its very end belongs to the action that follows."""
        start, offsets = literal.start, self._offsets
        for offset in offsets[bisect_left(offsets, start) : bisect_left(offsets, literal.end + 1)]:
            yield self.source.text[start:offset]
            yield Marked(self, self.marks[offset])
            start = offset
        yield self.source.text[start : literal.end]

    def rewritten(self, *, is_marked: bool) -> bytes:
        text = decode_exactly(self._data)
        if is_marked:
            text = with_marks(text, self.number, list(self.marks.values()))
        return encode_like(pinned(text), self._data)


class Templates:
    def __init__(self, chart: Chart) -> None:
        files = [(member, path) for member in chart.family() for path in member.templates()]
        self.by_number = [Template(member, path, number) for number, (member, path) in enumerate(files)]
        self.by_file = dict(zip(files, self.by_number, strict=True))

    def spot(self, name: MarkName | None) -> Spot | None:
        """None for an anchor of the user's own that only looks like a mark."""
        if name is None:
            return None
        number, offset = name
        is_ours = number < len(self.by_number) and offset in self.by_number[number].marks
        return Spot(self.by_number[number], offset) if is_ours else None

    @cached_property
    def defines(self) -> dict[str, tuple[Template, list[Statement]]]:
        """A name is shared by all charts of a release, and a parent's definition wins."""
        return {
            name: (template, body)
            for template in self.by_number
            if "define" in template.source.text or "block" in template.source.text
            for name, body in template.parsed.defines.items()
        }
