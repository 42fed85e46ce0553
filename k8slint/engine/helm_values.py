"""Checks the values of all Helm releases of a run together, since one line can feed several charts."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property, partial

from k8slint.config.settings import Settings
from k8slint.engine.inventory import Entry, Environment, Inventory, Render
from k8slint.engine.selection import Selection
from k8slint.errors import K8slintError, describe_bug
from k8slint.hints import NamedTuple
from k8slint.kube.gitops import APPLICATION, DEPLOYERS, HELM_RELEASE
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.sources.helm.numbers import changed_numbers, suspect_numbers
from k8slint.sources.helm.release import DEFAULTS, Key, Release, block_at
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.helm.trace.syntax import ACTION
from k8slint.sources.helm.unread import UnreadKey, UnreadKeys, is_empty, problem_of, rule_of
from k8slint.sources.origins import Location, Written
from k8slint.sources.units import Rendered, RenderError, Unit
from k8slint.workspace.base import file_name

_Found = tuple[Written, Problem]


class _Installed(NamedTuple):
    release: Release
    unread: UnreadKeys
    render: Render
    output: str
    """Empty if the render failed."""

    @property
    def parent(self) -> Render | None:
        """That of the chart which renders its deployer."""
        deployer = self.render.request.deployer
        render = deployer.render if deployer else None
        return render if render and isinstance(render.unit, HelmUnit) else None


def start_value_checks(
    inventory: Inventory, settings: Settings, selections: Mapping[str | None, Selection]
) -> Callable[[], dict[Render, list[Entry]]]:
    """The result waits for Helm, and gives an entry for each problem of the values as they are written."""
    installed = [each for render in inventory.renders() for each in _releases_in(render)]
    checking = _Checking(inventory, _Sharing(installed, inventory, settings))
    done: set[Render | None] = set()
    for environment in inventory.environments:
        reported = {environment.render, *(entry.render for entry in environment.entries)} - done
        done |= reported
        own = [each for each in installed if each.render in reported]
        own.sort(key=lambda each: sum(map(len, each.release.chart.files.values())), reverse=True)  # The slowest first.
        for each in inventory.executor.in_turn("Checking values", own):
            files = [f"{each.render.unit.folder}/", *(document.root.origin.name for document in each.release.documents)]
            rules = {rule for file in files for rule in selections[environment.name].for_paths(file).severities}
            with checking.troubles_of(each.render):
                checking.start(each, rules)
    return checking.entries


class _Checking:
    """Finds the suspects here, and lets the renders that confirm them run side by side."""

    def __init__(self, inventory: Inventory, sharing: _Sharing) -> None:
        self._inventory = inventory
        self._sharing = sharing
        self._found: list[tuple[Render, _Found]] = []
        self._numbers: list[tuple[Render, Future[list[_Found]]]] = []
        self._unread: list[tuple[Render, dict[UnreadKey, Location], Future[list[UnreadKey]]]] = []
        self._tried: set[tuple[object, ...]] = set()

    @contextmanager
    def troubles_of(self, render: Render) -> Iterator[None]:
        try:
            yield
        except (RenderError, K8slintError, OSError) as error:
            self._inventory.troubles.append(f"cannot check the values of `{render.name}`: {error}")
        except Exception as error:
            self._inventory.executor.check_cancelled()
            self._inventory.troubles.append(describe_bug(f"the check of the values of `{render.name}`", error))

    def start(self, each: _Installed, rules: set[str]) -> None:
        release, executor = each.release, self._inventory.executor
        if "duplicate-key" in rules:
            # A parent chart may print several maps into one string, for the last of each key to win.
            self._found += ((each.render, one) for one in release.repeated_keys() if not (each.parent and one[0].path))
        if "changed-number" in rules and (numbers := suspect_numbers(release, each.output)):
            self._numbers.append((each.render, executor.submit(lambda: list(changed_numbers(release, numbers)))))
        if not rules.isdisjoint(("unread-value", "unread-empty-value")) and (lines := self._suspects(each, rules)):
            self._unread.append((each.render, lines, executor.submit(partial(each.unread.confirmed, list(lines)))))

    def _suspects(self, each: _Installed, rules: set[str]) -> dict[UnreadKey, Location]:
        """A line that many releases get is tried once for each chart and environment."""
        found, request = {}, each.render.request
        for key in each.unread.keys:
            if self._sharing.parent_names(each, key):
                continue
            if is_empty(key.value) and rule_of(each.unread.suspect(key)) not in rules:
                continue
            location = self._sharing.location(each, key)
            if (trial := (location[:3], key.path, each.release.chart, request.environment)) in self._tried:
                continue
            self._tried.add(trial)
            if self._sharing.has_no_other_use(each, key):
                suspect = each.unread.suspect(key)
                # Values that are not here may hold templates, and another version of the chart other keys.
                if suspect.meant or not (request.lacks_values or request.other_version):
                    found[suspect] = location
        return found

    def entries(self) -> dict[Render, list[Entry]]:
        entries: dict[Render, list[Entry]] = defaultdict(list)
        for render, (at, problem) in self._results():
            entries[render].append(Entry(None, at.origin, at.path, (problem,), (), render))
        return entries

    def _results(self) -> list[tuple[Render, _Found]]:
        for render, numbers in self._numbers:
            with self.troubles_of(render):
                self._found += ((render, one) for one in numbers.result())
        confirmed: list[tuple[Render, UnreadKey, Location]] = []
        cleared: set[Location] = set()
        for render, lines, future in self._unread:
            with self.troubles_of(render):
                confirmed += ((render, suspect, lines[suspect]) for suspect in future.result())
                cleared.update(line for suspect, line in lines.items() if suspect not in future.result())
        return self._found + [(render, problem_of(one)) for render, one, line in confirmed if line not in cleared]


def _releases_in(render: Render) -> Iterator[_Installed]:
    def charts(unit: Unit, rendered: Rendered) -> Iterator[tuple[HelmUnit, Rendered]]:
        if isinstance(unit, HelmUnit):
            yield unit, rendered
        for part in rendered.parts:
            yield from charts(*part)

    is_usable = render.error is None or render.error.status == 1
    for unit, rendered in charts(render.unit, render.rendered) if is_usable else ():
        with suppress(RenderError):
            release = Release(unit, render.tools)
            yield _Installed(release, UnreadKeys(release), render, "".join(each.text for each in rendered.sources))


class _Sharing:
    """Finds the other uses that the line of a key may have."""

    def __init__(self, installed: Iterable[_Installed], inventory: Inventory, settings: Settings) -> None:
        self._installed = list(installed)
        self._parents = {each.parent for each in self._installed}
        self._by_render: dict[Render | None, _Installed] = {each.render: each for each in self._installed}
        self._inventory = inventory
        self._settings = settings
        self._locations: dict[tuple[object, ...], Location] = {}

    def parent_names(self, each: _Installed, key: Key) -> bool:
        """A chart that renders Applications may pass on all its values, with those that are meant for itself."""
        if each.parent is None or not key.document.root.path:
            return False
        return key.path[-1] in each.render.tools.workspace.once(_own_words, each.parent)

    def has_no_other_use(self, each: _Installed, key: Key) -> bool:
        location = self.location(each, key)
        if location.line and self._holds_used_anchor(location):
            return False
        if key.document.layer != DEFAULTS and self._may_feed_unseen_release(each, key, location):
            return False
        # A line of the parent's templates gives each release another value.
        is_in_template = each.parent is not None and "/templates/" in f"/{location.file}"
        return not any(
            self.location(other, alike)[:3] == location[:3]
            for other, alike in self._by_name[key.path[-1]]
            if not (each.parent and other.render in self._parents)  # To pass a key on is not to use it.
            if alike != key and (is_in_template or alike.value == key.value) and other.unread.is_read(alike)
            if _may_stand_in(location.file, other, alike)
        )

    def _as_given_to_parent(self, each: _Installed, key: Key) -> Key:
        """If the parent's own values have the same key and value. That saves tracing it through the parent."""
        parent = self._by_render.get(each.parent) if key.document.root.path else None
        same = (Key(document, key.path) for document in reversed(parent.release.documents)) if parent else ()
        return next((one for one in same if one.written.exists and one.value == key.value), key)

    @cached_property
    def _by_name(self) -> dict[str | int, list[tuple[_Installed, Key]]]:
        """The keys of all releases that have the name of an unread one."""
        found: dict[str | int, list[tuple[_Installed, Key]]] = {
            key.path[-1]: [] for each in self._installed for key in each.unread.keys
        }
        for each in self._installed:
            for document, path, _ in each.release.all_keys:
                if path[-1] in found:
                    found[path[-1]].append((each, Key(document, path)))
        return found

    def location(self, each: _Installed, key: Key) -> Location:
        at = self._as_given_to_parent(each, key).written
        if (name := (at.origin, at.path)) not in self._locations:
            self._locations[name] = at.locate(on_key=True)
        return self._locations[name]

    def _holds_used_anchor(self, location: Location) -> bool:
        try:
            source = self._inventory.tools.workspace.source(location.file)
        except K8slintError:
            return False
        start = source.offset(location.line or 1, location.excerpt.column if location.excerpt else 1)
        anchors = re.findall(r"(?<!\S)&([^\s,\[\]{}]+)", block_at(source, start))
        return any(f"*{anchor}" in source.text for anchor in anchors)

    def _may_feed_unseen_release(self, each: _Installed, key: Key, location: Location) -> bool:
        """One that this run does not render, or whose chart is out of reach."""
        workspace, deployer = self._inventory.tools.workspace, each.render.request.deployer
        if deployer is None:
            rendered = {(other.release.unit.folder, other.release.unit.layers) for other in self._installed}
            users = (release for release in self._settings.helm if location.file in release.values)
            return not self._settings.values and any((one.chart, one.values) not in rendered for one in users)
        is_inline = key.written.origin is deployer.origin
        if is_inline and each.parent is None and location.file == deployer.locate(("kind",)).file:
            return False
        if not any(workspace.below(location.file, workspace.name(path)) for path in self._inventory.paths):
            return True
        carriers = (obj.name for obj in each.render.request.carriers if obj.key in ("ConfigMap", "Secret"))
        words = [str(key.path[-1])] if is_inline else [file_name(location.file), *carriers]
        return any(word in text for text in self._unseen_deployers for word in words)

    @cached_property
    def _unseen_deployers(self) -> list[str]:
        """The text of each."""
        seen = {deployer.obj for render in self._inventory.renders() if (deployer := render.request.deployer)}
        return [str(obj.spec) for each in self._inventory.environments for obj in _deployers(each) if obj not in seen]


def _may_stand_in(file: str, each: _Installed, key: Key) -> bool:
    """Tracing a key through a parent chart is slow, and can lead only to the files that went into that chart."""
    deployer = each.render.request.deployer
    if not (each.parent and deployer and key.written.origin is deployer.origin):
        return True
    return any(file in render.inputs or render.request.carriers for render in each.parent.lineage())


def _deployers(environment: Environment) -> Iterator[KubeObject]:
    for kind in (APPLICATION, HELM_RELEASE):
        yield from environment.scope.of_kind(kind)


def _own_words(parent: Render) -> frozenset[str]:
    """The keys that a chart's templates name, and those in the objects that it renders beside its deployers."""
    assert isinstance(parent.unit, HelmUnit)
    chart = parent.unit.chart(parent.tools)
    actions = (each[2] for file in chart.templates() for each in ACTION.finditer(chart.source(file).text))
    objects = (str(each.obj.raw) for each in parent.entries if each.obj and each.obj.key not in DEPLOYERS)
    named = (word for action in actions for word in re.findall(r"(?<=[.\"])[\w-]+", action))
    return frozenset((*named, *(word for text in objects for word in re.findall(r"([\w-]+)['\"]?:", text))))
