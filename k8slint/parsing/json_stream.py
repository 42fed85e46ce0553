"""JSON objects one after another, which is what kubectl expects of a file that starts with `{`."""

import json
import math
from collections.abc import Iterator
from typing import Any

from k8slint.parsing.limits import MAX_DEPTH, too_deep
from k8slint.parsing.scalars import as_sent
from k8slint.parsing.values import Built


def leading_objects(text: str) -> Iterator[tuple[int, int, Built]]:
    """The span and value of each JSON object, up to the first text that is not one."""
    repeats = False

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeats
        built = dict(pairs)
        repeats = repeats or len(built) < len(pairs)
        return built

    decoder = json.JSONDecoder(object_pairs_hook=mapping, parse_float=_number, parse_constant=_number)
    end = 0
    while (start := text.find("{", end)) >= 0 and not text[end:start].strip():
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError:
            return
        except RecursionError:
            raise too_deep() from None
        _check_depth(value)
        yield start, end, Built(value, repeats, None)
        repeats = False


def _number(text: str) -> int | float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return as_sent(number)


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if type(node) is dict else node))
        level = [child for child in children if type(child) in (dict, list)]
        if not level:
            return
    raise too_deep()
