"""Finds the secrets in a document: in Secrets, generators and patches, and under keys such as `password`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.secrets import URL_PASSWORD, is_secret, may_be_secret
from k8slint.sources.origins import FileOrigin, embedded_documents, mapping

MASK = "***"

_DATA_FIELDS = ("data", "stringData")
_PUBLIC_FIELDS = ("apiVersion", "kind", "type", "immutable")
_PUBLIC_METADATA = ("name", "generateName", "namespace", "labels")
_PUBLIC_IN_GENERATOR = ("name", "namespace", "type", "behavior", "options", "envs", "env")
_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "dsn", "stringdata", "encrypted", "/data", "@", "enc[")
"""A text with none of these holds no secret that can be told from its surroundings."""
_VALUE_KEYS = ("value", "Value", "values", "valu", "val")
"""With the slips that get a finding on their line."""
_TELLING_KEYS = frozenset({"stringData", "encryptedData", "secretGenerator", *_VALUE_KEYS})
_DEEPEST_EMBEDDING = 3
# Past these, the whole text counts as a secret.
_MOST_PARTS = 100
_LONGEST_PART = 500

_SECTION = r"(?i)(?!existing|external|.*pull)\w{0,40}secrets?|secretEnv\w*|credentials"
_SETTING = r"(?i)(?:name|namespace|key|path|type|kind|mode|class|version|interval|policy)$"
_SECRET_TEXT = r"(?i)kind[\"']?\s*:\s*[\"']?secrets?\b|stringData|secretGenerator|\bpath[\"']?:\s*[\"']?/data/"
_DATA_BLOCK = r"(?m)^( *)(?:- )?\"?(?:data|stringData|value|literals)\"?:(.*(?:\n(?:\1[ -].*|$))*)"
_VALUE = rf"""(?:"([^"\n]{{1,{_LONGEST_PART}}})|'([^'\n]{{1,{_LONGEST_PART}}})|([^\s"',]{{1,{_LONGEST_PART}}}))"""
_ASSIGNMENT = rf"""(?<![\w.-])(?=([\w.-]{{1,100}})["']?[ \t]*[:=][ \t]*{_VALUE})"""
_VARIABLE = rf"""\bname["']?: *["']?([\w.-]{{1,100}})["']?,?\s+["']?value["']?: *{_VALUE}"""
_FILE_NAME = r"(?i)\.(?:pem|key|crt|cer|txt|json|ya?ml|env|conf|toml|ini|properties|p12|jks)$"


class Secret(NamedTuple):
    path: FieldPath
    """That of the scalar which holds it."""
    text: str
    is_whole: bool = True
    """False for a part of the scalar, such as the password in a URL."""


class KnownSecrets(NamedTuple):
    """What masking asks of one object. A worker can find it out, and the cache keep it."""

    by_path: dict[FieldPath, list[Secret]]
    parts: set[str]
    """The forms in which its secrets may turn up elsewhere."""
    lines: dict[int, bool]
    """For the lines of its findings, whether they hold a secret."""


def find_secrets(value: Any, path: FieldPath = (), name: str = "", depth: int = 0) -> list[Secret]:
    """`name` is the key or variable that holds the value."""
    if isinstance(value, dict):
        return list(_in_secret(value, path)) if is_secret(value) else _in_mapping(value, path, depth)
    found = []
    if isinstance(value, list):
        has_flags = name in ("args", "command")
        for index, item in enumerate(value):
            flag = value[index - 1] if index and has_flags else None
            is_flag = isinstance(flag, str) and flag.startswith("-") and "=" not in flag and str(item)[:1] != "-"
            found += find_secrets(item, (*path, index), str(flag) if is_flag else name, depth)
    elif value is not None and not isinstance(value, bool):
        for text, is_whole in _in_scalar(name, str(value), depth):
            found.append(Secret(path, text, is_whole))
    return found


@lru_cache(maxsize=4096)
def _in_scalar(name: str, text: str, depth: int) -> list[tuple[str, bool]]:
    """Each secret, and whether it is the whole text."""
    if may_be_secret(name, text) or text.startswith("ENC[") or "PRIVATE KEY-----" in text:
        return [(text, True)]
    if not ((":" in text or "=" in text) and _has_hint(text)):
        return []
    parts = list(islice(_in_string(text, depth), _MOST_PARTS + 1))
    if len(parts) > _MOST_PARTS or any(len(part) >= _LONGEST_PART for part in parts):
        return [(text, True)]
    return [(part, False) for part in dict.fromkeys(parts)]


def _in_mapping(data: Json, path: FieldPath, depth: int) -> list[Secret]:
    found = []
    for key, item in data.items():
        if type(item) is str and key not in _TELLING_KEYS:  # Most fields, so they come first.
            for text, is_whole in _in_scalar(key, item, depth):
                found.append(Secret((*path, key), text, is_whole))
            continue
        here = (*path, key)
        if key in ("stringData", "encryptedData") or (key == "value" and _patches_data(data)):
            found += _all_in(item, here)
        elif key == "secretGenerator":
            found += _in_generators(item, here)
        elif key == "items" and data.get("kind") == "SecretList" and isinstance(item, list):
            for index, secret in enumerate(item):
                found += _in_secret(mapping(secret), (*here, index))
        elif key != "openAPIV3Schema":  # A CRD's schema only names fields, and may have many thousands.
            if isinstance(item, dict) and _is_section(key):
                found += _in_section(item, here)
            is_variable = key in _VALUE_KEYS and isinstance(data.get("name"), str)
            found += find_secrets(item, here, data["name"] if is_variable else key, depth)
    return found


@lru_cache(maxsize=4096)
def _is_section(key: str) -> bool:
    return _has_hint(key) and bool(re.fullmatch(_SECTION, key))


def _patches_data(operation: Json) -> bool:
    return "op" in operation and bool(re.match(r"/(?:data|stringData)(?:/|$)", str(operation.get("path"))))


def _in_secret(secret: Json, path: FieldPath) -> Iterator[Secret]:
    """All but its name and labels: a slip can put a value under any key, and an annotation may hold a copy."""
    for key, item in secret.items():
        if key == "metadata" and isinstance(item, dict):
            for field in item.keys() - _PUBLIC_METADATA:
                yield from _all_in(item[field], (*path, key, field))
        elif key not in _PUBLIC_FIELDS:
            yield from _all_in(item, (*path, key))


def _in_generators(generators: Any, path: FieldPath) -> Iterator[Secret]:
    for secret in _all_in(generators, path):
        fields = [step for step in secret.path[len(path) :] if isinstance(step, str)][:1]
        # What a generator takes for a path may be the secret itself.
        is_file = fields == ["files"] and re.search(_FILE_NAME, secret.text)
        if not (is_file or any(field in _PUBLIC_IN_GENERATOR for field in fields)):
            yield secret


def _in_section(section: Json, path: FieldPath) -> Iterator[Secret]:
    """Charts take a Secret's keys under `secrets` and the like, beside settings for it."""
    for key, item in section.items():
        if isinstance(item, dict) and key not in ("labels", "annotations"):
            yield from _in_section(item, (*path, key))
        elif isinstance(item, str) and not re.search(_SETTING, key) and may_be_secret("secret", item):
            yield Secret((*path, key), item)


def _all_in(value: Any, path: FieldPath) -> Iterator[Secret]:
    if isinstance(value, (dict, list)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _all_in(item, (*path, step))
    elif value is not None and not isinstance(value, bool):
        yield Secret(path, str(value))


def _in_string(text: str, depth: int) -> Iterator[str]:
    """A string may be an argument, a config file, a patch, or a chart's values."""
    yield from secrets_in_text(text)
    if depth < _DEEPEST_EMBEDDING and ("\n" in text or text.startswith(("{", "["))):
        for origin in embedded_documents(text):
            if isinstance(origin.document.value, (dict, list)) or origin.document.errors:
                yield from secrets_in_document(origin, depth + 1)


def _has_hint(text: str) -> bool:
    return any(map(text.lower().__contains__, _HINTS))


def secrets_in_text(text: str) -> Iterator[str]:
    """For text that does not parse, or is not YAML."""
    if _has_hint(text):
        yield from (password for password in re.findall(URL_PASSWORD, text) if may_be_secret("password", password))
        for found in chain(re.finditer(_ASSIGNMENT, text), re.finditer(_VARIABLE, text)):
            name, value = found[1], found[2] or found[3] or found[4]
            if may_be_secret(name, value) and not re.fullmatch(r"[|>][-+]?|[{\[}\]]+|\{\{.*|\{\w+:", value):
                yield value


def secrets_in_document(origin: FileOrigin, depth: int = 0) -> Iterator[str]:
    source, document = origin
    yield from (secret.text for secret in find_secrets(document.value, depth=depth))
    if document.errors:
        text = source.text[document.start : document.end]
        yield from secrets_in_text(text)
        for block in re.finditer(_DATA_BLOCK, text) if _is_damaged_secret(origin) else ():
            yield from (word for word in re.findall(r"[^\s,'\"{}\[\]]+", block[2]) if not word.endswith(":"))


def secret_spans(origin: FileOrigin, secrets: Iterable[Secret] | None = None) -> Iterator[tuple[int, int]]:
    """Where the document's secrets stand in its file. For an alias, that is at the anchor.

    `secrets` are those of its value, if they are known already.
    """
    source, document = origin
    if _is_damaged_secret(origin):
        yield document.start, document.end
    text = source.text[document.start : document.end] if document.errors else ""
    loose = list(islice(secrets_in_text(text), _MOST_PARTS + 1))
    if len(loose) > _MOST_PARTS:
        yield document.start, document.end
    for part in loose:
        yield from _occurrences(part, source.text, document.start, document.end)
    for secret in find_secrets(document.value) if secrets is None else secrets:
        node = source.tree(document).follow(secret.path).node
        parts = [] if secret.is_whole else list(_occurrences(secret.text, source.text, node.start, node.end))
        yield from parts or [(node.start, node.end)]
    if is_secret(document.value):
        comments = re.compile(r"(?<!\S)#[^\r\n]*").finditer(source.text, document.start, document.end)
        yield from ((comment.start() + 1, comment.end()) for comment in comments)


def _is_damaged_secret(origin: FileOrigin) -> bool:
    """Then some values are in no node: the first of a repeated key, say, or those below a stray `---`."""
    text, document = origin.source.text, origin.document
    if document.errors and re.compile(_SECRET_TEXT).search(text, document.start, document.end):
        return True
    if text.find("kind", document.start, document.end) >= 0:
        return False
    earlier = text.rfind("kind", 0, document.start)
    return earlier >= 0 and bool(re.compile(_SECRET_TEXT).match(text, earlier))


def _occurrences(secret: str, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for line in filter(None, map(str.strip, secret.splitlines())):
        pattern = re.compile(rf"(?<![^\W_]){re.escape(line)}(?![^\W_])")
        yield from (found.span() for found in pattern.finditer(text, start, end))


def data_of_secret(secret: Json) -> Iterator[str]:
    """As it is written, and decoded. With what has slipped into its keys."""
    import base64

    for field in _DATA_FIELDS:
        for each in _all_in(secret.get(field), (field,)):
            yield each.text
            with suppress(ValueError):
                yield base64.b64decode(each.text, validate=True).decode()
        for key in mapping(secret.get(field)):
            if (shown := shown_path(secret, (field, key))[1]) != key:
                yield key[len(str(shown)) - len(MASK) :]


def shown_path(secret: Json, path: FieldPath) -> FieldPath:
    """A slip turns a value into a key: `{password:hunter2}`, `password: {hunter2}`, or a PEM key in an env file."""
    if not path or path[0] in (*_PUBLIC_FIELDS, "metadata"):
        return path
    depth = 1 if path[0] in _DATA_FIELDS else 0
    inner = (MASK if isinstance(step, str) else step for step in path[depth + 1 :])
    if len(path) <= depth or not isinstance(key := path[depth], str):
        return (*path[: depth + 1], *inner)
    holder = mapping(secret.get(str(path[0]))) if depth else secret
    has_value = key not in holder or holder[key] not in (None, "", "=", "PQ==")  # Padding, also encoded.
    if not has_value and re.fullmatch(r"[\w.-]*[+/][\w+/]*|[A-Za-z0-9]{20,}|-----.*", key):
        key = MASK
    elif re.search(r"[:=\s].", key):
        key = re.sub(r"(?s)(?<=[:=\s]).+", MASK, key)
    elif not (depth or (has_value and re.fullmatch(r"[a-z][A-Za-z._-]*|[A-Z][a-z]+(?:Data)?", key))):
        key = key if may_be_secret(key, MASK) and key.replace("_", "").isalpha() else MASK
    return (*path[:depth], key, *inner)


def scalars_in(value: Any) -> Iterator[str]:
    return (each.text for each in _all_in(value, ()))
