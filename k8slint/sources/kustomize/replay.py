"""Takes the objects of one kind up through an overlay's layers, in Kustomize's order, noting who sets what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.kube.paths import FieldPath
from k8slint.parsing.documents import Document
from k8slint.sources.kustomize.kustomizations import Kustomization, each, is_inline
from k8slint.sources.kustomize.patching import (
    Tracked,
    json_patch,
    label,
    rename,
    replace,
    set_images,
    set_replicas,
    strategic_merge,
)
from k8slint.sources.origins import AssembledOrigin, FileOrigin, Written, documents_at, is_inside, mapping
from k8slint.sources.traced import Traced, trace
from k8slint.workspace.base import file_name
from k8slint.workspace.views import Snapshot


class Replay:
    def __init__(
        self, root: Kustomization, workspace: Snapshot, inflated: Mapping[Kustomization, Sequence[Written]]
    ) -> None:
        """`inflated` has the documents that Helm gave to each layer."""
        self._root = root
        self._workspace = workspace
        self._inflated = inflated
        self._objects: dict[str, dict[str, list[Tracked]]] = {}
        self.matched: set[tuple[Kustomization, FieldPath]] = set()
        """The entries for patches, images and replicas that have met an object, among the kinds asked for so far."""

    def objects_of(self, kind: str) -> dict[str, list[Tracked]]:
        """By their last names. One for each object, and each way by which the overlay takes it in."""
        if kind not in self._objects:
            self._objects[kind] = {}
            for obj in self._accumulate(self._root, kind, []):
                self._objects[kind].setdefault(obj.names[-1], []).append(obj)
        return self._objects[kind]

    def kinds(self) -> list[str]:
        layers = self._root.reach()
        documents = [top for layer in layers for top in self._documents(layer, layer.resources)]
        kinds = (at.text("kind") for top in documents for at in _objects_in(top))
        return list(dict.fromkeys((*kinds, "ConfigMap", "Secret")))

    def has_empty_file(self, layer: Kustomization) -> bool:
        return any(not documents_at(self._workspace, file) for inner in layer.reach() for file in inner.resources)

    def _documents(self, layer: Kustomization, files: Iterable[str]) -> list[Written]:
        return [*(top for file in files for top in documents_at(self._workspace, file)), *self._inflated.get(layer, ())]

    def _accumulate(self, layer: Kustomization, kind: str, objects: list[Tracked]) -> list[Tracked]:
        documents = self._documents(layer, (file for file in layer.resources if kind in self._text(file)))
        objects += (
            Tracked(trace(at.value, at)) for top in documents for at in _objects_in(top) if at.text("kind") == kind
        )
        for child in layer.children:
            if not child.is_component:
                objects += self._accumulate(child, kind, [])
        for entry in each(layer.top, f"{kind}generator".casefold(), "*") if layer.top else ():
            self._generate(layer, entry, kind, objects)
        for child in layer.children:
            if child.is_component:  # It changes all that has been gathered so far, where a base sees only its own.
                self._accumulate(child, kind, objects)
        if objects and layer.top:
            self._transform(layer, layer.top, objects)
        return objects

    def _generate(self, layer: Kustomization, entry: Written, kind: str, objects: list[Tracked]) -> None:
        entry = entry.causing(entry.value)
        # The object as a whole stands at its name: the entry's first line may be a literal of a Secret.
        top, fields = entry.below("name"), trace(entry.value, entry)
        metadata = {key: node for key in ("name", "namespace") if (node := fields.child(key))}
        metadata |= {key: node for key in ("labels", "annotations") if (node := fields.get("options", key))}
        data = {key: Traced(at.value, at) for key, at in self._data(layer, entry, is_secret=kind == "Secret")}
        for old in [
            obj for obj in objects if entry.text("behavior") in ("merge", "replace") and top.value in obj.names
        ]:
            old_data = old.tree.entries.setdefault("data", Traced({}, top))
            old_data.value = (old_data.entries if entry.text("behavior") == "merge" else {}) | data
            return
        tree = {
            "apiVersion": Traced("v1"),
            "kind": Traced(kind, top),
            "metadata": Traced(metadata, top),
            "data": Traced(data, top),
        }
        tree |= {key: node for key in ("type",) if (node := fields.child(key))}
        objects.append(Tracked(Traced(tree, top), is_generated=True))

    def _data(self, layer: Kustomization, entry: Written, *, is_secret: bool) -> Iterator[tuple[str, Written]]:
        for item in each(entry, "literals", "*"):
            key, _, value = item.text().partition("=")
            yield key, item.causing(value)
        for item in each(entry, "files", "*"):
            key, _, name = item.text().rpartition("=")
            yield key or file_name(name), self._whole_file(layer.paths.get(name, ""), item)
        for item in () if is_secret else (*each(entry, "envs", "*"), *each(entry, "env")):
            path = layer.paths.get(item.text(), "")
            for line in re.finditer(r"(?m)^[ \t]*(\w[\w.-]*)=([^\r\n]*)", self._text(path)):
                origin = FileOrigin(self._workspace.source(path), Document(*line.span(1)))
                yield line[1], Written(origin, line[2], is_editable=False)

    def _whole_file(self, path: str, item: Written) -> Written:
        """The text of a file as one string, which stands at the generator's entry until a path enters it."""

        def part_at(steps: FieldPath) -> Written:
            documents = documents_at(self._workspace, path) if steps and is_inside(steps[0]) else []
            return documents[int(str(steps[0])[1:])].below(*steps[1:]) if documents else item

        return Written(AssembledOrigin(path, part_at), self._text(path))

    def _transform(self, layer: Kustomization, top: Written, objects: list[Tracked]) -> None:
        for entry in each(top, "patchesstrategicmerge", "*"):
            self._patch(self.text_or_file(layer, entry), None, objects)
        for entry in each(top, "patches", "*"):
            self._patch_entry(layer, entry, objects)
        for obj in objects:
            rename(top, obj)
            label(top, obj)
        for entry in each(top, "patchesjson6902", "*"):
            self._patch_entry(layer, entry, objects)
        for obj in objects:
            self.matched.update((layer, entry.path) for entry in (*set_replicas(top, obj), *set_images(top, obj)))
        self._replace(layer, top, objects)
        for entry in each(top, "transformers", "*"):
            for config in self.text_or_file(layer, entry):
                self._patch_entry(layer, config, objects)
                self._replace(layer, config, objects)

    def _patch_entry(self, layer: Kustomization, entry: Written, objects: list[Tracked]) -> None:
        target = next((at.value for at in each(entry, "target")), None)
        if target and any(obj.is_selected_by(target) for obj in objects):
            self.matched.add((layer, entry.path))
        for path in (*each(entry, "path"), *each(entry, "paths", "*")):
            self._patch(self.text_or_file(layer, path), target, objects)
        for text in (*each(entry, "patch"), *each(entry, "jsonop")):
            self._patch(text.inside(), target, objects)

    def _patch(self, patches: list[Written], target: Any, objects: list[Tracked]) -> None:
        for at in patches:
            patch = at.value
            for obj in [obj for obj in objects if (obj.is_selected_by(target) if target else obj.is_named_by(patch))]:
                if isinstance(patch, list):
                    name = obj.tree.get("metadata", "name")
                    json_patch(obj.tree, trace(patch, at))
                    if (new_name := obj.tree.get("metadata", "name")) and new_name is not name:
                        obj.names.append(str(new_name.value))
                elif mapping(patch).get("$patch") == "delete":
                    objects.remove(obj)
                else:
                    strategic_merge(obj.tree, trace(_without_identity(patch), at), merges_lists=self._has_schema(obj))

    def _has_schema(self, obj: Tracked) -> bool:
        """Kustomize knows the merge keys of the built-in kinds, and of those in a kustomization's `openapi` file."""
        return obj.is_builtin or obj.kind in self._described_kinds

    @cached_property
    def _described_kinds(self) -> set[str]:
        named = ((layer, at) for layer in self._root.reach() if layer.top for at in each(layer.top, "openapi", "path"))
        texts = (self._text(layer.paths.get(at.text(), "")) for layer, at in named)
        return {kind for text in texts for kind in re.findall(r"\bkind\W+(\w+)", text)}

    def _replace(self, layer: Kustomization, holder: Written, objects: list[Tracked]) -> None:
        for entry in each(holder, "replacements", "*"):
            files = [at for path in each(entry, "path") for at in self.text_or_file(layer, path)]
            for replacement in [item for at in files for item in each(at, "*") or [at]] or [entry]:
                for target in each(replacement, "targets", "*"):
                    for obj in objects:
                        replace(target, obj)

    def text_or_file(self, layer: Kustomization, entry: Written) -> list[Written]:
        return (
            entry.inside()
            if is_inline(entry.value)
            else documents_at(self._workspace, layer.paths.get(entry.text(), ""))
        )

    def _text(self, file: str) -> str:
        try:
            return self._workspace.source(file).text
        except K8slintError:
            return ""


def _objects_in(top: Written) -> list[Written]:
    return (
        [obj for item in top.items("items") for obj in _objects_in(item)]
        if top.text("kind").endswith("List")
        else [top]
    )


def _without_identity(patch: Any) -> dict[str, Any]:
    """These fields say which object is meant. They set nothing."""
    body = {key: value for key, value in mapping(patch).items() if key not in ("apiVersion", "kind")}
    metadata = mapping(body.pop("metadata", None))
    rest = {key: value for key, value in metadata.items() if key not in ("name", "namespace")}
    return body | {"metadata": rest} if rest else body
