"""JSON. Fields may be added; none is ever removed or changed."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, repeat
from json.encoder import encode_basestring_ascii as _quoted

from k8slint.hints import TYPE_CHECKING, Any
from k8slint.record import Record
from k8slint.results import SEVERITIES, LintResult, RunResult

if TYPE_CHECKING:
    from k8slint.summaries import ResourcesResult

VERSION = 1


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
    pieces: list[str] = []
    _add(document, "\n", pieces)
    pieces.append("\n")
    text = "".join(pieces)
    return text.replace("##", "#\\u0023") if "#" in text else text


def _add(value: Any, newline: str, pieces: list[str]) -> None:
    """As `json.dumps(value, indent=2)`, which has no C code before Python 3.14 and takes five times as long."""
    inner = newline + "  "
    if isinstance(value, Record):
        heads, items, end = _heads(value._public_fields, inner), map(vars(value).get, value._public_fields), "}"
        pairs: Iterable[tuple[str, Any]] = zip(heads, items)  # noqa: B905  (The keyword would take a tenth of the time.)
    elif isinstance(value, dict) and value:
        pairs, end = zip(_heads(tuple(value), inner), value.values(), strict=True), "}"
    elif isinstance(value, (list, tuple)) and value:
        pairs, end = zip(chain([f"[{inner}"], repeat(f",{inner}")), value, strict=False), "]"
    else:
        pieces.append(json.dumps(value))
        return
    for head, item in pairs:
        pieces.append(head)
        if type(item) is str:
            pieces.append(_quoted(item))
        elif item is None:
            pieces.append("null")
        elif type(item) is int:
            pieces.append(f"{item}")
        elif type(item) is tuple and not item:
            pieces.append("[]")
        elif type(item) is bool:
            pieces.append("true" if item else "false")
        else:
            _add(item, inner, pieces)
    pieces.append(newline + end)


@lru_cache(maxsize=256)
def _heads(keys: tuple[str, ...], newline: str) -> list[str]:
    return [f"{',' if index else '{'}{newline}{_quoted(str(key))}: " for index, key in enumerate(keys)]
