"""Applies patches to traced objects, closely enough to tell which patch set a field.

The object that is linted is always Kustomize's own. Where the two differ, no place is called certain.
"""

from k8slint.sources.traced import Traced, Written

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
    if all(child.at and change.at and child.at.origin == change.at.origin for _, child in merged.children):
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
    return node and Traced(None if node.children else node.value, at and at._replace(is_editable=False))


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
