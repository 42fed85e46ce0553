"""A plan as JSON."""

from k8slint.capacity.records import PlanResult
from k8slint.report.json_output import render_document


def render_json(result: PlanResult) -> str:
    at_rest = result.scenarios[0]
    body = {name: getattr(result, name) for name in ("nodes", "namespaces", "scenarios", "notes")}
    return render_document(result, {"fits": at_rest.fits, "pending": at_rest.pending, **body})
