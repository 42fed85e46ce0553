"""Chooses the line that a problem stands on, and drops or doubts it where that line shows that it may not be true."""

from __future__ import annotations

from collections.abc import Mapping

from k8slint.catalogue import Rule
from k8slint.engine.findings import Subject
from k8slint.engine.inventory import Entry
from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem
from k8slint.results import Related
from k8slint.sources.origins import Location

_TRUE_OF_ONE_CHART_VERSION = ("unread-value", "unread-empty-value", "invalid-values", "broken-chart")
_MENDED_IN_DEPLOYER = ("too-large-for-client-apply",)


class OnLine(NamedTuple):
    """As Located, but plain data that a worker can send."""

    problem: Problem
    location: Location
    related: tuple[Related, ...] = ()
    subject: Subject | None = None


def put_on_line(problem: Problem, rule: Rule, entry: Entry, entry_of: Mapping[KubeObject, Entry]) -> OnLine | None:
    location = entry.locate(problem.path, on_key=problem.on_key)
    if not (entry.render or problem.related):
        return OnLine(problem, location)
    if location.is_foreign and not location.hint and rule.severity != "error":
        location = entry.locate(problem.path)  # The key is in somebody else's template, but its value may be ours.
    others = [(entry_of[also.owner] if also.owner else entry).locate(also.path) for also in problem.related]
    related = [other.as_related(also.label) for other, also in zip(others, problem.related, strict=True)]
    is_all_ours = not any(each.hint or _is_in_deployed_chart(each, entry) for each in (location, *others))

    # Where a release's value clashes with a chart's default, it is the value that somebody has just set.
    for index, (other, also) in enumerate(zip(others, problem.related, strict=True)):
        if _is_in_deployed_chart(location, entry) and not (also.owner or _is_in_deployed_chart(other, entry)):
            related[index] = location.as_related("the chart's own value")
            location, problem = other, problem._replace(fix=None)

    if not _is_worth_saying(problem, rule, location, entry):
        return None
    if problem.rule == "wrong-type" and entry.render:
        problem = _with_quotes_that_last(problem, entry)
    caveat = entry.render.request.other_version if entry.render else None
    if caveat and rule.id in _TRUE_OF_ONE_CHART_VERSION:
        problem = _doubted(problem, caveat)._replace(fix=None)
    elif caveat and entry.obj and rule.severity == "error" and not (is_all_ours and _is_written(problem, entry.obj)):
        problem = _doubted(problem, caveat)
    return OnLine(problem._replace(related=()), location, tuple(related))


def _is_worth_saying(problem: Problem, rule: Rule, location: Location, entry: Entry) -> bool:
    """Values that are out of reach may fill any gap, and advice is idle where no value of ours has a say."""
    if entry.obj and entry.render and entry.render.request.lacks_values:
        is_set = dig(entry.obj.raw, *problem.path) not in (None, "", {})
        return is_set and not _is_in_deployed_chart(location, entry)
    is_advice = rule.severity != "error" or not problem.is_certain
    return rule.id in _MENDED_IN_DEPLOYER or not (is_advice and location.is_foreign and not location.hint)


def _is_written(problem: Problem, obj: KubeObject) -> bool:
    """Else another version of the chart may supply the field that is missing."""
    paths = (problem.path, *(also.path for also in problem.related if not also.owner))
    return all(dig(obj.raw, *path) is not None for path in paths)


def _with_quotes_that_last(problem: Problem, entry: Entry) -> Problem:
    from k8slint.kube.schemas.wrong_types import QUOTE_IT
    from k8slint.sources.filled import FilledOrigin

    origin, path = entry.origin, (*entry.prefix, *problem.path)
    if not (problem.message.endswith(QUOTE_IT) and isinstance(origin, FilledOrigin) and origin.is_flux_variable(path)):
        return problem
    cure = (
        " Kustomize removes the quotes around a variable before Flux fills it in. "
        "Add the variable `quote: '\"'`, and write `${quote}` before and after this one where it is used."
    )
    return problem._replace(message=problem.message.removesuffix(QUOTE_IT) + cure, fix=None)


def _doubted(problem: Problem, caveat: str) -> Problem:
    return problem._replace(message=f"{problem.message} {caveat}", is_certain=False)


def _is_in_deployed_chart(location: Location, entry: Entry) -> bool:
    render = entry.render
    return bool(
        render and render.request.deployer and (location.is_foreign or location.file in render.rendered.chart_files)
    )
