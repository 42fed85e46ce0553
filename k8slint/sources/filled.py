"""From a field of a document whose variables were filled in, to the variable or to its use."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from k8slint.hints import Any
from k8slint.kube.paths import FieldPath
from k8slint.parsing.errors import ParseError
from k8slint.sources.origins import EditTarget, Location, Written, is_inside


class FilledOrigin:
    """For Flux's `${NAME}`, and for the `{{ name }}` of an ApplicationSet."""

    def __init__(self, template: Written, filled: Any, variables: Mapping[str, Written]) -> None:
        self.name = template.origin.name
        self._template = template
        self._filled = Written(template.origin, filled)
        self._variables = variables

    def locate(self, path: FieldPath, *, on_key: bool = False) -> Location:
        use = self._template.below(*path).locate(on_key=on_key)
        whole, parts = self._sources(path)
        if whole and (not on_key or whole.path[-1:] == path[-1:]):
            return whole.locate(on_key=on_key).with_related(use, "where it is used")
        for part in parts:
            use = use.with_related(part.locate(), "a value that goes into this")
        return use

    def locate_error(self, error: ParseError) -> Location:
        return self.locate(error.path, on_key=True)

    def edit_target(self, path: FieldPath) -> EditTarget | None:
        at = self._template.below(*path)
        if at.value == self._filled.below(*path).value and (at.exists or not self._sources(path)[0]):
            return at.edit_target()
        whole = self._sources(path)[0]
        target = whole.edit_target(owns_key=False) if whole else None
        return target and target._replace(keeps_quotes=False)

    def is_flux_variable(self, path: FieldPath) -> bool:
        return "${" in self._template.text(*path)

    def _sources(self, path: FieldPath) -> tuple[Written | None, list[Written]]:
        """The one variable that is all of the field, if there is one. Else those that go into it."""
        at, depth = self._template, 0
        while depth < len(path) and not isinstance(at.value, str):
            at, depth = at.below(path[depth]), depth + 1
        text, value = at.text(), self._filled.below(*path).value
        if ("$" not in text and "{{" not in text) or value is None:
            return None, []
        if depth < len(path) and self._template.below(*path).value == value:
            return None, []
        used = [
            each for name, each in self._variables.items() if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)
        ]
        host = self._filled.below(*path[:depth]).value
        if depth < len(path) and is_inside(path[depth]) and (passed := [each for each in used if each.value == host]):
            return passed[0].below(*path[depth:]), []
        leaves = [leaf for each in used for leaf in _leaves(each)]
        equal = [leaf for leaf in leaves if _as_text(leaf.value) == _as_text(value)]
        for shared in (1, 2, 3):
            equal = (
                [leaf for leaf in equal if leaf.path[-shared:] == path[-shared:]] or equal if len(equal) > 1 else equal
            )
        equal = (
            [leaf for leaf in equal if re.search(rf"\b{re.escape(str(leaf.path[-1]))}\b", text)] or equal
            if len(equal) > 1
            else equal
        )
        if len(equal) == 1:
            return equal[0], []
        return None, [
            leaf for leaf in leaves if leaf.path and _as_text(leaf.value) and _as_text(leaf.value) in _as_text(value)
        ][:3]


def _leaves(at: Written) -> Iterator[Written]:
    if isinstance(at.value, (dict, list)):
        for child in (*at.entries().values(), *at.items()):
            yield from _leaves(child)
    else:
        yield at


def _as_text(value: Any) -> str:
    return "" if isinstance(value, (dict, list)) else str(value).lower() if isinstance(value, bool) else str(value)
