"""Keeps secrets out of the error text of Helm and Kustomize, which both quote their input."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

_HIDDEN = "[hidden]"
_SHORTEST_SECRET = 4
_DISTINCT = 8
"""A shorter secret is hidden only as a whole word: `test` must not eat into `latest`."""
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
    r"(?<=line \[)[\d ]+(?=\] has invalid utf8)",
    r"(?<=gotpl:\d: function \")[^\"]*",  # A value with {{ in it, given to `tpl`.
)


def redacted(text: str, secrets: Iterable[str]) -> str:
    for pattern in _QUOTED_INPUT:
        text = re.sub(pattern, _HIDDEN, text)
    lines = {line.strip() for secret in secrets for line in secret.splitlines()}
    for line in sorted(lines, key=lambda line: (-len(line), line)):
        if len(line) >= _SHORTEST_SECRET:
            whole_word = rf"(?<![^\W_]){re.escape(line)}(?![^\W_])"
            text = re.sub(whole_word, _HIDDEN, text) if len(line) < _DISTINCT else text.replace(line, _HIDDEN)
    return text


def scalars_in(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars_in(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
