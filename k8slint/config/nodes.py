"""Reads where the nodes come from: `--nodes`, `--node`, and `nodes` in the config. Flag and config share their keys."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from k8slint.config.cursor import Cursor
from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.kube.quantity import LARGEST, MI, UNIT, format_roughly, parse_quantity
from k8slint.kube.scheduling.nodes import MOST_NODES, Taint
from k8slint.kube.scheduling.pools import PROVIDERS, Pool
from k8slint.kube.wording import did_you_mean, listed, quoted

_RESOURCES = ("cpu", "memory", "pods", "ephemeral-storage")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_MOST_ZONES = 26


def nodes_from_flags(files: Sequence[str], pools: Sequence[str]) -> tuple[str | Pool, ...]:
    return (*files, *map(_flag_pool, pools))


def candidates_from_flags(pools: Sequence[str]) -> list[Pool]:
    """Shapes of node to compare. One with no name goes by its size."""
    candidates = []
    for text in pools:
        pool = _flag_pool(text, "--candidate")
        if "count" in (part.partition("=")[0].strip() for part in text.split(",")):
            raise K8slintError(f"--candidate {text}: leave out `count`, which the plan works out.")
        cpu, memory = (format_roughly(name, pool.amounts[name]) for name in ("cpu", "memory"))
        candidates.append(pool._replace(name=pool.name or f"{cpu} CPU, {memory}"))
    return candidates


def nodes_from_config(entry: Cursor, path_of: Callable[[Cursor], str]) -> tuple[str | Pool, ...]:
    """An item is a pool, or the path of a file of Node objects."""
    return tuple(_config_pool(item) if item.is_mapping else path_of(item) for item in entry.items())


def _flag_pool(text: str, flag: str = "--node") -> Pool:
    draft = _PoolDraft()
    try:
        for part in filter(None, map(str.strip, text.split(","))):
            key, _, value = map(str.strip, part.partition("="))
            if key == "label":
                name, _, label = value.partition("=")
                draft.labels[name] = label
            elif key == "taint":
                draft.taints.append(_taint(value))
            else:
                draft.set(key, value, other_keys=("label", "taint"))
        return draft.finished()
    except ValueError as error:
        raise K8slintError(f"{flag} {text}: {error}") from None


def _config_pool(item: Cursor) -> Pool:
    draft = _PoolDraft()
    at = item
    try:
        for key, at in item.mapping().items():
            if key == "labels":
                draft.labels |= {name: value.text() for name, value in at.mapping().items()}
            elif key == "taints":
                draft.taints += map(_config_taint, at.items())
            elif key == "zones" and at.is_list:
                draft.fields["zones"] = at.texts()
            else:
                draft.set(key, at.text(), other_keys=("labels", "taints"))
        at = item
        return draft.finished()
    except ValueError as error:
        at.fail(str(error))


def _config_taint(item: Cursor) -> Taint:
    """As `kubectl taint` spells it, or as a Node does."""
    if not item.is_mapping:
        return _taint(item.text())
    fields = item.mapping(Taint._fields, required=("key", "effect"))
    value = fields["value"].text() if "value" in fields else ""
    return Taint(fields["key"].text(), value, fields["effect"].choice(_EFFECTS))


class _PoolDraft:
    """A pool while it is read. Its methods raise ValueError with a sentence for the user."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.amounts: dict[str, int] = {}
        self.labels: dict[str, str] = {}
        self.taints: list[Taint] = []
        self._seen: set[str] = set()

    def set(self, key: str, text: str, other_keys: Sequence[str]) -> None:
        if key in self._seen:
            raise ValueError(f"{quoted(key)} is given twice.")
        self._seen.add(key)
        if key in _RESOURCES or "/" in key or key.startswith("hugepages-"):
            self.amounts[key] = _amount(key, text)
        elif key == "name":
            self.fields["name"] = text
        elif key == "count":
            self.fields["size"] = _count(key, text, MOST_NODES)
        elif key == "zones":
            self.fields["zones"] = tuple(f"zone-{chr(ord('a') + n)}" for n in range(_count(key, text, _MOST_ZONES)))
        elif key == "price":
            self.fields["price"] = _price(text)
        elif key == "provider":
            if text not in PROVIDERS:
                raise ValueError(f"`provider` must be {listed(PROVIDERS, 'or')}.")
            self.fields["provider"] = text
        else:
            keys = ("name", "count", *_RESOURCES, "provider", "zones", "price", *other_keys)
            hint = did_you_mean(key, keys) or f" The keys are {', '.join(keys)} and resources such as nvidia.com/gpu."
            raise ValueError(f"unknown key {quoted(key)}.{hint}")

    def finished(self) -> Pool:
        if missing := [f"`{name}`" for name in ("cpu", "memory") if name not in self.amounts]:
            raise ValueError(f"a pool needs {listed(missing)}.")
        return Pool(self.amounts, labels=self.labels, taints=tuple(self.taints), **self.fields)


def _amount(resource: str, text: str) -> int:
    try:
        amount = parse_quantity(text)
    except ValueError:
        amount = -1
    # `memory=16` and `memory=16m` are quantities, but nobody means 16 bytes.
    least = {"cpu": 1, "memory": MI, "ephemeral-storage": MI, "pods": UNIT}.get(resource, 0)
    if not least <= amount <= LARGEST:
        example = "16Gi" if least == MI or resource.startswith("hugepages-") else "4"
        raise ValueError(f"{quoted(text)} is not a node's {resource}. Give a quantity such as {example}.")
    return amount


def _price(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?|\.[0-9]+", text):
        raise ValueError(f"{quoted(text)} is not a price. Give a number with no currency, such as 70 or 0.096.")
    return float(text)


def _count(key: str, text: str, most: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
        raise ValueError(f"`{key}` must be a whole number from 1 to {most}.")
    return int(text)


def _taint(text: str) -> Taint:
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    if not key or effect not in _EFFECTS:
        raise ValueError(f"{quoted(text)} is not a taint. Write KEY=VALUE:EFFECT, with {listed(_EFFECTS, 'or')}.")
    return Taint(key, value, effect)
