"""From a place in a file to the fields that it ends up in. It is `Entry.locate`, run backwards."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.engine.inventory import Entry, Environment, Render, start_tracing
from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig
from k8slint.lsp.analysis import Analysis
from k8slint.parsing.nodes import Node
from k8slint.parsing.source import Source
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.helm.trace.blame import as_text
from k8slint.sources.helm.values import layer_documents
from k8slint.sources.origins import INSIDE, FileOrigin, Location, Written, documents_at, documents_in


class Field(NamedTuple):
    """A key with its value, or an item of a list, as it is written in a file."""

    at: Written
    location: Location
    """That of its value."""
    key_line: int

    def is_at(self, location: Location) -> bool:
        own = self.location
        if location.file != own.file or location.line not in (own.line, self.key_line):
            return False
        # In flow style, one line holds many fields.
        is_flow = (
            own.excerpt and self.is_scalar and any(mark in own.excerpt.text[: own.excerpt.column] for mark in "{[")
        )
        return not (is_flow and location.excerpt and own.excerpt) or location.excerpt.column == own.excerpt.column

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.at.value, (dict, list))


class Landing(NamedTuple):
    environment: Environment
    entry: Entry
    path: FieldPath
    location: Location


class Use(NamedTuple):
    """Of a field, as a value of one release."""

    environment: Environment
    render: Render
    key: FieldPath
    winner: Location | None
    """What a later layer puts in its place."""


def field_at(source: Source, offset: int) -> Field | None:
    for origin in documents_in(source):
        document = origin.document
        is_here = document.value is not None and document.start <= offset <= document.end
        if is_here and (path := _path_at(source, source.tree(document).root, offset)):
            at = Written.root_of(origin).below(*path)
            return Field(at, at.locate(), at.locate(on_key=True).line or 0)
    return None


def _path_at(source: Source, node: Node, offset: int) -> FieldPath:
    for step, child in node.children.items():
        key = node.keys.get(step)
        if key and key.start <= offset <= key.end:
            return (step,)
        if child.start <= offset <= child.end and child is not node:
            inner = _path_in_block(source, child, offset) if child.style == "|" else _path_at(source, child, offset)
            if inner or child.kind == "scalar":
                return (step, *inner)
    return ()


def _path_in_block(source: Source, block: Node, offset: int) -> FieldPath:
    """An Application's `values` and an inline patch are YAML in a string."""
    inner = Source("", block.text)
    line, column = source.position(offset)
    inner_line = line - source.position(block.start)[0]
    if not 0 < inner_line <= block.text.count("\n") + 1:
        return ()
    indent = len(source.line(line)) - len(inner.line(inner_line))
    field = field_at(inner, inner.offset(inner_line, max(1, column - indent)))
    return (f"{INSIDE}0", *field.at.path) if field else ()


def scalars_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, (dict, list)):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars_in(child, (*path, step))
    elif value is not None:
        yield path, value


def landings(analysis: Analysis, file: str, field: Field) -> list[Landing]:
    """Only a field that holds the value's text is located, since each takes some work."""
    text = as_text(field.at.value) if field.is_scalar and field.at.value is not None else ""
    candidates = [
        (environment, entry, path)
        for environment, entry in (analysis.entries(file) if text else ())
        for path, value in scalars_in(entry.obj and entry.obj.raw)
        if text in as_text(value) or "{{" in text or "${" in text
    ]
    start_tracing(entry for _, entry, _ in candidates)
    found = []
    for environment, entry, path in candidates:
        analysis.session.executor.check_cancelled()
        location = entry.locate(path)
        parts = (Location(each.file, each.line) for each in location.related if "goes into" in each.message)
        if any(map(field.is_at, (location, *parts))):
            found.append(Landing(environment, entry, path, location))
    return found


def uses(analysis: Analysis, file: str, field: Field) -> Iterator[Use]:
    """The releases that are given the field as a value."""
    view, path = analysis.view(file), field.at.path
    for environment in view.environments:
        fed = {entry.render for entry in environment.entries}
        for render in environment.renders:
            if (render in fed or file in render.inputs) and not render.error:
                for unit in _releases_in(render):
                    defaults = documents_at(
                        render.tools.workspace, render.tools.workspace.join(unit.folder, "values.yaml")
                    )
                    layers = (root for layer in unit.layers for root in layer_documents(render.tools.workspace, layer))
                    written = (
                        (root.below(*path[depth:]), path[depth:])
                        for root in (*defaults, *layers)
                        for depth in range(len(path))
                    )
                    if key := next((key for at, key in written if at.exists and field.is_at(at.locate())), None):
                        yield Use(environment, render, key, _winner(unit, render, key, field))


def _releases_in(render: Render) -> list[HelmUnit]:
    units = (render.unit, *(unit for unit, _ in render.rendered.parts))
    return [unit for unit in units if isinstance(unit, HelmUnit)]


def _winner(unit: HelmUnit, render: Render, key: FieldPath, field: Field) -> Location | None:
    root = unit.values(render.tools).root
    value = next(filter(None, (root.get(*key[:depth]) for depth in range(len(key), -1, -1))))
    location = value.at.locate() if value.at and field.is_scalar else None
    return None if location is None or field.is_at(location) else location


def patched(analysis: Analysis, file: str, field: Field) -> Iterator[tuple[Environment, Location]]:
    """Where an overlay sets the field of this object anew."""
    document = field.at.origin
    assert isinstance(document, FileOrigin)
    written, kind_line = document.document.value, document.locate(("kind",))
    for environment, entry in analysis.entries(file) if field.is_scalar else ():
        obj = entry.obj
        if not obj or isinstance(entry.origin, FileOrigin) or obj.kind != dig(written, "kind"):
            continue
        name = str(dig(written, "metadata", "name"))
        if name == obj.name or (name in obj.name and entry.locate(("kind",))[:2] == kind_line[:2]):
            path = _same_field(written, obj.raw, field.at.path)
            if path and dig(obj.raw, *path) != field.at.value and not field.is_at(location := entry.locate(path)):
                yield environment, location


def _same_field(written: Any, built: Any, path: FieldPath) -> FieldPath:
    """A patch may have moved the items of a list, so they go by name."""
    found: list[str | int] = []
    for step in path:
        written = dig(written, step)
        if isinstance(built, list) and (name := dig(written, "name")):
            names = [dig(item, "name") for item in built]
            if name not in names:
                return ()
            step = names.index(name)
        found.append(step)
        built = dig(built, step)
    return tuple(found)
