"""From a field of a built object to the base or the patch that set it."""

from __future__ import annotations

from functools import cached_property

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig
from k8slint.parsing.errors import ParseError
from k8slint.sources.kustomize.patching import Tracked, item_identity
from k8slint.sources.kustomize.replay import Replay
from k8slint.sources.origins import EditTarget, Location, Written, is_inside
from k8slint.sources.traced import Traced, is_layered, is_same

_HASH_LENGTH = len("-0123456789")


class _Replayed(NamedTuple):
    node: Traced
    built: Any
    """What Kustomize gave in the node's place."""
    rest: FieldPath


class OverlayOrigin:
    def __init__(self, name: str, fallback: str, replay: Replay, built: Any) -> None:
        """`fallback` is the file to name where the trail is lost."""
        self.name = name
        self._fallback = fallback
        self._replay = replay
        self._built = built

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        if self._tree is None:
            return Location(self._fallback)
        node, _, rest = _follow(self._tree, self._built, path)
        if rest and (remover := node.removed.get(str(rest[0]))):
            return remover.locate()
        at = (node.key_at if on_key and not rest else None) or node.at
        if at is None:
            return Location(self._fallback)
        # A chart knows which value would supply what is missing, and a string may hold the rest of the path.
        if rest and (is_inside(rest[0]) or at.origin.name.endswith("/")):
            return at.below(*rest).locate(on_key=on_key)
        location = at.locate(on_key=on_key or bool(rest))
        if node.over and node.over.at and not (rest or node.entries or node.items):
            return location.with_related(node.over.at.locate(), "the value that this replaces")
        return location

    def locate_error(self, error: ParseError) -> Location:
        return self.locate(error.path, on_key=True)

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        if self._tree is None:
            return None
        node, built, rest = _follow(self._tree, self._built, path)
        if rest and is_inside(rest[0]):
            is_certain = node.value == built
        elif rest:
            is_absent = dig(built, rest[0]) is None and rest[0] not in node.removed and isinstance(rest[0], str)
            is_null = node.value is None and built is None
            is_certain = is_absent and (is_null or isinstance(node.value, dict))
        else:
            is_certain = is_same(node.plain(), built) and not is_layered(node)
        target = node.at.edit_target(rest, owns_key=not (node.over or node.key_at)) if is_certain and node.at else None
        return target and target._replace(override=_in_last_patch(self._tree, self._built, path) or target.override)

    @cached_property
    def _tree(self) -> Traced | None:
        return _identify(self._replay.objects_of(str(dig(self._built, "kind"))), self._built)


def _identify(by_name: dict[str, list[Tracked]], built: Any) -> Traced | None:
    """Where the replay does not know how the name was made, the longest name within it counts."""
    name, namespace = str(dig(built, "metadata", "name")), dig(built, "metadata", "namespace") or "default"
    found = by_name.get(name) or [obj for obj in by_name.get(name[:-_HASH_LENGTH], ()) if obj.is_generated]
    if not found:
        found = [obj for objects in by_name.values() for obj in objects]
        longest = max((len(obj.names[0]) for obj in found if obj.names[0] in name), default=0)
        found = [obj for obj in found if obj.names[0] in name and len(obj.names[0]) == longest] or found
    found = [obj for obj in found if obj.namespaces[-1] == namespace] or found
    found = [obj for obj in found if obj.tree.plain("apiVersion") == dig(built, "apiVersion")] or found
    if len(found) > 1:
        shared = [_shared_leaves(obj.tree, built) for obj in found]
        found = [obj for obj, count in zip(found, shared, strict=True) if count == max(shared)]
    return found[0].tree if len(found) == 1 else None


def _shared_leaves(node: Traced, built: Any) -> int:
    return sum(_shared_leaves(child, dig(built, step)) for step, child in node.children) or int(node.value == built)


def _follow(node: Traced, built: Any, path: FieldPath) -> _Replayed:
    for depth, step in enumerate(path):
        child = _item(node, built, path[depth - 1], step) if isinstance(step, int) else node.child(step)
        if child is None:
            return _Replayed(node, built, path[depth:])
        node, built = child, dig(built, step)
    return _Replayed(node, built, ())


def _in_last_patch(tree: Traced, built: Any, path: FieldPath) -> Written | None:
    """The field's place in the patch that comes nearest to it. A patch must already name the list item that has it."""
    for depth in reversed(range(len(path))):
        if isinstance(path[depth], int) or is_inside(path[depth]):
            break
        node, _, rest = _follow(tree, built, path[:depth])
        if node.patch and not rest:
            return node.patch.below(*path[depth:])
    return None


def _item(node: Traced, built: Any, field: str | int, index: int) -> Traced | None:
    """By name where items have one, since a patch may have moved them."""
    if not isinstance(built, list):
        return None
    is_aligned = index < len(built) == len(node.items)
    if is_aligned and _identity(field, node.items[index]) == item_identity(field, built[index]):
        return node.items[index]
    identities = [item_identity(field, item) for item in built]
    traced = [_identity(field, item) for item in node.items]
    if (
        traced != identities
        and index < len(built)
        and identities[index] is not None
        and traced.count(identities[index]) == 1
    ):
        return node.items[traced.index(identities[index])]
    return node.child(index) if len(traced) == len(identities) else None


def _identity(field: str | int, item: Traced) -> object:
    """Only the item's own keys count, so what lies below them is not copied."""
    return item_identity(field, {key: child.value for key, child in item.entries.items()})
