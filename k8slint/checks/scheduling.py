"""A pod that fits none of the known nodes. The scheduler's model is imported only if there are any."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, workload_check
from k8slint.kube.problems import Problem
from k8slint.kube.workloads import Workload

_CURES = {
    "resource": "Request less, or add a node that has enough.",
    "taint": "Tolerate the taint, or add a node without it.",
    "name": "Name a node that exists, or remove `nodeName`.",
}


@workload_check("fits-no-node", with_operators=True)
def fits_no_node(workload: Workload, context: Context) -> Iterator[Problem]:
    refusal = context.nodes and context.nodes.refusal(workload, context.scope)
    if not (refusal and refusal.last):
        return
    from k8slint.kube.scaling import rollouts_by_lender
    from k8slint.kube.scheduling.fit import field_of

    # A Deployment at zero may lend its template to an Argo Rollout.
    if workload.replicas != 0 or workload.obj in context.scope.derived(rollouts_by_lender):
        fate = "never runs" if workload.pod.spec.get("nodeName") else "stays Pending"
        cure = _CURES.get(refusal.last.kind, "Correct this, or label a node to match.")
        message = f"The pod fits no node, even an empty one, so it {fate}: {refusal.text}. {cure}"
        yield Problem("fits-no-node", field_of(refusal.last, workload), message)
