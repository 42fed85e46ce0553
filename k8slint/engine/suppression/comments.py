"""The marks of a text's comments."""

from k8slint.engine.suppression.marks import Mark
from k8slint.parsing.directives import read_directives
from k8slint.parsing.source import Source
from k8slint.sources.origins import place_at


def comment_marks(source: Source) -> list[Mark]:
    return [
        Mark(name, place_at(source, offset, len(name)), directive.lines, is_text=directive.is_text)
        for directive in read_directives(source)
        for name, offset in directive.names or [("", directive.offset)]
    ]
