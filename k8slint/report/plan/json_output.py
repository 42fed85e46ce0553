"""A plan as JSON. Each item of a top-level list names its environment, so nothing is summed across two."""

from __future__ import annotations

from collections.abc import Iterable

from k8slint.capacity.records import ClusterPlan, PlanResult
from k8slint.hints import Any
from k8slint.record import Record
from k8slint.report.json_output import render_document
from k8slint.report.plan.phrases import in_environment


def render_json(result: PlanResult) -> str:
    plans = result.plans
    body = {
        "fits": all(plan.scenarios[0].fits for plan in plans),
        "passes": result.passes,
        "pending": [item for plan in plans for item in _tagged(plan, plan.scenarios[0].pending)],
        **{
            name: [item for plan in plans for item in _tagged(plan, getattr(plan, name))]
            for name in ("nodes", "namespaces", "scenarios", "workloads", "uncounted", "candidates")
        },
        "environments": [_overview(plan) for plan in plans],
        "notes": [in_environment(note, plan, result) for plan in plans for note in plan.notes],
    }
    return render_document(result, body)


def _tagged(plan: ClusterPlan, records: Iterable[Record]) -> list[dict[str, Any]]:
    return [record._public() | {"environment": plan.environment} for record in records]


def _overview(plan: ClusterPlan) -> dict[str, Any]:
    return {
        "name": plan.environment,
        "fits": plan.scenarios[0].fits,
        "passes": plan.passes,
        "required": plan.required,
        "totals": plan.totals,
        "cost": plan.cost,
    }
