"""A LimitRange in itself."""

from __future__ import annotations

from itertools import combinations

from k8slint.kube.quantity import UNIT, parse_quantity
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import QUALIFIED_NAME
from k8slint.kube.validation.quotas import QUOTA_NAMES
from k8slint.kube.validation.resources import check_container_resource_name, check_resource_name
from k8slint.kube.workloads import allows_overcommit

_RULE = "invalid-limit-range"
_RISING = ("min", "defaultRequest", "default", "max")
_OF_CLAIMS = QUOTA_NAMES._replace(names=("storage", *QUOTA_NAMES.names), advice="Write `storage`.")
_RATIO = "maxLimitRequestRatio"


def check_limit_range(root: Block) -> None:
    items = root["spec"].each("limits")
    check_unique(items, "type", "limits")
    for item in items:
        _check_type(item)
        names = {name: None for key in (*_RISING, _RATIO) for name in item[key].data if _check_name(item, key, name)}
        for name in names:
            _check_order(item, name)
            _check_ratio(item, name)


def _check_type(item: Block) -> None:
    if "/" in item.get("type", ""):
        item.matches("type", QUALIFIED_NAME)
    else:
        item.require_one_of("type", ("Container", "Pod", "PersistentVolumeClaim"))
    if item.get("type") == "Pod":
        item.forbid_filled("default", "defaultRequest", when="for the type `Pod`, only for `Container`")
    elif item.get("type") == "PersistentVolumeClaim" and "storage" not in item["min"] and "storage" not in item["max"]:
        item.lacks((), "The limit for claims has no `storage` under `min` or `max`", "Add either.")


def _check_name(item: Block, key: str, name: str) -> bool:
    if item.get("type") in ("Container", "Pod"):
        return check_container_resource_name(item[key], name)
    return check_resource_name(item[key], name, _OF_CLAIMS)


def _check_order(item: Block, name: str) -> None:
    written = {key: item[key].get(name) for key in _RISING if name in item[key]}
    for (lower, low), (upper, high) in combinations(written.items(), 2):
        if parse_quantity(low) > parse_quantity(high):
            fault = f"The {name} `{lower}` ({low}) is above the `{upper}` ({high})"
            also = item.see((upper, name), f"the {upper}")
            item.refuse(_RULE, (lower, name), fault, "Keep min <= defaultRequest <= default <= max.", also)
            return
    # For containers, a missing default is the maximum.
    limit = written.get("default") or (written.get("max") if item.get("type") == "Container" else None)
    request = written.get("defaultRequest")
    if limit and request and not allows_overcommit(name) and parse_quantity(request) != parse_quantity(limit):
        fault = f"The default {name} request ({request}) differs from the limit ({limit}), and cannot be overcommitted"
        item.refuse(_RULE, ("defaultRequest", name), fault, "Make them equal.")


def _check_ratio(item: Block, name: str) -> None:
    if (text := item[_RATIO].get(name)) is None:
        return
    ratio = parse_quantity(text)
    least, most = item["min"].get(name), item["max"].get(name)
    if ratio < UNIT:
        item.refuse(_RULE, (_RATIO, name), f"The {name} ratio ({text}) is below 1", "Write 1 or more.")
    elif least and most and 0 < parse_quantity(least) <= parse_quantity(most) < ratio * parse_quantity(least) / UNIT:
        fault = f"The {name} ratio ({text}) is above `max` ({most}) divided by `min` ({least})"
        item.refuse(_RULE, (_RATIO, name), fault, "Lower it, or widen the range.")
