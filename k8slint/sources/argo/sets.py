"""Turns an ApplicationSet into the Applications that its generators make."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from k8slint.hints import Any, NamedTuple
from k8slint.kube.gitops import IN_CLUSTER, IN_CLUSTER_SERVER
from k8slint.kube.labels import selects
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.wording import quoted
from k8slint.parsing.source import Source
from k8slint.sources.argo.applications import claim_chart, registered_clusters, sources_of
from k8slint.sources.argo.templates import Parameters, TemplateError, filled, normalized
from k8slint.sources.deployers import Sync, Tree
from k8slint.sources.origins import AssembledOrigin, FileOrigin, Written, documents_at, mapping, sequence, syntax_errors
from k8slint.sources.units import Rendered, RenderError, Salvage, Tools, Trace
from k8slint.workspace.base import file_name, folder_of
from k8slint.workspace.globs import matches_glob
from k8slint.workspace.ignore import walk

MOST_APPLICATIONS = 1_000
_DEEPEST_NESTING = 2


class Generated(NamedTuple):
    """Applications that are worked out already."""

    folder: str
    namespace: str | None
    applications: tuple[Written, ...]
    reads: frozenset[str]

    @property
    def name(self) -> str:
        return f"generate the Applications of {self.folder}"

    def inputs(self, tools: Tools) -> frozenset[str]:
        return self.reads

    def render(self, tools: Tools) -> Rendered:
        text = "\n".join(json.dumps(application.value) for application in self.applications)
        return Rendered((Source(f"{self.folder}/", text),), frozenset())

    def trace(self, rendered: Rendered, documents: Sequence[FileOrigin], tools: Tools) -> Trace:
        return Trace([application.origin for application in self.applications])

    def salvage(self, error: RenderError, tools: Tools) -> Salvage:
        return Salvage()

    def secrets(self, tools: Tools, *, for_error: bool) -> Iterable[str]:
        return ()


def plan_set(sync: Sync) -> None:
    """Raises RenderError."""
    try:
        applications = _applications(sync)
    except TemplateError as error:
        sync.report(error.at, "render-failed", f"{sync.obj} makes no Applications. {error}")
        raise RenderError(str(error), problems=sync.problems[-1:]) from None
    for path in (source.below("path") for each in applications for source in sources_of(each.below("spec"))):
        if unfilled := re.search(r"\{\{.*?\}\}", path.text()):
            sync.report(path, "missing-path", f"No generator gives {quoted(unfilled[0])}, so this path never exists.")
    folder, reads = folder_of(sync.at.origin.name), frozenset(sync.reads)
    sync.units.append(Generated(folder, sync.obj.namespace, tuple(applications), reads))
    for source in sources_of(sync.spec.below("template", "spec")) if sync.gaps else ():
        claim_chart(sync, source)


def _applications(sync: Sync) -> list[Written]:
    generators = _Generators(sync)
    is_strict = any(option.value == "missingkey=error" for option in sync.spec.items("goTemplateOptions"))
    applications: list[Written] = []
    for generator in sync.spec.items("generators"):
        try:
            sets = generators.parameters(generator)
        except _NeedsClusterError as error:
            sync.skip(str(error))
            continue
        _refuse_too_many(len(applications) + len(sets))
        own = (at.below("template") for at in generator.entries().values() if at.entries("template"))
        layers = [generators.fill(template, sets, is_strict) for template in (sync.spec.below("template"), *own)]
        if sync.spec.text("templatePatch"):
            patches = generators.fill(sync.spec.below("templatePatch"), sets, is_strict)
            layers.append([next(iter(patch.inside()), patch.causing({})) for patch in patches])
        applications += (_application(sync, parts) for parts in zip(*layers, strict=True))
    return applications


def _application(sync: Sync, layers: Sequence[Written]) -> Written:
    value: dict[str, Any] = {}
    for layer in layers:
        value = _merged(value, mapping(layer.value))
    metadata = {key: item for key, item in mapping(value.get("metadata")).items() if key != "namespace"}

    def part_at(path: FieldPath) -> Written:
        parts = [layer.below(*path) for layer in reversed(layers)]
        return next((part for part in parts if part.exists and part.value not in ("", None)), parts[-1])

    application = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": metadata,
        "spec": value.get("spec"),
    }
    return Written(AssembledOrigin(sync.at.origin.name, part_at), application)


def _merged(low: dict[str, Any], high: dict[str, Any]) -> dict[str, Any]:
    """A generator's own template has to give every required field, and leaves those empty that it does not mean."""
    result = dict(low)
    for key, value in high.items():
        if isinstance(value, dict) and isinstance(low.get(key), dict):
            result[key] = _merged(low[key], value)
        elif key not in low or value not in ("", None):
            result[key] = value
    return result


def _refuse_too_many(count: int) -> None:
    if count > MOST_APPLICATIONS:
        raise RenderError(
            f"Its generators make more than {MOST_APPLICATIONS:,} Applications, which is k8slint's limit."
        )


class _NeedsClusterError(Exception):
    """The message says what is not known."""


class _Generators:
    def __init__(self, sync: Sync) -> None:
        self._sync = sync
        self._is_go = sync.spec.below("goTemplate").value is True

    def fill(self, template: Written, sets: Sequence[Parameters], is_strict: bool = False) -> list[Written]:
        return filled(template, sets, self._sync.tools, is_go=self._is_go, is_strict=is_strict)

    def parameters(self, generator: Written, depth: int = 0) -> list[Parameters]:
        kind = _kind_of(generator)
        at = generator.below(kind)
        if kind in ("matrix", "merge") and depth < _DEEPEST_NESTING:
            sets = (self._matrix if kind == "matrix" else self._merge)(at, depth + 1)
        elif kind == "list":
            more = (item for document in at.below("elementsYaml").inside() for item in document.items())
            sets = [self._fields(element) for element in (*at.items("elements"), *more)]
        elif kind in ("git", "clusters"):
            sets = self._with_values(list((self._git if kind == "git" else self._clusters)(at)), at.below("values"))
        else:
            raise _NeedsClusterError(f"its {kind or 'empty'} generator needs the cluster or another service")
        _refuse_too_many(len(sets))
        selector = mapping(generator.below("selector").value)
        return [each for each in sets if not selector or _is_selected(selector, _flat_texts(each))]

    def _fields(self, holder: Written, prefix: str = "") -> dict[str, Written]:
        """Go templates get values as they are. Plain replacement gets texts, under names such as `a.b.0`."""
        if self._is_go:
            return {prefix: holder} if prefix else holder.entries()
        return dict(_flattened(holder, prefix))

    def _with_values(self, sets: list[Parameters], values: Written) -> list[Parameters]:
        if not values.entries():
            return sets
        return [
            {**each, **self._fields(own, "values")} for each, own in zip(sets, self.fill(values, sets), strict=True)
        ]

    def _matrix(self, at: Written, depth: int) -> list[Parameters]:
        """The second generator may use the parameters of the first."""
        generators = at.items("generators")
        if len(generators) != 2:
            raise _NeedsClusterError("its matrix does not have two generators")
        firsts = self.parameters(generators[0], depth)
        sets: list[Parameters] = []
        # A generator's `values` and `template` are filled later, with its own parameters.
        kind = _kind_of(generators[1])
        later = {key: each for key, each in generators[1].entries(kind).items() if key in ("values", "template")}
        second = generators[1]
        now = {
            **mapping(second.value),
            kind: {key: each.value for key, each in second.entries(kind).items() if key not in later},
        }
        for first, own in zip(firsts, self.fill(Written(second.origin, now, second.path), firsts), strict=True):
            seconds = [{**each, **first} for each in self.parameters(own, depth)]
            _refuse_too_many(len(sets) + len(seconds))
            sets += self._with_values(list(seconds), later["values"]) if "values" in later else seconds
        return sets

    def _merge(self, at: Written, depth: int) -> list[Parameters]:
        def key_of(parameters: Parameters) -> tuple[str | None, ...]:
            texts = _flat_texts(parameters)
            return tuple(texts.get(key.text()) for key in at.items("mergeKeys"))

        base, *others = [self.parameters(each, depth) for each in at.items("generators")] or [[]]
        by_key = {key_of(each): each for each in base}
        for each in (each for sets in others for each in sets):
            if old := by_key.get(key_of(each)):
                by_key[key_of(each)] = {**old, **{name: _laid_over(old.get(name), new) for name, new in each.items()}}
        return list(by_key.values())

    def _git(self, at: Written) -> Iterator[Parameters]:
        sync = self._sync
        if (tree := sync.git_tree(at.text("repoURL"), at.text("revision"))) is None:
            return
        files = sync.workspace.once(_files_of, sync.tools, tree)
        prefix = at.text("pathParamPrefix")
        if directories := at.items("directories"):
            folders = {"/".join(file.split("/")[:depth]) for file in files for depth in range(1, file.count("/") + 1)}
            visible = (
                folder for folder in sorted(folders) if not any(step.startswith(".") for step in folder.split("/"))
            )
            for folder in _chosen(directories, list(visible), separator="/"):
                yield self._path(directories[0].below("path"), prefix, folder, None)
            return
        # Argo CD asks `git ls-files`, for which `*` also matches `/`.
        for file in _chosen(at.items("files"), files, separator=""):
            sync.reads.add(path := sync.workspace.join(tree.top, file))
            if errors := syntax_errors(sync.workspace, path):
                outcome = f"so {sync.obj} makes no Applications"
                sync.report(errors[0][0], "invalid-yaml", f"Argo CD cannot read this, {outcome}: {errors[0][1]}")
                continue
            content = next(iter(documents_at(sync.workspace, path)), at.causing({}))
            for element in content.items() or [content]:
                yield {
                    **self._fields(element),
                    **self._path(at.below("files", 0, "path"), prefix, folder_of(file), file),
                }

    def _path(self, at: Written, prefix: str, folder: str, file: str | None) -> dict[str, Written]:
        names = {"basename": file_name(folder), **({"filename": file_name(file)} if file else {})}
        names |= {f"{key}Normalized": normalized(name) for key, name in names.items()}
        if self._is_go:
            path = {"path": folder, "segments": folder.split("/"), **names}
            return {prefix: at.causing({"path": path})} if prefix else {"path": at.causing(path)}
        top = f"{prefix}.path" if prefix else "path"
        texts = {top: folder, **{f"{top}.{key}": name for key, name in names.items()}}
        texts |= {f"{top}[{index}]": step for index, step in enumerate(folder.split("/"))}
        return {name: at.causing(text) for name, text in texts.items()}

    def _clusters(self, at: Written) -> Iterator[Parameters]:
        self._sync.lacks.append("argocd.argoproj.io/secret-type")  # Any render may bring one more.
        clusters = list(registered_clusters(self._sync.neighbours))
        if (
            not clusters
            or at.below("flatList").value
            or not all({"name", "server"} <= fields.keys() for _, fields in clusters)
        ):
            raise _NeedsClusterError(
                "its clusters generator needs Argo CD's cluster Secrets, which are not in the input"
            )
        selector = mapping(at.below("selector").value)
        has_local = any(fields["server"].startswith(IN_CLUSTER_SERVER) for _, fields in clusters)
        if not (has_local or any(selector.values())):
            yield self._fields(
                at.causing(
                    {"name": IN_CLUSTER, "nameNormalized": IN_CLUSTER, "server": IN_CLUSTER_SERVER, "project": ""}
                )
            )
        for secret, fields in clusters:
            if _is_selected(selector, secret.obj.metadata.get("labels", {})):
                self._sync.uses.append(secret.obj)
                own = {"project": "", **fields, "nameNormalized": normalized(fields["name"])}
                metadata = secret.at.below("metadata")
                yield {**self._fields(metadata, "metadata"), **self._fields(metadata.below("name").causing(own))}


def _kind_of(generator: Written) -> str:
    return next((key for key in generator.entries() if key != "selector"), "")


def _files_of(tools: Tools, tree: Tree) -> list[str]:
    return sorted(tools.workspace.below(file, tree.top) or "" for file, _ in walk(tools.workspace, tree.top))


def _chosen(entries: Sequence[Written], paths: Sequence[str], separator: str) -> list[str]:
    """An exclusion wins, wherever it stands."""

    def matching(*, excludes: bool) -> set[str]:
        patterns = [
            entry.text("path").removeprefix("./")
            for entry in entries
            if (dig(entry.value, "exclude") is True) == excludes
        ]
        return {path for path in paths if any(matches_glob(pattern, path, separator=separator) for pattern in patterns)}

    return sorted(matching(excludes=False) - matching(excludes=True))


def _flattened(at: Written, name: str) -> Iterator[tuple[str, Written]]:
    if isinstance(at.value, (dict, list)):
        for step, child in (*at.entries().items(), *enumerate(at.items())):
            yield from _flattened(child, f"{name}.{step}" if name else str(step))
    else:
        yield name, at if isinstance(at.value, str) else at.causing(json.dumps(at.value))


def _flat_texts(parameters: Parameters) -> dict[str, str]:
    return {name: leaf.text() for key, at in parameters.items() for name, leaf in _flattened(at, key)}


def _laid_over(old: Written | None, new: Written) -> Written:
    if not (old and old.entries() and new.entries()):
        return new
    origin = AssembledOrigin(
        new.origin.name, lambda path: new.below(*path) if new.below(*path).exists else old.below(*path)
    )
    return Written(origin, _merged(old.value, new.value))


def _is_selected(selector: dict[str, Any], labels: dict[str, str]) -> bool:
    """The selector is in a custom resource, so nothing has made sure of its shape."""
    expressions = [
        {"key": str(each.get("key")), "operator": each.get("operator"), "values": sequence(each.get("values"))}
        for each in map(mapping, sequence(selector.get("matchExpressions")))
    ]
    return selects({"matchLabels": mapping(selector.get("matchLabels")), "matchExpressions": expressions}, labels)
