"""Settles which of the fixes asked for can be made, and works out each file's new text. Nothing is written."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from k8slint.config.settings import Settings, display_path
from k8slint.engine.inventory import Inventory
from k8slint.engine.loading import Entry
from k8slint.errors import K8slintError
from k8slint.fixes.editing import Claims, edit_document, edit_embedded, spliced, target
from k8slint.fixes.intent import CannotFixError
from k8slint.fixes.layout import Layout
from k8slint.fixes.splices import Splice
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Edit, Fix
from k8slint.parsing.documents import read_documents
from k8slint.parsing.encoding import decode, decode_exactly, encode_like
from k8slint.parsing.source import read_bytes

Request = tuple[Entry, Fix]


class Change(NamedTuple):
    file: str
    before: bytes
    after: bytes


class Refusal(NamedTuple):
    entry: Entry
    fix: Fix
    reason: str
    """A clause, to follow "Not fixed: "."""


class Plan(NamedTuple):
    changes: list[Change]
    made: list[Request]
    refused: list[Refusal]


class _Step(NamedTuple):
    """One edit of a fix, at its path in the file."""

    request: int
    file: str
    document_start: int
    within: FieldPath | None
    edit: Edit


class _File:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.data = data
        self.text = decode(data)
        self.exact_text = decode_exactly(data)
        self.documents = {document.start: document for document in read_documents(self.text)}


def plan_fixes(requests: Iterable[Request], inventory: Inventory, settings: Settings) -> Plan:
    """A fix is made whole or not at all. Where objects share text, each of them must ask for the same edit."""
    planner = _Planner(list(requests))
    changes = planner.changes()
    made = [request for index, request in enumerate(planner.requests) if index not in planner.reasons]
    refused = [Refusal(*planner.requests[index], reason) for index, reason in sorted(planner.reasons.items())]
    return Plan(changes, made, refused)


class _Planner:
    def __init__(self, requests: list[Request]) -> None:
        self.requests = requests
        self.reasons: dict[int, str] = {}
        self._files: dict[str, _File] = {}
        self._by_document: dict[tuple[str, int], list[_Step]] = defaultdict(list)
        self._claims = Claims()
        self._known: set[str] = set()
        self._texts: dict[tuple[str, int, frozenset[int]], str] = {}
        for index, (entry, fix) in enumerate(requests):
            try:
                self._admit([self._step(index, entry, edit) for edit in fix.edits])
            except (CannotFixError, K8slintError) as error:
                self.reasons[index] = str(error)

    def changes(self) -> list[Change]:
        """A fix that fails in one document is withdrawn from the others, so this goes on until none fails."""
        while True:
            refused = len(self.reasons)
            splices: dict[str, list[Splice]] = defaultdict(list)
            for (name, start), steps in self._by_document.items():
                if live := [step for step in steps if step.request not in self.reasons]:
                    splices[name] += self._edited(self._files[name], start, live)
            if len(self.reasons) == refused:
                changes = (_change(self._files[name], splices[name]) for name in sorted(splices))
                return [change for change in changes if change.after != change.before]

    def _step(self, request: int, entry: Entry, edit: Edit) -> _Step:
        site = entry.site(edit.path)
        if site is None or not site.path or (edit.action in ("rename", "remove") and site.path[-1] != edit.path[-1]):
            raise CannotFixError("the place that sets the field is not certain")
        name = display_path(os.path.realpath(site.file))
        if name not in self._files:
            file = _File(name, read_bytes(site.file))
            if any(source.name == site.file and source.text != file.text for source in entry.origin.sources()):
                raise CannotFixError("the file has changed since it was checked")
            self._files[name] = file
        if site.document_start not in self._files[name].documents:
            raise CannotFixError("the place that sets the field is not certain")
        return _Step(request, name, site.document_start, site.within, edit._replace(path=site.path))

    def _admit(self, steps: list[_Step]) -> None:
        """Of two fixes that differ about one field, the first wins."""
        fresh = [step for step in steps if repr(step[1:]) not in self._known]
        reach = [(step.file, step.document_start, *(step.within or ()), *step.edit.path) for step in fresh]
        if any(map(self._claims.touches, reach)):
            raise CannotFixError("another fix changes the same field")
        for path in reach:
            self._claims.add(path)
        self._known.update(repr(step[1:]) for step in fresh)
        for step in steps:
            self._by_document[step.file, step.document_start].append(step)

    def _edited(self, file: _File, start: int, steps: list[_Step]) -> list[Splice]:
        document = file.documents[start]
        key = (file.name, start, frozenset(step.request for step in steps))
        if key not in self._texts:
            layout = Layout(file.exact_text[start : document.end], is_json=document.is_json)
            try:
                self._texts[key] = _apply(layout, steps)
            except CannotFixError as error:
                self._refuse_culprits(layout, _inseparable(layout, steps), error)
                return []
        return [Splice(start, document.end, self._texts[key])]

    def _refuse_culprits(self, layout: Layout, groups: list[list[_Step]], error: CannotFixError) -> None:
        """Halves the groups, which fail together, until those that fail alone are found."""
        halves = (groups[: len(groups) // 2], groups[len(groups) // 2 :]) if len(groups) > 1 else ()
        refused = len(self.reasons)
        for half in halves:
            try:
                _apply(layout, [step for group in half for step in group])
            except CannotFixError as narrower:
                self._refuse_culprits(layout, half, narrower)
        if len(self.reasons) == refused:
            self.reasons |= {step.request: str(error) for step in groups[-1]}


def _apply(layout: Layout, steps: Sequence[_Step]) -> str:
    edits: dict[FieldPath | None, dict[str, Edit]] = defaultdict(dict)
    for step in steps:
        edits[step.within][repr(step.edit)] = step.edit
    for within, inner in edits.items():
        if within:
            layout = Layout(edit_embedded(layout, within, list(inner.values())), is_json=layout.is_json)
    return edit_document(layout, list(edits[None].values())) if None in edits else layout.text


def _inseparable(layout: Layout, steps: list[_Step]) -> list[list[_Step]]:
    """The steps of each fix. Fixes that reach the same text through an anchor stand or fall together."""
    by_request: dict[int, list[_Step]] = defaultdict(list)
    for step in steps:
        by_request[step.request].append(step)
    groups: dict[object, list[_Step]] = defaultdict(list)
    for own in by_request.values():
        groups[tuple(repr(step[1:]) if step.within else target(step.edit, layout) for step in own)] += own
    return list(groups.values())


def _change(file: _File, splices: list[Splice]) -> Change:
    return Change(file.name, file.data, encode_like(spliced(file.exact_text, splices), file.data))
