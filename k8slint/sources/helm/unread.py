"""Keys in values that no template reads. Reading the templates finds the suspects, and a render confirms them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig, format_path, holds
from k8slint.kube.problems import Edit, Fix, Problem
from k8slint.kube.wording import quoted
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.near_misses import NearMisses, is_same_word, slips_of
from k8slint.sources.helm.reads import ChartReads, Reads, reads_at
from k8slint.sources.helm.release import DEFAULTS, Key, Release, descendants
from k8slint.sources.helm.values import layer_documents
from k8slint.sources.origins import Written, mapping, sequence
from k8slint.workspace.base import Workspace

_MOST_RENDERS = 16
_SCRATCH_KEY = ("_", ".", "x-")
_PLACEHOLDERS = frozenset(("README.md", ".gitkeep", ".keep", ".gitignore"))


class UnreadKey(NamedTuple):
    key: Key
    meant: FieldPath | None
    advice: str = ""
    """For a mistake that is neither a spelling nor a place."""


class UnreadKeys:
    """Of one release."""

    def __init__(self, release: Release) -> None:
        self._release = release

    @cached_property
    def _chart(self) -> ChartReads:
        return self._release.tools.workspace.once(ChartReads, self._release.chart)

    @cached_property
    def _near(self) -> NearMisses:
        return NearMisses(self._release, self._reads)

    @cached_property
    def keys(self) -> list[Key]:
        return [*self._unreachable, *self._strays, *self._slips]

    @cached_property
    def _strays(self) -> dict[Key, FieldPath]:
        """In a map of settings that is also passed on whole: keys that resemble one of them, with that one."""
        defaults = self._release.defaults()
        unnamed = (
            Key(document, path)
            for document in self._release.documents
            for path in _unnamed_settings(document.root.value, defaults, self._reads, ())
        )
        keys = (key for key in unnamed if not _is_within(key, self._unreachable))
        return {key: meant for key in keys if (meant := self._near.certain(key))}

    @cached_property
    def _slips(self) -> dict[Key, FieldPath]:
        """In a map that is passed on whole: near misses of a default's name, with the key that was meant."""
        given = [each for each in self._release.documents if each.layer != DEFAULTS and not each.assignment]
        defaults = self._release.defaults() if given else None
        return {
            key: (*path[:-1], meant)
            for document in given
            for path, meant in slips_of(document.root.value, defaults, ())
            if not _is_within(key := Key(document, path), [*self._unreachable, *self._strays])
            if self._near.is_new_word(key)
        }

    @cached_property
    def _unreachable(self) -> list[Key]:
        """Each is the topmost of its branch that nothing reads."""
        documents = self._release.documents
        keys = [Key(each, path) for each in documents for path in self._unread(each.root.value, self._reads, ())]
        if _awaits_templates(self._release.chart, self._release.tools.workspace):
            keys = list(filter(self._near.other_spelling, keys))
        # A chart that has this one as a dependency may turn it on by `enabled`.
        switch = (DEFAULTS, ("enabled",))
        return [key for key in keys if (key.document.layer, key.path) != switch or self._near.other_place(key)]

    def is_read(self, key: Key) -> bool:
        if str(key.path[0]).startswith(_SCRATCH_KEY) and self.keys and not reads_at(self._reads, key.path[:1]):
            return False  # It only holds anchors, whose uses are keys of their own.
        return not _is_within(key, self.keys)

    def suspect(self, key: Key) -> UnreadKey:
        if meant := self._strays.get(key) or self._slips.get(key):
            return UnreadKey(key, meant)
        if advice := self._near.advice(key):
            return UnreadKey(key, None, advice)
        return UnreadKey(key, self._near.likeliest(key))

    def confirmed(self, suspects: Sequence[UnreadKey]) -> list[UnreadKey]:
        """Those that can get another name with no change in Helm's output."""
        before = self._release.outcome()
        random = set[int]()
        if self._renamed(suspects) != before:
            # A chart may make new certificates in each render. An edit that changes nothing shows their lines.
            first = suspects[0].key
            random = _differing(before, self._release.outcome({first: Edit("set", (), first.value)}))
        sure: list[UnreadKey] = []
        groups = [list(suspects)]
        for group in groups:
            if _is_same_output(before, self._renamed(group), random):
                sure += group
            elif len(group) > 1 and len(groups) < _MOST_RENDERS:
                groups += (group[: len(group) // 2], group[len(group) // 2 :])
        return [each for each in sure if each.key not in self._slips or self._would_count(each.key, before, random)]

    def _would_count(self, slip: Key, before: str, random: set[int]) -> bool:
        """Else its map may be passed on whole, behind a switch that is off."""
        after = self._release.outcome({slip: Edit("rename", (), self._slips[slip][-1])})
        return not _is_same_output(before, after, random)

    def _renamed(self, suspects: Sequence[UnreadKey]) -> str:
        return self._release.outcome(
            {each.key: Edit("rename", (), f"k8slint-{number}") for number, each in enumerate(suspects)}
        )

    @cached_property
    def _reads(self) -> list[Reads]:
        """Those of the chart's templates, and of the templates in the values, which any subchart may be given."""
        try:
            release, in_values = self._release, Reads()
            of_strings = self._chart.of_strings(dict.fromkeys(text for text in self._strings() if "{{" in text))
            for prefix, _ in release.chart.by_key() if of_strings.keys or of_strings.is_whole else ():
                _at(in_values, prefix).add(of_strings)
            return [release.tools.workspace.once(_family_reads, self._chart, release.chart), in_values]
        except RecursionError:  # Then it is not known what they read, and no key is unreachable.
            return []

    def _strings(self) -> Iterator[str]:
        unit, workspace = self._release.unit, self._release.tools.workspace
        roots = [root.value for layer in unit.layers for root in layer_documents(workspace, layer)]
        roots += (self._release.defaults(member) for member in self._release.chart.family() if _has_actions(member))
        for root in (root for root in roots if "{{" in repr(root)):
            yield from (text for path, value in descendants(root) for text in (path[-1], value) if type(text) is str)
        yield from (assignment.text for assignment in unit.assignments)
        yield from (workspace.source(path).text for path in unit.set_files)

    def _unread(
        self, value: Any, reads: list[Reads], path: FieldPath, is_searched: bool = False
    ) -> Iterator[FieldPath]:
        if any(each.is_whole for each in reads) or not any(each.keys for each in reads):
            return
        is_searched = is_searched or any(each.is_searched for each in reads)
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            below = reads_at(reads, (step,))
            may_be_found = is_searched and step in self._chart.quoted_words
            if _has_slipped_out(step, child, reads, below):
                yield (*path, step)
            elif below and child and isinstance(child, (dict, list)):
                yield from self._unread(child, below, (*path, step), may_be_found)
            elif not (below or may_be_found) and isinstance(step, str) and not step.startswith(_SCRATCH_KEY):
                yield (*path, step)


def problem_of(suspect: UnreadKey) -> tuple[Written, Problem]:
    key, meant, advice = suspect
    path, fix = key.path, None
    message = f"No template reads {quoted(format_path(path))}, so it has no effect."
    if advice:
        message += f" {advice}"
    elif meant is None:
        message += " Use it in a template, or remove it." if key.document.layer == DEFAULTS else " Remove it."
    elif meant[:-1] != path[:-1]:
        where = f"under {quoted(format_path(meant[:-1]))}" if meant[:-1] else "at the top level"
        message += f" The chart reads {quoted(path[-1])} {where}: check the indentation."
    else:
        message += f" Did you mean {quoted(meant[-1])}?"
        if not holds(dig(key.document.root.value, *path[:-1]), meant[-1]):
            is_safe = is_same_word(meant[-1], path[-1])
            fix = Fix(f"Rename {path[-1]} to {meant[-1]}", (Edit("rename", path, meant[-1]),), safe=is_safe)
    return key.with_problem(Problem(rule_of(suspect), path, message, fix=fix, on_key=True))


def rule_of(suspect: UnreadKey) -> str:
    """An empty value that resembles no other key loses no setting."""
    return "unread-empty-value" if is_empty(suspect.key.value) and suspect.meant is None else "unread-value"


def is_empty(value: Any) -> bool:
    return all(map(is_empty, value.values())) if isinstance(value, dict) else value in (None, "", [])


def _is_within(key: Key, branches: Sequence[Key]) -> bool:
    return any(each.document == key.document and key.path[: len(each.path)] == each.path for each in branches)


def _unnamed_settings(value: Any, defaults: Any, reads: list[Reads], path: FieldPath) -> Iterator[FieldPath]:
    """The keys that no template names, in the maps where they name most of the defaults' keys."""
    if not (isinstance(value, dict) and isinstance(defaults, dict) and reads):
        return
    names = {name for each in reads for name in each.keys}
    holds_settings = not path or len(names.intersection(defaults)) > max(1, len(defaults) / 2)
    for name, child in value.items():
        if holds_settings and name not in names and not name.startswith(_SCRATCH_KEY):
            yield (*path, name)
        if name in defaults and child and isinstance(child, dict):
            yield from _unnamed_settings(child, defaults[name], reads_at(reads, (name,)), (*path, name))


def _family_reads(chart_reads: ChartReads, chart: Chart) -> Reads:
    """Of the chart's templates, of its subcharts' under their keys, and of Helm itself."""
    reads = Reads()
    reads.add(chart_reads.of_chart(chart))
    lends_helpers = any(b"Subcharts" in chart.files[file] for file in chart.templates())
    for key, subchart in chart.dependencies().items():
        reads.below(key).add(_family_reads(chart_reads, subchart))
        if subchart.metadata.get("type") == "library":
            reads.add(chart_reads.of_chart(subchart))
            reads.below(key).is_whole = True
        elif not subchart.templates() and not subchart.subcharts:  # It stands in for one that is not here.
            reads.below(key).is_whole = True
        elif lends_helpers:
            reads.below(key).add(chart_reads.of_chart(chart))
    paths = ["global", "exports", "tags"]
    for listed in map(mapping, sequence(chart.metadata.get("dependencies"))):
        key = str(listed.get("alias") or listed.get("name"))
        paths += str(listed.get("condition") or "").split(",")
        paths += (f"{key}.{dig(each, 'child')}" for each in sequence(listed.get("import-values")))
        paths += [] if key in chart.dependencies() else [key]
    for path in filter(None, map(str.strip, paths)):
        _at(reads, tuple(path.split("."))).is_whole = True
    return reads


def _awaits_templates(chart: Chart, workspace: Workspace) -> bool:
    """Whether a folder of templates has only a placeholder, as when the CRDs are generated for each release."""
    if chart.archive or not workspace.is_folder(top := chart.path("templates")):
        return False
    folders = (workspace.join(top, name) for name, (is_folder, _) in workspace.list(top).items() if is_folder)
    return any(names and names.keys() <= _PLACEHOLDERS for names in map(workspace.list, folders))


def _has_actions(chart: Chart) -> bool:
    return b"{{" in chart.files.get("values.yaml", b"")


def _at(reads: Reads, path: FieldPath) -> Reads:
    for key in path:
        reads = reads.below(str(key))
    return reads


def _has_slipped_out(step: str | int, value: Any, reads: list[Reads], below: list[Reads]) -> bool:
    """Whether a field of one entry stands among the entries, in a map that the templates loop over."""
    if isinstance(value, dict) or value is None or any(step in each.keys for each in reads):
        return False
    return any(step in each.keys for each in below) and not any(each.is_whole for each in below)


def _is_same_output(one: str, other: str, random: set[int]) -> bool:
    return one.count("\n") == other.count("\n") and _differing(one, other) <= random


def _differing(one: str, other: str) -> set[int]:
    pairs = zip(one.split("\n"), other.split("\n"), strict=False)
    return {number for number, (left, right) in enumerate(pairs) if left != right}
