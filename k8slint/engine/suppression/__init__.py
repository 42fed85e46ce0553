"""Comments and annotations that hide findings, and the report of those that hide nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse, repeat

from k8slint.catalogue import Catalogue
from k8slint.engine.findings import Located, container_at
from k8slint.engine.inventory import Entry, Environment, Render
from k8slint.engine.selection import Selection
from k8slint.engine.suppression.annotations import ignored_by_peers, own_annotations
from k8slint.engine.suppression.mentions import Cover, Mention, MentionKey
from k8slint.hints import TYPE_CHECKING
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.wording import quoted
from k8slint.parsing.source import Source
from k8slint.sources.origins import FileOrigin
from k8slint.workspace.base import Workspace

if TYPE_CHECKING:
    from k8slint.engine.suppression.comments import Comments

UNUSED = "unused-suppression"


class Suppressions:
    def __init__(self, catalogue: Catalogue, workspace: Workspace) -> None:
        self._workspace = workspace
        self._commented: dict[Render, list[Source]] = {}
        self._catalogue = catalogue
        self._comments: dict[str, Comments] = {}
        self._is_commented: dict[str, bool] = {}
        self._annotations: dict[KubeObject, dict[str | None, Cover]] = {}
        self._verdicts: dict[tuple[Cover, str], bool] = {}
        self._used: set[MentionKey] = set()

    def hides(self, located: Located) -> bool:
        rule = self._catalogue.rules[located.problem.rule]
        covers = () if _has_no_mention(located.entry) else self._covering(located)
        verdicts = [self._use(cover, rule.id) for cover in covers]
        return any(verdicts) or (located.entry.obj is not None and ignored_by_peers(located.entry.obj, rule))

    def unused(
        self, environments: Iterable[Environment], selections: Mapping[str | None, Selection], folders: Sequence[str]
    ) -> Iterator[Located]:
        """To be called once `hides` has seen every finding. `folders` are those that were checked in full."""
        judged: set[MentionKey] = set()
        for environment in environments:
            for mention, entry in self._mentions_in(environment):
                if mention.key in self._used or mention.key in judged or mention.is_text or mention.name == UNUSED:
                    continue
                judged.add(mention.key)
                is_whole = any(self._workspace.below(mention.location.file, folder) for folder in folders)
                if message := self._complaint(mention, entry, selections[environment.name], is_whole):
                    holder = Entry(None, entry.origin, render=entry.render)
                    yield Located(Problem(UNUSED, (), message), holder, mention.location, environment=environment.name)

    def _use(self, cover: Cover, rule_id: str) -> bool:
        """Whether any of the mentions names the rule. Those that do count as used."""
        if (cover, rule_id) not in self._verdicts:
            keys = {mention.key for mention in cover.mentions if rule_id in self._catalogue.lookup(mention.name)}
            self._used |= keys
            self._verdicts[cover, rule_id] = bool(keys)
        return self._verdicts[cover, rule_id]

    def _complaint(self, mention: Mention, entry: Entry, selection: Selection, is_whole: bool) -> str | None:
        if not mention.name:
            return "This names no rule, so it hides nothing. Write `# k8slint: ignore[rule-id] reason`."
        if not (rule_ids := self._catalogue.lookup(mention.name)):
            return None if self._catalogue.is_left_out(mention.name) else self._catalogue.unknown(mention.name)
        running = selection.for_paths(entry.origin.name, mention.location.file).severities
        rules = [self._catalogue.rules[rule_id] for rule_id in rule_ids]
        # In a run on some files, overlays or rules, it may be needed for what this run cannot find.
        is_partial = not is_whole and (entry.origin.name != mention.location.file or any(r.cross_object for r in rules))
        if is_partial or any(rule.id not in running for rule in rules):
            return None
        return f"There is no {quoted(mention.name)} finding here to hide. Remove the suppression."

    def _mentions_in(self, environment: Environment) -> Iterator[tuple[Mention, Entry]]:
        """A file's comments go with the first entry that is made from it."""
        seen_files = set()
        for entry in filterfalse(_has_no_mention, environment.entries):
            for cover in self._annotations_of(entry).values():
                yield from zip(cover.mentions, repeat(entry))
            for source in self._sources_with_comments(entry):
                # A template's comment may be for a branch that other values take.
                is_template = entry.render and "/templates/" in f"/{source.name}" and "{{" in source.text
                if source.name not in seen_files and not is_template:
                    seen_files.add(source.name)
                    yield from zip(self._comments_in(source), repeat(entry))

    def _covering(self, located: Located) -> Iterator[Cover]:
        problem, entry = located[:2]
        if entry.obj and (annotations := self._annotations_of(entry)):
            subjects = annotations.keys() & {None, container_at(entry.obj, problem.path)}
            yield from (annotations[subject] for subject in subjects)
        if sources := self._sources_with_comments(entry):
            lines = _lines_of(located)
            for source in sources:
                for file, line in lines:
                    if file == source.name:
                        yield from self._comments_in(source).covering(line or 0)

    def _sources_with_comments(self, entry: Entry) -> list[Source]:
        if (render := entry.render) is None:
            source = entry.source(entry.origin.name)
            return [source] if source and self._has_comments(source) else []
        if render not in self._commented:
            files = sorted(frozenset[str]().union(*(each.inputs for each in render.lineage())))
            files = [file for file in files if self._is_commented.get(file, True)]  # Renders share most of them.
            sources = (entry.source(file) for file in files if not render.tools.remotes.is_foreign(file))
            self._commented[render] = [source for source in sources if source and self._has_comments(source)]
        return self._commented[render]

    def _has_comments(self, source: Source) -> bool:
        if source.name not in self._is_commented:
            self._is_commented[source.name] = source.may_suppress
        return self._is_commented[source.name]

    def _annotations_of(self, entry: Entry) -> dict[str | None, Cover]:
        if entry.obj is None:
            return {}
        if entry.obj not in self._annotations:
            self._annotations[entry.obj] = own_annotations(entry.obj, entry)
        return self._annotations[entry.obj]

    def _comments_in(self, source: Source) -> Comments:
        from k8slint.engine.suppression.comments import Comments

        if source.name not in self._comments:
            self._comments[source.name] = Comments(source)
        return self._comments[source.name]


def _has_no_mention(entry: Entry) -> bool:
    """Outside common YAML, an escape may hide the key of an annotation."""
    origin = entry.origin
    if entry.render or not isinstance(origin, FileOrigin):
        return False
    return origin.document.is_common and not origin.source.may_suppress


def _lines_of(located: Located) -> set[tuple[str, int | None]]:
    """The finding's lines, and its parents': behind an alias, a patch or a values key, they stand elsewhere."""
    problem, entry, location = located[:3]
    parents = (entry.locate(problem.path[:depth], on_key=True) for depth in range(1, len(problem.path) + 1))
    locations = [location, *parents] if entry.obj else [location]
    related = {(other.file, other.line) for each in locations for other in each.related}
    return related | {(each.file, each.line) for each in locations}
