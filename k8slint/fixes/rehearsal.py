"""Tries fixes on a temporary copy of each chart or overlay that reads an edited file.

A values key or a base can reach more objects than the one that asked, and a template can do anything with a
value. Only rendering again shows that the objects change exactly as meant.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from k8slint.config.settings import Settings, display_path
from k8slint.engine.inventory import Group, Inventory
from k8slint.engine.loading import LoadOptions
from k8slint.engine.rendering import run_renders
from k8slint.engine.tasks import Tally
from k8slint.fixes.culprits import culprits
from k8slint.fixes.drafts import Drafts, Request
from k8slint.fixes.intent import CannotFixError, differences, with_edits
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit
from k8slint.sources.discovery import discover
from k8slint.sources.renders import Render


class Rehearsal:
    def __init__(self, requests: Sequence[Request], drafts: Drafts, inventory: Inventory, settings: Settings) -> None:
        self._requests = requests
        self._drafts = drafts
        self._settings = settings
        # A round on unsaved texts edits only plain files.
        self._groups = [] if settings.unsaved else inventory.groups
        self._passed: set[tuple[str, frozenset[int]]] = set()
        self._noise: dict[str, set[FieldPath]] = {}

    def untestable(self, chosen: set[int]) -> dict[int, str]:
        """The unsafe fixes that an overlay asks for in a base that it shares with one that was not rendered."""
        folders = {id(entry): group.render.folder for group in self._groups if group.render for entry in group.entries}
        outside: dict[str, list[int]] = defaultdict(list)
        for number in chosen:
            entry, fix = self._requests[number]
            for step in self._drafts.steps[number] if id(entry) in folders and not fix.safe else ():
                if display_path(step.file, folders[id(entry)]).startswith("../"):
                    outside[step.file].append(number)
        rendered = {group.name for group in self._groups}
        return {
            number: f"`{render.name}` reads the file too, and was not checked in this run"
            for render in (discover(sorted(outside), self._settings).renders if outside else ())
            if render.name not in rendered
            for file in render.inputs()
            for number in outside.get(file, ())
        }

    def failing(self, chosen: set[int]) -> dict[int, str]:
        by_file: dict[str, set[int]] = defaultdict(set)
        for number in chosen:
            for step in self._drafts.steps[number]:
                by_file[step.file].add(number)
        reasons: dict[int, str] = {}
        for group in self._groups if chosen else ():
            if group.render:
                files = {file: display_path(os.path.realpath(file)) for file in _files_read(group.render)}
                if numbers := {number for name in files.values() for number in by_file.get(name, ())}:
                    trial = partial(self._try, group, group.render, files)
                    reasons |= culprits(self._drafts.grouped(numbers), trial)
        return reasons

    def _try(self, group: Group, render: Render, files: Mapping[str, str], numbers: set[int]) -> None:
        if (render.name, frozenset(numbers)) in self._passed:
            return
        texts = {change.file: change.after for change in self._drafts.changes(numbers)}
        before = [entry.obj for entry in group.entries if entry.obj]
        after = self._render(render, files, texts)
        if len(after) != len(before):
            raise CannotFixError(f"`{render.name}` would give other objects")
        edits: dict[KubeObject | None, list[Edit]] = defaultdict(list)
        for entry, fix in (self._requests[number] for number in sorted(numbers)):
            edits[entry.obj] += fix.edits
        expected = [
            with_edits(obj.raw, [_as_quoted(edit, new) for edit in edits[obj]]) if obj in edits else obj.raw
            for obj, new in zip(before, after, strict=True)
        ]
        # A checksum annotation is there to follow the object that it covers.
        surprises = {path for path in differences(expected, after) if "checksum" not in str(path[-1])}
        if surprises and render.name not in self._noise:
            # What differs between two renders of the same files, such as a random password, is not the fix's doing.
            self._noise[render.name] = set(differences([obj.raw for obj in before], self._render(render, files, {})))
        if surprises and (real := surprises - self._noise[render.name]):
            obj = before[min(int(path[0]) for path in real)]
            outcome = f"not give {obj} just that change" if edits[obj] else f"also change {obj}"
            raise CannotFixError(f"`{render.name}` would {outcome}")
        self._passed.add((render.name, frozenset(numbers)))

    def _render(self, render: Render, files: Mapping[str, str], texts: Mapping[str, bytes]) -> list[Any]:
        settings = self._settings
        options = LoadOptions(settings.kube_version, settings.namespace, dict(settings.variables))
        try:
            with _in_a_copy(files, texts):
                outcome = run_renders([render], options, settings, Tally(1, None))[0].outcome
        except OSError as error:
            raise CannotFixError(f"the edit could not be tried on a copy: {error.strerror}") from None
        if outcome.status:
            raise CannotFixError(f"`{render.name}` would fail")
        return [entry.obj.raw for loaded in outcome.loaded for entry in loaded.entries if entry.obj]


def _as_quoted(edit: Edit, rendered: Any) -> Edit:
    """Only the file knows the text that gets the quotes, so any string will do."""
    value = dig(rendered, *edit.path)
    return edit._replace(action="set", value=value) if edit.action == "quote" and isinstance(value, str) else edit


def _files_read(render: Render) -> Iterator[str]:
    for path in render.inputs():
        if os.path.isfile(path):
            yield path
        for folder, subfolders, names in os.walk(path, followlinks=True):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


@contextmanager
def _in_a_copy(files: Mapping[str, str], texts: Mapping[str, bytes]) -> Iterator[None]:
    """Changes to a working directory from which each relative path leads to a copy of its file, or to its new text."""
    home = os.getcwd()
    with TemporaryDirectory(prefix="k8slint-") as root:

        def copy_of(path: str) -> str:
            return root + os.path.splitdrive(os.path.abspath(path))[1]

        for file, real_name in files.items():
            os.makedirs(os.path.dirname(copy := copy_of(file)), exist_ok=True)
            if real_name in texts:
                with open(copy, "wb") as stream:
                    stream.write(texts[real_name])
            else:
                shutil.copyfile(file, copy)
        os.makedirs(copy_of(home), exist_ok=True)
        os.chdir(copy_of(home))
        try:
            yield
        finally:
            os.chdir(home)
