"""Tries fixes on each render that an edited file feeds, with the new text in place of the old.

A values key or a base can reach more objects than the one that asked, and a template can do anything with a
value. Only rendering again shows that the objects change exactly as meant, in every environment.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Inventory, Render
from k8slint.engine.session import Session
from k8slint.fixes.drafts import Drafts, Request, culprits
from k8slint.fixes.intent import CannotFixError, differences, with_edits
from k8slint.hints import Any
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit
from k8slint.workspace.views import Buffers

_PEM_OR_BCRYPT = ("-----BEGIN", "LS0tLS1CRUdJTi", "$2a$", "JDJhJD")


class Rehearsal:
    def __init__(
        self, requests: Sequence[Request], drafts: Drafts, inventory: Inventory, session: Session, settings: Settings
    ) -> None:
        self._requests = requests
        self._drafts = drafts
        self._session = session
        self._settings = settings._replace(only_environments=())
        self._checked = {render.name: render for render in inventory.renders()}
        self._readers: dict[str, list[Render]] = defaultdict(list)
        for render in self._checked.values():
            for file in render.inputs:
                self._readers[render.tools.workspace.resolve(file)].append(render)
        # Outside a repository, deployers are looked for only under the paths that are given.
        is_loose = any(each.name for each in inventory.environments) and not settings.workspace.repository()
        self._searched = inventory.paths if is_loose else ()
        self._passed: set[frozenset[int]] = set()
        self._before: dict[tuple[str, ...], dict[str, Render]] = {}

    def failing(self, chosen: set[int]) -> dict[int, str]:
        """The fixes after which some render does not give just what was meant, with the reasons."""
        rendered = {number for number in chosen if self._readers.keys() & self._files([number])}
        if not rendered:
            return {}
        files = self._files(rendered)
        # A chart is named too, since a values file that --values gives it leads nowhere by itself.
        charts = (
            render.unit.folder
            for file in files
            for render in self._readers.get(file, ())
            if render.name.startswith("helm ")
        )
        paths = tuple(sorted({*self._searched, *files, *(f"{chart}/Chart.yaml" for chart in charts)}))
        return culprits(self._drafts.grouped(rendered), partial(self._try, paths))

    def _files(self, numbers: Collection[int]) -> set[str]:
        return {step.file for number in numbers for step in self._drafts.steps[number]}

    def _try(self, paths: tuple[str, ...], numbers: set[int]) -> None:
        if frozenset(numbers) in self._passed:
            return
        if paths not in self._before:
            self._before[paths] = self._load(paths, {})
        after = self._load(paths, {change.file: change.after for change in self._drafts.changes(numbers)})
        edits: dict[tuple[str, int], list[Edit]] = defaultdict(list)
        for entry, fix in (self._requests[number] for number in sorted(numbers)):
            if entry.render and entry.obj:
                edits[entry.render.name, _objects(entry.render).index(entry.obj)] += fix.edits
        mends_values = {self._requests[number][0].render for number in numbers if not self._requests[number][0].obj}
        meant_to_change = {each.name for render in mends_values if render for each in render.lineage()}
        is_safe = all(self._requests[number][1].safe for number in numbers)
        for name, old in self._before[paths].items():
            # A plain mistake in a shared base is one in every overlay. No environment is changed unasked, though.
            if old.error or (name not in self._checked and is_safe and not old.request.environment):
                continue
            if name not in after or after[name].error:
                raise CannotFixError(f"`{name}` would fail")
            if name not in meant_to_change:
                self._compare(old, after[name], edits, after)
            elif rule := next(iter(self._errors(after[name]) - self._errors(old)), None):
                raise CannotFixError(f"`{name}` would then have an error ({rule})")
        self._passed.add(frozenset(numbers))

    def _errors(self, render: Render) -> Counter[str]:
        """A fix of a release's values is meant to change its objects, in ways that only the templates know."""
        rules = (problem.rule for entry in render.entries for problem in entry.problems)
        return Counter(rule for rule in rules if self._settings.catalogue.rules[rule].severity == "error")

    def _compare(
        self, old: Render, new: Render, edits: Mapping[tuple[str, int], list[Edit]], after: Mapping[str, Render]
    ) -> None:
        before, now = _objects(old), _objects(new)
        if len(now) != len(before):
            raise CannotFixError(f"`{old.name}` would give other objects")
        for index, (obj, changed) in enumerate(zip(before, now, strict=True)):
            own = edits.get((old.name, index), [])
            expected = with_edits(obj.raw, [_as_quoted(edit, changed.raw) for edit in own]) if own else obj.raw
            surprises = [path for path in differences(expected, changed.raw) if not _is_made_afresh(obj, path)]
            # What only carries values to another render is judged by what that render gives.
            if not surprises or (not own and any(changed in render.request.carriers for render in after.values())):
                continue
            if old.name not in self._checked:
                raise CannotFixError(f"`{old.name}` reads the file too, and was not checked in this run")
            outcome = f"not give {obj} just that change" if own else f"also change {obj}"
            raise CannotFixError(f"`{old.name}` would {outcome}")

    def _load(self, paths: Sequence[str], texts: Mapping[str, bytes]) -> dict[str, Render]:
        settings = self._settings._replace(workspace=Buffers(self._settings.workspace, texts))
        return {render.name: render for render in self._session.load(paths, settings).renders()}


def _objects(render: Render) -> list[KubeObject]:
    return [entry.obj for entry in render.entries if entry.obj]


def _is_made_afresh(obj: KubeObject, path: FieldPath) -> bool:
    """A checksum annotation follows the object that it covers, and a chart makes new keys and hashes in each render."""
    if "checksum" in str(path[-1]) or path[-1] == "caBundle":
        return True
    return obj.key == "Secret" and str(dig(obj.raw, *path)).startswith(_PEM_OR_BCRYPT)


def _as_quoted(edit: Edit, rendered: Any) -> Edit:
    """Only the file knows the text that gets the quotes, so any string will do."""
    value = dig(rendered, *edit.path)
    return edit._replace(action="set", value=value) if edit.action == "quote" and isinstance(value, str) else edit
