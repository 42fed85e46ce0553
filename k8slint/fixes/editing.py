"""Edits the text of one document, and proves that nothing else about it changed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from k8slint.fixes.intent import CannotFixError, Claims, carry_out, in_order, same, smallest, unshared
from k8slint.fixes.layout import DocumentText
from k8slint.fixes.splices import Splice, splice_for, spliced
from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit
from k8slint.parsing.documents import read_documents
from k8slint.parsing.encoding import without_surrogates
from k8slint.parsing.events import event_reader

_SHARED = "the text is shared through an anchor, and the change is not right for every use"
_UNSAFE = "it is written in a way that cannot be edited safely"


def edit_document(layout: DocumentText, edits: Sequence[Edit]) -> str:
    """The new text. Raises CannotFixError unless it means the old value with exactly these edits."""
    expected = unshared(_value_of(layout.text))
    if not isinstance(expected, (dict, list)) or layout.tree.root.kind == "scalar":
        raise CannotFixError(_UNSAFE)
    if dig(expected, "sops", "mac"):
        raise CannotFixError("any edit would break the file's SOPS signature")
    steps = []
    for edit in in_order([_with_quoted_text(edit, layout) for edit in edits]):
        for step in list(smallest(edit, expected)):
            carry_out(step, expected)
            steps.append(step)
    # The uses of an anchor ask for one and the same edit of the text.
    pending = list({target(step, layout): step for step in steps}.values())
    current = layout
    while pending:
        splices, pending = _independent(pending, current)
        text = spliced(current.text, splices)
        if _value_of(text) is None:
            raise CannotFixError(_UNSAFE)
        current = DocumentText(text, is_json=layout.is_json)
    if not same(_value_of(current.text), expected):
        raise CannotFixError(_SHARED if re.search(r"[\s\[,]\*\w", layout.text) else _UNSAFE)
    if not _parsers_agree(current.readable) and _parsers_agree(layout.readable):
        raise CannotFixError(_UNSAFE)
    return current.text


def edit_embedded(layout: DocumentText, within: FieldPath, edits: Sequence[Edit]) -> str:
    """As `edit_document`, for the YAML in the block scalar at `within`. Indented YAML is YAML, so it is cut out."""
    node, _, depth = layout.tree.follow(within)
    if depth < len(within) or node.style != "|":
        raise CannotFixError("the patch is not written as a `|` block")
    start, end = layout.line_end(node.start)[1], layout.end(node)
    body = layout.text[start:end]
    if _value_of(body) is None:
        raise CannotFixError(_UNSAFE)
    new_body = edit_document(DocumentText(body, is_json=False), edits)
    text = spliced(layout.text, [Splice(start, end, new_body)])
    expected, actual = unshared(_value_of(layout.text)), _value_of(text)
    patch = dig(actual, *within)
    carry_out(Edit("set", within, patch), expected)
    if not (same(actual, expected) and same(_value_of(patch.rstrip()), _value_of(new_body))):
        raise CannotFixError(_UNSAFE)
    return text


def target(edit: Edit, layout: DocumentText) -> tuple[object, ...]:
    """Equal for edits that reach the same text by different paths."""
    node, key, depth = layout.tree.follow(edit.path)
    if edit.action in ("rename", "remove") and depth == len(edit.path):
        if key is None:
            depth -= 1
        node = key or layout.tree.follow(edit.path[:depth]).node
    return node, edit.path[depth:], edit.action, repr(edit.value)


def _value_of(text: str) -> Any:
    """None unless the text is one whole document."""
    documents = read_documents(without_surrogates(text))
    return documents[0].value if len(documents) == 1 else None


def _with_quoted_text(edit: Edit, layout: DocumentText) -> Edit:
    if edit.action != "quote":
        return edit
    node, _, depth = layout.tree.follow(edit.path)
    if depth < len(edit.path) or node.kind != "scalar":
        raise CannotFixError("the value is not written in this file")
    return edit._replace(value=node.text)


def _independent(edits: list[Edit], layout: DocumentText) -> tuple[list[Splice], list[Edit]]:
    """The splices that can be made at once, and the edits that must wait for them.

    So a document is parsed a few times, and not once for each edit.
    """
    splices, waiting = [], []
    claims = Claims()
    taken = bytearray(len(layout.text) + 1)
    for edit in edits:
        depth = layout.tree.follow(edit.path).depth
        reach = [edit.path[:-1] if edit.action == "remove" else edit.path[: depth + 1]]
        if edit.action == "rename":
            reach.append((*edit.path[:-1], edit.value))
        splice = None if any(map(claims.touches, reach)) else _checked_splice(edit, depth, layout)
        if splice and not any(taken[splice.start : splice.end + 1]):
            taken[splice.start : splice.end + 1] = b"\1" * (splice.end + 1 - splice.start)
            splices.append(splice)
        else:
            waiting.append(edit)
        for path in reach:
            claims.add(path)
    return splices, waiting


def _checked_splice(edit: Edit, depth: int, layout: DocumentText) -> Splice:
    if depth < len(edit.path) and edit.action != "set":
        raise CannotFixError(_SHARED)  # The field was there, so an edit by another path has taken it away.
    return splice_for(edit, layout)


def _parsers_agree(text: str) -> bool:
    """Whether ruamel.yaml, which shares no code with libyaml, finds the same structure and the same scalars."""
    next_event = event_reader(text)
    with suppress(YAMLError, yaml.YAMLError):
        return all(_essence(event) == _essence(next_event()) for event in YAML(typ="safe", pure=True).parse(text))
    return False


def _essence(event: Any) -> tuple[object, ...]:
    return type(event).__name__, getattr(event, "value", None), getattr(event, "anchor", None)
