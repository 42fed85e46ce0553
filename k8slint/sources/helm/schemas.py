"""A chart's values.schema.json. Helm applies it, and this reads Helm's verdict."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, dig, format_path
from k8slint.kube.problems import Problem
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.sources.helm.charts import SCHEMA_FILE, Chart
from k8slint.sources.helm.locations import at_line, at_value
from k8slint.sources.helm.values import Values
from k8slint.sources.origins import Written, documents_in, location_at

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_KNOWN_DIALECT = re.compile(r"https?://json-schema\.org/(?:draft-0[467]/|draft/(?:2019-09|2020-12)/)?schema#?")
# A part that accepts everything could make each of these refuse a good value.
_NEED_EVERY_PART = ("oneOf", "not", "if", "unevaluatedProperties", "unevaluatedItems", "maxContains")
_HOLD_NAMES = ("properties", "patternProperties", "$defs", "definitions")
_COMPLAINT = re.compile(r"(?m)^( *)- (?:at '(.*?)'|(\S+)): (.*)")
_ONLY_GROUPS = ("'allOf' failed", "validation failed", "Must validate all the schemas", 'Must validate "')
_BAD_SCHEMA = "is not valid against metaschema"


class _Complaint(NamedTuple):
    steps: list[str]
    text: str
    reasons: list[_Complaint]


def offline_schema(data: bytes) -> bytes:
    """Without what Helm would download, or read from another file."""
    try:
        schema = _parsed(data.decode("utf-8-sig", errors="replace"))
        is_partial = any(_is_external(part.get(key)) for part in _mappings(schema) for key in _REFERENCES)
        return json.dumps(_offline(schema, is_partial)).encode()
    except (ValueError, RecursionError):
        return b"{"


def _parsed(text: str) -> Any:
    return json.loads(text, parse_constant=int)


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _mappings(child)


def _is_external(reference: Any) -> bool:
    return isinstance(reference, str) and not reference.startswith("#")


def _offline(part: Any, is_partial: bool, *, holds_names: bool = False) -> Any:
    if isinstance(part, list):
        return [_offline(item, is_partial) for item in part]
    if not isinstance(part, dict):
        return part
    return {
        key: _offline(item, is_partial, holds_names=key in _HOLD_NAMES and not holds_names)
        for key, item in part.items()
        if not (key in (*_REFERENCES, "$id", "id") and _is_external(item))
        if not (key == "$schema" and isinstance(item, str) and not _KNOWN_DIALECT.fullmatch(item))
        if holds_names or not (is_partial and key in _NEED_EVERY_PART)
    }


def schema_problems(error: str, chart: Chart, values: Values, *, is_complete: bool) -> list[tuple[Written, Problem]]:
    """`error` has a section for each chart or subchart. Unless `is_complete`, other values may come on top."""
    members = {key[-1] if key else chart.name: (key, member) for key, member in chart.by_key()}
    sections = re.split(r"(?m)^(\S+):$", error)[1:]
    found: list[tuple[Written, Problem]] = []
    for name, text in zip(sections[::2], sections[1::2], strict=True):
        if name in members:
            key, member = members[name]
            if faults := list(_schema_faults(chart, member, text)):
                found += faults
            else:
                complaints = sorted(_ungrouped(_complaints(text)))
                found += (each for one in complaints for each in _breaches(one, key, chart, values, is_complete))
    return found


def _complaints(text: str) -> list[_Complaint]:
    """Helm writes a JSON pointer since 3.18.5, and a dotted path before."""
    levels: list[list[_Complaint]] = [[]]
    for indent, pointer, dotted, words in _COMPLAINT.findall(text):
        steps = [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
        complaint = _Complaint(dotted.split(".") if dotted not in ("", "(root)") else steps, words, [])
        del levels[len(indent) // 2 + 1 :]
        levels[-1].append(complaint)
        levels.append(complaint.reasons)
    return levels[0]


def _ungrouped(complaints: list[_Complaint]) -> Iterator[_Complaint]:
    for complaint in complaints:
        yield from _ungrouped(complaint.reasons) if complaint.text.startswith(_ONLY_GROUPS) else [complaint]


def _words(complaint: _Complaint) -> str:
    choices = dict.fromkeys(map(_words, sorted(_ungrouped(complaint.reasons))))
    return "; or ".join(list(choices)[:4]) or complaint.text


def _path(value: Any, steps: list[str]) -> FieldPath:
    path: FieldPath = ()
    for step in steps:
        path = (*path, int(step) if step.isdecimal() and isinstance(dig(value, *path), list) else step)
    return path


def _schema_faults(chart: Chart, member: Chart, text: str) -> Iterator[tuple[Written, Problem]]:
    source, outcome = member.source(SCHEMA_FILE), "so Helm refuses to install the chart"
    try:
        schema = _parsed(source.text)
    except (ValueError, RecursionError) as error:
        message = f"This is not valid JSON, {outcome}: {getattr(error, 'msg', 'it has a value that JSON lacks')}."
        yield at_line(chart, location_at(source, getattr(error, "pos", 0), 1)), Problem("broken-chart", (), message)
        return
    for complaint in sorted(_ungrouped(_complaints(text))) if _BAD_SCHEMA in text else ():
        for origin in documents_in(source)[:1]:
            location = origin.locate(_path(schema, complaint.steps))
            message = f"This is not valid in a JSON Schema, {outcome}: {_words(complaint)}."
            yield at_line(chart, location), Problem("broken-chart", (), message)


def _breaches(
    complaint: _Complaint, prefix: FieldPath, chart: Chart, values: Values, is_complete: bool
) -> Iterator[tuple[Written, Problem]]:
    plain = values.root.plain()
    path = _path(plain, [*map(str, prefix), *complaint.steps])
    missing = re.fullmatch(r"missing propert\w+ (.*)|(\S+) is required", complaint.text)
    extra = re.fullmatch(r"(?i)additional propert\w+ (.*?)(?: is)? not allowed", complaint.text)
    named = (missing[1] or missing[2]) if missing else extra[1] if extra else ""
    for key in sorted((*path, name.strip("'")) for name in named.split(", ")) if named else [path]:
        value, name = dig(plain, *key), quoted(format_path(key)) if key else "the values"
        is_unset = value in (None, "", {}, []) and not extra
        if (is_unset and not is_complete) or re.search(r"\$\{|ENC\[", "" if extra else str(value)):
            continue
        if missing:
            message = f"The chart's {SCHEMA_FILE} requires {name}, so Helm refuses the release. Set it."
        elif extra:
            message = f"The chart's {SCHEMA_FILE} does not allow the key {name}, so Helm refuses the release."
            message += did_you_mean(str(key[-1]), _declared_names(chart, prefix, key))
        else:
            message = f"The chart's {SCHEMA_FILE} refuses {name}, and so does Helm: {_words(complaint)}."
        # A chart may leave a value for its users to give, and values that are out of reach may replace any.
        is_certain = bool(extra) or (is_complete and (values.has_layers or not is_unset))
        problem = Problem("invalid-values", key, message, on_key=bool(named), is_certain=is_certain)
        yield at_value(chart, values, key, is_unset=is_unset), problem


def _declared_names(chart: Chart, prefix: FieldPath, key: FieldPath) -> list[str]:
    """Those beside the key, or if a reference hides them, all that the schema has."""
    schema = part = _parsed(dict(chart.by_key())[prefix].source(SCHEMA_FILE).text)
    for step in key[len(prefix) : -1]:
        part = dig(part, "items") if isinstance(step, int) else dig(part, "properties", step)
    holders = [part] if dig(part, "properties") else _mappings(schema)
    names = (name for each in holders if isinstance(each.get("properties"), dict) for name in each["properties"])
    return [name for name in names if name != key[-1]]
