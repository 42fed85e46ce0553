"""A release whose values are checked as they are written, and the experiments that confirm a suspicion."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit, Problem
from k8slint.kube.wording import quoted
from k8slint.parsing.source import Source
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.locations import at_line
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.helm.values import Assignment, is_from_flag, layer_documents, parse_assignments
from k8slint.sources.origins import FileOrigin, Written, documents_in, embedded_documents
from k8slint.sources.traced import Traced
from k8slint.sources.units import RenderError, Tools

DEFAULTS = -1
"""In place of a layer's number: the chart's own values.yaml."""


class ValuesDocument(NamedTuple):
    layer: int
    root: Written
    assignment: Assignment | None = None
    """If it is one. Then the root has the value that it would be in a file."""


class Key(NamedTuple):
    """As one document writes it."""

    document: ValuesDocument
    path: FieldPath

    @property
    def value(self) -> Any:
        return dig(self.document.root.value, *self.path)

    @property
    def written(self) -> Written:
        assignment = self.document.assignment
        return assignment.at if assignment else self.document.root.below(*self.path)

    def with_problem(self, problem: Problem) -> tuple[Written, Problem]:
        """The problem's path is the key's."""
        if assignment := self.document.assignment:
            return assignment.at, problem._replace(path=(), fix=None, on_key=False)
        return self.document.root, problem


class Release:
    def __init__(self, unit: HelmUnit, tools: Tools) -> None:
        """Raises RenderError if the chart cannot be read."""
        self.unit = unit
        self.tools = tools
        self.chart = unit.chart(tools)

    @cached_property
    def documents(self) -> list[ValuesDocument]:
        """Those that the user can edit, lowest first."""
        is_foreign = self.tools.remotes.is_foreign
        documents = []
        if not (self.chart.archive or is_foreign(self.chart.path("values.yaml"))):
            origins = self.tools.workspace.once(documents_in, self.chart.source("values.yaml"))
            documents += [ValuesDocument(DEFAULTS, Written.root_of(origin)) for origin in origins]
        for number, layer in enumerate(self.unit.layers):
            if not (isinstance(layer, str) and is_foreign(layer)):
                documents += (ValuesDocument(number, root) for root in layer_documents(self.tools.workspace, layer))
        for each in self.unit.assignments:
            for path, value in (
                () if is_from_flag(Traced(None, each.at)) else parse_assignments(each.text, is_typed=True)
            ):
                for step in reversed(path):
                    value = {step: value} if isinstance(step, str) else [value]
                documents.append(ValuesDocument(len(self.unit.layers), each.at.causing(value), each))
        return [document for document in documents if isinstance(document.root.value, dict)]

    @cached_property
    def all_keys(self) -> list[tuple[ValuesDocument, FieldPath, Any]]:
        """Every key and list item of every document, with its value."""
        return [(each, path, value) for each in self.documents for path, value in descendants(each.root.value)]

    def defaults(self, subchart: Chart | None = None) -> Any:
        origins = self.tools.workspace.once(documents_in, (subchart or self.chart).source("values.yaml"))
        return origins[0].document.value if origins else None

    def outcome(self, edits: Mapping[Key, Edit] = {}) -> str:
        """Helm's output or error after `set` and `rename` edits. An assignment that has an edit is left out."""
        dropped = [key.document.assignment for key in edits]
        unit = self.unit._replace(assignments=tuple(each for each in self.unit.assignments if each not in dropped))
        job = unit.job(self.tools, checks_schema=unit.checks_schema and not edits)
        files = dict(job.files)
        for layer in {key.document.layer for key in edits if not key.document.assignment}:
            own = (document for document in self.documents if document.layer == layer)
            text = "\n---\n".join(json.dumps(_edited(document, edits), ensure_ascii=False) for document in own)
            files["chart/values.yaml" if layer == DEFAULTS else f"values-{layer}.yaml"] = text.encode(errors="replace")
        try:
            return self.tools.run(job._replace(files=files))
        except RenderError as error:
            if error.status != 1:
                raise
            return error.message if edits or not unit.checks_schema else self._without_schema()

    def _without_schema(self) -> str:
        return Release(self.unit._replace(checks_schema=False), self.tools).outcome()

    def repeated_keys(self) -> Iterator[tuple[Written, Problem]]:
        """In files and strings. A mapping inside an object is checked with that object."""
        for document in self.documents:
            root, layer = document.root, self.unit.layers[document.layer : document.layer + 1]
            if layer and isinstance(layer[0], Written):
                strings = embedded_documents(layer[0].text())
                origin = next((each for each in strings if each.document.value is root.value), None)
            else:
                origin = root.origin if isinstance(root.origin, FileOrigin) and not document.assignment else None
            for error in origin.document.errors if origin else ():
                assert origin
                if error.earlier is None or block_at(origin.source, error.earlier) == block_at(
                    origin.source, error.offset
                ):
                    continue
                message = (
                    f"{quoted(error.message)} is given twice. Helm silently drops the first, and all that is in it."
                )
                problem = Problem("duplicate-key", error.path, f"{message} Merge the two.", on_key=True)
                yield at_line(self.chart, origin.locate_error(error)) if origin is root.origin else root, problem


def descendants(top: Any) -> list[tuple[FieldPath, Any]]:
    """Level by level."""
    found: list[tuple[FieldPath, Any]] = [((), top)]
    for path, value in found:
        if type(value) is dict:
            found += [((*path, key), child) for key, child in value.items()]
        elif type(value) is list:
            found += [((*path, index), child) for index, child in enumerate(value)]
    return found[1:]


def block_at(source: Source, offset: int) -> str:
    """The text of the key that starts here, with all that is under it."""
    column = source.position(offset)[1]
    below = rf"\n(?: {{{column},}}.*| {{{column - 1}}}- .*|[ \t]*(?:#.*)?(?=\r?\n))"
    block = re.compile(rf".*(?:{below})*").match(re.sub(r"\r(?!\n)", "\n", source.text), offset)
    return re.sub(r"(?m)^\s*#.*\n?", "", block[0]).strip() if block else ""


def _edited(document: ValuesDocument, edits: Mapping[Key, Edit]) -> Any:
    copy = json.loads(json.dumps(document.root.value))  # The uses of an anchor become values of their own.
    for key, edit in edits.items():
        if key.document == document:
            parent, step = dig(copy, *key.path[:-1]), key.path[-1]
            if edit.action == "rename":
                parent[edit.value] = parent.pop(step)
            else:
                parent[step] = edit.value
    return copy
