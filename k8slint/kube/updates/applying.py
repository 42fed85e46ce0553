"""What the API server is asked to store when one manifest is applied over another.

A deployer sends only what the two manifests disagree on. So a field that neither of them writes keeps the value that
the server gave it at creation, even where a new object would now get another.
"""

from __future__ import annotations

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, Json, dig

_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), ("name",)),
    "ports": ("containerPort", "port"),
    "volumeMounts": ("mountPath",),
}
"""The lists that merge item by item and whose items have defaults. Any other is replaced as a whole."""


def merge(before: Json, after: Json, stored: Json, *, server_side: bool = False) -> Json:
    """`before` and `after` are as written, nulls and all. `stored` is what the server made of `before`."""
    merged: Json = _merge(before, after, stored, (), server_side)
    return merged


def _merge(before: Any, after: Any, stored: Any, path: FieldPath, server_side: bool) -> Any:
    if isinstance(after, dict) and isinstance(stored, dict):
        written = before if isinstance(before, dict) else {}
        # A client-side patch of these says which keys may stay. Server-side apply has no such directive.
        is_exclusive = path == ("spec", "strategy") or path[-2:-1] == ("volumes",)
        drops_rest = is_exclusive and not server_side and after and after != written
        kept = {} if drops_rest else {key: value for key, value in stored.items() if key not in written}
        return kept | {
            key: _merge(written.get(key), value, stored.get(key), (*path, key), server_side)
            for key, value in after.items()
            if value is not None or not server_side  # There, a null cannot remove what the server filled in.
        }
    keys = _MERGE_KEYS.get(str(path[-1]))
    if not keys or not all(isinstance(items, list) for items in (before, after, stored)):
        return after
    earlier = {_identity(item, keys): (item, kept) for item, kept in zip(before, stored, strict=False)}
    merged = []
    for index, item in enumerate(after):
        old_item, kept = earlier.get(_identity(item, keys), (None, None))
        merged.append(_merge(old_item, item, kept, (*path, index), server_side))
    return merged


def _identity(item: Any, keys: tuple[str, ...]) -> str:
    return repr([*(dig(item, key) for key in keys), dig(item, "protocol") or "TCP"])
