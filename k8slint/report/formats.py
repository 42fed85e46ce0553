"""The formats of `k8slint check`. Each module is imported only when its format is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from k8slint.catalogue import Rule
from k8slint.results import LintResult

FORMATS = {
    "text": ("text", "render_text"),
    "concise": ("text", "render_concise"),
    "json": ("json_output", "render_findings"),
    "sarif": ("sarif", "render_sarif"),
    "github": ("github", "render_annotations"),
    "gitlab": ("gitlab", "render_code_quality"),
    "junit": ("junit", "render_junit"),
    "markdown": ("markdown", "render_markdown"),
}


def render(name: str, result: LintResult, rules: Mapping[str, Rule], *, verbose: bool) -> str:
    module, function = FORMATS[name]
    renderer = getattr(__import__(f"k8slint.report.{module}", fromlist=[function]), function)
    if name == "sarif":
        renderer = partial(renderer, rules=rules)
    elif name in ("text", "concise", "markdown"):
        renderer = partial(renderer, verbose=verbose)
    text: str = renderer(result)
    return text
