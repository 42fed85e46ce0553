"""Which keys of `.Values` a chart's templates can read, whatever the values are.

It takes every branch, and follows values through variables, helpers, dicts and lists. Where it loses track of a value,
everything in that value counts as read.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from k8slint.hints import TypeAlias
from k8slint.kube.paths import FieldPath
from k8slint.sources.helm.charts import Chart
from k8slint.sources.helm.trace.syntax import Action, Control, Pipeline, Statement, Term, parse

AnyKeyBut: TypeAlias = frozenset[str]
_ANY_KEY: AnyKeyBut = frozenset()


class Reads:
    """What templates do with one value."""

    __slots__ = ("is_searched", "is_whole", "keys")

    def __init__(self) -> None:
        self.keys: dict[str | AnyKeyBut, Reads] = {}
        """A loop, or a key that is worked out, reaches any key or list item."""
        self.is_whole = False
        """It is printed, or given to a function that may look anywhere in it."""
        self.is_searched = False
        """A helper walks down it along a path that it is given as a string, such as "auth.password"."""

    def below(self, key: str | AnyKeyBut) -> Reads:
        return self.keys.get(key) or self.keys.setdefault(key, Reads())

    def add(self, other: Reads) -> None:
        self.is_whole |= other.is_whole
        self.is_searched |= other.is_searched
        for key, reads in list(other.keys.items()):
            self.below(key).add(reads)


def reads_at(reads: list[Reads], path: FieldPath) -> list[Reads]:
    for step in path:
        named = [each.keys[step] for each in reads if step in each.keys] if isinstance(step, str) else []
        reads = named + [
            inner for each in reads for key, inner in each.keys.items() if type(key) is frozenset and step not in key
        ]
    return reads


class _Collection:
    """A dict or a list that a template makes."""

    __slots__ = ("entries", "merged", "omitted")

    def __init__(self, merged: _Value = (), omitted: frozenset[str] = frozenset()) -> None:
        self.entries: dict[str | None, _Value] = {}
        """Under None are the items of a list, and what is under keys that we do not know."""
        self.merged = merged
        self.omitted = omitted


_Value: TypeAlias = tuple[Reads | _Collection | str | None, ...]
"""All that an expression may be. A string stands for itself, and None for something that is no part of the values."""

_OTHER: _Value = (None,)
_PATH_STEP: _Value = (None, ".")
"""One of the parts of a string that is split at its dots."""
_OTHER_CHART = "\0"
"""The key that marks the context of a subchart, in a dict that is made for one of its helpers."""
_PRINTERS = frozenset(("toYaml", "nindent", "indent", "quote", "printf", "eq", "tpl"))
"""Any function that is not known here reads its arguments whole. These are only the commonest."""
_MAY_READ_VALUES = re.compile(r'Values\b|\b(?:include|template|define)\s+["`($.]')
_TESTS = frozenset(("not", "empty", "len", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf"))
_CHOICES = frozenset(("default", "coalesce", "or", "and", "concat"))
_SAME_ITEMS = frozenset(("required", "compact", "uniq", "reverse", "rest", "initial"))


def _field(value: _Value, key: str | AnyKeyBut, seen: tuple[_Collection, ...] = ()) -> _Value:
    if len(value) == 1 and type(only := value[0]) is not _Collection:
        return (only.below(key),) if type(only) is Reads else _OTHER
    found: list[Reads | _Collection | str | None] = []
    for each in value:
        if type(each) is Reads:
            found.append(each.below(key))
        elif type(each) is not _Collection:
            found.append(None)
        elif each in seen:
            continue
        elif not isinstance(key, str):
            found += (item for name, items in each.entries.items() if name not in key for item in items)
            found += _field(each.merged, key | each.omitted, (*seen, each))
        elif key not in each.omitted:
            found += (*each.entries.get(key, ()), *each.entries.get(None, ()))
            found += _field(each.merged, key, (*seen, each))
    return tuple(dict.fromkeys(found)) if len(found) > 1 else tuple(found)


def _read_whole(value: _Value, seen: set[_Collection] | None = None) -> None:
    for each in value:
        if type(each) is Reads:
            each.is_whole = True
        elif type(each) is _Collection and each not in (seen := seen or set()):
            seen.add(each)
            _read_whole(_field((each,), _ANY_KEY), seen)


def _read_as(value: _Value, reads: Reads) -> None:
    """As a helper reads its argument."""
    if any(type(each) in (Reads, _Collection) for each in value):
        if reads.is_whole or reads.is_searched:
            _read_whole(value)
        for key, inner in list(reads.keys.items()):
            _read_as(_field(value, key), inner)


def _keys_in(value: _Value) -> list[str | AnyKeyBut]:
    names: list[str | AnyKeyBut] = [each for each in value if isinstance(each, str)]
    return names if names and len(names) == len(value) else [_ANY_KEY]


def _list_of(items: Iterable[_Value], merged: _Value = ()) -> _Value:
    built = _Collection(merged)
    built.entries[None] = tuple(dict.fromkeys(each for item in items for each in item))
    return (built,)


class _Summary:
    """Of a template or a helper. Any `.Values` is taken for the chart's, whichever way the helper was given it."""

    def __init__(self) -> None:
        self.dot = Reads()
        self.values = Reads()
        self.includes: set[str] = set()
        self.is_complete = False


class ChartReads:
    """Of a chart with its subcharts."""

    def __init__(self, chart: Chart) -> None:
        files = ((member, path) for member in chart.family() for path in member.templates())
        self._parsed = {(member, path): parse(member.source(path).text, has_literals=False) for member, path in files}
        self.defines = {name: body for parsed in self._parsed.values() for name, body in parsed.defines.items()}
        self.quoted_words: set[str] = set()
        """The keys that a string of the templates may name."""
        self.has_absent_chart = any(member.absent for member in chart.family())
        self._helpers: dict[str, _Summary] = {}
        self._by_chart: dict[Chart, Reads] = {}

    def of_chart(self, chart: Chart) -> Reads:
        """With its notes, its tests, the files that it may give to `tpl`, and the helpers that nothing includes."""
        if chart not in self._by_chart:
            summary = _Summary()
            for path, data in chart.files.items():
                if parsed := self._parsed.get((chart, path)):
                    summary.includes.update(parsed.defines)
                    _Walk(self, summary).run(parsed.body, _OTHER)
                elif not path.startswith(("values.", "crds/", "README")) and b"{{" in data:
                    self._add_text(chart.source(path).text, summary)
            self._by_chart[chart] = self._with_helpers(summary)
        return self._by_chart[chart]

    def of_strings(self, texts: Iterable[str]) -> Reads:
        """For the values that hold templates themselves."""
        summary = _Summary()
        for text in texts:
            self._add_text(text, summary)
        return self._with_helpers(summary)

    def helper(self, name: str) -> _Summary:
        if name not in self._helpers:
            summary = self._helpers[name] = _Summary()
            if name in self.defines:
                _Walk(self, summary).run(self.defines[name], (summary.dot,))
            else:
                summary.dot.is_whole = True
            summary.is_complete = True
        return self._helpers[name]

    def _add_text(self, text: str, summary: _Summary) -> None:
        """Dashboards and alerts have actions too, for other programs."""
        if not _MAY_READ_VALUES.search(text):
            return
        parsed = parse(text, has_literals=False)
        for body in (parsed.body, *parsed.defines.values()):
            _Walk(self, summary).run(body, _OTHER)

    def _with_helpers(self, summary: _Summary) -> Reads:
        names = sorted(summary.includes)
        for name in names:
            helper = self.helper(name)
            summary.values.add(helper.values)
            names += sorted(helper.includes - summary.includes)
            summary.includes |= helper.includes
        return summary.values


class _Walk:
    """Through one template or helper."""

    def __init__(self, chart: ChartReads, summary: _Summary) -> None:
        self._chart = chart
        self._summary = summary
        self._values: _Value = (summary.values,)
        self._dot: _Value = _OTHER
        self._scopes: list[dict[str, _Value]] = [{}]
        """The variables, innermost last."""

    def run(self, body: Sequence[Statement], dot: _Value) -> None:
        self._scopes[0]["$"] = self._dot = dot
        self._body(body)

    def _body(self, body: Sequence[Statement]) -> None:
        for statement in body:
            if type(statement) is Control:
                self._control(statement)
            elif type(statement) is Action and not statement.keyword:
                value = self._pipeline(statement.pipeline)
                if statement.variables:
                    self._assign(statement, value)
                else:
                    _read_whole(value)

    def _control(self, block: Control) -> None:
        action, dot, scopes = block.action, self._dot, self._scopes
        scopes.append({})
        value = self._pipeline(action.pipeline)
        if action.keyword == "range":
            value = _field(value, _ANY_KEY)
        if action.variables:
            scopes[-1].update(dict.fromkeys(action.variables if action.declares else (), _OTHER))
            self._assign(action, value)
        self._dot = dot if action.keyword == "if" else value
        scopes.append({})
        self._body(block.body)
        self._dot, scopes[-1] = dot, {}
        self._body(block.otherwise)
        del scopes[-2:]

    def _scope_of(self, variable: str) -> dict[str, _Value]:
        for scope in reversed(self._scopes):
            if variable in scope:
                return scope
        return {variable: _OTHER}

    def _assign(self, action: Action, value: _Value) -> None:
        name = action.variables[-1]
        scope = self._scope_of(name)
        if action.declares:
            self._scopes[-1][name] = value
        else:
            scope[name] = tuple(dict.fromkeys((*scope[name], *value)))

    def _pipeline(self, pipeline: Pipeline) -> _Value:
        piped: list[_Value] = []
        for command in pipeline.commands:
            head = command[0]
            if isinstance(head, str) and head[0].isalpha():
                piped = [self._call(head, [*map(self._term, command[1:]), *piped], command)]
            elif len(command) == 1 and not piped:
                piped = [self._term(head)]
            else:  # A method, such as `.Files.Get`.
                piped = [self._call("", [*map(self._term, command), *piped], command)]
        return self._fields(piped[0], pipeline.fields) if piped else _OTHER

    def _term(self, term: Term) -> _Value:
        if not isinstance(term, str):
            return self._pipeline(term)
        if term.startswith(".Values."):
            return self._fields(self._values, term.split(".")[2:])
        if term[0] in ".$":
            variable, *fields = term.rstrip(".").split(".")
            return self._fields(self._scope_of(variable)[variable] if variable else self._dot, fields)
        if term[0] not in '"`':
            return (_Collection(),) if term in ("dict", "list") else _OTHER
        text = _unquoted(term)
        if "{{" in text:
            _Walk(self._chart, self._summary).run(parse(text).body, _OTHER)
        elif " " not in text:
            self._chart.quoted_words.update(text.split("."))
        return (text,)

    def _fields(self, value: _Value, keys: Iterable[str | AnyKeyBut]) -> _Value:
        for key in keys:
            if key == "Values":
                value = self._values
            elif key in ("AsMap", "Table", "PathValue", "YAML"):  # Methods of `.Values`.
                _read_whole(() if key == "AsMap" else value)
            else:
                value = _field(value, key)
        return value

    def _index(self, value: _Value, keys: Sequence[_Value]) -> _Value:
        for key in keys:
            if key == _PATH_STEP and self._summary.values in value:
                self._summary.values.is_searched = True
                return _OTHER
            _read_whole(key)
            value = tuple(dict.fromkeys(each for name in _keys_in(key) for each in self._fields(value, [name])))
        return value

    def _call(self, name: str, arguments: list[_Value], command: tuple[Term, ...]) -> _Value:
        if name in _PRINTERS:
            for argument in arguments:
                _read_whole(argument)
            return _OTHER
        name = name[4:5].lower() + name[5:] if name.startswith("must") else name
        match name, arguments:
            case (("include" | "template"), [names, *dot]):
                self._include(names, command[1:], dot[0] if dot else ())
            case _ if name in _TESTS:
                pass
            case _ if name in _CHOICES:
                return tuple(dict.fromkeys(each for argument in arguments for each in argument))
            case _, [*others, value] if name in _SAME_ITEMS:
                for other in others:
                    _read_whole(other)
                return value
            case "ternary", [yes, no, _]:
                return (*yes, *no)
            case _:
                for kind in (self._look_up, self._build, self._change):
                    if (result := kind(name, arguments)) is not None:
                        return result
                for argument in arguments:
                    _read_whole(argument)
        return _OTHER

    def _look_up(self, name: str, arguments: list[_Value]) -> _Value | None:
        match name, arguments:
            case "index" | "get", [value, *keys]:
                return self._index(value, keys)
            case "hasKey", [value, key]:
                self._index(value, [key])
                return _OTHER
            case "dig", [*keys, default, value]:
                return (*default, *self._index(value, keys))
            case "pluck", [key, *values]:
                return _list_of(self._index(value, [key]) for value in values)
            case "first" | "last", [value]:
                return _field(value, _ANY_KEY)
            case "keys", [value]:
                _field(value, _ANY_KEY)
                return _OTHER
        return None

    def _build(self, name: str, arguments: list[_Value]) -> _Value | None:
        built = (_Collection(),)
        match name, arguments:
            case "splitList" | "split", [(".",), path]:
                _read_whole(path)
                return _list_of([_PATH_STEP])
            case "list" | "tuple", items:
                return _list_of(items)
            case "append" | "prepend" | "push", [value, item]:
                return _list_of([item], value)
            case "dict", pairs:
                for key, value in zip(pairs[::2], pairs[1::2], strict=False):
                    self._set(built, key, value)
                return built
            case "pick", [value, *keys]:
                for key in keys:
                    self._set(built, key, self._index(value, [key]))
                return built
            case "deepCopy" | "omit", [value, *keys]:
                names = (key[0] for key in keys if len(key) == 1)
                return (_Collection(value, frozenset(name for name in names if isinstance(name, str))),)
        return None

    def _change(self, name: str, arguments: list[_Value]) -> _Value | None:
        """The functions that change their first argument, and give it back."""
        match name, arguments:
            case "set", [target, key, value]:
                self._set(target, key, value)
            case "merge" | "mergeOverwrite", [target, *sources]:
                merged = tuple(each for source in sources for each in source)
                for each in target or _OTHER:
                    if isinstance(each, _Collection):
                        each.merged = tuple(dict.fromkeys((*each.merged, *merged)))
                    else:
                        _read_whole(merged)
            case _ if name != "unset" or not arguments:
                return None
        return arguments[0]

    def _set(self, target: _Value, key: _Value, value: _Value) -> None:
        _read_whole(key)
        if key == ("Values",):  # Then what is read of `.Values` is also read of this, which we do not follow.
            _read_whole(tuple(self._beside_values(value, set())))
            if value != self._values:
                self._set(target, (_OTHER_CHART,), (_OTHER_CHART,))
            return
        for each in target or _OTHER:
            if not isinstance(each, _Collection):
                _read_whole(value)
                continue
            for name in (name if isinstance(name, str) else None for name in _keys_in(key)):
                each.entries[name] = tuple(dict.fromkeys((*each.entries.get(name, ()), *value)))

    def _beside_values(self, value: _Value, seen: set[_Collection]) -> Iterator[Reads | _Collection | str | None]:
        for each in value:
            if not isinstance(each, _Collection):
                yield None if each is self._summary.values else each
            elif each not in seen:
                seen.add(each)
                yield from (item for items in each.entries.values() for item in items)
                yield from self._beside_values(each.merged, seen)

    def _include(self, names: _Value, written: tuple[Term, ...], dot: _Value) -> None:
        _read_whole(names)
        known = [name for name in _keys_in(names) if isinstance(name, str) and name]  # A variable may start as "".
        if not known:  # Another template file, which is read anyway, or a helper whose name is worked out.
            _read_whole(dot)
            if "BasePath" not in str(written[:1]):
                self._summary.includes.update(self._chart.defines)
        for name in known:
            if name not in self._chart.defines and self._chart.has_absent_chart:
                is_for_subchart = "Subcharts" in str(written) or _OTHER_CHART in _field(dot, _OTHER_CHART)
                self._summary.values.is_whole |= not is_for_subchart
            self._summary.includes.add(name)
            helper = self._chart.helper(name)
            if not helper.is_complete:  # It includes itself.
                _read_whole(dot)
            elif dot != _OTHER:
                _read_as(dot, helper.dot)


def _unquoted(literal: str) -> str:
    if literal[0] == '"' and "\\" in literal:
        try:
            return str(json.loads(literal, strict=False))
        except ValueError:
            return re.sub(r"\\(.)", r"\1", literal[1:-1])
    return literal[1:-1]
