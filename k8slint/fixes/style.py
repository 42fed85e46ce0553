"""New text, written as the document around it is."""

from __future__ import annotations

import io
import json
import re
from functools import cache

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

from k8slint.fixes.layout import DocumentText
from k8slint.hints import Any
from k8slint.parsing.scalars import resolve

_NEVER_FOLD = 1 << 30


def inline(value: Any, layout: DocumentText, quote: str = "") -> str:
    """One line that is right in a block and between brackets alike. `quote` forces quotes on a string."""
    if is_json_styled(layout):
        return json.dumps(value, ensure_ascii=False)
    return _inline(json.dumps(value), quote or layout.quote, always_quote=bool(quote))


def block(value: Any, layout: DocumentText, column: int) -> list[str]:
    """The lines of a mapping or a list whose keys or dashes stand at `column`."""
    lines = _block(json.dumps(value), layout.quote, layout.indent, layout.dash_indent).split("\n")[:-1]
    surplus = len(lines[0]) - len(lines[0].lstrip())
    return [" " * column + line[surplus:] for line in lines]


def spread_json(value: Any, layout: DocumentText, offset: int) -> str:
    """JSON with a line for each member, to go on from the line of `offset`."""
    members = layout.members(layout.tree.root)
    unit = layout.margin(members[0].start).removeprefix(layout.margin(layout.tree.root.start)) if members else ""
    text = json.dumps(value, ensure_ascii=False, indent=unit or "  ")
    return text.replace("\n", layout.newline(offset) + layout.margin(offset))


def is_json_styled(layout: DocumentText) -> bool:
    """Kustomize reads an inline patch that starts with a bracket as JSON."""
    return layout.is_json or bool(re.match(r'\s*(?:\[\s*)?\{\s*"', layout.text))


# A run writes the same few values again and again, and ruamel.yaml is slow to start. JSON makes them hashable.
@cache
def _inline(as_json: str, quote: str, *, always_quote: bool) -> str:
    value = json.loads(as_json)
    writer = YAML(pure=True)
    writer.default_flow_style = True
    item = _in_quotes(value, quote) if always_quote and isinstance(value, str) else _protected(value, quote)
    return _dump([item], writer).strip()[1:-1]


@cache
def _block(as_json: str, quote: str, indent: int, dash_indent: int) -> str:
    writer = YAML(pure=True)
    writer.indent(mapping=indent, sequence=dash_indent + 2, offset=dash_indent)
    return _dump(_protected(json.loads(as_json), quote), writer)


def _dump(value: Any, writer: YAML) -> str:
    writer.width = _NEVER_FOLD
    writer.brace_single_entry_mapping_in_flow_sequence = True
    writer.representer.add_representer(type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null"))
    stream = io.StringIO()
    writer.dump(value, stream)
    return stream.getvalue()


def _protected(value: Any, quote: str) -> Any:
    """ruamel.yaml writes YAML 1.2, which leaves bare some strings that kubectl would misread, such as `on`."""
    if isinstance(value, dict):
        return {_protected(key, quote): _protected(item, quote) for key, item in value.items()}
    if isinstance(value, list):
        return [_protected(item, quote) for item in value]
    if isinstance(value, str) and (resolve(value) != value or not re.fullmatch(r"[\w/][\w/.@=+% :-]*(?<![ :])", value)):
        return _in_quotes(value, quote)
    return value


def _in_quotes(text: str, quote: str) -> str:
    quoted: str = (SingleQuotedScalarString if quote == "'" and text.isprintable() else DoubleQuotedScalarString)(text)
    return quoted
