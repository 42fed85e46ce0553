"""Charts leave `resources` empty for their users to fill. That is judged where values are given, and else said once."""

from __future__ import annotations

from k8slint.config.settings import Settings
from k8slint.engine.findings import Located
from k8slint.kube.wording import counted
from k8slint.results import Related

_RULES = ("best-effort-pod", "missing-request", "missing-memory-limit")
_MOST_RELATED = 5

_Findings = list[list[Located]]
"""For each finding, the problems that share it."""


def with_defaults_apart(findings: _Findings, settings: Settings) -> tuple[_Findings, _Findings]:
    """The other findings, and one for all the empty defaults, if there are any."""
    others: _Findings = []
    defaults: _Findings = []
    for sharing in findings:
        (defaults if _is_empty_default(sharing, settings) else others).append(sharing)
    return others, _said_once(defaults) if defaults else []


def _is_empty_default(sharing: list[Located], settings: Settings) -> bool:
    """Who selects or configures the rule gets each finding."""
    rule = sharing[0].problem.rule
    if rule not in _RULES or rule in settings.select or rule in settings.rules:
        return False
    # A location has a hint if a key of the values would supply the field.
    return all(
        each.location.hint and not each.environment and each.entry.render and each.entry.render.rendered.is_bare_chart
        for each in sharing
    )


def _said_once(findings: _Findings) -> _Findings:
    first, *others = (sharing[0] for sharing in findings)
    message = f"{first.problem.message} {first.location.hint} Charts leave this to their users' values."
    if others:
        charts = counted(len({each.entry.origin.name for each in others}), "chart")
        message += f" The same goes for {counted(len(others), 'more default')} in {charts}."
    related = [Related(each.location.file, each.location.line, "also empty") for each in others[:_MOST_RELATED]]
    location = first.location._replace(hint="", related=(*first.location.related, *related))
    return [[first._replace(problem=first.problem._replace(message=message), location=location), *findings[0][1:]]]
