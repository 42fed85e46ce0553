"""LimitRanges as the API server stores them, and the defaults that they give to containers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath
from k8slint.kube.quantity import Amounts, parse_amounts


class LimitItem(NamedTuple):
    path: FieldPath
    type: str
    minimum: Amounts
    maximum: Amounts
    default_limit: Amounts
    default_request: Amounts
    max_ratio: Amounts


def limit_items(limit_range: KubeObject) -> Iterator[LimitItem]:
    for index, item in enumerate(limit_range.spec.get("limits", ())):
        fields = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")
        minimum, maximum, limit, request, ratio = (parse_amounts(item.get(field, {})) for field in fields)
        if item.get("type") == "Container":
            limit = maximum | limit
            request = minimum | limit | request
        yield LimitItem(("spec", "limits", index), item.get("type", ""), minimum, maximum, limit, request, ratio)


def container_defaults(limit_ranges: Iterable[KubeObject]) -> tuple[Amounts, Amounts]:
    """Default requests and limits. Where two LimitRanges differ, the first to be applied wins."""
    requests: Amounts = {}
    limits: Amounts = {}
    for limit_range in limit_ranges:
        for item in limit_items(limit_range):
            if item.type == "Container":
                requests = item.default_request | requests
                limits = item.default_limit | limits
    return requests, limits
