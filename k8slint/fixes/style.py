"""New text, written as the document around it is."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

from k8slint.fixes.layout import Layout
from k8slint.parsing.scalars import resolve

_NEVER_FOLD = 1 << 30


def inline(value: Any, layout: Layout, quote: str = "") -> str:
    """One line that is right in a block and between brackets alike. `quote` forces quotes on a string."""
    if is_json_styled(layout):
        return json.dumps(value, ensure_ascii=False)
    item = _in_quotes(value, quote) if quote and isinstance(value, str) else _protected(value, layout)
    return _dump([item], layout, flow=True).strip()[1:-1]


def block(value: Any, layout: Layout, column: int) -> list[str]:
    """The lines of a mapping or a list whose keys or dashes stand at `column`."""
    lines = _dump(_protected(value, layout), layout, flow=False).split("\n")[:-1]
    surplus = len(lines[0]) - len(lines[0].lstrip())
    return [" " * column + line[surplus:] for line in lines]


def spread_json(value: Any, layout: Layout, offset: int) -> str:
    """JSON with a line for each member, to go on from the line of `offset`."""
    members = layout.members(layout.tree.root)
    unit = layout.margin(members[0].start).removeprefix(layout.margin(layout.tree.root.start)) if members else ""
    text = json.dumps(value, ensure_ascii=False, indent=unit or "  ")
    return text.replace("\n", layout.newline(offset) + layout.margin(offset))


def is_json_styled(layout: Layout) -> bool:
    """Kustomize reads an inline patch that starts with a bracket as JSON."""
    return layout.is_json or bool(re.match(r'\s*(?:\[\s*)?\{\s*"', layout.text))


def _dump(value: Any, layout: Layout, *, flow: bool) -> str:
    writer = YAML(pure=True)
    writer.default_flow_style = flow
    writer.width = _NEVER_FOLD
    writer.brace_single_entry_mapping_in_flow_sequence = True
    writer.representer.add_representer(type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null"))
    if not flow:
        writer.indent(mapping=layout.indent, sequence=layout.dash_indent + 2, offset=layout.dash_indent)
    stream = io.StringIO()
    writer.dump(value, stream)
    return stream.getvalue()


def _protected(value: Any, layout: Layout) -> Any:
    """ruamel.yaml writes YAML 1.2, which leaves bare some strings that kubectl would misread, such as `on`."""
    if isinstance(value, dict):
        return {_protected(key, layout): _protected(item, layout) for key, item in value.items()}
    if isinstance(value, list):
        return [_protected(item, layout) for item in value]
    if isinstance(value, str) and (resolve(value) != value or not re.fullmatch(r"[\w/][\w/.@=+% :-]*(?<![ :])", value)):
        return _in_quotes(value, layout.quote)
    return value


def _in_quotes(text: str, quote: str) -> str:
    quoted: str = (SingleQuotedScalarString if quote == "'" and text.isprintable() else DoubleQuotedScalarString)(text)
    return quoted
