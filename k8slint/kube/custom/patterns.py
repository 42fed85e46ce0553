"""Go's regular expressions, in which a schema's `pattern` is written.

Python's `re` reads some of them differently, and can backtrack for hours where Go cannot. So it
only classifies single characters here. A pattern becomes a function from the positions where a
match may start to those where it may end, each set of positions being the bits of one integer.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache, reduce
from operator import or_

from k8slint.hints import TypeAlias

Step: TypeAlias = Callable[[int, "_MatchText"], int]

_REPEAT = r"(?:[*+?]|\{(?:0|[1-9]\d{0,5})(?:,(?:0|[1-9]\d{0,5})?)?\})\??"
_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{2,3}|\\."
_LITERAL = r"\\Q.*?(?:\\E|\Z)"
_CLASS = r"\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]"
_OPENING = r"\(\?(?:P?<\w+>|[-imsU]*[:)]|<?.)"
_TOKEN = f"(?s){_LITERAL}|{_CLASS}|{_ESCAPE}|{_OPENING}|{_REPEAT}|."
_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
}
_ANCHORS = {"^": r"\A", r"\A": r"\A", "$": r"\Z", r"\z": r"\Z", r"\b": r"\b", r"\B": r"(?!\b)"}
_MOST_REPEATS = 1000
_LONGEST_TEXT = 20_000
_MOST_STEPS = 500_000


class _MatchText:
    """The text of one match, and the work that may still be spent on it: nested repeats multiply their steps."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._steps_left = _MOST_STEPS

    def spend_step(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise TimeoutError


@lru_cache(maxsize=1024)
def matches(pattern: str, text: str) -> bool | None:
    """Whether the pattern is found anywhere in the text. None where that cannot be told."""
    step = _compiled(pattern)
    if step is None or len(text) > _LONGEST_TEXT or (not text.isascii() and re.search(r"\\[pP]|\(\?[-\w]*i", pattern)):
        return None
    try:
        return step((2 << len(text)) - 1, _MatchText(text)) != 0
    except (TimeoutError, RecursionError):
        return None


@lru_cache(maxsize=1024)
def unsupported_syntax(pattern: str) -> str | None:
    """A piece of Perl's syntax that Go refuses."""
    for token in re.findall(_TOKEN, pattern):
        if re.fullmatch(r"\(\?<?[=!]|\(\?>|\\[1-9Zu]", token):
            return str(token)
    return None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Step | None:
    try:
        return None if unsupported_syntax(pattern) else _group(iter([*re.findall(_TOKEN, pattern), ")"]), "")
    except (ValueError, LookupError, RecursionError, re.error):
        return None


def _group(tokens: Iterator[str], flags: str) -> Step:
    """Reads up to the closing bracket."""
    branches: list[list[Step]] = [[]]
    for token in tokens:
        steps = branches[-1]
        if token == ")":
            return lambda starts, subject: reduce(or_, (_follow(branch, starts, subject) for branch in branches))
        if token == "|":
            branches.append([])
        elif change := re.fullmatch(r"\(\?([imsU]*)-?([imsU]*)([:)])", token):
            changed = "".join(flag for flag in "ims" if flag in flags + change[1] and flag not in change[2])
            if change[3] == ":":
                steps.append(_group(tokens, changed))
            else:
                flags = changed
        elif re.fullmatch(r"\((?:\?P?<\w+>)?", token):
            steps.append(_group(tokens, flags))
        elif token[0] == "(":
            raise ValueError("a kind of group that Go does not have")
        elif re.fullmatch(_REPEAT, token):
            steps.append(_repeated(steps.pop(), token))
        elif token.startswith(r"\Q"):
            steps += [_single(re.escape(letter), flags) for letter in token[2:].removesuffix(r"\E")]
        else:
            steps.append(_single(token, flags))
    raise ValueError("a group is not closed")


def _follow(steps: list[Step], positions: int, subject: _MatchText) -> int:
    for step in steps:
        if not positions:
            break
        subject.spend_step()
        positions = step(positions, subject)
    return positions


def _repeated(step: Step, token: str) -> Step:
    counts = {"*": "0,", "+": "1,", "?": "0,1"}.get(token[0]) or token.strip("{}?")
    least, most = int(counts.partition(",")[0]), counts.rpartition(",")[2]
    if max(least, int(most or 0)) > _MOST_REPEATS:
        raise ValueError("too many repeats")

    def repeat(starts: int, subject: _MatchText) -> int:
        ends = fresh = _follow([step] * least, starts, subject)
        for _ in range(int(most) - least if most else len(subject.text)):
            if not (fresh := _follow([step], fresh, subject) & ~ends):
                break
            ends |= fresh
        return ends

    return repeat


def _single(token: str, flags: str) -> Step:
    """One character, or an anchor."""
    width = int(token not in _ANCHORS)
    source = _in_python(token) if width else token if "m" in flags and token in "^$" else _ANCHORS[token]
    finder = re.compile(f"(?a{flags}){source}")
    return lambda starts, subject: (starts & _positions(finder, subject.text)) << width


@lru_cache(maxsize=256)
def _positions(finder: re.Pattern[str], text: str) -> int:
    return sum(1 << found.start() for found in finder.finditer(text))


def _in_python(token: str) -> str:
    if token[0] == "[":
        negation = "^" if token[1] == "^" else ""
        members = re.findall(rf"(?s)\[:\^?\w+:\]|{_ESCAPE}|.", token[1 + len(negation) : -1])
        if not members or "--" in token:
            raise ValueError("a class that Python may read differently")
        for index, member in enumerate(members[:-1]):
            if members[index + 1] == "-" and re.match(r"\\[dDsSwWpP]|\[:", member):  # A class starts no range.
                members[index + 1] = r"\-"
        return f"[{negation}{''.join(map(_member, members))}]"
    return token if token == "." else f"[{_member(token)}]"


def _member(token: str) -> str:
    """A part of a character class."""
    if token.startswith("[:"):
        return _POSIX[token[2:-2]]
    if token.startswith(r"\x{"):
        return re.escape(chr(int(token[3:-1], 16)))
    if token.startswith((r"\p", r"\P")):
        category = token[2:].strip("{}")
        if not re.fullmatch("[CLMNPSZ][a-z]?", category):
            raise ValueError("a script, which Python cannot tell")
        letters = (c for c in map(chr, range(128)) if unicodedata.category(c).startswith(category) == (token[1] == "p"))
        return re.escape("".join(letters)) or r"\uffff"
    return token if token[0] == "\\" or token == "-" else re.escape(token)
