"""Keeps secrets out of all that k8slint shows. It is imported only when there is something to show.

A secret is known by where it stands (`sources/secrets.py`), and is then masked wherever else its text turns up.
"""

from __future__ import annotations

import json
import re
from binascii import b2a_base64
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from operator import is_

from k8slint.engine.findings import Located
from k8slint.engine.inventory import Entry, Inventory, Request
from k8slint.engine.secret_search import SecretSearch, Spans
from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, Any, TypeAlias, TypeVar
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.wording import quoted
from k8slint.parsing.source import Source
from k8slint.record import Record
from k8slint.results import Finding, Related
from k8slint.sources.origins import FileOrigin, Location, documents_in, embedded_documents
from k8slint.sources.secrets import (
    MASK,
    KnownSecrets,
    Secret,
    data_of_secret,
    find_secrets,
    scalars_in,
    secret_spans,
    secrets_in_text,
    shown_path,
)

if TYPE_CHECKING:
    from k8slint.sources.units import Rendered, RenderError, Tools, Unit

T = TypeVar("T")
_ByPath: TypeAlias = dict[FieldPath, list[Secret]]

_MASK_IN_ERRORS = "[hidden]"
# Where such a text recurs, it most likely means something else: `postgres`, `5432`, `512Mi`, `IfNotPresent`.
_COMMONPLACE = (
    r"(?s).{0,5}|(?=.{0,13}$)[A-Z]?[a-z]+(?:[A-Z][a-z]+){0,2}|[\d.]{1,5}(?:[KMGT]i?|m)|\$\{\w+\}|[^\d=]*:|\W+"
)
_HARMLESS_IN_A_SECRET = (("apiVersion",), ("kind",), ("type",), ("metadata", "name"), ("metadata", "namespace"))
_NEVER_MASKED = frozenset({"file", "folder", "rule", "fingerprint", "kind", "fetched"})
"""Fields of records, which programs match on."""
# go-yaml quotes the first seven characters of a value, and Go prints whole maps.
_QUOTED_INPUT = (
    r"(?<=!!str `)[^`]*(?=`)",
    r"(?s)(?<=with config: `).*(?=`)",
    r"(?<=map\[)(?:string\]|interface \{\}\]|[\w./-]+:).*[\]}]",
    r"(?s)(?<=\[patch: \").*(?=\"\])",
    r"(?<=invalid literal source )[^,]*",
    r"(?<=literal sources \[).*(?=\])",
    r"(?s)(?<=node contents:\n).*",
    r"(?<=unknown anchor ')[^']*",  # An unquoted password that starts with *.
    r"(?<=unknown field \")[^\"=]*=[^\"]*",
    r"(?<=line \[)[\d ]+(?=\] has invalid utf8)",
    r"(?<=gotpl:\d: function \")[^\"]*",  # A value with {{ in it, given to `tpl`.
)


class Masking:
    """Knows the Secrets of the inventories, and the other secrets that went into the entries which will be shown."""

    def __init__(self, inventories: Sequence[Inventory], entries: Iterable[Entry] = ()) -> None:
        self._workspace = inventories[-1].tools.workspace
        self._harmless: set[str] = set()
        self._holds_secret: dict[str, bool] = {}
        self._spans: dict[FileOrigin, Spans] = {}
        self._found: dict[KubeObject, _ByPath] = {}
        versions = [
            self._parts_of(entry for obj, entry in inventory.entry_of.items() if obj.is_secret)
            for inventory in inventories
        ]
        shown = set(entries)
        self._found |= {entry.obj: entry.secrets.by_path for entry in shown if entry.obj and entry.secrets}
        others = self._parts_of(entry for entry in shown if entry.obj and not entry.obj.is_secret)
        others |= _parts(_in_renders(shown))
        secrets = {text for text in others.union(*versions) if not re.fullmatch(_COMMONPLACE, text)}
        # Even a plain word is a secret if a change puts it into a Secret.
        secrets |= set().union(*versions) - versions[0].intersection(*versions)
        if secrets:
            objects = (obj for inventory in inventories for obj in inventory.entry_of)
            secrets -= {name for obj in objects for name in (obj.name, obj.namespace) if name and name.islower()}
        self._search = SecretSearch(secrets)

    def record(self, value: T) -> T:
        """Any result or part of one, with each secret masked in each text."""
        result: T = self._record(value) if self._search else value
        return result

    def finding(self, finding: Finding, located: Located) -> Finding:
        """A source line that holds a secret is left out whole."""
        problem, entry, location = located[:3]
        is_on_secret = any(self._is_secret_line(entry, file, line) for file, line in _lines_at(location))
        by_path = self._in_object(entry.obj) if entry.obj else {}
        own = _along(problem.path, by_path) if by_path else []
        if own or is_on_secret:
            value = dig(entry.obj.raw, *problem.path) if entry.obj else None
            finding = _without_quotes(finding, [*(each.text for each in own), *_if_scalar(value)], is_data=bool(own))
        if excerpt := finding._excerpt:
            if entry.obj and entry.obj.is_secret:
                is_hidden = problem.path not in _HARMLESS_IN_A_SECRET or "{" in excerpt.text or "#" in excerpt.text
            else:
                is_hidden = is_on_secret or bool(own) or self._line_holds_secret(excerpt.text)
            if is_hidden:
                finding = finding._replace(_excerpt=None)
            elif problem.rule == "unread-value":  # A misspelt `password` is no secret by its name.
                key = excerpt.text[: excerpt.column - 1 + excerpt.width]
                finding = finding._replace(_excerpt=excerpt._replace(text=f"{key}:") if problem.on_key else None)
        return finding

    def field(self, obj: KubeObject, path: FieldPath, value: Any) -> Any:
        """The value that stands at the path in the object."""
        is_data = obj.is_secret and path[0] in ("data", "stringData")
        return MASK if is_data and value is not None else self._field(value, path, self._in_object(obj))

    def file(self, text: str) -> str:
        """The text with as many lines, and with MASK for each line of a secret."""
        origins = documents_in(Source("", text))
        spans = Spans([*(span for origin in origins for span in secret_spans(origin)), *self._search.spans(text)])
        return spans.masked(text, MASK)

    def _parts_of(self, entries: Iterable[Entry]) -> set[str]:
        parts, texts = set[str](), list[str]()
        for entry in entries:
            if entry.secrets:
                parts |= entry.secrets.parts
            elif obj := entry.obj:
                texts += _texts_of(obj, {} if obj.is_secret else self._in_object(obj))
        return parts | _parts(texts)

    def _in_object(self, obj: KubeObject) -> _ByPath:
        if obj not in self._found:
            self._found[obj] = _by_path(obj)
        return self._found[obj]

    def _is_secret_line(self, entry: Entry, file: str, line: int) -> bool:
        own = entry.origin
        if entry.secrets and file == own.name and line in entry.secrets.lines:
            return entry.secrets.lines[line]
        source = entry.source(file)
        if source is None or source.name != file:
            return False
        start, end = _span_of(source, line)
        if isinstance(own, FileOrigin) and own.source is source and _holds(own, (start, end)):
            return self._spans_of(own, entry.obj).overlap(start, end)
        origins = self._workspace.once(documents_in, source)
        # In JSON, several documents may share a line.
        first = bisect_left(origins, start, key=lambda origin: origin.document.end)
        last = bisect_right(origins, end, key=lambda origin: origin.document.start)
        return any(self._spans_of(origin, None).overlap(start, end) for origin in origins[first:last])

    def _spans_of(self, origin: FileOrigin, obj: KubeObject | None) -> Spans:
        if origin not in self._spans:
            self._spans[origin] = _spans_in(origin, obj, self._in_object(obj) if obj else {})
        return self._spans[origin]

    def _line_holds_secret(self, line: str) -> bool:
        if line not in self._holds_secret:
            self._holds_secret[line] = any(secrets_in_text(line)) or self._search.masked(line) != line
        return self._holds_secret[line]

    def _field(self, value: Any, path: FieldPath, secrets: _ByPath) -> Any:
        if isinstance(value, list):
            return [self._field(item, (*path, index), secrets) for index, item in enumerate(value)]
        if isinstance(value, dict):
            return {self._search.masked(key): self._field(item, (*path, key), secrets) for key, item in value.items()}
        if value is None or isinstance(value, bool):
            return value
        text, own = str(value), secrets.get(path, [])
        parts = {line.strip() for secret in own for line in secret.text.splitlines()} - {""}
        if any(secret.is_whole for secret in own) or not all(part in text for part in parts):
            return MASK
        shown = self._search.masked(_without_words(text, parts))
        return value if shown == text else shown

    def _record(self, value: Any) -> Any:
        """The very same value if it holds no secret."""
        if isinstance(value, str):
            if (masked := self._search.masked(value)) is value:
                self._harmless.add(value)
            return masked
        if isinstance(value, Record):
            fields, changes = vars(value), {}
            for name in _maskable(value._fields):
                if not (item := fields[name]) or (type(item) is str and item in self._harmless) or type(item) is int:
                    continue
                if (shown := self._record(item)) is not item:
                    changes[name] = shown
            return value._replace(**changes) if changes else value
        if type(value) in (tuple, list):
            items = list(map(self._record, value))
            return value if all(map(is_, items, value)) else type(value)(items)
        if isinstance(value, dict):
            return {self._record(key): self._record(item) for key, item in value.items()}
        return value


def known_secrets(entry: Entry, locations: Sequence[Location]) -> KnownSecrets | None:
    """For a plain file's entry that has findings at these locations. None if masking will ask nothing of it."""
    obj, origin = entry.obj, entry.origin
    if entry.render or not isinstance(origin, FileOrigin) or not (locations or (obj and obj.is_secret)):
        return None
    by_path = _by_path(obj) if obj else {}
    lines = {}
    if locations and not entry.prefix:  # The items of a List share one document, which is searched once.
        spans = _spans_in(origin, obj, by_path)
        for file, line in chain(*map(_lines_at, locations)):
            if file == origin.name and _holds(origin, span := _span_of(origin.source, line)):
                lines[line] = spans.overlap(*span)
    return KnownSecrets(by_path, _parts(_texts_of(obj, by_path)) if obj else set(), lines)


def _by_path(obj: KubeObject) -> _ByPath:
    by_path: _ByPath = {}
    for secret in find_secrets(obj.raw):
        by_path.setdefault(secret.path, []).append(secret)
    return by_path


def _texts_of(obj: KubeObject, by_path: _ByPath) -> Iterable[str]:
    """What a Secret holds beside its data, such as an annotation, is hidden only where it stands."""
    return data_of_secret(obj.raw) if obj.is_secret else (each.text for each in chain(*by_path.values()))


def _spans_in(origin: FileOrigin, obj: KubeObject | None, by_path: _ByPath) -> Spans:
    return Spans(secret_spans(origin, chain(*by_path.values()) if obj and obj.raw is origin.document.value else None))


def _lines_at(location: Location) -> list[tuple[str, int]]:
    """In a render, a value may be written on one line and be put to use on another."""
    places: list[Location | Related] = [*location.related, location]
    return [(each.file, each.line) for each in places if each.line]


def _along(path: FieldPath, by_path: _ByPath) -> list[Secret]:
    return [secret for depth in range(len(path) + 1) for secret in by_path.get(path[:depth], ())]


@cache
def _maskable(fields: tuple[str, ...]) -> list[str]:
    return [name for name in fields if name not in _NEVER_MASKED]


def _span_of(source: Source, line: int) -> tuple[int, int]:
    return (start := source.offset(line)), start + len(source.line(line))


def _holds(origin: FileOrigin, span: tuple[int, int]) -> bool:
    return origin.document.start <= span[0] <= span[1] <= origin.document.end


def masked(result: T, inventory: Inventory) -> T:
    """For a command that shows no source lines. Of an object's values, it quotes only those that are refused."""
    return Masking([inventory], (entry for entry in inventory.entries() if entry.problems)).record(result)


def without_slipped_keys(located: Located) -> Located:
    """For a problem of a Secret. This comes before all else, since the path goes into fingerprints and baselines."""
    problem, obj = located.problem, located.entry.obj
    assert obj
    path, message = shown_path(obj.raw, problem.path), problem.message
    for step, shown in zip(problem.path, path, strict=True):
        message = message.replace(quoted(step), quoted(shown))
    if path[-1:] == (MASK,) and message != problem.message:
        message += " The key is not shown, since it may be a part of a value that has slipped out of its place."
    return located._replace(problem=problem._replace(path=path, message=message), subject=None)


def masked_error(error: RenderError, request: Request, tools: Tools) -> RenderError:
    """Helm and Kustomize quote their input. This comes as soon as they fail, since others quote parts of the error."""
    from k8slint.sources.units import RenderError

    secrets = list(_in_carriers(request))
    for render in request.deployer.render.lineage() if request.deployer and request.deployer.render else ():
        secrets += _in_carriers(render.request)
        secrets += (
            text for each in _charts_of(render.unit, render.rendered) for text in each.secrets(tools, for_error=False)
        )
    with suppress(RenderError, K8slintError):  # Then it is the reading of the inputs that failed.
        secrets += request.unit.secrets(tools, for_error=True)
    search = SecretSearch(_parts(secrets))

    def mask(text: str) -> str:
        for pattern in _QUOTED_INPUT:
            text = re.sub(pattern, _MASK_IN_ERRORS, text)
        return search.masked(text, _MASK_IN_ERRORS)

    problems = [(at, problem._replace(message=mask(problem.message))) for at, problem in error.problems]
    return RenderError(mask(error.message), error.status, is_out_of_reach=error.is_out_of_reach, problems=problems)


def _in_renders(entries: Iterable[Entry]) -> Iterator[str]:
    for render in {render for entry in entries if entry.render for render in entry.render.lineage()}:
        yield from _in_carriers(render.request)
        for chart in _charts_of(render.unit, render.rendered):
            yield from chart.secrets(render.tools, for_error=False)


def _in_carriers(request: Request) -> Iterator[str]:
    for obj in request.carriers:
        yield from data_of_secret(obj.raw) if obj.is_secret else (each.text for each in find_secrets(obj.raw))


def _charts_of(unit: Unit, rendered: Rendered) -> Iterator[Unit]:
    """Only a template can move a secret to where nothing marks it as one."""
    if rendered.chart_versions and not rendered.parts:
        yield unit
    for part in rendered.parts:
        yield from _charts_of(*part)


def _parts(secrets: Iterable[str]) -> set[str]:
    """The forms in which the secrets may turn up. A Secret may hold a whole file, of which one value is then used."""
    parts = set()
    for secret in set(secrets):
        values = (
            [origin.document.value for origin in embedded_documents(secret)] if re.search(r":[\s\"]", secret) else []
        )
        if values and all(isinstance(value, (dict, list)) for value in values):
            lines = [line for value in values for text in scalars_in(value) for line in text.splitlines()]
            lines += secret.splitlines() if "\n" not in secret.strip() else ()
        else:
            lines = secret.splitlines()
        for line in map(str.strip, lines):
            parts |= {line, json.dumps(line)[1:-1], *secrets_in_text(line)}
            parts.update(re.findall(r"^[\w.-]+ ?= ?[\"']?([^=].*?)[\"']?$", line))
            if re.fullmatch(r"[1-9]\d{6,14}", line):  # Helm reads a number as a float, and prints it so.
                parts.add(re.sub(r"\.?0*e", "e", f"{int(line):.14e}"))
        if not re.fullmatch(_COMMONPLACE, secret):
            parts.add(b2a_base64(secret.encode(errors="replace"), newline=False).decode())
    return parts


def _if_scalar(value: Any) -> list[str]:
    return [] if value is None or isinstance(value, (dict, list, bool)) else [str(value)]


def _without_quotes(finding: Finding, secrets: Sequence[str], *, is_data: bool) -> Finding:
    """The secrets are the very ones that the finding is about, so even a plain word or a short number is masked."""
    variables = {name for secret in secrets for name in re.findall(r"\$\{(\w+)", secret)} if is_data else set()

    def mask(text: str) -> str:
        for secret in secrets:
            text = text.replace(quoted(secret), quoted(MASK)).replace(f'"{secret}"', f'"{MASK}"')
        return _without_words(text, variables)

    fix = finding.fix and finding.fix._replace(description=mask(finding.fix.description))
    return finding._replace(message=mask(finding.message), fix=fix)


def _without_words(text: str, words: Iterable[str]) -> str:
    for word in sorted(words, key=lambda word: (-len(word), word)):
        text = re.sub(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", MASK, text)
    return text
