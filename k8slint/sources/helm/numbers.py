"""Numbers in values that reach a manifest as other text: `1.10` as `1.1`, and `1000000` as `1e+06`.

Helm reads every number of a values file as a float, and a template prints a float as Go does.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from k8slint.hints import NamedTuple
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Edit, Fix, Problem
from k8slint.kube.wording import quoted
from k8slint.parsing.scalars import resolve
from k8slint.parsing.source import Source
from k8slint.sources.helm.release import Key, Release, descendants
from k8slint.sources.origins import FileOrigin, Written, documents_in

_EXPONENT_FROM = 1_000_000
_MOST_CHECKED = 30
_NAMES_A_VERSION = re.compile(r"(?i)(?:tag|version|release|revision|sha|commit|ref|branch|image)s?$")
_ODD_NUMBER = re.compile(r"(?<=[ \[])(?:0[0-9_]+|[0-9]+\.[0-9]*0|[0-9]+[eE][0-9]+)(?=[\s,\]}]|$)")


class Number(NamedTuple):
    key: Key
    written: str
    printed: str


def as_go_prints(number: float) -> str:
    decimal = Decimal(repr(float(number))).normalize()
    if -4 <= decimal.adjusted() < 6 or not number:
        return f"{decimal:f}"
    digits, _, exponent = f"{decimal:e}".partition("e")
    return f"{digits}e{int(exponent):+03d}"


def suspect_numbers(release: Release, output: str) -> list[Number]:
    """Those that Go prints otherwise than they are written, and whose printed form is in some string of the output."""
    odd = {
        document: {resolve(text) for text in _ODD_NUMBER.findall(origin.source.text, *_span(origin))}
        for document in release.documents
        if isinstance(origin := document.root.origin, FileOrigin)
    }
    found, searched = [], ""
    for document, path, value in release.all_keys:
        if type(value) not in (int, float) or document.assignment:
            continue
        if not (abs(value) >= _EXPONENT_FROM or _is_version(path) or value in odd.get(document, ())):
            continue
        key, printed = Key(document, path), as_go_prints(value)
        if printed in (searched := searched or _with_decoded(output)):
            written = _as_written(key) or (str(value) if abs(value) >= _EXPONENT_FROM else printed)
            found += [Number(key, written, printed)] if written != printed else []
    strings = list(_strings_in(output)) if found else []
    return [each for each in found if any(_shows(each, each.printed, *string) for string in strings)][:_MOST_CHECKED]


def changed_numbers(release: Release, suspects: list[Number]) -> Iterator[tuple[Written, Problem]]:
    """One render with a rare number in place of each shows which of them the templates print as they are."""
    probes = {each: _probe(each, count) for count, each in enumerate(suspects)}
    outcome = release.outcome({each.key: Edit("set", (), probe) for each, probe in probes.items()})
    strings = list(_strings_in(outcome))
    for each, probe in probes.items():
        if any(_shows(each, as_go_prints(probe), *string) for string in strings):
            path = each.key.path
            message = (
                f"Helm reads {quoted(each.written)} as a number, and the chart prints it as {quoted(each.printed)}. "
                f'Put it in quotes: `"{each.written}"`.'
            )
            fix = Fix(f"Quote {each.written}", (Edit("quote", path),), safe=True)
            yield each.key.with_problem(Problem("changed-number", path, message, fix=fix))


def _with_decoded(output: str) -> str:
    encoded = set(re.findall(r"(?m): \"?([\w+/]{2,40}=*)\"?$", output)) if "Secret" in output else ()
    return output + "\n".join(map(_decoded, encoded))


def _span(origin: FileOrigin) -> tuple[int, int]:
    return origin.document.start, origin.document.end


def _is_version(path: FieldPath) -> bool:
    return bool(_NAMES_A_VERSION.search(next(step for step in reversed(path) if isinstance(step, str))))


def _as_written(key: Key) -> str | None:
    """From the user's own line, since Kustomize or a parent chart may have made a plain number of it already."""
    excerpt = key.written.locate().excerpt
    words = excerpt.text[excerpt.column - 1 :][: excerpt.width].split() if excerpt else []
    return words[-1] if words and resolve(words[-1]) == key.value else None


def _probe(number: Number, count: int) -> float:
    """A fraction, so that a template which makes an integer of it prints something else."""
    return (7_654_300.5 if "e" in number.printed else 76_543.25) + count


def _shows(number: Number, printed: str, field: str, text: str) -> bool:
    """Whether the string has the printed form, in a place where that is not as good as the written one."""
    if printed not in text or not re.search(rf"(?<![\d.]){re.escape(printed)}(?!\d)", text):
        return False
    if "e" in number.printed:
        return "e+" in number.printed
    if field == "image" or _is_version(number.key.path):
        return True
    return "." not in number.written and "\n" not in text  # A leading zero is lost, or makes it octal.


def _strings_in(output: str) -> Iterator[tuple[str, str]]:
    """With each one's field. Not quantities, which mean the same in any notation, nor values for another chart."""
    for origin in documents_in(Source("", output)):
        obj = origin.document.value
        for path, value in descendants(obj) if isinstance(obj, dict) else ():
            if isinstance(value, str) and not {"limits", "requests", "helm"}.intersection(path[-2:-1]):
                yield str(path[-1]), _decoded(value) if (dig(obj, "kind"), path[0]) == ("Secret", "data") else value


@lru_cache(maxsize=4096)
def _decoded(text: str) -> str:
    with suppress(ValueError):
        return base64.b64decode(text).decode()
    return ""
