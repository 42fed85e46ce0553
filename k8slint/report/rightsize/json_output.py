"""The advice as JSON."""

from k8slint.report.json_output import render_document
from k8slint.rightsizing.records import RightsizeResult


def render_json(result: RightsizeResult) -> str:
    body = {name: getattr(result, name) for name in ("recommendations", "no_data", "no_workload", "totals")}
    return render_document(result, body)
