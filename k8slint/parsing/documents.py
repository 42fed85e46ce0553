"""Splits text into documents as kubectl does: one JSON object after another, or by lines before YAML is parsed."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.parsing.common import UncommonError, outline, read_common
from k8slint.parsing.errors import (
    CHARACTERS_PER_FURTHER_NODE,
    MAX_ALIAS_NODES,
    MAX_DEPTH,
    MAX_NODES,
    BrokenError,
    ParseError,
    too_deep,
    too_dense,
    too_many_aliases,
)
from k8slint.parsing.nodes import NodeTree
from k8slint.parsing.scalars import as_sent

_NO_INDICATORS = bytes(range(256)).translate(None, b",:-[{?")


class Document:
    """One document. Its offsets, and those of its errors and nodes, are offsets in the whole text."""

    __slots__ = ("alias_nodes", "end", "errors", "is_common", "is_json", "start", "value")

    def __init__(self, start: int, end: int, *, is_json: bool = False) -> None:
        self.start = start
        self.end = end
        self.is_json = is_json
        self.is_common = False
        self.value: Any = None
        self.alias_nodes = 0
        self.errors: list[ParseError] = []

    @property
    def is_broken(self) -> bool:
        return self.value is None and bool(self.errors)

    def tree(self, text: str) -> NodeTree:
        """Parses the document again, for positions this time. `text` is the whole text."""
        if self.is_common:
            return NodeTree(outline(text[self.start : self.end], self.start), [])
        from k8slint.parsing.values import compose

        return compose(self.as_yaml(text), self.start)

    def as_yaml(self, text: str) -> str:
        """The document's part of `text`, in a form that libyaml reads with the same offsets."""
        part = text[self.start : self.end]
        if self.is_json:
            # YAML has no surrogate pairs, and allows fewer raw characters. The stand-ins are as long.
            part = re.sub(r"\\u[dD]", r"\\u0", re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", "_", part))
        return part


def read_documents(text: str) -> list[Document]:
    """Every document that is not empty. A broken one has an error and no value. Raises LimitError."""
    _check_density(text)
    documents = []
    position = 0
    if text[:4096].lstrip().startswith("{"):
        for document in leading_objects(text):
            documents.append(document)
            position = document.end
    alias_nodes = 0
    for start, end, error in _parts(text, position):
        document = _read_yaml(text, start, end)
        if (alias_nodes := alias_nodes + document.alias_nodes) > MAX_ALIAS_NODES + len(text):
            raise too_many_aliases()
        if error:
            document.errors.insert(0, error)
        if document.value is not None or document.errors:
            documents.append(document)
    return documents


def _check_density(text: str) -> None:
    """Before any value is built: three characters make a list, which takes a hundred times their memory."""
    left = MAX_NODES + len(text) // CHARACTERS_PER_FURTHER_NODE
    # Each indicator brings at most two nodes.
    if len(text) > left and 2 * len(text.encode("ascii", "ignore").translate(None, _NO_INDICATORS)) > left:
        from k8slint.parsing.events import count_nodes

        for start, end, _ in _parts(text, 0):
            if (left := left - count_nodes(text[start:end], left)) < 0:
                raise too_dense()


def _parts(text: str, start: int) -> Iterator[tuple[int, int, ParseError | None]]:
    """The span of each part, and what is wrong with the separator before it."""
    error = None
    for line_start in _separators(text, start):
        yield start, line_start, error
        line_end = text.find("\n", line_start) + 1 or len(text)
        rest = text[line_start + 3 : line_end].strip()
        error, start = None, line_end
        if rest and not rest.startswith("#"):
            message = "only a comment may follow `---` on its line. Give the separator a line of its own."
            error = ParseError("syntax", line_start, message)
            if text[line_start + 3].isspace():
                start = line_start + 3
    yield start, len(text), error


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
        document.value, document.is_common = read_common(part), True
    except UncommonError:
        from k8slint.parsing.values import build
    else:
        return document
    try:
        built = build(part)
    except BrokenError as error:
        templated = is_template(part, error.offset)
        document.errors.append(ParseError("template" if templated else "syntax", start + error.offset, error.message))
        return document
    document.value, document.alias_nodes = built.value, built.alias_nodes
    if built.may_repeat_keys:
        document.errors += document.tree(text).duplicates
    if built.rest is not None:
        document.errors.append(ParseError("dropped", document.start + built.rest, ""))
    return document


def leading_objects(text: str) -> Iterator[Document]:
    """Each JSON object, up to the first text that is not one."""
    repeats = False

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeats
        built = dict(pairs)
        repeats = repeats or len(built) < len(pairs)
        return built

    decoder = json.JSONDecoder(object_pairs_hook=mapping, parse_float=_number, parse_constant=_number)
    end = 0
    while (start := text.find("{", end)) >= 0 and not text[end:start].strip():
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError:
            return
        except RecursionError:
            raise too_deep() from None
        _check_depth(value)
        document = Document(start, end, is_json=True)
        document.value, document.errors = value, document.tree(text).duplicates if repeats else []
        yield document
        repeats = False


def _number(text: str) -> int | float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return as_sent(number)


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if type(node) is dict else node))
        level = [child for child in children if type(child) in (dict, list)]
        if not level:
            return
    raise too_deep()


# An action that is never closed takes the rest of its line, which is thus searched once, not from each opening.
_ACTION = r"(\{\{.*?\}\}|\{%.*?%\}|<%.*?%>|[%$]\{.*?\})|(?:\{[{%]|<%|[%$]\{).*"
_STAND_IN = "\0"
_CONTROL_LINE = rf"(?m)^[ \t]*{_STAND_IN}[ \t{_STAND_IN}]*\r?$"


def is_template(text: str, broken_at: int) -> bool:
    """Whether template syntax explains the break. Alert rules hold `{{ }}` too, but inside strings."""
    from k8slint.parsing.values import build

    line_start = text.rfind("\n", 0, broken_at) + 1
    if re.match(r"[ \t]*(?:\{\{|\{%|<%|%\{)", text[line_start : line_start + 500]):
        return True
    marked = re.sub(_ACTION, lambda action: _STAND_IN if action[1] else action[0], text)
    if marked == text or _STAND_IN in text:
        return False
    filled = re.sub(_CONTROL_LINE, "", marked).replace(_STAND_IN, "x")
    try:
        build(filled)
    except BrokenError as error:
        # Branches of a template need not add up to YAML, so getting further than before is enough.
        return filled.count("\n", 0, error.offset) > text.count("\n", 0, broken_at)
    return True
