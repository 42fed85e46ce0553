"""Fills an ApplicationSet's templates with parameters: by plain replacement, or as Go templates, which Helm runs."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from k8slint.hints import Any, TypeAlias
from k8slint.sources.filled import FilledOrigin
from k8slint.sources.helm.render import HELM
from k8slint.sources.helm.trace.syntax import ACTION, TOKEN
from k8slint.sources.origins import Written
from k8slint.sources.units import JOB_FOLDER, Job, RenderError, Tools

Parameters: TypeAlias = Mapping[str, Written]

# Argo CD's one common function that Helm lacks.
_NORMALIZE = (
    '{{ define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}'
)
_RUN_ALL = """{{- $all := list }}
{{- range $parameters := .Values.sets }}{{ $row := list }}
{{- range $number := until (int $.Values.count) }}
{{- $row = append $row (include (print "set/templates/_text-" $number) $parameters) }}{{ end }}
{{- $all = append $all $row }}{{ end }}
kind: Filled
texts: "{{ toJson $all | b64enc }}"
"""


class TemplateError(Exception):
    """One that Argo CD is sure to have too."""

    def __init__(self, at: Written, message: str) -> None:
        super().__init__(message)
        self.at = at


def filled(
    template: Written, sets: Sequence[Parameters], tools: Tools, *, is_go: bool, is_strict: bool
) -> list[Written]:
    """A copy for each set of parameters. `is_strict` is for `missingkey=error`. Raises RenderError or TemplateError."""
    texts = {text: at for text, at in _strings(template) if "{{" in text}
    if is_go and texts and sets:
        rows = _as_go_templates(texts, sets, tools)
        if is_strict:
            _refuse_missing_keys(texts, rows)
    else:
        rows = [[_replaced(text, parameters) for text in texts] for parameters in sets]
    copies = []
    for parameters, row in zip(sets, rows, strict=True):
        value = _mapped(template.value, dict(zip(texts, row, strict=True)).get)
        copies.append(Written(FilledOrigin(template, value, parameters), value))
    return copies


def normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def _replaced(text: str, parameters: Parameters) -> str:
    def value(use: re.Match[str]) -> str:
        found = parameters.get(use[1].strip())
        return found.value if found and isinstance(found.value, str) else use[0]

    return re.sub(r"\{\{([^{}]*)\}\}", value, text)


def _as_go_templates(texts: Mapping[str, Written], sets: Sequence[Parameters], tools: Tools) -> list[list[str]]:
    def for_helm(action: re.Match[str]) -> str:
        return TOKEN.sub(lambda token: 'include "normalize"' if token[0] == "normalize" else token[0], action[0])

    values = {"count": len(texts), "sets": [{name: at.value for name, at in each.items()} for each in sets]}
    files = {
        "Chart.yaml": "{apiVersion: v2, name: set, version: 1.0.0}",
        "values.yaml": json.dumps(values, ensure_ascii=False),
        "templates/_functions.tpl": _NORMALIZE,
        **{f"templates/_text-{number}": ACTION.sub(for_helm, text) for number, text in enumerate(texts)},
        "templates/all.yaml": _RUN_ALL,
    }
    try:
        output = tools.run(
            Job(HELM, ("set", JOB_FOLDER), {name: text.encode(errors="replace") for name, text in files.items()})
        )
    except RenderError as error:
        if error.status != 1:
            raise
        cause = re.split(r":\s", error.message.partition("\n\n")[0])[-1].strip()
        if (unparsed := re.search(r"parse error at \(\S*_text-(\d+)", error.message)) and "slugify" not in cause:
            hint = " With `goTemplate`, a parameter begins with a dot." if "not defined" in cause else ""
            at = list(texts.values())[int(unparsed[1])]
            raise TemplateError(at, f"Argo CD cannot parse this Go template: {cause}.{hint}") from None
        # Helm's functions are not quite Argo CD's, so the fault may be ours.
        raise RenderError(f"k8slint cannot follow its Go template: {cause}", is_out_of_reach=True) from None
    rows: list[list[str]] = json.loads(base64.b64decode(output.rpartition("texts: ")[2].strip().strip('"')))
    # Labels and annotations are maps of strings in Argo CD, so one that is not set is empty.
    for number in (number for number, text in enumerate(texts) if "index .metadata." in text):
        for row in rows:
            row[number] = row[number].replace("<no value>", "")
    return rows


def _refuse_missing_keys(texts: Mapping[str, Written], rows: Sequence[Sequence[str]]) -> None:
    """Helm has no such option, so only a key that is printed shows. `index` may miss one even under the option."""
    for number, (text, at) in enumerate(texts.items()):
        if "index" not in text and any("<no value>" in row[number] for row in rows):
            raise TemplateError(at, "This uses a parameter that a generator does not give, under `missingkey=error`.")


def _strings(at: Written) -> Iterator[tuple[str, Written]]:
    if isinstance(at.value, str):
        yield at.value, at
    yield from at.entries().items()
    for child in (*at.entries().values(), *at.items()):
        yield from _strings(child)


def _mapped(value: Any, replacement: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {replacement(key, key): _mapped(item, replacement) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, replacement) for item in value]
    return replacement(value, value) if isinstance(value, str) else value
