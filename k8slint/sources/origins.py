"""From a path in a document to the location that a person has to edit."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache, partial

from k8slint.errors import K8slintError
from k8slint.hints import Any, NamedTuple, Protocol
from k8slint.kube.paths import FieldPath, dig, holds
from k8slint.kube.problems import Edit
from k8slint.parsing.documents import Document, read_documents
from k8slint.parsing.errors import ParseError
from k8slint.parsing.nodes import Node
from k8slint.parsing.source import Source
from k8slint.results import Excerpt, Related
from k8slint.workspace.views import Snapshot

STDIN = "<stdin>"
INSIDE = "\0"
"""A step of a path that enters a string, to go on in the YAML that it holds. The document's number follows it."""


class Location(NamedTuple):
    file: str
    line: int | None = None
    """None where it is not known. Never a line of rendered text."""
    excerpt: Excerpt | None = None
    related: tuple[Related, ...] = ()
    hint: str = ""
    """A sentence for the end of the message, such as the values key that would supply a field."""
    is_foreign: bool = False
    """The field itself stands in somebody else's chart or base, and this is only the line that asks for that."""

    def as_related(self, label: str) -> Related:
        """Names where the field itself stands, even in somebody else's file."""
        place = self.related[0] if self.is_foreign else self
        return Related(place.file, place.line, label)

    def with_related(self, other: Location, label: str) -> Location:
        return self._replace(related=(*self.related, Related(other.file, other.line, label)))


class EditTarget(NamedTuple):
    """Where a fix can edit a field, or add it: a path in a YAML document of a file."""

    file: str
    document_start: int
    path: FieldPath
    within: FieldPath | None = None
    """For an inline patch: the path of the block scalar that holds the YAML in which `path` starts."""
    owns_key: bool = True
    """False where only the value is set here, so that to rename or remove the key would do something else."""
    keeps_quotes: bool = True
    """False where a template prints the value bare, however it is written."""
    override: Written | None = None
    """The same field in the last values or patch that is laid over this place, which may not have it yet."""

    def outermost(self) -> EditTarget:
        above = self.override and self.override.edit_target(owns_key=False)
        return above.outermost() if above else self

    def allows(self, edit: Edit) -> bool:
        if edit.action in ("rename", "remove"):
            return self.owns_key and self.path[-1:] == edit.path[-1:]
        return bool(self.path) and (edit.action != "quote" or self.keeps_quotes)


class Origin(Protocol):
    """Where one document came from."""

    @property
    def name(self) -> str:
        """The file, or the folder of the chart or overlay, with `/` at its end."""

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        """A path that does not exist leads to its nearest parent that does."""

    def locate_error(self, error: ParseError) -> Location: ...

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        """None where what sets the field is not certain, or cannot be written."""


class FileOrigin(NamedTuple):
    """A document that is read as it is written."""

    source: Source
    document: Document

    @property
    def name(self) -> str:
        return self.source.name

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        outer, inner = split_inside(path)
        node, key, depth = self.source.tree(self.document).follow(outer)
        # In any other style, the string's lines are not the file's.
        if inner and depth == len(outer) and node.style == "|" and (embedded := embedded_at(node.text, inner[0])):
            return self._in_block(node, embedded.locate(inner[1:], on_key=on_key))
        is_written_value = depth == len(outer) and node.kind == "scalar" and node.end > node.start
        shown = key if key and ((on_key and not inner) or not is_written_value) else node
        return location_at(self.source, shown.start, shown.end - shown.start)

    def locate_error(self, error: ParseError) -> Location:
        location = location_at(self.source, error.offset, len(error.message) if error.kind == "duplicate" else 1)
        if error.earlier is None:
            return location
        return location.with_related(location_at(self.source, error.earlier, 1), "first given")

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        outer, inner = split_inside(path)
        if not inner:
            return None if self.name == STDIN else EditTarget(self.name, self.document.start, path)
        is_plain = (
            len(embedded_documents(str(dig(self.document.value, *outer)))) == 1 and not split_inside(inner[1:])[1]
        )
        return EditTarget(self.name, self.document.start, inner[1:], within=outer) if is_plain else None

    def _in_block(self, block: Node, inner: Location) -> Location:
        assert inner.line
        assert inner.excerpt
        line = self.source.position(self.source.text.index("|", block.start))[0] + inner.line
        indent = len(self.source.line(line)) - len(inner.excerpt.text)
        return location_at(self.source, self.source.offset(line, indent + inner.excerpt.column), inner.excerpt.width)


class PipedOrigin(NamedTuple):
    """Piped output of `helm template`. The template is known, but its line is not."""

    name: str
    piped: FileOrigin

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        return self._in_template(self.piped.locate(path, on_key=on_key))

    def locate_error(self, error: ParseError) -> Location:
        return self._in_template(self.piped.locate_error(error))

    def edit_target(self, path: FieldPath) -> None:
        return None

    def _in_template(self, piped: Location) -> Location:
        return Location(
            self.name, None, piped.excerpt, (Related(piped.file, piped.line, "as rendered"), *piped.related)
        )


class Written:
    """A value, and its path in a document. The document may itself be rendered."""

    __slots__ = ("exists", "is_editable", "origin", "path", "value")

    def __init__(
        self, origin: Origin, value: Any, path: FieldPath = (), *, exists: bool = True, is_editable: bool = True
    ) -> None:
        self.origin = origin
        self.value = value
        self.path = path
        self.exists = exists
        """Whether a key or an item is written there, even with no value."""
        self.is_editable = is_editable
        """False where an edit here would not carry over as it is."""

    @classmethod
    def root_of(cls, origin: FileOrigin) -> Written:
        return cls(origin, origin.document.value)

    @property
    def document(self) -> tuple[Origin, FieldPath]:
        """Tells apart the documents of a file, and those inside its strings."""
        depth = max((depth for depth, step in enumerate(self.path, 1) if is_inside(step)), default=0)
        return self.origin, self.path[:depth]

    def below(self, *steps: str | int) -> Written:
        value, exists = self.value, self.exists
        for step in steps:
            if is_inside(step):
                embedded = embedded_at(value, step)
                value, exists = embedded and embedded.document.value, embedded is not None
            else:
                value, exists = dig(value, step), holds(value, step)
        return Written(self.origin, value, (*self.path, *steps), exists=exists, is_editable=self.is_editable)

    def text(self, *steps: str | int) -> str:
        """Empty unless a string stands there."""
        value = dig(self.value, *steps)
        return value if isinstance(value, str) else ""

    def items(self, *steps: str | int) -> list[Written]:
        return [self.below(*steps, index) for index in range(len(sequence(dig(self.value, *steps))))]

    def entries(self, *steps: str | int) -> dict[str, Written]:
        return {key: self.below(*steps, key) for key in mapping(dig(self.value, *steps))}

    def inside(self) -> list[Written]:
        """The YAML documents that a string holds."""
        return [self.below(f"{INSIDE}{number}") for number in range(len(embedded_documents(self.text())))]

    def causing(self, value: Any) -> Written:
        """This as the cause of another value: the line to edit, but not by copying a new value into it."""
        return Written(self.origin, value, self.path, is_editable=False)

    def locate(self, *, on_key: bool = False) -> Location:
        return self.origin.locate(self.path, on_key=on_key)

    def edit_target(self, rest: FieldPath = (), *, owns_key: bool = True) -> EditTarget | None:
        target = self.origin.edit_target((*self.path, *rest)) if self.is_editable else None
        return target and target._replace(owns_key=owns_key and target.owns_key)


class LineOrigin(NamedTuple):
    """Gives one location for any path. Finding it may take a render, so that waits until it is asked for."""

    name: str
    find: Callable[[bool], Location]

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        return self.find(on_key)

    def locate_error(self, error: ParseError) -> Location:
        return self.find(True)

    def edit_target(self, path: FieldPath) -> None:
        return None


class AssembledOrigin:
    """A document that is put together from parts of others. `parts` has what is written for each path, and below."""

    def __init__(self, name: str, parts: Callable[[FieldPath], Written]) -> None:
        self.name = name
        self._parts = parts

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        return self._parts(path).locate(on_key=on_key)

    def locate_error(self, error: ParseError) -> Location:
        return self.locate(error.path, on_key=True)

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        return self._parts(path).edit_target()


def is_inside(step: str | int) -> bool:
    return isinstance(step, str) and step.startswith(INSIDE) and step[1:].isdecimal()


@lru_cache(maxsize=256)
def split_inside(path: FieldPath) -> tuple[FieldPath, FieldPath]:
    """The path to the first string that it enters, and the rest."""
    for depth, step in enumerate(path):
        if is_inside(step):
            return path[:depth], path[depth:]
    return path, ()


def embedded_at(text: Any, step: str | int) -> FileOrigin | None:
    documents = embedded_documents(text) if isinstance(text, str) else []
    number = int(str(step)[1:])
    return documents[number] if number < len(documents) else None


@lru_cache(maxsize=256)
def embedded_documents(text: str) -> list[FileOrigin]:
    """An unquoted `{{ name }}` is not YAML, so it is then read as a word of the same length."""
    documents = documents_in(Source("", text))
    if "{{" in text and any(origin.document.is_broken for origin in documents):
        return documents_in(Source("", re.sub(r"\{\{[^{}\n]*\}\}", lambda action: "x" * len(action[0]), text)))
    return documents


def documents_in(source: Source) -> list[FileOrigin]:
    """For a file that steers a render. What is wrong with it is for Helm or Kustomize to report."""
    try:
        return [FileOrigin(source, document) for document in read_documents(source.text)]
    except K8slintError:
        return []


def documents_at(workspace: Snapshot, path: str) -> list[Written]:
    try:
        return [Written.root_of(origin) for origin in workspace.parsed(documents_in, workspace.source(path))]
    except K8slintError:
        return []


def syntax_errors(workspace: Snapshot, path: str) -> list[tuple[Written, str]]:
    """For a file that is an input of a render, and no manifest: each error's line, with its message."""
    origins = (top.origin for top in documents_at(workspace, path))
    return [
        (Written(LineOrigin(path, partial(_at_error, origin, error)), None), error.message)
        for origin in origins
        if isinstance(origin, FileOrigin)
        for error in origin.document.errors
        if error.kind == "syntax"
    ]


def _at_error(origin: Origin, error: ParseError, _on_key: bool) -> Location:
    return origin.locate_error(error)


def template_named_in(origin: FileOrigin) -> str | None:
    """The path in the `# Source:` comment that Helm writes above each document."""
    source, document = origin
    comment = re.compile(r"\s*# Source: ([^\r\n]+)").match(source.text, document.start, document.end)
    return comment[1].strip() if comment else None


def location_at(source: Source, offset: int, width: int) -> Location:
    line, column = source.position(offset)
    text = source.line(line)
    return Location(source.name, line, Excerpt(text, column, max(1, min(width, len(text.rstrip()) - column + 1))))


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
