"""From one edit at a path to the stretch of text that it replaces."""

from __future__ import annotations

import re
from collections.abc import Iterable

from k8slint.fixes.intent import CannotFixError, nested
from k8slint.fixes.layout import Child, DocumentText
from k8slint.fixes.style import block, inline, is_json_styled, spread_json
from k8slint.hints import Any, NamedTuple
from k8slint.kube.problems import Edit
from k8slint.parsing.nodes import Node

_PROPERTIES = re.compile(r"(?:!\S*\s+)?(&[\w-]+\s*)?(?:!\S*\s+)?")
_UP_TO_COLON = re.compile(r"\s*:")
_UP_TO_VALUE = re.compile(r"\s*:(?:[ \t]+[&!]\S*)*")
_UP_TO_COMMA = re.compile(r"\s*,")
_ELSEWHERE = "the field is written elsewhere, under an anchor"


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = [], 0
    for splice in sorted(splices):
        pieces += [text[position : splice.start], splice.text]
        position = splice.end
    return "".join([*pieces, text[position:]])


def splice_for(edit: Edit, layout: DocumentText) -> Splice:
    node, key, depth = layout.tree.follow(edit.path)
    missing = edit.path[depth:]
    if missing and node.kind != "scalar" and layout.members(node):
        step, value = missing[0], nested(missing[1:], edit.value)
        return _append(layout, node, {step: value} if isinstance(step, str) else [value])
    parent = layout.tree.follow(edit.path[: max(depth - 1, 0)]).node
    if edit.action == "remove":
        return _remove(layout, parent, edit)
    if edit.action == "rename" and key:
        return _overwrite(layout, key, inline(edit.value, layout, key.style))
    if edit.action == "set" and re.search(r"\$[{A-Z]|\{\{", node.text):
        raise CannotFixError("the value is filled in from a variable")
    return _replace(layout, parent, key, node, nested(missing, edit.value), _quote_for(edit, node, layout))


def _quote_for(edit: Edit, node: Node, layout: DocumentText) -> str:
    if node.style in ("'", '"'):
        return node.style
    return layout.quote if edit.action == "quote" else ""


def _replace(layout: DocumentText, parent: Node, key: Node | None, node: Node, value: Any, quote: str) -> Splice:
    is_collection = isinstance(value, (dict, list)) and bool(value)
    end = layout.end(node)
    if is_collection and is_json_styled(layout) and key and layout.is_first_on_line(key.start):
        return _overwrite(layout, node, spread_json(value, layout, key.start))
    if key is None or parent.flow or (not is_collection and (node.kind == "scalar" or node.flow)):
        return _overwrite(layout, node, inline(value, layout, quote))
    colon = _UP_TO_COLON.match(layout.text, key.end)
    if colon is None or node.start < key.end:
        raise CannotFixError(_ELSEWHERE)
    anchor = f" {_anchor(layout, node)}".rstrip()
    if not is_collection:
        heading = layout.text[colon.end() : layout.line_end(colon.end())[0]]
        comment = re.search(r"\s+#.*", heading)
        return Splice(colon.end(), end, f"{anchor} {inline(value, layout)}{comment[0] if comment else ''}")
    column = layout.column(key.start) + (layout.indent if isinstance(value, dict) else layout.dash_indent)
    line_end = layout.line_end(end)[0]
    lines = [anchor + layout.text[end:line_end], *block(value, layout, column)]
    return Splice(colon.end(), line_end, layout.newline(end).join(lines))


def _overwrite(layout: DocumentText, node: Node, text: str) -> Splice:
    """The anchor stays. A tag goes, since it gave the old value its type."""
    anchor = _anchor(layout, node)
    if anchor and not anchor[-1].isspace():
        anchor += " "
    gap = " " if node.start == node.end and not layout.text[node.start - 1].isspace() else ""
    return Splice(node.start, layout.end(node), gap + anchor + text)


def _anchor(layout: DocumentText, node: Node) -> str:
    properties = _PROPERTIES.match(layout.text, node.start, node.end)
    return (properties[1] or "") if properties else ""


def _append(layout: DocumentText, collection: Node, addition: Any) -> Splice:
    """`addition` is a mapping or a list of one member."""
    members = layout.members(collection)
    last = members[-1]
    newline = layout.newline(last.end)
    line_end = layout.line_end(last.end)[0]
    if not collection.flow:
        column = layout.column(last.start if collection.kind == "mapping" else _dash(layout, last))
        return Splice(line_end, line_end, newline.join(["", *block(addition, layout, column)]))
    text = inline(addition, layout)[1:-1]
    if not layout.is_first_on_line(last.start):
        return Splice(last.end, last.end, f", {text}")
    margin = layout.margin(last.start)
    if is_json_styled(layout):
        text = _spread_member(addition, layout, last.start)
    rest = layout.text[last.end : line_end]
    if re.fullmatch(r"\s*,\s*(#.*)?", rest):
        return Splice(line_end, line_end, f"{newline}{margin}{text},")
    comment = rest if rest.lstrip().startswith("#") else ""
    return Splice(last.end, last.end + len(comment), f",{comment}{newline}{margin}{text}")


def _spread_member(addition: Any, layout: DocumentText, offset: int) -> str:
    if isinstance(addition, list):
        return spread_json(addition[0], layout, offset)
    [(name, value)] = addition.items()
    return f"{inline(name, layout)}: {spread_json(value, layout, offset)}"


def _dash(layout: DocumentText, item: Child) -> int:
    """Where the dash of a block list's item stands, which may be lines above the item."""
    end = item.start
    while end > 0:
        start = layout.line_start(end)
        before = layout.text[start:end].partition("#")[0].rstrip()
        if before.endswith("-"):
            return start + len(before) - 1
        end = start - 1
    raise CannotFixError("the list is written in an unusual way")


def _remove(layout: DocumentText, parent: Node, edit: Edit) -> Splice:
    members, step = layout.members(parent), edit.path[-1]
    starts = [member.start for member in members]
    if isinstance(step, str) and parent.keys[step].start not in starts:
        raise CannotFixError(_ELSEWHERE)
    index = step if isinstance(step, int) else starts.index(parent.keys[step].start)
    if parent.flow:
        return _remove_from_flow(layout, members, index)
    start = starts[index] if parent.kind == "mapping" else _dash(layout, members[index])
    removal = _remove_lines(layout, start, members[index].end)
    if len(members) > 1:
        return removal
    # A block with no member would be null.
    empty = "{}" if parent.kind == "mapping" else "[]"
    if (key := layout.tree.follow(edit.path[:-1]).key) is None:
        return _overwrite(layout, parent, empty)
    heading = _UP_TO_VALUE.match(layout.text, key.end)
    if heading is None or parent.start < key.end:
        raise CannotFixError(_ELSEWHERE)
    return Splice(heading.end(), removal.end, f" {empty}{layout.text[heading.end() : removal.start]}")


def _remove_from_flow(layout: DocumentText, members: list[Child], index: int) -> Splice:
    start, end = members[index]
    if comma := _UP_TO_COMMA.match(layout.text, end):
        follower = members[index + 1].start if index + 1 < len(members) else comma.end()
        return Splice(start, comma.end() if layout.text[comma.end() : follower].strip() else follower, "")
    if index and "#" not in layout.text[members[index - 1].end : start]:
        return Splice(members[index - 1].end, end, "")
    return Splice(start, end, "")


def _remove_lines(layout: DocumentText, start: int, end: int) -> Splice:
    """A comment at the end of the line stays, in the member's place."""
    line_end, next_line = layout.line_end(end)
    if comment := layout.text[end:line_end].lstrip():
        return Splice(start, line_end - len(comment), "")
    if not layout.is_first_on_line(start):
        # The first key of a list item: the next one moves up beside the dash.
        return Splice(start, len(layout.text) - len(layout.text[next_line:].lstrip()), "")
    line_start = layout.line_start(start)
    if line_end == next_line:
        # The last line had no line end, and the one that takes its place gets none.
        line_start -= 2 if layout.text.endswith("\r\n", 0, line_start) else 1
    return Splice(line_start, next_line, "")
