"""The new texts of the files, for any choice among the fixes asked for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Entry
from k8slint.errors import K8slintError
from k8slint.fixes.editing import edit_document, edit_embedded, target
from k8slint.fixes.intent import CannotFixError, Claims
from k8slint.fixes.layout import DocumentText
from k8slint.fixes.splices import Splice, spliced
from k8slint.hints import NamedTuple
from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Edit, Fix
from k8slint.parsing.documents import read_documents
from k8slint.parsing.encoding import decode, decode_exactly, encode_like
from k8slint.workspace.base import Workspace
from k8slint.workspace.write import write_file

Request = tuple[Entry, Fix]

_UNCERTAIN = "the place that sets the field is not certain"


class FileChange(NamedTuple):
    file: str
    """With links resolved."""
    before: bytes
    after: bytes


def save_all(changes: Iterable[FileChange], workspace: Workspace) -> dict[str, str]:
    """A file that cannot be written does not stop the others. Returns the trouble with each such file."""
    troubles = {}
    for change in changes:
        try:
            write_file(workspace, change.file, change.after, replaces=change.before)
        except K8slintError as error:
            troubles[change.file] = str(error)
    return troubles


class Step(NamedTuple):
    """One edit of a fix, at its path in the file."""

    file: str
    document_start: int
    within: FieldPath | None
    edit: Edit

    @property
    def document(self) -> tuple[str, int]:
        return self.file, self.document_start


class _File:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.text = decode(data)
        self.exact_text = decode_exactly(data)
        self.documents = {document.start: document for document in read_documents(self.text)}

    def layout(self, start: int) -> DocumentText:
        document = self.documents[start]
        return DocumentText(self.exact_text[start : document.end], is_json=document.is_json)


class Drafts:
    """A fix goes by its index among the requests."""

    def __init__(self, requests: Sequence[Request], settings: Settings, overriding: Collection[int] = ()) -> None:
        """The fixes in `overriding` go into the last values or patch, and leave the layers below as they are."""
        self.steps: dict[int, list[Step]] = {}
        self.unplaced: dict[int, str] = {}
        """Why the other fixes have no steps."""
        self._settings = settings
        self._files: dict[str, _File] = {}
        self._real_names: dict[str, str] = {}
        self._edited: dict[tuple[str, int, frozenset[int]], str] = {}
        claims, known = Claims(), set[str]()
        for number, (entry, fix) in enumerate(requests):
            try:
                steps = [self._step(entry, edit, overrides=number in overriding) for edit in fix.edits]
                _claim([step for step in steps if repr(step) not in known], claims)
            except (CannotFixError, K8slintError) as error:
                self.unplaced[number] = str(error)
            else:
                self.steps[number] = steps
                known.update(map(repr, steps))

    def failing(self, chosen: Collection[int]) -> dict[int, str]:
        """The fixes that some document cannot take, with the reasons."""
        reasons: dict[int, str] = {}
        for (name, start), numbers in self._by_document(chosen).items():
            layout = self._files[name].layout(start)
            groups = self.grouped(numbers, partial(_text_reached, layout, (name, start)))
            reasons |= culprits(groups, partial(self._document, name, start, layout=layout))
        return reasons

    def changes(self, chosen: Collection[int]) -> list[FileChange]:
        """Raises CannotFixError if any of the chosen is failing."""
        splices: dict[str, list[Splice]] = defaultdict(list)
        for (name, start), numbers in self._by_document(chosen).items():
            end = self._files[name].documents[start].end
            splices[name].append(Splice(start, end, self._document(name, start, numbers)))
        changes = []
        for name in sorted(splices):
            file = self._files[name]
            changes.append(FileChange(name, file.data, encode_like(spliced(file.exact_text, splices[name]), file.data)))
        return [change for change in changes if change.after != change.before]

    def grouped(self, numbers: Iterable[int], key: Callable[[Step], Hashable] = repr) -> list[list[int]]:
        """Fixes that come to the same edits of the same text belong together."""
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for number in sorted(numbers):
            groups[tuple(map(key, self.steps[number]))].append(number)
        return list(groups.values())

    def _step(self, entry: Entry, edit: Edit, *, overrides: bool) -> Step:
        found = entry.edit_target(edit.path)
        if found and overrides:
            found = found.outermost()
        if found is None or not found.allows(edit):
            raise CannotFixError(_UNCERTAIN)
        name = self._real_names.get(found.file) or self._read(found.file, entry)
        if found.document_start not in self._files[name].documents:
            raise CannotFixError(_UNCERTAIN)
        return Step(name, found.document_start, found.within, edit._replace(path=found.path))

    def _read(self, path: str, entry: Entry) -> str:
        """Returns the file's name with links resolved."""
        if self._settings.exclude.match(path):
            raise CannotFixError("the file that sets the field is excluded")
        name = self._settings.workspace.resolve(path)
        file = _File(self._settings.workspace.read(path))
        if (checked := entry.source(path)) and checked.text != file.text:
            raise CannotFixError("the file has changed since it was checked")
        self._real_names[path], self._files[name] = name, file
        return name

    def _by_document(self, chosen: Collection[int]) -> dict[tuple[str, int], set[int]]:
        numbers: dict[tuple[str, int], set[int]] = defaultdict(set)
        for number in sorted(chosen):
            for step in self.steps[number]:
                numbers[step.document].add(number)
        return numbers

    def _document(self, name: str, start: int, numbers: set[int], layout: DocumentText | None = None) -> str:
        key = (name, start, frozenset(numbers))
        if key not in self._edited:
            steps = (step for number in sorted(numbers) for step in self.steps[number])
            own_steps = [step for step in steps if step.document == (name, start)]
            self._edited[key] = _apply(layout or self._files[name].layout(start), own_steps)
        return self._edited[key]


def _claim(steps: list[Step], claims: Claims) -> None:
    """Of two fixes that differ about one field, the first wins."""
    paths = [(*step.document, *(step.within or ()), *step.edit.path) for step in steps]
    if any(map(claims.touches, paths)):
        raise CannotFixError("another fix changes the same field")
    for path in paths:
        claims.add(path)


def _text_reached(layout: DocumentText, document: tuple[str, int], step: Step) -> Hashable:
    return target(step.edit, layout) if step.document == document and not step.within else repr(step)


def _apply(layout: DocumentText, steps: Sequence[Step]) -> str:
    edits: dict[FieldPath | None, dict[str, Edit]] = defaultdict(dict)
    for step in steps:
        edits[step.within][repr(step.edit)] = step.edit
    for within, inner in edits.items():
        if within:
            layout = DocumentText(edit_embedded(layout, within, list(inner.values())), is_json=layout.is_json)
    return edit_document(layout, list(edits[None].values())) if None in edits else layout.text


Trial = Callable[[set[int]], object]
"""Takes fixes by their numbers, and raises CannotFixError if they cannot be made together."""


def culprits(groups: Sequence[Iterable[int]], trial: Trial) -> dict[int, str]:
    """The reason for each fix to give up, or nothing if all can be made. A group stands or falls as one."""
    try:
        trial({number for group in groups for number in group})
    except CannotFixError as error:
        found = {}
        if middle := len(groups) // 2:
            found = culprits(groups[:middle], trial) | culprits(groups[middle:], trial)
        # Where each half works alone, some fix has to yield.
        return found or dict.fromkeys(groups[-1], str(error))
    return {}
