"""Splits text into documents as kubectl does: line by line, before any YAML is parsed."""

import re
from collections.abc import Iterator
from typing import Any

from k8slint.parsing.faults import BrokenError, Fault
from k8slint.parsing.limits import MAX_ALIAS_NODES, too_many_aliases
from k8slint.parsing.nodes import Tree, compose
from k8slint.parsing.values import Built, build


class Document:
    """One document. Its offsets, and those of its faults and nodes, are offsets in the whole text."""

    __slots__ = ("alias_nodes", "end", "faults", "is_json", "start", "value")

    def __init__(self, start: int, end: int, *, is_json: bool = False) -> None:
        self.start = start
        self.end = end
        self.is_json = is_json
        self.value: Any = None
        self.alias_nodes = 0
        self.faults: list[Fault] = []

    @property
    def is_broken(self) -> bool:
        return self.value is None and bool(self.faults)

    def tree(self, text: str) -> Tree:
        """Parses the document again, for positions this time. `text` is the whole text."""
        return compose(self.as_yaml(text), self.start)

    def as_yaml(self, text: str) -> str:
        """The document's part of `text`, in a form that libyaml reads with the same offsets."""
        part = text[self.start : self.end]
        if self.is_json:
            # YAML has no surrogate pairs, and allows fewer raw characters. The stand-ins are as long.
            part = re.sub(r"\\u[dD]", r"\\u0", re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", "_", part))
        return part


def read_documents(text: str) -> list[Document]:
    """Every document that is not empty. A broken one has a fault and no value. Raises LimitError."""
    documents = []
    position = 0
    if text[:4096].lstrip().startswith("{"):
        from k8slint.parsing.json_stream import leading_objects

        for start, position, built in leading_objects(text):
            documents.append(_filled(Document(start, position, is_json=True), built, text))
    alias_nodes = 0
    for start, end, fault in _parts(text, position):
        document = _read_yaml(text, start, end)
        if (alias_nodes := alias_nodes + document.alias_nodes) > MAX_ALIAS_NODES + len(text):
            raise too_many_aliases()
        if fault:
            document.faults.insert(0, fault)
        if document.value is not None or document.faults:
            documents.append(document)
    return documents


def _parts(text: str, start: int) -> Iterator[tuple[int, int, Fault | None]]:
    """The span of each part, and what is wrong with the separator before it."""
    fault = None
    for line_start in _separators(text, start):
        yield start, line_start, fault
        line_end = text.find("\n", line_start) + 1 or len(text)
        rest = text[line_start + 3 : line_end].strip()
        fault, start = None, line_end
        if rest and not rest.startswith("#"):
            message = "only a comment may follow `---` on its line. Give the separator a line of its own."
            fault = Fault("syntax", line_start, message)
            if text[line_start + 3].isspace():
                start = line_start + 3
    yield start, len(text), fault


def _separators(text: str, start: int) -> Iterator[int]:
    if text.startswith("---", start):
        yield start
    while start := text.find("\n---", start) + 1:
        yield start


def _read_yaml(text: str, start: int, end: int) -> Document:
    if text.startswith("\ufeff", start):
        start += 1
    document = Document(start, end)
    part = text[start:end]
    try:
        return _filled(document, build(part), text)
    except BrokenError as error:
        from k8slint.parsing.templates import is_template

        templated = is_template(part, error.offset)
        document.faults.append(Fault("template" if templated else "syntax", start + error.offset, error.message))
        return document


def _filled(document: Document, built: Built, text: str) -> Document:
    document.value, document.alias_nodes = built.value, built.alias_nodes
    if built.may_repeat_keys:
        document.faults += document.tree(text).duplicates
    if built.rest is not None:
        document.faults.append(Fault("dropped", document.start + built.rest, ""))
    return document
