"""For a chart that is out of reach: some `resources` in its values are wrong for any chart."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.paths import FieldPath
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.quantity import parse_quantity
from k8slint.kube.wording import quoted
from k8slint.sources.origins import Written
from k8slint.sources.traced import Traced, trace


def problems_in_inline_values(deployer: Written) -> Iterator[tuple[Written, Problem]]:
    """Of a HelmRelease or an Application that no environment deploys."""
    spec = deployer.below("spec")
    helm = [source.below("helm") for source in (spec.below("source"), *spec.items("sources"))]
    given = (each.below("valuesObject") if each.entries("valuesObject") else each.below("values") for each in helm)
    for at in (spec.below("values"), *given):
        for values in at.inside() or [at]:
            yield from resources_problems(trace(values.value, values))


def resources_problems(values: Traced) -> Iterator[tuple[Written, Problem]]:
    for key, child in values.children:
        if str(key).lower().endswith("resources") and child.entries and child.entries.keys() <= {"requests", "limits"}:
            yield from _block_problems(child)
        else:
            yield from resources_problems(child)


def _block_problems(block: Traced) -> Iterator[tuple[Written, Problem]]:
    rule, outcome = "invalid-resources-in-values", "The API server refuses any pod that the chart gives it to."
    for resource in ("cpu", "memory", "ephemeral-storage") if block.at else ():
        amounts = {}
        for side in ("requests", "limits"):
            node = block.get(side, resource)
            text = str(node.value) if node and type(node.value) in (str, int, float) else ""
            if node and node.at and text and "{" not in text and "$" not in text:
                try:
                    amounts[side] = parse_quantity(text), text, node.at
                except ValueError:
                    yield node.at, Problem(rule, (), f"{quoted(text)} is not a quantity. {outcome}")
        if len(amounts) == 2 and amounts["requests"][0] > amounts["limits"][0]:
            (_, request, at), (_, limit, limit_at) = amounts["requests"], amounts["limits"]
            message = f"The {resource} request ({request}) is above the limit ({limit}). {outcome}"
            yield _with_the_limit(at, limit_at, Problem(rule, (), message))


def _with_the_limit(request: Written, limit: Written, problem: Problem) -> tuple[Written, Problem]:
    """A problem can name another field only in its own document."""
    if request.document != limit.document:
        return request, problem
    block: FieldPath = request.path[:-2]
    related = (SeeAlso(limit.path[-2:], "the limit"),)
    return Written(request.origin, None, block), problem._replace(path=request.path[-2:], related=related)
