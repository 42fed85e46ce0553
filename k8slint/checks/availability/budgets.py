"""Disruption budgets under which no pod can ever be evicted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from k8slint.checks.absence import is_all_seen
from k8slint.checks.base import Context, object_check
from k8slint.checks.neighbours import selected_by
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scaling import autoscaler_of, least_replicas, scaled
from k8slint.kube.scope import Scope
from k8slint.kube.wording import counted
from k8slint.kube.workloads import Workload

_BUDGET = "PodDisruptionBudget"
_OUTCOME = "so no pod can be evicted and every drain of their nodes hangs"
_SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout.argoproj.io")


@object_check("budget-blocks-drain", kinds=(_BUDGET,))
def bounds(budget: KubeObject, context: Context) -> Iterator[Problem]:
    spec = budget.spec
    if "selector" not in spec or ("minAvailable" in spec and "maxUnavailable" in spec):
        return
    if spec.get("maxUnavailable") in (0, "0%"):
        message = f"No pod may be unavailable, {_OUTCOME}. Allow at least 1."
        yield Problem("budget-blocks-drain", ("spec", "maxUnavailable"), message)
    elif spec.get("minAvailable") == "100%":
        message = f"All pods must stay available, {_OUTCOME}. Use `maxUnavailable: 1`."
        yield Problem("budget-blocks-drain", ("spec", "minAvailable"), message)
    elif "minAvailable" in spec:
        yield from _against_replicas(budget, context.scope)
    elif "maxUnavailable" not in spec and budget.is_readable(("spec", "minAvailable")):
        message = f"This sets neither `minAvailable` nor `maxUnavailable`, {_OUTCOME}. Set `maxUnavailable: 1`."
        yield Problem("budget-blocks-drain", ("spec", "maxUnavailable"), message)


def _against_replicas(budget: KubeObject, scope: Scope) -> Iterator[Problem]:
    workloads = selected_by(budget.spec["selector"], budget, scope)
    counts: dict[tuple[str, str], int] = defaultdict(int)
    for workload in workloads:
        if (count := _pods_at_rest(workload, scope)) is None:
            return
        identity = (workload.obj.key, workload.obj.name)
        counts[identity] = max(counts[identity], count)
    total = sum(counts.values())
    needed = scaled(budget.spec["minAvailable"], total, round_up=True)
    if total and needed is not None and needed >= total:
        target = workloads[0].obj
        scaler = autoscaler_of(target, scope)
        source = SeeAlso(("spec", "replicas"), "the replicas", target)
        if scaler:
            source = SeeAlso(("spec", "minReplicas"), "the autoscaler's minimum", scaler.obj)
        yield Problem(
            "budget-blocks-drain",
            ("spec", "minAvailable"),
            f"{counted(needed, 'pod')} must stay available out of {total}"
            f"{' when the autoscaler is at its minimum' if scaler else ''}, {_OUTCOME}. "
            "Run more replicas, or use `maxUnavailable: 1`.",
            related=(source,),
        )


def _pods_at_rest(workload: Workload, scope: Scope) -> int | None:
    """None where it is not known: with `replicas` left out, an autoscaler may stand in a file that was not given."""
    obj = workload.obj
    if obj.key not in _SCALABLE or not obj.is_readable(("spec", "replicas")):
        return None
    if scaler := autoscaler_of(obj, scope):
        if not scaler.obj.is_readable(("spec", "minReplicas")):
            return None
    elif "replicas" not in obj.spec and not is_all_seen(obj, scope):
        return None
    return least_replicas(workload, scope)


@object_check("overlapping-budgets", kinds=(_BUDGET,))
def overlap(budget: KubeObject, context: Context) -> Iterator[Problem]:
    if clash := context.scope.derived(_overlaps).get(budget):
        earlier, workload = clash
        yield Problem(
            "overlapping-budgets",
            ("spec", "selector"),
            f"{earlier} selects the pods of {workload.obj} too. A pod with two budgets cannot be evicted, "
            "so every drain of its node fails. Narrow a selector, or remove one budget.",
            related=(SeeAlso(("spec", "selector"), "the other budget", earlier),),
            on_key=True,
        )


def _overlaps(scope: Scope) -> dict[KubeObject, tuple[KubeObject, Workload]]:
    """Only within one folder or render: budgets that lie further apart may be for different clusters."""
    first: dict[tuple[Workload, tuple[str, ...], str | None], KubeObject] = {}
    overlaps = {}
    for budget in scope.own_of_kind(_BUDGET):
        if (selector := dig(budget.spec, "selector")) is not None:
            for workload in selected_by(selector, budget, scope):
                earlier = first.setdefault((workload, budget.home.folder, budget.namespace), budget)
                if earlier.name != budget.name and budget.is_readable(("spec", "selector")):
                    overlaps[budget] = earlier, workload
    return overlaps
