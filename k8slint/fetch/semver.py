"""Version ranges as Helm, Flux and Argo CD read them. All three use one Go library, whose syntax is not quite npm's."""

from __future__ import annotations

import re
from collections.abc import Iterable

from k8slint.hints import NamedTuple

_SUFFIX = r"(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?"
_VERSION = re.compile(rf"v?(\d{{1,20}})(?:\.(\d{{1,20}}))?(?:\.(\d{{1,20}}))?{_SUFFIX}")
_TERM = re.compile(rf"(!=|[<>]=?|=[<>]?|~>?|\^|)v?((?:\d{{1,20}}|[xX*])(?:\.(?:\d{{1,20}}|[xX*])){{0,2}}){_SUFFIX}")


class SemanticVersion(NamedTuple):
    """Compares in order of precedence."""

    numbers: tuple[int, ...]
    is_release: bool
    prerelease: tuple[tuple[bool, int, str], ...]


class _Constraint(NamedTuple):
    operator: str
    version: SemanticVersion
    given: int
    """How many of its numbers are written: 2 in `1.2` and in `1.2.x`."""

    def allows(self, version: SemanticVersion) -> bool:
        is_within = self._shares(version, self.given) if self.given < 3 else version == self.version
        is_from = version >= self.version
        match self.operator:
            case "!=":
                return not is_within
            case ">":
                return is_from and not is_within
            case ">=" | "=>":
                return is_from
            case "<":
                return not is_from
            case "<=" | "=<":
                return not is_from or is_within
            case "~" | "~>":
                is_any = self.given == 3 and not any(self.version.numbers)
                return is_from and (is_any or self._shares(version, min(self.given, 2)))
            case "^":
                leading = next((index + 1 for index, number in enumerate(self.version.numbers) if number), 3)
                return is_from and self._shares(version, min(self.given, leading))
        return is_from and is_within

    def _shares(self, version: SemanticVersion, count: int) -> bool:
        return version.numbers[:count] == self.version.numbers[:count]


def parse_version(text: str) -> SemanticVersion | None:
    match = _VERSION.fullmatch(text)
    return _version([number or "0" for number in match.groups()[:3]], match[4]) if match else None


def is_exact(text: str) -> bool:
    match = _VERSION.fullmatch(text)
    return bool(match and match[3])


def newest_in_range(versions: Iterable[str], text: str) -> str | None:
    """None if there is none, or `text` is no range. Only a range that names a prerelease allows prereleases."""
    alternatives = _parse_range(text or "*")
    allowed = [
        (version, written)
        for written in versions
        if (version := parse_version(written)) and any(_allows(terms, version) for terms in alternatives)
    ]
    return max(allowed, key=lambda pair: pair[0])[1] if allowed else None


def _allows(terms: list[_Constraint], version: SemanticVersion) -> bool:
    is_eligible = version.is_release or not all(term.version.is_release for term in terms)
    return is_eligible and all(term.allows(version) for term in terms)


def _parse_range(text: str) -> list[list[_Constraint]]:
    alternatives = []
    for alternative in text.split("||"):
        spaced = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", " ".join(alternative.replace(",", " ").split()))
        terms = []
        for word in re.sub(r"(?<=[<>=~^]) ", "", spaced).split(" "):
            if not (match := _TERM.fullmatch(word)):
                return []
            numbers = re.findall(r"\d+", re.split(r"[xX*]", match[2])[0])
            terms.append(_Constraint(match[1], _version([*numbers, "0", "0", "0"][:3], match[3]), len(numbers)))
        alternatives.append(terms)
    return alternatives


def _version(numbers: list[str], prerelease: str | None) -> SemanticVersion:
    parts = prerelease.split(".") if prerelease else []
    ranks = ((False, int(part[:20]), "") if part.isdigit() else (True, 0, part) for part in parts)
    return SemanticVersion(tuple(map(int, numbers)), not parts, tuple(ranks))
