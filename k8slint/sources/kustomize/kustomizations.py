"""Reads kustomizations for what they refer to.

Kustomize has no offline switch. So it is shown only the files that this walk has read, and what the walk cannot read in
full is not built.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence, Set
from urllib.parse import parse_qs, quote

from k8slint.errors import K8slintError
from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath
from k8slint.kube.wording import location, quoted
from k8slint.parsing.documents import read_documents
from k8slint.sources.layout import MANIFEST_SUFFIXES, kustomization_in
from k8slint.sources.origins import (
    AssembledOrigin,
    FileOrigin,
    Written,
    documents_at,
    embedded_documents,
    mapping,
    sequence,
)
from k8slint.sources.secrets import scalars_in
from k8slint.sources.units import Tools
from k8slint.store import RemoteFile, RemoteGit, public_url
from k8slint.workspace.base import folder_of
from k8slint.workspace.views import Snapshot, is_mounted

EACH = "*"
_URL = re.compile(r"(?i)\s*(?:git::|[a-z][a-z0-9+.-]*://)")
_REPOSITORY = re.compile(r"(?i)[a-z][a-z0-9-]*@|github\.com[/:]|gh:")
_PLUG_INS = ("generators", "transformers", "validators")
_PATCHES = (("patches", EACH, "path"), ("patchesjson6902", EACH, "path"), ("patchesstrategicmerge", EACH))
_GENERATOR_FILES = (("files", EACH), ("envs", EACH), ("env",))
_OTHER_FILES = (
    ("crds", EACH),
    ("configurations", EACH),
    ("openapi", "path"),
    ("replacements", EACH, "path"),
    *(("configmapgenerator", EACH, *field) for field in _GENERATOR_FILES),
)
_SECRET_FILES = tuple(("secretgenerator", EACH, *field) for field in _GENERATOR_FILES)
_PLUG_IN_FILES = (("path",), ("paths", EACH), ("targetfilepath",), ("replacements", EACH, "path"), *_GENERATOR_FILES)
_LAYERS = ("resources", "bases", "components")
# Any other setting, in a folder that builds plug-ins' configs, could put a URL where one of them names a file.
_HARMLESS = {"apiversion", "kind", "metadata", "resources", "bases", "nameprefix", "namesuffix", "namespace"}


class Obstacle(NamedTuple):
    """Why a kustomization cannot be built offline."""

    reason: str
    is_remote: bool = False
    is_plug_in: bool = False


class Kustomization:
    """Its folder has its links resolved."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.folder = folder_of(file)
        self.top: Written | None = None
        self.resources: list[str] = []
        """The files of whole objects."""
        self.patches: list[str] = []
        self.secret_files: list[str] = []
        self.other_files: list[str] = []
        self.children: list[Kustomization] = []
        """Bases and Components, in the order in which they apply."""
        self.plug_in_folders: list[Kustomization] = []
        self.paths: dict[str, str] = {}
        """Where each reference leads."""
        self.redirects: dict[FieldPath, str | None] = {}
        """The references that Kustomize must not follow as written, with what stands in for each, if anything does."""
        self.left_out: list[str] = []
        """Why some of its resources are not here."""
        self.obstacles: list[Obstacle] = []
        self.missing: list[Written] = []
        """The references that lead to no file or folder."""

    @property
    def data(self) -> dict[str, Any]:
        return mapping(self.top.value) if self.top else {}

    @property
    def is_component(self) -> bool:
        return self.data.get("kind") == "Component"

    @property
    def files(self) -> list[str]:
        return [self.file, *self.resources, *self.patches, *self.secret_files, *self.other_files]

    def reach(self) -> list[Kustomization]:
        """Itself and all that it names, directly or not. Each comes once, even in a cycle."""
        found = [self]
        seen = {self}
        for kustomization in found:
            for child in (*kustomization.children, *kustomization.plug_in_folders):
                if child not in seen:
                    seen.add(child)
                    found.append(child)
        return found

    def all_obstacles(self) -> list[Obstacle]:
        return [obstacle for kustomization in self.reach() for obstacle in kustomization.obstacles]


class Kustomizations:
    """Reads each kustomization once."""

    def __init__(self, tools: Tools) -> None:
        self._workspace = tools.workspace
        self._remotes = tools.remotes
        self._by_folder: dict[str, Kustomization | None] = {}

    def at(self, folder: str) -> Kustomization | None:
        folder = self._workspace.resolve(folder)
        if folder not in self._by_folder:
            file = kustomization_in(self._workspace, folder) if self._workspace.is_folder(folder) else None
            found = self._by_folder[folder] = Kustomization(file) if file else None
            if found:
                found.top = next(iter(self._documents(found, found.file)), None)
                self._read(found)
        return self._by_folder[folder]

    def edited(self, folder: str, edits: Sequence[tuple[str, Written]]) -> Kustomization:
        """As a deployer changes the kustomization in the folder, or makes one: with a value for each of these keys."""
        own = self.at(folder)
        result = Kustomization(
            own.file if own else f"{self._workspace.resolve(folder)}/kustomization.yaml".removeprefix("./")
        )
        if own and own.top is None:
            result.obstacles += own.obstacles
        result.top = _with_edits(own.top if own else None, edits)
        self._read(result)
        return result

    def _read(self, owner: Kustomization) -> None:
        if (top := owner.top) is None:
            return
        for key in _LAYERS:
            for path in self._follow(owner, top, (key, EACH)):
                if child := self.at(path):
                    owner.children.append(child)
                else:
                    owner.resources.append(path)
        owner.patches += self._follow(owner, top, *_PATCHES)
        owner.secret_files += self._follow(owner, top, *_SECRET_FILES)
        owner.other_files += self._follow(owner, top, *_OTHER_FILES)
        for legacy in each(top, "helmchartinflationgenerator", EACH)[:1]:
            _refuse(owner, legacy, "`helmChartInflationGenerator` needs a plug-in, and k8slint runs none.")
        for key in _PLUG_INS:
            for config in self._plug_in_configs(owner, top, key):
                self._read_plug_in(owner, config)

    def _plug_in_configs(self, owner: Kustomization, top: Written, key: str) -> Iterator[Written]:
        """Each entry is a config's text, a file of configs, or a kustomization that builds some."""
        for entry in each(top, key, EACH):
            documents = embedded_documents(entry.text())
            if is_inline(entry.value) and (not documents or any(origin.document.errors for origin in documents)):
                _refuse(owner, entry, "this plug-in's config cannot be read in full.")
            yield from (config for config in entry.inside() if not isinstance(config.value, str))
        for path in self._follow(owner, top, (key, EACH)):
            if child := self.at(path):
                owner.plug_in_folders.append(child)
                for layer in child.reach():
                    self._refuse_changes(owner, layer)
                    yield from (
                        config for file in layer.resources for config in self._documents(owner, file, strict=True)
                    )
            else:
                owner.other_files.append(path)
                yield from self._documents(owner, path, strict=True)

    def _read_plug_in(self, owner: Kustomization, config: Written) -> None:
        data = mapping(config.value)
        if not data:
            _refuse(owner, config, "this is not a plug-in's config.")
        elif items := each(config, "items", EACH):
            for item in items:
                self._read_plug_in(owner, item)
        elif data.get("apiVersion", "builtin") != "builtin" or data.get("kind") == "HelmChartInflationGenerator":
            reason = f"{quoted(data.get('kind'))} needs a plug-in, and k8slint runs none."
            owner.obstacles.append(Obstacle(f"{_line_of(config.below('kind'))}: {reason}", is_plug_in=True))
        owner.other_files += self._follow(owner, config, *_PLUG_IN_FILES)

    def _refuse_changes(self, owner: Kustomization, layer: Kustomization) -> None:
        tops = [top for file in (layer.file, *layer.patches) for top in documents_at(self._workspace, file)]
        for top in tops:
            for text in scalars_in(top.value):
                if url := re.search(r"(?i)https?://[^\s\"']*", text):
                    _refuse_remote(owner, top, url[0])
        for key in layer.data:
            if layer.top and key.casefold() not in _HARMLESS:
                _refuse(
                    owner, layer.top.below(key), f"{quoted(key)} can change a plug-in's config, so it is not built."
                )

    def _documents(self, owner: Kustomization, file: str, *, strict: bool = False) -> list[Written]:
        """What we cannot read, we cannot vouch for. `strict` also refuses what two parsers might read in two ways."""
        try:
            source = self._workspace.source(file)
            origins = [FileOrigin(source, document) for document in read_documents(source.text)]
        except K8slintError as error:
            owner.obstacles.append(Obstacle(str(error) if file in str(error) else f"cannot read {file}: {error}"))
            return []
        for origin in origins:
            if origin.document.is_broken or (strict and origin.document.errors):
                first = origin.document.errors[0]
                cause = first.message if origin.document.is_broken else "a key is repeated, or a `---` is missing."
                owner.obstacles.append(Obstacle(f"{origin.name}:{origin.locate_error(first).line}: {cause}"))
                return []
        return list(map(Written.root_of, origins))

    def _follow(self, owner: Kustomization, holder: Written, *patterns: FieldPath) -> Iterator[str]:
        """The paths that stand at the patterns. One that is out of reach becomes an obstacle instead."""
        for pattern in patterns:
            for field, text in select(holder.value, pattern):
                if not isinstance(text, str) or not text or "\0" in text:
                    continue
                if "files" in pattern and not _URL.match(text):
                    text = text.partition("=")[2] or text
                at = holder.below(*field)
                if path := self._path_of(owner, at, text, pattern, field if holder is owner.top else None):
                    if not (self._workspace.is_file(path) or self._workspace.is_folder(path)):
                        owner.missing.append(at)
                    owner.paths[text] = path
                    yield path

    def _path_of(
        self, owner: Kustomization, at: Written, text: str, pattern: FieldPath, field: FieldPath | None
    ) -> str | None:
        """`field` is None in a plug-in's config, which Kustomize gets as it is written."""
        workspace = self._workspace
        path = workspace.join(owner.folder, text)
        leaves_copy = os.path.isabs(text) or _climbs_out(in_copy(owner.folder, workspace), text)
        # Where Kustomize cannot use a text as content, it tries it as a path.
        if is_inline(text) and not (_URL.match(text) or leaves_copy or workspace.type_of(path)):
            return None
        if _URL.match(text) or (_REPOSITORY.match(text) and not workspace.is_file(path)):
            if field is None:
                _refuse_remote(owner, at, text)
            elif found := self._remote(owner, at, text, pattern[0]):
                owner.redirects[field] = found
                return found
        elif reason := workspace.refusal(path):
            _refuse(owner, at, f"cannot read {path}: {reason}.")
        elif leaves_copy:
            _refuse(owner, at, f"{quoted(text)} is a place on this machine. Give the path from the kustomization.")
        else:
            if field and "files" not in pattern and self._is_linked_elsewhere(owner, path):
                owner.redirects[field] = workspace.resolve(path)
            return path
        return None

    def _is_linked_elsewhere(self, owner: Kustomization, path: str) -> bool:
        real = self._workspace.resolve(path)
        return real != path and (self._workspace.is_folder(real) or not self._workspace.below(real, owner.folder))

    def _remote(self, owner: Kustomization, at: Written, url: str, key: str | int) -> str | None:
        """What stands in for the URL. Without its resources the rest can still be built, but not without a patch."""
        remote, inner = remote_named_by(url, may_be_folder=key in (*_LAYERS, *_PLUG_INS))
        if isinstance(remote, RemoteFile):
            found = self._remotes.file(remote)
        else:
            tree = self._remotes.tree(remote, self._workspace.repository() or ".")
            found = tree and self._workspace.join(tree, inner)
        if found:
            self._remotes.note_reference(found, at)
        elif key in ("resources", "bases"):
            owner.redirects[at.path] = None
            owner.left_out.append(f"{_line_of(at)}: {self._remotes.why_missing(remote)}")
        else:
            owner.obstacles.append(Obstacle(f"{_line_of(at)}: {self._remotes.why_missing(remote)}", is_remote=True))
        return found


def in_copy(path: str, workspace: Snapshot) -> str:
    """Where Kustomize is shown a file. The whole path is kept, so that each `..` leads where it did."""
    if is_mounted(path):
        name, _, rest = path[1:].partition(">")
        return f".mounted/{quote(name, safe='')}{rest}"
    return os.path.splitdrive(workspace.absolute(path))[1].replace(os.sep, "/").lstrip("/")


def _climbs_out(folder: str, path: str) -> bool:
    return ".." in path and os.path.normpath(os.path.join(folder, path)).split(os.sep)[0] == ".."


def remote_named_by(url: str, *, may_be_folder: bool) -> tuple[RemoteFile | RemoteGit, str]:
    """With the path in a repository. Kustomize tries an http(s) URL as a file first."""
    address, _, query = url.strip().removeprefix("git::").partition("?")
    scheme, separator, rest = address.rpartition("://")
    options = parse_qs(query)
    if scheme in ("http", "https") and (not may_be_folder or _names_a_file(rest, options.keys())):
        return RemoteFile(url.strip()), ""
    parts = re.fullmatch(
        r"(?s)(.*?/_git/[^/]+|.*?(?=//)|.*?\.git(?=/|$)|[^/:]*(?::\d+(?=/))?[/:][^/]*/[^/]*|.*)/*(.*)", rest
    )
    assert parts
    prefix = scheme + separator if scheme or "@" in rest else "https://"
    return RemoteGit(prefix + parts[1], (options.get("ref") or options.get("version") or [""])[0]), parts[2]


def _names_a_file(address: str, options: Set[str]) -> bool:
    """Kustomize finds out by asking, but offline the URL alone has to tell."""
    if re.search(r"//|\.git(/|$)|/_git/", address):
        return False
    is_download = re.search(r"^(raw|gist)\.|/(raw|releases/download|releases/latest/download)(/|$)", address)
    has_other_options = not options <= {"ref", "version", "timeout", "submodules"}
    return bool(
        is_download or has_other_options or address.count("/") < 2 or address.lower().endswith(MANIFEST_SUFFIXES)
    )


def _with_edits(own: Written | None, edits: Sequence[tuple[str, Written]]) -> Written:
    """Lists grow, mappings are merged, and an image's entry is merged with one of its name."""
    parts: dict[FieldPath, Written] = {(): own or edits[0][1].causing(None)}
    data = {key.casefold(): value for key, value in mapping(own.value).items()} if own else {}
    parts |= {(key.casefold(),): at for key, at in own.entries().items()} if own else {}
    for name, edit in edits:
        key, old = name.casefold(), data.get(name.casefold())
        if isinstance(edit.value, list):
            items = data[key] = list(sequence(old))
            for item in edit.items():
                names = [mapping(each).get("name") for each in items] if key in ("images", "replicas") else []
                index = names.index(item.text("name")) if item.text("name") in names else len(items)
                items[index : index + 1] = [
                    _merged_image(items[index], item.value) if index < len(items) else item.value
                ]
                parts[key, index] = item
        elif isinstance(edit.value, dict):
            data[key] = mapping(old) | edit.value
            parts |= {(key, inner): at for inner, at in edit.entries().items()}
        else:
            data[key], parts[key,] = edit.value, edit

    def part_at(path: FieldPath) -> Written:
        depth = next(depth for depth in (2, 1, 0) if path[:depth] in parts)
        return parts[path[:depth]].below(*path[depth:])

    return Written(AssembledOrigin(parts[()].origin.name, part_at), data)


def _merged_image(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    versions = ("newTag", "digest") if new.get("newTag") or new.get("digest") else ()
    return {key: value for key, value in old.items() if key not in versions} | new


def is_inline(entry: Any) -> bool:
    """Some lists take either a file's name or its content."""
    return isinstance(entry, str) and ("\n" in entry.strip() or entry.lstrip().startswith("{"))


def select(value: Any, pattern: FieldPath, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """What stands at a pattern of lower-case keys and `*`."""
    if not pattern:
        yield path, value
    elif pattern[0] == EACH:
        for index, item in enumerate(sequence(value)):
            yield from select(item, pattern[1:], (*path, index))
    else:
        for key, item in mapping(value).items():
            if key.casefold() == pattern[0]:
                yield from select(item, pattern[1:], (*path, key))


def each(at: Written, *pattern: str) -> list[Written]:
    """As `select`, but with where each is written, and without what is left empty."""
    return [at.below(*path) for path, value in select(at.value, pattern) if value is not None]


def _refuse_remote(owner: Kustomization, at: Written, url: str) -> None:
    reason = f"{public_url(url)} is remote, and what a plug-in's config names is never fetched. Vendor it"
    owner.obstacles.append(Obstacle(f"{_line_of(at)}: {reason}", is_remote=True))


def _refuse(owner: Kustomization, at: Written, reason: str) -> None:
    owner.obstacles.append(Obstacle(f"{_line_of(at)}: {reason}"))


def _line_of(at: Written) -> str:
    return location(*at.locate()[:2])
