"""JSON. Fields may be added; none is ever removed or changed."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache, lru_cache
from json.encoder import encode_basestring_ascii as _quoted
from typing import TYPE_CHECKING, Any

from k8slint.record import Record
from k8slint.results import SEVERITIES, LintResult, RunResult

if TYPE_CHECKING:
    from k8slint.summaries import ResourcesResult

VERSION = 1

_word = {None: "null", True: "true", False: "false"}.__getitem__
_SCALARS: dict[type, Callable[[Any], str]] = {str: lru_cache(1024)(_quoted), int: repr, type(None): _word, bool: _word}


def render_findings(result: LintResult) -> str:
    return render_document(result, {"findings": result.findings}, findings_counts(result))


def findings_counts(result: LintResult) -> dict[str, int]:
    counts = {f"{severity}s": result.count(severity) for severity in SEVERITIES}
    return {"files": result.files, "objects": result.objects, **counts, "suppressed": result.suppressed}


def render_resources(result: ResourcesResult) -> str:
    return render_document(result, {"workloads": result.workloads})


def render_document(result: RunResult, body: dict[str, Any], summary: dict[str, Any] | None = None) -> str:
    """`body`, in what every command's JSON has: the version, the tasks, and what was not checked."""
    accounts = {"not_checked": result.not_checked, "troubles": result.troubles, "fetched": result.fetched}
    summary = {**(summary or {}), **accounts}
    document = {"version": VERSION, **body, "tasks": result.tasks, "summary": summary}
    return json_text(document)


def json_text(document: Any) -> str:
    """Pure ASCII, and without the `##[` that a CI runner takes for a command even inside a line."""
    return _indented(document, "\n").replace("##", "#\\u0023") + "\n"


def _indented(value: Any, newline: str) -> str:
    """As `json.dumps(value, indent=2)`, which has no C code before Python 3.14 and takes five times as long."""
    if write := _SCALARS.get(type(value)):
        return write(value)
    if type(value) is tuple and not value:
        return "[]"
    inner = newline + "  "
    if isinstance(value, Record):
        items = map(vars(value).get, value._public_fields)
        return _template(value._public_fields, newline) % tuple(
            [write(item) if (write := _SCALARS.get(type(item))) else _indented(item, inner) for item in items]
        )
    if isinstance(value, (list, tuple)):
        return _enclosed("[]", [_indented(item, inner) for item in value], newline) if value else "[]"
    if isinstance(value, dict):
        pairs = [f"{_quoted(str(key))}: {_indented(item, inner)}" for key, item in value.items()]
        return _enclosed("{}", pairs, newline) if value else "{}"
    return json.dumps(value)


@cache
def _template(names: tuple[str, ...], newline: str) -> str:
    return _enclosed("{}", [f'"{name}": %s' for name in names], newline)


def _enclosed(brackets: str, items: list[str], newline: str) -> str:
    inner = newline + "  "
    return f"{brackets[0]}{inner}{(',' + inner).join(items)}{newline}{brackets[1]}"
