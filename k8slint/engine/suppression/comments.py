"""The mentions of a text's comments, by the lines that they cover."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from k8slint.engine.suppression.mentions import Cover, Mention
from k8slint.parsing.directives import read_directives
from k8slint.parsing.source import Source
from k8slint.sources.origins import location_at


class Comments:
    def __init__(self, source: Source) -> None:
        self._covers: dict[range, Cover] = defaultdict(Cover)
        for directive in read_directives(source):
            self._covers[directive.lines].mentions += (
                Mention(name, location_at(source, offset, len(name)), directive.is_text)
                for name, offset in directive.names or [("", directive.offset)]
            )
        self._spans = sorted(filter(None, self._covers), key=lambda span: span.start)
        self._outer: dict[range, range | None] = {}
        """For each span, the last one that was still open where it starts."""
        outer = None
        for span in self._spans:
            while outer and outer.stop <= span.start:
                outer = self._outer[outer]
            self._outer[span], outer = outer, span

    def __iter__(self) -> Iterator[Mention]:
        return (mention for cover in self._covers.values() for mention in cover.mentions)

    def covering(self, line: int) -> Iterator[Cover]:
        """Line 0 stands for a finding whose line is not known, which only `ignore-file` covers."""
        started = bisect_right(self._spans, line, key=lambda span: span.start)
        span = self._spans[started - 1] if started else None
        while span:
            if line in span:
                yield self._covers[span]
            span = self._outer[span]
