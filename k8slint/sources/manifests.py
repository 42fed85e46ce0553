"""From texts to their objects, with all that can be said of each without seeing the others."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from sys import intern

from k8slint.errors import K8slintError, describe_bug
from k8slint.hints import TYPE_CHECKING, Any, NamedTuple
from k8slint.kube.decoding import decode_object
from k8slint.kube.objects import Home, KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem
from k8slint.kube.schemas.kinds import builtin_kinds
from k8slint.kube.validation import validate
from k8slint.parsing.documents import Document, read_documents
from k8slint.parsing.errors import MAX_FAULTS, LimitError, ParseError, too_many_faults
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.origins import FileOrigin
from k8slint.workspace.base import Workspace

if TYPE_CHECKING:
    from k8slint.workspace.memory import Memory

_MARKS = ("apiVersion", "kind", "metadata")
_TOOL_GROUPS = (
    "kustomize.config.k8s.io/",
    "skaffold/",
    "kind.x-k8s.io/",
    "kubeadm.k8s.io/",
    "backstage.io/",
    "tanka.dev/",
)


_NOT_AN_OBJECT = "so kubectl refuses the file"


class LoadOptions(NamedTuple):
    version: int
    namespace: str | None = None
    variables: Mapping[str, str] = {}
    stand_in_namespace: str | None = None
    """A namespace that stands for none."""


class Manifest(NamedTuple):
    """`obj` is None for what is wrong with a document as such."""

    obj: KubeObject | None
    document: int
    """An index in `Loaded.documents`."""
    prefix: FieldPath
    """The object's path in its document: empty except in a List."""
    problems: tuple[Problem, ...]
    errors: tuple[ParseError, ...]


class Loaded(NamedTuple):
    """What one file or render holds. Other YAML has no manifests."""

    name: str
    documents: tuple[FileOrigin, ...] = ()
    manifests: tuple[Manifest, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()
    troubles: tuple[str, ...] = ()
    has_blind_spot: bool = False
    """It may hold objects that could not be read."""


class Textless(NamedTuple):
    """A `Loaded` as a worker sends it, and the cache keeps it. The texts are far larger, and the reader has them."""

    loaded: Loaded
    documents: list[tuple[str, bool, Document]]
    """Each with the name of its source, and whether that may suppress."""

    @classmethod
    def of(cls, loaded: Loaded) -> Textless:
        documents = [(source.name, source.may_suppress, document) for source, document in loaded.documents]
        return cls(loaded._replace(documents=()), documents)

    def with_texts(self, by_name: Mapping[str, Source]) -> Loaded:
        origins = []
        for name, may_suppress, document in self.documents:
            (source := by_name[name]).may_suppress = may_suppress  # So that its text need not be searched, or read.
            origins.append(FileOrigin(source, document))
        return self.loaded._replace(documents=tuple(origins))


def home_of(path: str) -> Home:
    return Home(_steps(path[: path.rfind("/") + 1]), path)


@lru_cache(maxsize=16)
def _steps(folder: str) -> tuple[str, ...]:
    """The files of a folder share them, which makes them quicker to send, to keep and to compare."""
    return tuple(map(intern, folder.split("/")[:-1]))


def load_file(workspace: Workspace, path: str, options: LoadOptions, memory: Memory | None = None) -> Loaded:
    try:
        source = workspace.source(path)
    except K8slintError as error:
        return Loaded(path, troubles=(str(error),), has_blind_spot=True)
    return load(path, [source], options, home_of(path), memory)


def load(
    name: str, sources: Iterable[Source], options: LoadOptions, home: Home, memory: Memory | None = None
) -> Loaded:
    """With a memory, only a text that is new is parsed."""
    if memory is None:
        return _load(name, sources, _Loader(options, home))
    setting = (name, home, options.version, options.namespace, options.stand_in_namespace, *options.variables.items())

    def load_anew(source: Source) -> Loaded:
        return _load(name, [source], _RecallingLoader(options, home, memory, (source.name, setting)))

    parts = [memory.recall((source.name, source.text, setting), partial(load_anew, source)) for source in sources]
    return parts[0] if len(parts) == 1 else _joined(name, parts)


def _joined(name: str, parts: list[Loaded]) -> Loaded:
    documents: list[FileOrigin] = []
    manifests: list[Manifest] = []
    for part in parts:
        manifests += (each._replace(document=each.document + len(documents)) for each in part.manifests)
        documents += part.documents
    not_checked = tuple(gap for part in parts for gap in part.not_checked)
    troubles = tuple(trouble for part in parts for trouble in part.troubles)
    has_blind_spot = any(part.has_blind_spot for part in parts)
    return Loaded(name, tuple(documents), tuple(manifests), not_checked, troubles, has_blind_spot)


def _load(name: str, sources: Iterable[Source], loader: _Loader) -> Loaded:
    for source in sources:
        try:
            documents = read_documents(source.text) if may_be_manifest(source.text) else []
            for document in documents if is_manifest(source.text, documents) else ():
                loader.add(FileOrigin(source, document))
        except LimitError as error:
            loader.troubles.append(f"cannot read {source.name}: {error}")
        except Exception as error:
            loader.troubles.append(describe_bug(f"the reading of {source.name}", error))
    return loader.loaded(name)


class _Loader:
    def __init__(self, options: LoadOptions, home: Home) -> None:
        self.troubles: list[str] = []
        self._options = options
        self._home = home
        self._documents: list[FileOrigin] = []
        self._manifests: list[Manifest] = []
        self._not_checked: list[NotChecked] = []
        self._faults = 0

    def loaded(self, name: str) -> Loaded:
        has_blind_spot = bool(self.troubles) or any(origin.document.value is None for origin in self._documents)
        found = tuple(self._documents), tuple(self._manifests)
        return Loaded(name, *found, tuple(self._not_checked), tuple(self.troubles), has_blind_spot)

    def add(self, origin: FileOrigin) -> None:
        value, errors, index = self._value(origin), origin.document.errors, len(self._documents)
        self._documents.append(origin)
        if value is None and any(error.kind == "template" for error in errors):
            template = NotChecked(origin.name, "it is a template, and not part of a chart", "template")
            if template in self._not_checked:
                return
            self._not_checked.append(template)
        problems = _envelope_problems(value)
        self._count_faults(len(problems) + len(errors))
        duplicates = _duplicates_below(errors)
        claimed: set[ParseError] = set()
        for prefix, raw in () if value is None else objects_in(value):
            if not isinstance(raw, dict) or not _is_identified(raw):
                self._count_faults(1)
                problems.append(_unidentified(raw, prefix))
            elif str(raw["kind"]).startswith("ENC["):
                self._not_checked.append(NotChecked(origin.name, "its kind is encrypted", "encrypted"))
            elif not is_tool_config(raw):
                claimed.update(own := duplicates.get(prefix, []))
                obj, refusals = self._decoded(raw, origin)
                self._count_faults(len(refusals))
                self._manifests.append(Manifest(obj, index, prefix, tuple(refusals), tuple(own)))
        errors = [error for error in errors if error not in claimed]
        if problems or errors:
            self._manifests.append(Manifest(None, index, (), tuple(problems), tuple(errors)))

    def _count_faults(self, count: int) -> None:
        """Each finding takes a few kilobytes, and three characters can make one."""
        self._faults += count
        if self._faults > MAX_FAULTS:
            self._manifests.clear()
            raise too_many_faults()

    def _value(self, origin: FileOrigin) -> Any:
        (source, document), variables = origin, self._options.variables
        if variables and document.value and source.text.find("$", document.start, document.end) >= 0:
            from k8slint.sources.variables import filled

            return filled(document.value, document.tree(source.text).root, variables)
        return document.value

    def _decoded(self, raw: Json, origin: FileOrigin) -> tuple[KubeObject, list[Problem]]:
        options = self._options
        obj, refusals = decode_object(raw, options.version, self._home, options.namespace)
        try:
            refusals += validate(obj, options.version)
        except Exception as error:
            self.troubles.append(describe_bug(f"the validation of {obj} in {origin.name}", error))
        if obj.namespace == options.stand_in_namespace:
            obj.namespace = None
        return obj, refusals


class _RecallingLoader(_Loader):
    """An edit leaves most documents of a long text as they were."""

    def __init__(self, options: LoadOptions, home: Home, memory: Memory, setting: Hashable) -> None:
        super().__init__(options, home)
        self._memory = memory
        self._setting = setting
        self._counts: dict[str, int] = {}

    def _decoded(self, raw: Json, origin: FileOrigin) -> tuple[KubeObject, list[Problem]]:
        text = repr(raw)
        self._counts[text] = self._counts.get(text, 0) + 1  # Two equal documents are still two objects.
        key = (text, self._counts[text], self._setting)
        return self._memory.recall(key, partial(super()._decoded, raw, origin))


def _duplicates_below(errors: list[ParseError]) -> dict[FieldPath, list[ParseError]]:
    """Each repeated key, under every path that leads to it."""
    below: dict[FieldPath, list[ParseError]] = {}
    for error in errors:
        for depth in range(len(error.path) if error.kind == "duplicate" else 0):
            below.setdefault(error.path[:depth], []).append(error)
    return below


def _is_identified(raw: dict[str, Any]) -> bool:
    api_version, kind = raw.get("apiVersion"), raw.get("kind")
    return isinstance(api_version, str) and isinstance(kind, str) and bool(api_version and kind)


def _envelope_problems(value: Any) -> list[Problem]:
    if isinstance(value, list):
        message = f"A document cannot be a list, {_NOT_AN_OBJECT}. Separate objects with `---`, or use `kind: List`."
        return [Problem("not-an-object", (), message)]
    if isinstance(value, dict) and "items" in value and value.get("kind") and not _is_identified(value):
        return [_unidentified(value, ())]
    return []


def _unidentified(raw: Any, path: FieldPath) -> Problem:
    if not isinstance(raw, dict):
        return Problem("not-an-object", path, f"This is not a mapping with `apiVersion` and `kind`, {_NOT_AN_OBJECT}.")
    missing = [key for key in ("apiVersion", "kind") if not isinstance(raw.get(key), str) or not raw[key]]
    cure = " If it belongs to the object above, remove the `---`." if len(missing) == 2 else ""
    names = " and no ".join(f"`{key}`" for key in missing)
    return Problem("not-an-object", (*path, missing[0]), f"This has no {names}, {_NOT_AN_OBJECT}.{cure}")


def may_be_manifest(text: str) -> bool:
    """A cheap test, before parsing. NULs are what UTF-16 without a byte order mark looks like."""
    if "\0" in text[:100]:
        text = text.replace("\0", "")
    return sum(map(text.__contains__, _MARKS)) >= 2


def is_manifest(text: str, documents: list[Document]) -> bool:
    if any(_is_api_object(item) for document in documents for _, item in objects_in(document.value)):
        return True
    broken = "".join(text[document.start : document.end] for document in documents if document.is_broken)
    if re.search(r"(?m)^(?:jobs|services):", broken) and not re.search(r"(?m)^kind:", broken):
        return False  # A workflow or a Compose file may hold a manifest in a script.
    return all(re.search(rf"\b{mark}\b[\"']? ?:", broken.replace("\0", "")) for mark in _MARKS[:2])


def _is_api_object(value: Any) -> bool:
    return isinstance(value, dict) and len(value.keys() & _MARKS) >= 2 and not is_tool_config(value)


def is_tool_config(value: Json) -> bool:
    """kind, kubeadm, Skaffold and kubeconfig files borrow `apiVersion` and `kind`, but no server sees them."""
    api_version, kind = str(value.get("apiVersion")), str(value.get("kind"))
    if api_version.startswith(_TOOL_GROUPS):
        return True
    if kind in builtin_kinds() or _is_list(value):
        return False
    if "apiVersion" not in value:
        return "kind" in value and "spec" not in value
    return "kind" in value and "metadata" not in value


def _is_list(value: Json) -> bool:
    return str(value.get("kind")).endswith("List") and isinstance(value.get("items", 0), (list, type(None)))


def objects_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """What kubectl would send, with each one's path in the document. A `PodList` lends its items their kind."""
    if isinstance(value, list) and not path:
        for index, item in enumerate(value):
            yield from objects_in(item, (index,))
    elif isinstance(value, dict) and _is_list(value):
        kind = value["kind"].removesuffix("List")
        for index, item in enumerate(value["items"] or ()):
            if kind and isinstance(item, dict) and "kind" not in item and "apiVersion" not in item:
                yield (*path, "items", index), {"apiVersion": value.get("apiVersion"), "kind": kind, **item}
            else:
                yield from objects_in(item, (*path, "items", index))
    else:
        yield path, value
