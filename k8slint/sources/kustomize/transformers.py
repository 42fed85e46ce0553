"""What a kustomization's own settings, such as `images` and `namespace`, do to a traced object."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from k8slint.sources.kustomize.fields import each
from k8slint.sources.kustomize.targets import Tracked
from k8slint.sources.traced import Traced, Written
from k8slint.sources.written import mapping, sequence

_TEMPLATES = (("spec", "template", "metadata"), ("spec", "jobTemplate", "spec", "template", "metadata"))
_SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
_FIT_NAME = re.compile(r"[a-z0-9.-]{1,63}")


def _derived(value: Any, setting: Written) -> Traced:
    """The setting is the line to edit, but not by copying a new value into it."""
    return Traced(value, setting._replace(is_editable=False))


def rename(top: Written, obj: Tracked) -> None:
    metadata = obj.tree.child("metadata") or Traced({})
    for namespace in each(top, "namespace"):
        obj.namespaces.append(str(namespace.value))
        metadata.put("namespace", _derived(namespace.value, namespace))
    for key, form in (("nameprefix", "{affix}{name}"), ("namesuffix", "{name}{affix}")):
        for affix in each(top, key):
            obj.names.append(form.format(affix=affix.value, name=obj.names[-1]))
            if _FIT_NAME.fullmatch(obj.names[-2]) and not _FIT_NAME.fullmatch(obj.names[-1]):
                metadata.put("name", _derived(obj.names[-1], affix))


def label(top: Written, obj: Tracked) -> None:
    own = [("metadata", "labels")]
    templates = [(*path, "labels") for path in _TEMPLATES]
    selector = ("spec", "selector") if obj.kind == "Service" else ("spec", "selector", "matchLabels")
    everywhere = [*own, *templates, selector]
    for entry in each(top, "labels", "*"):
        options = mapping(entry.value)
        reach = [*own, *templates] if options.get("includeTemplates") else own
        _add_pairs(each(entry, "pairs"), obj.tree, everywhere if options.get("includeSelectors") else reach)
    _add_pairs(each(top, "commonlabels"), obj.tree, everywhere)
    annotated = [(*path, "annotations") for path in (("metadata",), *_TEMPLATES)]
    _add_pairs(each(top, "commonannotations"), obj.tree, annotated)


def _add_pairs(settings: list[Written], tree: Traced, paths: Sequence[Sequence[str]]) -> None:
    for pairs in settings:
        for *above, last in paths:
            if parent := tree.get(*above):
                holder = parent.entries.setdefault(last, _derived({}, pairs))
                for key, value in mapping(pairs.value).items():
                    holder.put(key, _derived(value, pairs.below(key)))


def set_replicas(top: Written, obj: Tracked) -> None:
    spec = obj.tree.child("spec")
    for entry in each(top, "replicas", "*"):
        if spec and obj.kind in _SCALABLE and mapping(entry.value).get("name") in obj.names:
            for count in each(entry, "count"):
                node = Traced(count.value, count)
                node.key_at = count
                spec.put("replicas", node)


def set_images(top: Written, obj: Tracked) -> None:
    for entry in each(top, "images", "*"):
        _set_image(entry, mapping(entry.value), obj.tree)


def _set_image(entry: Written, change: dict[str, Any], node: Traced) -> None:
    image = node.plain("image")
    keys = [key for key in ("digest", "newTag", "newName") if change.get(key)]
    if keys and isinstance(image, str) and (name := re.sub(r"(:[^/@]*)?(@.*)?$", "", image)) == change.get("name"):
        version = "".join(f"{sign}{change[key]}" for sign, key in ((":", "newTag"), ("@", "digest")) if key in keys)
        new = f"{change.get('newName') or name}{version or image[len(name) :]}"
        node.put("image", _derived(new, entry.below(keys[0])))
    for _, child in node.children:
        _set_image(entry, change, child)


def replace(target: Written, obj: Tracked) -> None:
    """The new value is not worked out: the line that aims a replacement at the field is as near as we get."""
    fields = mapping(target.value)
    if obj.is_selected_by(fields.get("select")) and not any(map(obj.is_selected_by, sequence(fields.get("reject")))):
        for field_path in each(target, "fieldpaths", "*"):
            for node in _reached(obj.tree, re.findall(r"\[[^\]]*\]|[^.]+", str(field_path.value))):
                node.over = Traced(node.value, node.at)
                node.value, node.at = None, field_path._replace(is_editable=False)


def _reached(node: Traced, steps: list[str]) -> Iterator[Traced]:
    """Follows a path such as `spec.containers.[name=app].env.0.value`."""
    if not steps:
        yield node
        return
    step = steps[0].strip("[]")
    key, _, wanted = step.partition("=")
    for name, child in node.children:
        if step == str(name) or (isinstance(name, int) and (step == "*" or str(child.plain(key)) == wanted)):
            yield from _reached(child, steps[1:])
