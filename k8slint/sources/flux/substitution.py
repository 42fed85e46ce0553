"""Flux's `postBuild`: variables that are filled into the text that Kustomize has built."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from k8slint.hints import NamedTuple
from k8slint.parsing.source import Source
from k8slint.sources.filled import FilledOrigin
from k8slint.sources.origins import FileOrigin, Origin, Written, documents_in
from k8slint.sources.units import Rendered, RenderError, Salvage, Tools, Trace, Unit

_USE = re.compile(r"\$\$|\$\{(#?)([A-Za-z_]\w*)((?:[^{}\n]|\{[^{}\n]*\})*)\}")
_DISABLED = re.compile(r"(?m)^    kustomize\.toolkit\.fluxcd\.io/substitute: disabled$")
_CASES: dict[str, Callable[[str], str]] = {
    "^^": str.upper,
    ",,": str.lower,
    "^": lambda text: text[:1].upper() + text[1:],
    ",": lambda text: text[:1].lower() + text[1:],
}


class Substituted(NamedTuple):
    unit: Unit
    variables: tuple[tuple[str, Written | None], ...]
    """None for a value that is encrypted."""
    has_others: bool
    """Some come from a ConfigMap or a Secret that is not in the input, so any name may be set."""

    @property
    def name(self) -> str:
        return self.unit.name

    @property
    def folder(self) -> str:
        return self.unit.folder

    @property
    def namespace(self) -> str | None:
        return self.unit.namespace

    def inputs(self, tools: Tools) -> frozenset[str]:
        return self.unit.inputs(tools)

    def render(self, tools: Tools) -> Rendered:
        built = self.unit.render(tools)
        values = {name: at.text().replace("\n", "") if at else None for name, at in self.variables}
        documents = re.split(r"(?m)^(?=---$)", built.sources[0].text)
        text = "".join(
            each if _DISABLED.search(each) else substitute(each, values, self.has_others) for each in documents
        )
        return built._replace(sources=(Source(built.sources[0].name, text),), parts=((self.unit, built),))

    def trace(self, rendered: Rendered, documents: Sequence[FileOrigin], tools: Tools) -> Trace:
        built = rendered.parts[0][1]
        if built.sources[0].text == rendered.sources[0].text:
            return self.unit.trace(built, documents, tools)
        before = documents_in(built.sources[0])
        inner = self.unit.trace(built, before, tools)
        known = {name: at for name, at in self.variables if at}
        origins: list[Origin] = []
        for number, filled in enumerate(documents):
            index = min(number, len(before) - 1)
            template = Written(inner.origins[index], before[index].document.value)
            origins.append(FilledOrigin(template, filled.document.value, known))
        return Trace(origins, inner.tasks)

    def salvage(self, error: RenderError, tools: Tools) -> Salvage:
        parts = self.unit.salvage(error, tools)
        return parts._replace(units=tuple(self._replace(unit=unit) for unit in parts.units))

    def secrets(self, tools: Tools, *, for_error: bool) -> Iterable[str]:
        return self.unit.secrets(tools, for_error=for_error)


def substitute(text: str, values: Mapping[str, str | None], has_others: bool) -> str:
    """A variable whose value is not known stays as it is, unless it has a default and may well be unset."""

    def replacement(use: re.Match[str]) -> str:
        if use[0] == "$$":
            return "$"
        is_length, name, operation = use.groups()
        default = re.fullmatch(r"(?s):?[-=](.*)", operation)
        value = values.get(name, None if has_others and not default else "")
        if value is None:
            return f"${{{name}}}"
        if default:
            return value or _USE.sub(replacement, default[1])
        changed = str(len(value)) if is_length else _changed(value, _USE.sub(replacement, operation))
        return use[0] if changed is None else changed

    return _USE.sub(replacement, text)


def _changed(value: str, operation: str) -> str | None:
    """As in a shell. None for a form that is not known."""
    if not operation or operation in _CASES:
        return _CASES.get(operation, str)(value)
    if span := re.fullmatch(r":(\d+)(?::(\d+))?", operation):
        return value[int(span[1]) :][: int(span[2]) if span[2] else None]
    if swap := re.fullmatch(r"/([/#%]?)((?:\\.|[^/])*)/(.*)", operation):
        old, new = (part.replace("\\/", "/") for part in swap.groups()[1:])
        pattern = {"#": f"^{re.escape(old)}", "%": f"{re.escape(old)}$"}.get(swap[1], re.escape(old))
        return re.sub(pattern, lambda _: new, value, count=0 if swap[1] == "/" else 1)
    if trim := re.fullmatch(r"(##?|%%?)(.*)", operation):
        sizes = range(len(value), -1, -1) if len(trim[1]) == 2 else range(len(value) + 1)
        cuts = (
            (value[:size], value[size:]) if "#" in trim[1] else (value[len(value) - size :], value[: len(value) - size])
            for size in sizes
        )
        return next((rest for cut, rest in cuts if fnmatchcase(cut, trim[2])), value)
    return None
