"""Walks a template with the real values, to learn which of them it prints where.

This renders nothing: what is linted is the output of Helm. Where a condition cannot be decided, both ways are taken.
"""

from __future__ import annotations

import json
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import suppress

from k8slint.hints import NamedTuple
from k8slint.sources.helm.trace.functions import LENIENT_FUNCTIONS, STRICT_FUNCTIONS, Unknown, parts_of, truth
from k8slint.sources.helm.trace.output import (
    Alternative,
    Piece,
    PrintedText,
    indented,
    literal_pieces,
    printed,
    value_of,
)
from k8slint.sources.helm.trace.syntax import Action, Control, Literal, Pipeline, Statement, Term
from k8slint.sources.helm.trace.templates import Template, TemplateOffset, Templates
from k8slint.sources.helm.values import Values
from k8slint.sources.traced import Traced

_MOST_STEPS = 200_000
_DEEPEST_INCLUDE = 20
_AS_JSON = {"nil": "null", "dict": "{}", "list": "[]"}
_STYLES = {
    **dict.fromkeys(("toYaml", "toYamlPretty", "mustToYaml", "toJson", "mustToJson", "toRawJson"), "dumped"),
    **dict.fromkeys(("quote", "squote"), "quoted"),
}


class TooLongError(Exception):
    """Taking both ways at every open condition can multiply the work without end."""


class Refusal(NamedTuple):
    """A `fail`, or a `required` without its value, that the template may reach."""

    position: TemplateOffset
    message: str
    """As much of it as is written out, which may be a format or nothing."""
    values: tuple[Traced, ...]
    """The one that is required, or those that the nearest condition tests."""
    is_certain: bool


class _Frame(NamedTuple):
    template: Template
    dot: Traced
    variables: ChainMap[str, Traced]
    is_certain: bool = True
    depth: int = 0
    tested: tuple[Traced, ...] = ()
    """The values in the nearest condition that has any."""
    action: int = 0
    """The offset of the action in hand."""

    def inner(self, dot: Traced | None = None, *, is_certain: bool = True) -> _Frame:
        certain = self.is_certain and is_certain
        return self._replace(dot=dot or self.dot, variables=self.variables.new_child(), is_certain=certain)


class Evaluation:
    def __init__(self, templates: Templates, values: Values) -> None:
        self._templates = templates
        self._values = values
        self._steps = 0
        self._named: list[Traced] = []
        self.refusals: list[Refusal] = []

    def run(self, template: Template, values: Traced) -> list[Piece]:
        """`values` is the template's `.Values`. Raises TooLongError."""
        others = ("Release", "Chart", "Capabilities", "Template", "Files", "Subcharts")
        top = Traced({"Values": values} | {name: Unknown() for name in others})
        return list(self._body(template.parsed.body, _Frame(template, top, ChainMap({"$": top}))))

    def _body(self, body: Sequence[Statement], frame: _Frame) -> Iterator[Piece]:
        self._steps += len(body)
        if self._steps > _MOST_STEPS:
            raise TooLongError
        for statement in body:
            if isinstance(statement, Literal):
                yield from literal_pieces(frame.template, statement)
            elif isinstance(statement, Control):
                enter = self._range if statement.action.keyword == "range" else self._choice
                yield from enter(statement, frame)
            elif not statement.keyword:
                value = self._pipeline(statement.pipeline, frame._replace(action=statement.offset))
                if statement.variables:
                    _assign(statement, [value], frame)
                else:
                    yield from printed(value, TemplateOffset(frame.template, statement.offset))

    def _choice(self, block: Control, frame: _Frame) -> Iterator[Piece]:
        frame, earlier = frame.inner()._replace(action=block.action.offset), len(self._named)
        result = self._pipeline(block.action.pipeline, frame)
        frame = frame._replace(tested=tuple(self._named[earlier:]) or frame.tested)
        _assign(block.action, [result], frame)
        test = value_of(result)
        dot = result if block.action.keyword == "with" else None
        if truth(test):
            yield from self._body(block.body, frame.inner(dot))
        elif truth(test) is None:
            yield Alternative(list(self._body(block.body, frame.inner(dot, is_certain=False))))
            yield Alternative(list(self._body(block.otherwise, frame.inner(is_certain=False))))
        else:
            if test in self._values.key_of and test.value is not False:
                # What would be printed if the user set this key. It must not touch the variables.
                apart = frame._replace(variables=ChainMap(dict(frame.variables)), is_certain=False)
                reached = len(self.refusals)
                yield Alternative(list(self._body(block.body, apart.inner(dot))), test)
                del self.refusals[reached:]
            yield from self._body(block.otherwise, frame.inner())

    def _range(self, block: Control, frame: _Frame) -> Iterator[Piece]:
        source = value_of(self._pipeline(block.action.pipeline, frame._replace(action=block.action.offset)))
        if isinstance(source, Unknown) or not isinstance(source.value, (dict, list, type(None))):
            inner = frame.inner(Unknown(source), is_certain=False)
            _assign(block.action, [Unknown(), inner.dot], inner)
            yield Alternative(list(self._body(block.body, inner)))
            return
        for step, item in source.children:
            inner = frame.inner(item)
            _assign(block.action, [self._values.key_as_value(step, item), item], inner)
            yield from self._body(block.body, inner)
        if not source.value:
            yield from self._body(block.otherwise, frame.inner())

    def _pipeline(self, pipeline: Pipeline, frame: _Frame) -> Traced:
        piped: list[Traced] = []
        for head, *terms in pipeline.commands:
            arguments = [*(self._term(term, frame) for term in terms), *piped]
            if isinstance(head, str) and head[0].isalpha() and arguments:
                piped = [self._call(head, arguments, frame)]
            else:
                piped = [Unknown() if arguments else self._term(head, frame)]
        return self._fields(piped[0], pipeline.fields) if piped else Unknown()

    def _term(self, term: Term, frame: _Frame) -> Traced:
        if isinstance(term, Pipeline):
            return self._pipeline(term, frame)
        if term[0] in ".$":
            variable, *fields = term.rstrip(".").split(".")
            start = frame.variables.get(variable, Unknown()) if variable else frame.dot
            value = self._fields(start, fields)
            if self._values.key_of.get(value):
                self._named.append(value)
            return value
        with suppress(ValueError):
            return Traced(term[1:-1] if term[0] == "`" else json.loads(_AS_JSON.get(term, term)))
        return Unknown()

    def _fields(self, value: Traced, fields: Sequence[str | int]) -> Traced:
        for field in fields:
            value = value_of(value)
            if isinstance(value, Unknown):
                value = Unknown(*(child for part in value.parts if (child := part.child(field))))
            elif isinstance(field, str):
                value = self._values.field(value, field)
            else:
                value = value.child(field) or Unknown()
        return value

    def _call(self, name: str, arguments: list[Traced], frame: _Frame) -> Traced:
        last = arguments[-1]
        if name in ("include", "template"):
            return self._include(arguments[0], last if len(arguments) > 1 else Traced(None), frame)
        if name == "fail" or (name == "required" and value_of(last).value in (None, "")):
            self._note_refusal(name, [value_of(argument) for argument in arguments], frame)
        if name in ("indent", "nindent") and isinstance(width := arguments[0].value, int):
            return indented(last, min(width, 200), on_new_line=name == "nindent")
        if name in _STYLES:
            return PrintedText.of(value_of(last), _STYLES[name])
        if name == "trim":
            return last.trimmed() if isinstance(last, PrintedText) else last
        if name == "tpl":
            return arguments[0]
        if name in ("fromYaml", "fromJson", "fromYamlArray"):
            parsed = value_of(last)
            return Unknown(parsed) if isinstance(parsed.value, str) else parsed
        values = [value_of(argument) for argument in arguments]
        try:
            result = self._apply(name, values, frame)
        except TypeError:  # The wrong number of arguments, in a branch that Helm never ran.
            return Unknown()
        return next((argument for argument, value in zip(arguments, values, strict=True) if value is result), result)

    def _note_refusal(self, name: str, arguments: list[Traced], frame: _Frame) -> None:
        texts = (part.value for part in parts_of(arguments[0]) if part not in self._values.key_of)
        message = next((text for text in texts if isinstance(text, str)), "")
        required = tuple(part for part in parts_of(arguments[-1]) if self._values.key_of.get(part))
        is_certain = frame.is_certain and (name == "fail" or not isinstance(arguments[-1], Unknown))
        position = TemplateOffset(frame.template, frame.action)
        self.refusals.append(Refusal(position, message, frame.tested if name == "fail" else required, is_certain))

    def _apply(self, name: str, values: list[Traced], frame: _Frame) -> Traced:
        is_known = [not isinstance(value, Unknown) for value in values]
        if name in LENIENT_FUNCTIONS:
            return LENIENT_FUNCTIONS[name](*values)
        if name in ("index", "get") and all(is_known[1:]):
            return self._fields(values[0], [_step(key) for key in values[1:]])
        if name == "dig" and all(is_known[:-2]) and len(values) > 2:
            found = self._fields(values[-1], [_step(key) for key in values[:-2]])
            return LENIENT_FUNCTIONS["default"](values[-2], found) if found.value is None else found
        if name == "set" and len(values) == 3 and values[0] not in self._values.key_of:
            target, key = values[0].entries, str(values[1].value)
            target[key] = values[2] if frame.is_certain else Unknown(values[2], *filter(None, [target.get(key)]))
            return values[0]
        if name in STRICT_FUNCTIONS and all(is_known):
            return STRICT_FUNCTIONS[name](*values)
        return Unknown(*values)

    def _include(self, name: Traced, dot: Traced, frame: _Frame) -> Traced:
        found = self._templates.defines.get(str(name.value))
        if found is None or frame.depth >= _DEEPEST_INCLUDE:
            return Unknown()
        template, body = found
        inner = _Frame(template, dot, ChainMap({"$": dot}), depth=frame.depth + 1)
        return PrintedText(list(self._body(body, inner)))


def _step(key: Traced) -> str | int:
    return key.value if isinstance(key.value, int) else str(key.value)


def _assign(action: Action, values: list[Traced], frame: _Frame) -> None:
    """`range $item` takes the last of the values, and `range $key, $item` both."""
    for name, value in zip(reversed(action.variables), reversed(values), strict=False):
        scopes = [] if action.declares else [scope for scope in frame.variables.maps if name in scope]
        if not scopes:
            frame.variables[name] = value
        else:
            scopes[0][name] = value if frame.is_certain else Unknown(value_of(scopes[0][name]), value_of(value))
