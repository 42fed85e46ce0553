"""What was meant by a key in values: another spelling, or another place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath, dig, holds
from k8slint.kube.schemas.table import fields_ever
from k8slint.kube.wording import nearest, quoted
from k8slint.sources.helm.reads import Reads, reads_at
from k8slint.sources.helm.release import DEFAULTS, Key, Release
from k8slint.sources.origins import mapping

# By the end of its name, the Kubernetes type that a map has if templates pass it on whole.
_USUAL_TYPES = {
    "resources": ("core.v1.ResourceRequirements",),
    "securitycontext": ("core.v1.SecurityContext", "core.v1.PodSecurityContext"),
    "probe": ("core.v1.Probe",),
    "affinity": ("core.v1.Affinity",),
}


class NearMisses:
    """Of one release, whose templates read `reads`."""

    def __init__(self, release: Release, reads: list[Reads]) -> None:
        self._release = release
        self._reads = reads

    def likeliest(self, key: Key) -> FieldPath | None:
        misspelt, misplaced = self.other_spelling(key), self.other_place(key)
        return misspelt if misspelt and is_same_word(misspelt[-1], key.path[-1]) else misplaced or misspelt

    def advice(self, key: Key) -> str:
        parent, name = key.path[:-1], str(key.path[-1])
        first, dot, _ = name.partition(".")
        if dot and first in self._names_at(parent):
            return f"Unlike `--set`, a values file does not split a key at its dots. Nest it under {quoted(first)}."
        if (chart := dict(self._release.chart.by_key()).get(parent)) is None:
            return ""
        if parent and name == "enabled":
            return "It turns the subchart on or off only if the dependency's `condition` in Chart.yaml names it."
        if aliases := [alias for alias, subchart in chart.dependencies().items() if subchart.name == name]:
            return f"Chart.yaml gives this subchart an alias, so its values go under {quoted(aliases[0])}."
        if name == chart.name and isinstance(key.value, dict) and key.value.keys() & self._names_at(parent):
            return "A chart's values do not go under its own name. Move them up one level."
        return ""

    def other_spelling(self, key: Key) -> FieldPath | None:
        parent, name = key.path[:-1], str(key.path[-1])
        siblings = dig(key.document.root.value, *parent)
        names = self._names_at(parent)
        slips = sorted((other for other in names if _is_slip(name, other)), key=lambda other: other in siblings)
        if slips:
            return (*parent, slips[0])
        if key.document.layer == DEFAULTS:  # A chart has many keys that are alike, and its author knows them.
            return None
        meant = nearest(name, (other for other in names if other not in siblings))
        return (*parent, meant) if meant else None

    def other_place(self, key: Key) -> FieldPath | None:
        """Where the key would be with less indentation, with more, or under a key beside its own."""
        root, parent, name = key.document.root.value, key.path[:-1], str(key.path[-1])
        siblings = list(dig(root, *parent))
        homes = _homes_by_indentation(key)
        homes += ((*parent, previous) for previous in reversed(siblings[: siblings.index(name)]))
        homes += ((*parent, other) for other in self._names_at(parent))
        if name in ("exports", "tags"):  # Helm itself reads these at the top, where few people mean them.
            homes = [home for home in homes if home]
        found = [
            home for home in dict.fromkeys(homes) if self._belongs(name, home) and not holds(dig(root, *home), name)
        ]
        if key.document.layer == DEFAULTS:
            found = [home for home in found if _has_same_shape(key.value, reads_at(self._reads, (*home, name)))]
        return (*found[0], name) if found else None

    def certain(self, key: Key) -> FieldPath | None:
        """For a key that the chart may still read: only a missing key, one letter or one indentation away."""
        defaults = self._release.defaults()
        root, parent, name = key.document.root.value, key.path[:-1], str(key.path[-1])
        is_given = key.document.layer != DEFAULTS
        known = mapping(dig(defaults, *parent)) if is_given else {}
        if name in known:
            return None
        others = (other for other in (*known, *self._names_at(parent)) if other not in dig(root, *parent))
        if (spelling := next((other for other in others if _is_slip(name, other)), None)) and self.is_new_word(key):
            return (*parent, spelling)
        homes = (home for home in _homes_by_indentation(key) if is_given and not holds(dig(root, *home), name))
        return next(((*home, name) for home in homes if holds(dig(defaults, *home), name)), None)

    def is_new_word(self, key: Key) -> bool:
        """Whether no template and no defaults have its name. Other values files in the chart's folder prove nothing."""
        chart, name = self._release.chart, str(key.path[-1]).encode(errors="replace")
        own = (chart, "values.yaml") if key.document.layer == DEFAULTS else None
        files = ((member, path) for member in chart.family() for path in (*member.templates(), "values.yaml"))
        texts = (member.files.get(path, b"") for member, path in files if (member, path) != own)
        return not any(name in text and re.search(rb"(?<!\w)%s(?!\w)" % re.escape(name), text) for text in texts)

    def _names_at(self, path: FieldPath) -> list[str]:
        return sorted({name for each in reads_at(self._reads, path) for name in each.keys if isinstance(name, str)})

    def _belongs(self, name: str, home: FieldPath) -> bool:
        reads = reads_at(self._reads, home)
        if any(name in each.keys for each in reads):
            return True
        if not (home and any(each.is_whole for each in reads)):
            return False
        types = (each for end, names in _USUAL_TYPES.items() if str(home[-1]).lower().endswith(end) for each in names)
        return holds(dig(self._release.defaults(), *home), name) or any(name in fields_ever(each) for each in types)


def _homes_by_indentation(key: Key) -> list[FieldPath]:
    """What the key's line would stand in with more indentation, or with less."""
    root, parent = key.document.root.value, key.path[:-1]
    siblings = list(dig(root, *parent))
    deeper: list[FieldPath] = [(*parent, previous) for previous in siblings[: siblings.index(key.path[-1])][-1:]]
    while deeper and (inner := dig(root, *deeper[-1])) and isinstance(inner, (dict, list)):
        deeper.append((*deeper[-1], next(reversed(inner)) if isinstance(inner, dict) else len(inner) - 1))
    return [*deeper, *(parent[:depth] for depth in reversed(range(len(parent))))]


def _has_same_shape(value: Any, reads: list[Reads]) -> bool:
    names = {name for each in reads for name in each.keys}
    return not names or any(each.is_whole for each in reads) or isinstance(value, (dict, list, type(None)))


def is_same_word(one: str | int, other: str | int) -> bool:
    return _letters(one) == _letters(other)


def _letters(name: str | int) -> str:
    return str(name).lower().replace("_", "").replace("-", "")


@lru_cache(maxsize=4096)
def _is_slip(name: str, other: str) -> bool:
    """Whether they differ only in case and dashes, and by a letter that is missing, wrong, or swapped with the next."""
    one, two = _letters(name), _letters(other)
    while one and two and one[0] == two[0]:
        one, two = one[1:], two[1:]
    while one and two and one[-1] == two[-1]:
        one, two = one[:-1], two[:-1]
    is_one_letter = max(len(one), len(two)) <= 1 or (len(one) == 2 and one == two[::-1])
    return is_one_letter and len(other) > 2 and not (one + two).isdecimal()


def slips_of(given: Any, defaults: Any, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    for name, value in given.items() if isinstance(given, dict) and isinstance(defaults, dict) else ():
        if name in defaults:
            yield from slips_of(value, defaults[name], (*path, name))
        elif meant := next((other for other in defaults if other not in given and _is_slip(name, other)), None):
            yield (*path, name), meant
