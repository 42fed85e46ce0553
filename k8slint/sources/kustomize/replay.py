"""Takes the objects of one file up through an overlay's layers, in Kustomize's order, noting who sets what."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from k8slint.kube.paths import FieldPath, dig
from k8slint.parsing.source import Source
from k8slint.sources.kustomize.kustomizations import Kustomization, is_inline, select
from k8slint.sources.kustomize.patching import json_patch, strategic_merge
from k8slint.sources.kustomize.targets import Tracked
from k8slint.sources.layout import joined
from k8slint.sources.origins import FileOrigin
from k8slint.sources.traced import Traced, Written, trace
from k8slint.sources.written import documents_at, documents_in, mapping, sequence

_POD_LABELS = (("spec", "template", "metadata"), ("spec", "jobTemplate", "spec", "template", "metadata"))


class Replay:
    def __init__(self, root: Kustomization) -> None:
        self._root = root
        self._documents: dict[str, list[FileOrigin]] = {}
        self._objects: dict[str, list[Tracked]] = {}

    def objects_of(self, file: str) -> list[Tracked]:
        """One for each object of the file, and each way by which the overlay takes it in."""
        if file not in self._objects:
            self._objects[file] = self._accumulate(self._root, file, [])
        return self._objects[file]

    def _accumulate(self, layer: Kustomization, file: str, objects: list[Tracked]) -> list[Tracked]:
        if file in layer.resources:
            objects += (Tracked(trace(_value(at), at)) for origin in self._read(file) for at in _objects_in(origin))
        for child in layer.children:
            # A Component changes all that has been gathered so far. A base sees only its own.
            if child.is_component:
                self._accumulate(child, file, objects)
            else:
                objects += self._accumulate(child, file, [])
        if objects and layer.origin:
            self._transform(layer, Written(layer.origin), objects)
        return objects

    def _transform(self, layer: Kustomization, top: Written, objects: list[Tracked]) -> None:
        for entry in _each(top, "patchesstrategicmerge", "*"):
            self._patch(self._text_or_file(layer, entry), None, objects)
        for entry in _each(top, "patches", "*"):
            self._patch_entry(layer, entry, objects)
        for obj in objects:
            _rename(top, obj)
            _label(top, obj)
        for entry in _each(top, "patchesjson6902", "*"):
            self._patch_entry(layer, entry, objects)
        for obj in objects:
            _set_replicas(top, obj)
            for entry in _each(top, "images", "*"):
                _set_images(entry, obj.tree)
        self._replace(layer, top, objects)
        for entry in _each(top, "transformers", "*"):
            for config in self._text_or_file(layer, entry):
                self._patch_entry(layer, config, objects)
                self._replace(layer, config, objects)

    def _patch_entry(self, layer: Kustomization, entry: Written, objects: list[Tracked]) -> None:
        target = next((_value(at) for at in _each(entry, "target")), None)
        for path in (*_each(entry, "path"), *_each(entry, "paths", "*")):
            self._patch(self._text_or_file(layer, path), target, objects)
        for text in (*_each(entry, "patch"), *_each(entry, "jsonop")):
            self._patch(_inline(text), target, objects)

    def _patch(self, patches: list[Written], target: Any, objects: list[Tracked]) -> None:
        for at in patches:
            patch = _value(at)
            for obj in [obj for obj in objects if (obj.is_selected_by(target) if target else obj.is_named_by(patch))]:
                if isinstance(patch, list):
                    json_patch(obj.tree, trace(patch, at))
                    obj.names.append(str(obj.tree.plain("metadata", "name")))
                elif mapping(patch).get("$patch") == "delete":
                    objects.remove(obj)
                else:
                    strategic_merge(obj.tree, trace(_without_identity(patch), at), merges_lists=obj.is_builtin)

    def _replace(self, layer: Kustomization, holder: Written, objects: list[Tracked]) -> None:
        for entry in _each(holder, "replacements", "*"):
            files = [at for path in _each(entry, "path") for at in self._text_or_file(layer, path)]
            for replacement in [item for at in files for item in _each(at, "*") or [at]] or [entry]:
                for target in _each(replacement, "targets", "*"):
                    _replace_in(target, objects)

    def _text_or_file(self, layer: Kustomization, entry: Written) -> list[Written]:
        if is_inline(text := _value(entry)):
            return _inline(entry)
        return [Written(origin) for origin in self._read(joined(layer.folder, str(text)))]

    def _read(self, file: str) -> list[FileOrigin]:
        if file not in self._documents:
            self._documents[file] = documents_at(file)
        return self._documents[file]


def _value(at: Written) -> Any:
    return dig(at.origin.document.value, *at.path)


def _each(at: Written, *pattern: str) -> list[Written]:
    return [at.below(*path) for path, value in select(_value(at), pattern) if value is not None]


def _objects_in(origin: FileOrigin) -> list[Written]:
    top = Written(origin)
    return _each(top, "items", "*") if str(dig(origin.document.value, "kind")).endswith("List") else [top]


def _inline(text: Written) -> list[Written]:
    """A Site can name a string's only document. A string inside another string has no place that we can name."""
    documents = [] if text.host else documents_in(Source(text.source.name, str(_value(text))))
    return [Written(origin, (), text, is_editable=len(documents) == 1) for origin in documents]


def _without_identity(patch: Any) -> dict[str, Any]:
    body = {key: value for key, value in mapping(patch).items() if key not in ("apiVersion", "kind")}
    metadata = {
        key: value for key, value in mapping(body.pop("metadata", None)).items() if key not in ("name", "namespace")
    }
    return body | {"metadata": metadata} if metadata else body


def _derived(value: Any, at: Written) -> Traced:
    """A value that a setting brings about. The setting is the line to edit, but not by copying a value into it."""
    return Traced(value, at._replace(is_editable=False))


def _rename(top: Written, obj: Tracked) -> None:
    metadata = obj.tree.child("metadata") or Traced({})
    for namespace in _each(top, "namespace"):
        obj.namespaces.append(str(_value(namespace)))
        metadata.put("namespace", _derived(_value(namespace), namespace))
    for key, form in (("nameprefix", "{affix}{name}"), ("namesuffix", "{name}{affix}")):
        for affix in _each(top, key):
            obj.names.append(form.format(affix=_value(affix), name=obj.names[-1]))
            # A name that was fine until now can only go wrong by the affix.
            if re.fullmatch(r"[a-z0-9.-]{1,63}", obj.names[-2]) and not re.fullmatch(
                r"[a-z0-9.-]{1,63}", obj.names[-1]
            ):
                metadata.put("name", _derived(obj.names[-1], affix))


def _label(top: Written, obj: Tracked) -> None:
    templates = [(*path, "labels") for path in _POD_LABELS]
    selectors = [("spec", "selector") if obj.kind == "Service" else ("spec", "selector", "matchLabels")]
    for entry in _each(top, "labels", "*"):
        options = mapping(_value(entry))
        reach = (
            [*templates, *selectors]
            if options.get("includeSelectors")
            else templates * bool(options.get("includeTemplates"))
        )
        _add_pairs(_each(entry, "pairs"), obj.tree, [("metadata", "labels"), *reach])
    _add_pairs(_each(top, "commonlabels"), obj.tree, [("metadata", "labels"), *templates, *selectors])
    annotated = [(*path, "annotations") for path in (("metadata",), *_POD_LABELS)]
    _add_pairs(_each(top, "commonannotations"), obj.tree, annotated)


def _add_pairs(settings: list[Written], tree: Traced, paths: Sequence[FieldPath]) -> None:
    for pairs in settings:
        for *above, last in paths:
            if parent := tree.get(*above):
                holder = parent.entries.setdefault(str(last), _derived({}, pairs))
                for key, value in mapping(_value(pairs)).items():
                    holder.put(key, _derived(value, pairs.below(key)))


def _set_replicas(top: Written, obj: Tracked) -> None:
    spec = obj.tree.child("spec")
    if spec and obj.kind in ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"):
        for entry in _each(top, "replicas", "*"):
            if mapping(_value(entry)).get("name") in obj.names:
                for count in _each(entry, "count"):
                    spec.put("replicas", node := Traced(_value(count), count))
                    node.key_at = count


def _set_images(entry: Written, node: Traced) -> None:
    change = mapping(_value(entry))
    if (image := node.child("image")) and isinstance(image.value, str):
        name = re.sub(r"(:[^/@]*)?(@.*)?$", "", image.value)
        version = image.value[len(name) :]
        if name == change.get("name"):
            keys = [key for key in ("digest", "newTag", "newName") if change.get(key)]
            version = (
                "".join(f"{mark}{change[key]}" for mark, key in ((":", "newTag"), ("@", "digest")) if key in keys)
                or version
            )
            if keys:
                node.put("image", _derived(f"{change.get('newName') or name}{version}", entry.below(keys[0])))
    for _, child in node.children:
        _set_images(entry, child)


def _replace_in(target: Written, objects: list[Tracked]) -> None:
    """The value is not worked out: the line that aims a replacement at a field is as near as we get."""
    fields = mapping(_value(target))
    for obj in objects:
        if obj.is_selected_by(fields.get("select")) and not any(
            map(obj.is_selected_by, sequence(fields.get("reject")))
        ):
            for field_path in _each(target, "fieldpaths", "*"):
                steps = re.findall(r"\[[^\]]*\]|[^.]+", str(_value(field_path)))
                for node in _reached(obj.tree, steps):
                    node.value, node.at = None, field_path._replace(is_editable=False)


def _reached(node: Traced, steps: list[str]) -> Iterator[Traced]:
    """Follows a path such as `spec.containers.[name=app].env.0.value`."""
    if not steps:
        yield node
        return
    step = steps[0].strip("[]")
    key, _, wanted = step.partition("=")
    children = [
        item for index, item in enumerate(node.items) if step in ("*", str(index)) or str(item.plain(key)) == wanted
    ]
    for child in (*children, *filter(None, [node.child(step)])):
        yield from _reached(child, steps[1:])
