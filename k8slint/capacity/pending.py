"""The record of each workload that stays Pending: why, by how much, and whether another order could help."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from k8slint.capacity.census import Demand, identify
from k8slint.capacity.placement import with_daemons
from k8slint.capacity.proofs import Prover
from k8slint.capacity.records import Pending
from k8slint.engine.inventory import Entry
from k8slint.kube.objects import KubeObject
from k8slint.kube.quantity import format_amounts
from k8slint.kube.scaling import rollout_bounds
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.fit import Explainer
from k8slint.kube.scheduling.node_index import passing
from k8slint.kube.scheduling.pods import Pod, PodIndex

_UNPROVEN = "The orders that were tried found no place for it, though one may exist."


def describe_pending(
    pending: Demand, demand: Demand, cluster: Cluster, pods: PodIndex, entry_of: Mapping[KubeObject, Entry]
) -> Iterator[Pending]:
    if not pending:
        return
    bare = with_daemons(demand, cluster.index, pods, absent=~cluster.present)
    bare.unreachable = cluster.unreachable
    prover, when_bare, when_full = Prover(bare, pods, demand), Explainer(bare), Explainer(cluster)
    beside = " beside the DaemonSets" if any(bare.residents) else ""
    replicas = {pod.workload: count for pod, count in demand.items() if not pod.is_surge}
    for pod, count in pending.items():
        if pod.is_daemon:
            without = cluster.index.eligible(pod) & cluster.present & ~cluster.hosts[pod]
            refusal = when_full.explain(pod, without)
            certain = bool(without & ~bare.hosts[pod] & ~passing(bare.room_hurdles(pod)))
            reason = f"{refusal.text}. {'No placement exists.' if certain else _UNPROVEN}"
        elif not prover.usable(pod):
            refusal, certain = when_bare.explain(pod, cluster.present, prover.lasting_hurdles(pod)), True
            is_lonely = refusal.last and refusal.last.kind == "affinity"
            why = "the input has no such pod" if is_lonely else f"it fits no node, even alone{beside}"
            reason = f"{refusal.text}. No placement exists: {why}."
        else:
            refusal, proof = when_full.explain(pod, cluster.present), prover.proof(pod)
            certain = proof is not None
            reason = f"{refusal.text}. {f'No placement exists: {proof}.' if certain else _UNPROVEN}"
        if pod.is_surge and prover.usable(pod):
            reason += _rollout_fate(pod, replicas[pod.workload], has_room=count < demand[pod])
        obj = pod.workload.obj
        place = entry_of[obj].locate(())
        shortfall = format_amounts(refusal.shortfall)
        reason = reason[0].upper() + reason[1:]
        yield Pending(
            **identify(pod.workload),
            count=count,
            reason=reason,
            certain=certain,
            shortfall=shortfall,
            file=place.file,
            line=place.line,
            is_job=pod.workload.is_job,
        )


def _rollout_fate(pod: Pod, replicas: int, *, has_room: bool) -> str:
    if pod.workload.obj.key != "Deployment":
        return " These are the extra pods of its rollout."
    if has_room or rollout_bounds(pod.workload.obj, replicas)[1]:
        return " The rollout goes on with fewer extra pods, more slowly."
    return " The rollout stalls until there is room for an extra pod, since `maxUnavailable` comes to 0."
