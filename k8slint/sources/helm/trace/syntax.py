"""Parses Go templates. Helm has the last word on what is valid, so nothing is refused here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from k8slint.hints import NamedTuple, TypeAlias

_STRING = r'"(?:[^"\\\n]|\\.)*"|`[^`]*`|\'(?:[^\'\\\n]|\\.)+\''
_PLAIN = r"""[^"`'}-]*"""
_BODY = rf"{_PLAIN}(?:(?:{_STRING}|\}}(?!\}})|(?!(?<=\s)-\}}\}})-){_PLAIN})*"
ACTION = re.compile(rf"(?s)\{{\{{(-\s)?(\s*/\*.*?\*/|{_BODY})(\s-)?\}}\}}")
TOKEN = re.compile(rf"{_STRING}|\)[.\w]*|:=|[(|,=]|[A-Za-z_]\w*|[^\s()|,=:\"`]+")
_OPENERS = ("if", "with", "range", "define", "block")


class Pipeline(NamedTuple):
    commands: tuple[tuple[Term, ...], ...]
    fields: tuple[str, ...] = ()
    """Those after its closing parenthesis."""


Term: TypeAlias = str | Pipeline


class Action(NamedTuple):
    offset: int
    keyword: str
    """`if`, `else`, `end` and so on, or empty for an action that prints or assigns."""
    pipeline: Pipeline
    variables: tuple[str, ...] = ()
    declares: bool = False


class Literal(NamedTuple):
    start: int
    end: int


class Control(NamedTuple):
    """`if`, `with` or `range`. An `else if` is a block inside `otherwise`."""

    action: Action
    body: list[Statement]
    otherwise: list[Statement]


Statement: TypeAlias = Literal | Action | Control


class Parsed(NamedTuple):
    body: list[Statement]
    defines: dict[str, list[Statement]]


def parse(text: str, *, has_literals: bool = True) -> Parsed:
    parsed = Parsed([], {})
    _fill(parsed.body, _pieces(text, has_literals), parsed.defines)
    return parsed


def prints(action: re.Match[str]) -> bool:
    """Whether a match of ACTION may put text in its own place."""
    return not re.match(r"\s*(?:/\*|\$\w*\s*:?=|(?:if|else|end|with|range|define|break|continue)\b)", action[2])


def _pieces(text: str, has_literals: bool) -> Iterator[Literal | Action]:
    start, trims = 0, False
    for found in ACTION.finditer(text):
        trims_before, body, trims_after = found.groups()
        offset, end = found.span()
        if has_literals:
            yield _literal(text, start, offset, trims, bool(trims_before))
        if action := _action(body.strip()):
            yield Action(offset, *action[1:])
        start, trims = end, bool(trims_after)
    yield _literal(text, start, len(text), trims, False)


def _literal(text: str, start: int, end: int, trims_start: bool, trims_end: bool) -> Literal:
    if trims_start:
        start = end - len(text[start:end].lstrip())
    return Literal(start, start + len(text[start:end].rstrip()) if trims_end else end)


@lru_cache(maxsize=20_000)
def _action(body: str) -> Action | None:
    """None for a comment. Most actions recur, in one chart and from chart to chart."""
    if body.startswith("/*"):
        return None
    tokens, words = TOKEN.findall(body), []
    while tokens and tokens[0] in (*_OPENERS, "else", "end", "break", "continue"):
        words.append(tokens.pop(0))
    if "=" not in body:
        return Action(0, " ".join(words), _pipeline(iter(tokens)))
    sign = next((index for index, token in enumerate(tokens[:4]) if token in (":=", "=")), -1)
    variables = tuple(token for token in tokens[: max(sign, 0)] if token != ",")
    return Action(0, " ".join(words), _pipeline(iter(tokens[sign + 1 :])), variables, ":=" in tokens[:4])


def _pipeline(tokens: Iterator[str]) -> Pipeline:
    commands: list[list[Term]] = [[]]
    closing = ""
    for token in tokens:
        if token.startswith(")"):
            closing = token
            break
        if token == "|":
            commands.append([])
        else:
            commands[-1].append(_pipeline(tokens) if token == "(" else token)
    return Pipeline(tuple(map(tuple, filter(None, commands))), tuple(closing.split(".")[1:]))


def _fill(
    body: list[Statement], pieces: Iterator[Literal | Action], defines: dict[str, list[Statement]]
) -> Action | None:
    """Reads up to the next `else` or `end`, and returns that."""
    for piece in pieces:
        if isinstance(piece, Literal) or piece.keyword in ("", "break", "continue"):
            body.append(piece)
        elif piece.keyword not in _OPENERS:
            return piece
        elif piece.keyword in ("define", "block"):
            arguments = piece.pipeline.commands[0] if piece.pipeline.commands else ("",)
            defines[str(arguments[0])[1:-1]] = defined = list[Statement]()
            _fill(defined, pieces, defines)
            if piece.keyword == "block":
                body.append(Action(piece.offset, "", Pipeline((("include", *arguments),))))
        else:
            body.append(_block(piece, pieces, defines))
    return None


def _block(action: Action, pieces: Iterator[Literal | Action], defines: dict[str, list[Statement]]) -> Control:
    block = Control(action, [], [])
    closing = _fill(block.body, pieces, defines)
    if closing and closing.keyword == "else":
        _fill(block.otherwise, pieces, defines)
    elif closing and closing.keyword != "end":
        block.otherwise.append(_block(closing._replace(keyword=closing.keyword.removeprefix("else ")), pieces, defines))
    return block
