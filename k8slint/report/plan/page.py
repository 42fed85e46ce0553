"""A plan as one HTML page. templates/plan.html lays it out; the geometry of its bars is worked out here."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.capacity.records import NodePlan, PlanResult, Resident
from k8slint.hints import NamedTuple
from k8slint.kube.quantity import UNIT, format_roughly, parse_quantity
from k8slint.kube.wording import location
from k8slint.report.amounts import roughly
from k8slint.report.html import render_html
from k8slint.report.plan import phrases
from k8slint.report.summary import task_summary, unchecked_summary

_MOST_DRAWN = 110
"""Of one workload on one node. More are drawn as one piece."""
_MOST_LISTED = 10
"""The rest of a longer list is folded away."""
_PERCENT_PER_LETTER = 2.1


class Piece(NamedTuple):
    """A pod's part of a bar, in percent."""

    start: float
    width: float
    qos_class: str
    label: str
    tip: str


def render_page(result: PlanResult) -> str:
    return render_html(
        "plan.html",
        result=result,
        say=phrases,
        pieces=_pieces,
        location=location,
        roughly=roughly,
        most_listed=_MOST_LISTED,
        most_drawn=_MOST_DRAWN,
        unread=[*result.troubles, *filter(None, task_summary(result.tasks))],
        unchecked=unchecked_summary(result.not_checked, verbose=True),
    )


def _pieces(node: NodePlan, load: phrases.NodeLoad) -> Iterator[Piece]:
    """Guaranteed pods first, and the largest first within a class."""

    def request(pod: Resident) -> int:
        return UNIT if load.resource == "pods" else parse_quantity(pod.requests.get(load.resource, "0"))

    start = 0.0
    for pod in sorted(filter(request, node.pods), key=lambda pod: (pod.qos_class != "Guaranteed", -request(pod))):
        drawn = pod.count if pod.count <= _MOST_DRAWN else 1
        width = 100 * phrases.ratio(request(pod) * pod.count, load.allocatable) / drawn
        label = pod.name if width >= (len(pod.name) + 1) * _PERCENT_PER_LETTER else ""
        tip = f"{phrases.workload(pod)}: {format_roughly(load.resource, request(pod))}, {pod.qos_class}"
        for _ in range(drawn):
            yield Piece(round(start, 2), round(width, 2), pod.qos_class, label, tip)
            start += width
