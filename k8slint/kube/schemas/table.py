"""The tables that scripts/generate_schemas.py writes, each read when a kind first needs it.

A table holds the types of one API package: `{"Container": {"name": "string", "ports": "[]core.v1.ContainerPort"}}`.
`[]T` is a list and `{}T` a map. `T@32-35` is a field that only 1.32 to 1.35 have; either end may be open.
"""

from __future__ import annotations

import json
import os
from functools import cache

from k8slint.hints import Any
from k8slint.kube.versions import NEWEST, OLDEST

_TABLES = os.path.join(os.path.dirname(__file__), "tables")
_DECODER = json.JSONDecoder()


@cache
def read_table(name: str) -> dict[str, Any]:
    table: dict[str, Any] = json.loads(_text_of(name))
    return table


@cache
def _text_of(table: str) -> str:
    with open(os.path.join(_TABLES, f"{table}.json"), "rb") as stream:
        return stream.read().decode()


def split_releases(entry: str) -> tuple[str, range]:
    """`T@32-` as T and the releases that have it."""
    name, _, span = entry.partition("@")
    first, _, last = span.partition("-")
    return name, range(int(first or OLDEST), int(last or NEWEST) + 1)


@cache
def fields_ever(type_name: str) -> dict[str, str]:
    """The entries of a struct type, for all releases. Each type starts a line, and a run needs few of them."""
    package, _, name = type_name.rpartition(".")
    text, start = _text_of(package), f'\n"{name}":'
    entries: dict[str, str] = _DECODER.raw_decode(text, text.index(start) + len(start))[0]
    return entries


@cache
def fields(type_name: str, version: int) -> dict[str, str]:
    """The type of each field that a struct has in one release."""
    return {
        name: entry.partition("@")[0]
        for name, entry in fields_ever(type_name).items()
        if "@" not in entry or version in split_releases(entry)[1]
    }


def is_struct(type_name: str) -> bool:
    return "." in type_name and type_name[0] not in "[{"
