"""The formats of names, keys and paths that many kinds share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from k8slint.hints import NamedTuple
from k8slint.kube.wording import quoted

SOURCE_RANGES_ANNOTATION = "service.beta.kubernetes.io/load-balancer-source-ranges"


class TextFormat(NamedTuple):
    rule: str
    noun: str
    advice: str
    accepts: Callable[[str], object]
    longest: int | None = None
    """Only for the message: `accepts` has the last word."""

    def explain(self, text: str) -> tuple[str, str]:
        """The fault in a text that is not accepted, and its cure."""
        shown = quoted(text) if text else "Empty text"
        if self.longest and len(text) > self.longest:
            return f"{shown} has {len(text)} characters", f"Shorten it to {self.longest}."
        if text != text.strip() and self.accepts(text.strip()):
            return f"{quoted(text.strip())} has white space around it", "Remove that."
        return f"{shown} is not a valid {self.noun}", self.advice

    def called(self, noun: str, rule: str | None = None) -> TextFormat:
        return self._replace(noun=noun, rule=rule or self.rule)


def patterned(rule: str, noun: str, advice: str, pattern: str, longest: int | None = None) -> TextFormat:
    """The pattern is compiled on first use, and verdicts are kept, since manifests repeat their names and labels."""

    @lru_cache(maxsize=1024)
    def accepts(text: str) -> object:
        return (longest is None or len(text) <= longest) and re.fullmatch(pattern, text)

    return TextFormat(rule, noun, advice, accepts, longest)


def masked_prefix(prefix: str) -> str:
    """The start of a name may end in `-`. The server judges it with that and the character before it masked."""
    return f"{prefix[:-2]}a" if len(prefix) > 1 and prefix.endswith("-") else prefix


def generated_name(prefix: str) -> str:
    """One like those that the server makes of a `generateName`."""
    return f"{prefix[:58]}xxxxx"


_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
SUBDOMAIN_PATTERN = rf"{_LABEL}(?:\.{_LABEL})*"
_ENDS = "with a letter or digit at each end"

DNS_LABEL = patterned("invalid-name", "name", f"Use lower-case letters, digits and `-`, {_ENDS}.", _LABEL, 63)
SUBDOMAIN = patterned(
    "invalid-name", "name", f"Use lower-case letters, digits, `-` and `.`, {_ENDS}.", SUBDOMAIN_PATTERN, 253
)
LETTER_FIRST_LABEL = TextFormat(
    "invalid-name",
    "name",
    "Use lower-case letters, digits and `-`, with a letter first and no `-` last.",
    lambda text: DNS_LABEL.accepts(text) and text[0].isalpha(),
    63,
)
HOST_NAME = SUBDOMAIN.called("host name", "invalid-address")
API_GROUP = SUBDOMAIN.called("API group")
PATH_SEGMENT = TextFormat(
    "invalid-name",
    "name",
    "It cannot hold `/` or `%`, or be `.` or `..`.",
    lambda text: text not in (".", "..") and "/" not in text and "%" not in text,
)
LABEL_VALUE = patterned(
    "invalid-label",
    "label value",
    f"Use letters, digits, `-`, `_` and `.`, {_ENDS}.",
    r"(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?)?",
    63,
)


@lru_cache(maxsize=1024)
def _is_qualified_name(text: str) -> object:
    prefix, slash, name = text.rpartition("/")
    return name and LABEL_VALUE.accepts(name) and (not slash or SUBDOMAIN.accepts(prefix))


QUALIFIED_NAME = TextFormat(
    "invalid-name",
    "name",
    f"Use at most 63 letters, digits, `-`, `_` and `.`, {_ENDS}, after an optional prefix like `example.com/`.",
    _is_qualified_name,
)
LABEL_KEY = QUALIFIED_NAME.called("label key", "invalid-label")
ANY_CASE_QUALIFIED_NAME = QUALIFIED_NAME._replace(accepts=lambda text: _is_qualified_name(text.lower()))
DOMAIN_AND_PATH = patterned(
    "invalid-name",
    "name",
    "Write a domain and a path, like `example.com/controller`.",
    rf"{SUBDOMAIN_PATTERN}/[A-Za-z0-9/\-._~%!$&'()*+,;=:]+",
    250,
)
DATA_KEY = patterned(
    "invalid-data-key",
    "key",
    "Use letters, digits, `-`, `_` and `.`, and do not start with `..`.",
    r"(?!\.\.|\.$)[-._a-zA-Z0-9]+",
    253,
)
NO_BACKSTEPS = TextFormat("invalid-path", "path", "Write it without `..`.", lambda text: ".." not in text.split("/"))
RELATIVE_PATH = TextFormat(
    "invalid-path",
    "relative path",
    "Write it without a leading `/` and without `..`.",
    lambda text: not text.startswith("/") and NO_BACKSTEPS.accepts(text),
)
