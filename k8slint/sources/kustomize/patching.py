"""What patches and settings do to traced objects, closely enough to tell which of them set a field.

The object that is linted is always the one that Kustomize built. Where the two differ, no location is called certain.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from k8slint.hints import Any
from k8slint.kube.custom.patterns import matches
from k8slint.sources.kustomize.kustomizations import each
from k8slint.sources.origins import Written, mapping, sequence
from k8slint.sources.traced import Traced

_LITERAL = re.compile(r"[\w./:@-]+")
_REQUIREMENT = r"(!?)\s*([\w./-]+)\s*(?:(!=|==?|in\b|notin\b)\s*(\([^)]*\)|[^,]*))?"


class Tracked:
    """An object on its way up through the layers. A patch may call it by any name that it has had."""

    def __init__(self, tree: Traced, *, is_generated: bool = False) -> None:
        self.tree = tree
        self.is_generated = is_generated
        self.kind = str(tree.plain("kind"))
        self.group, _, self.version = str(tree.plain("apiVersion")).rpartition("/")
        self.names = [str(tree.plain("metadata", "name"))]
        self.namespaces = [str(tree.plain("metadata", "namespace") or "default")]

    @property
    def is_builtin(self) -> bool:
        return "." not in self.group or self.group.endswith(".k8s.io")

    def is_named_by(self, patch: Any) -> bool:
        """For a patch with no target, which names its object as a manifest does."""
        metadata = mapping(mapping(patch).get("metadata"))
        return (
            mapping(patch).get("kind") == self.kind
            and metadata.get("name") in self.names
            and metadata.get("namespace", self.namespaces[0]) in self.namespaces
        )

    def is_selected_by(self, target: Any) -> bool:
        fields = {key.casefold(): str(value) for key, value in mapping(target).items() if value}
        facts = {"kind": [self.kind], "group": [self.group], "version": [self.version]}
        facts |= {"name": self.names, "namespace": self.namespaces}
        return (
            all(_matches(fields[key], texts) for key, texts in facts.items() if key in fields)
            and _selects(fields.get("labelselector", ""), mapping(self.tree.plain("metadata", "labels")))
            and _selects(fields.get("annotationselector", ""), mapping(self.tree.plain("metadata", "annotations")))
        )


def _matches(pattern: str, texts: list[str]) -> bool:
    if _LITERAL.fullmatch(pattern):  # Nearly all are, and an overlay may hold each of hundreds to each object.
        return any(re.fullmatch(pattern, text) for text in texts) if "." in pattern else pattern in texts
    return any(matches(f"^(?:{pattern})$", text) for text in texts)


def _selects(selector: str, labels: dict[str, Any]) -> bool:
    """A selector as kubectl's -l takes it: `a=b,c!=d,e,!f,g in (h,i)`."""
    for negation, key, operator, operand in re.findall(_REQUIREMENT, selector):
        allowed = [word.strip() for word in operand.strip("() ").split(",")]
        holds = key in labels and (not operator or str(labels[key]) in allowed)
        if holds == bool(negation or operator in ("!=", "notin")):
            return False
    return True


_DIRECTIVE = "$patch"
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "ephemeralContainers", "env", "volumes"), ("name",)),
    **dict.fromkeys(("imagePullSecrets", "secrets", "webhooks", "resourceClaims", "schedulingGates"), ("name",)),
    "ports": ("containerPort", "port"),
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
    "hostAliases": ("ip",),
    "topologySpreadConstraints": ("topologyKey",),
}


def item_identity(field: str | int, item: object) -> object:
    """What tells an item from the others of its list, or None in a list that is replaced whole."""
    keys = _MERGE_KEYS.get(str(field), ())
    return next((item[key] for key in keys if key in item), None) if isinstance(item, dict) else None


def strategic_merge(target: Traced, patch: Traced, *, merges_lists: bool) -> None:
    """Lists are merged only in built-in kinds, since Kustomize has no schema for the others."""
    target.patch = patch.at
    for key, change in patch.entries.items():
        old = target.child(key)
        directive = change.plain(_DIRECTIVE)
        if key.startswith("$"):
            continue
        if change.value is None or directive == "delete":
            target.remove(key, change.at)
        elif old and isinstance(old.value, dict) and isinstance(change.value, dict) and directive != "replace":
            strategic_merge(old, change, merges_lists=merges_lists)
            _note_layer(old, change)
        elif old and old.items and isinstance(change.value, list) and merges_lists and _is_keyed(key, old):
            old.value = _merged_items(key, old.items, change.items)
            _note_layer(old, change)
        else:
            target.put(key, change)


def _note_layer(merged: Traced, change: Traced) -> None:
    """A merged collection stays at the place that made it, unless that one left it empty."""
    merged.over = Traced(None, change.at)
    if all(child.at and change.at and child.at.document == change.at.document for _, child in merged.children):
        merged.at, merged.over.at = change.at, merged.at


def _is_keyed(field: str, items: Traced) -> bool:
    return all(item_identity(field, item) is not None for item in items.plain())


def _merged_items(field: str, old: list[Traced], changes: list[Traced]) -> list[Traced]:
    """Kustomize puts the patch's items first."""
    if any(change.plain() == {_DIRECTIVE: "replace"} for change in changes):
        return [change for change in changes if not change.child(_DIRECTIVE)]
    left = list(old)
    merged = []
    for change in changes:
        identity = item_identity(field, change.plain())
        match = next((item for item in left if item_identity(field, item.plain()) == identity), None)
        if match:
            left.remove(match)
        if (directive := change.plain(_DIRECTIVE)) == "delete":
            continue
        if match and directive != "replace":
            # The merge key says which item is meant. It sets nothing.
            rest = {key: node for key, node in change.entries.items() if key not in _MERGE_KEYS[field]}
            strategic_merge(match, Traced(rest, change.at), merges_lists=True)
            merged.append(match)
        else:
            merged.append(change)
    return [*merged, *left]


def json_patch(target: Traced, operations: Traced) -> None:
    for operation in operations.items:
        verb, pointer = operation.plain("op"), operation.child("path")
        if pointer is None:
            continue
        value = operation.child("value")
        if verb in ("copy", "move") and (taken := _parent(target, str(operation.plain("from")))):
            value = _copied(taken[0].child(taken[1]), operation.at)
            if verb == "move":
                _remove(*taken, pointer.at)
        if found := _parent(target, str(pointer.value)):
            if verb == "remove":
                _remove(*found, pointer.at)
            elif value and verb != "test":
                value.key_at = pointer.at
                _set(*found, value, replaces=verb == "replace")


def _parent(target: Traced, pointer: str) -> tuple[Traced, str | int] | None:
    """The collection that a JSON pointer leads into, and the last step."""
    found = None
    node: Traced | None = target
    for part in pointer.split("/")[1:]:
        if node is None:
            return None
        step: str | int = part.replace("~1", "/").replace("~0", "~")
        if isinstance(node.value, list):
            step = int(part) if part.isdecimal() else len(node.value)
        found, node = (node, step), node.child(step)
    return found


def _copied(node: Traced | None, at: Written | None) -> Traced | None:
    return node and Traced(None if node.children else node.value, at and at.causing(at.value))


def _remove(parent: Traced, step: str | int, at: Written | None) -> None:
    if isinstance(step, str):
        parent.remove(step, at)
    else:
        del parent.items[step : step + 1]


def _set(parent: Traced, step: str | int, value: Traced, *, replaces: bool) -> None:
    if isinstance(step, str):
        parent.put(step, value)
    else:
        end = step + 1 if replaces else step
        parent.items[step:end] = [value]


_TEMPLATES = (("spec", "template", "metadata"), ("spec", "jobTemplate", "spec", "template", "metadata"))
SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
_FIT_NAME = re.compile(r"[a-z0-9.-]{1,63}")


def _derived(value: Any, setting: Written) -> Traced:
    """The setting is the line to edit, but not by copying a new value into it."""
    return Traced(value, setting.causing(setting.value))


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


def set_replicas(top: Written, obj: Tracked) -> list[Written]:
    """Returns the entries that match."""
    entries = each(top, "replicas", "*") if obj.kind in SCALABLE else []
    matching = [entry for entry in entries if entry.text("name") in obj.names]
    for count in (count for entry in matching for count in each(entry, "count")):
        node = Traced(count.value, count)
        node.key_at = count
        (obj.tree.child("spec") or Traced({})).put("replicas", node)
    return matching


def set_images(top: Written, obj: Tracked) -> list[Written]:
    """Returns the entries that match."""
    entries = each(top, "images", "*")
    holders = list(_image_holders(obj.tree)) if entries else []
    return [entry for entry in entries for holder in holders if _set_image(entry, holder)]


def image_name(image: str) -> str:
    return re.sub(r"(:[^/@]*)?(@.*)?$", "", image)


def images_in(obj: Tracked) -> list[str]:
    return [holder.plain("image") for holder in _image_holders(obj.tree)]


def _image_holders(node: Traced) -> Iterator[Traced]:
    if (image := node.child("image")) and isinstance(image.value, str):
        yield node
    for _, child in node.children:
        yield from _image_holders(child)


def _set_image(entry: Written, holder: Traced) -> bool:
    """The entry's name is a regular expression, and may have a tag of its own."""
    change, image = mapping(entry.value), holder.plain("image")
    name = image_name(image)
    if not _matches(entry.text("name"), [name, image]):
        return False
    if keys := [key for key in ("digest", "newTag", "newName") if change.get(key)]:
        version = "".join(f"{sign}{change[key]}" for sign, key in ((":", "newTag"), ("@", "digest")) if key in keys)
        new = f"{change.get('newName') or name}{version or image[len(name) :]}"
        holder.put("image", _derived(new, entry.below(keys[0])))
    return True


def replace(target: Written, obj: Tracked) -> None:
    """The new value is not worked out: the line that aims a replacement at the field is as near as we get."""
    fields = mapping(target.value)
    if obj.is_selected_by(fields.get("select")) and not any(map(obj.is_selected_by, sequence(fields.get("reject")))):
        for field_path in each(target, "fieldpaths", "*"):
            for node in _reached(obj.tree, re.findall(r"\[[^\]]*\]|[^.]+", str(field_path.value))):
                node.over = Traced(node.value, node.at)
                node.value, node.at = None, field_path.causing(field_path.value)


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
