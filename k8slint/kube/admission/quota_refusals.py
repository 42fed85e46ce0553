"""What a ResourceQuota refuses: totals above its limits, and containers that leave out what it counts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from k8slint.hints import NamedTuple
from k8slint.kube.admission.claims import claims_of
from k8slint.kube.admission.pods import defaulted_forms, is_sound, largest_share, subject
from k8slint.kube.admission.quota import hard_limits, matches_pod, object_charge, replica_charge
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import is_hook
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.quantity import format_roughly
from k8slint.kube.scaling import autoscaler_of, least_replicas
from k8slint.kube.scope import Scope, closest
from k8slint.kube.wording import counted, listed, named
from k8slint.kube.workloads import QOS_RESOURCES, Workload


class Charge(NamedTuple):
    """What one object takes of one resource of a quota."""

    obj: KubeObject
    each: int
    replicas: int
    once: int

    @property
    def amount(self) -> int:
        return self.each * self.replicas + self.once


class Excess(NamedTuple):
    quota: KubeObject
    resource: str
    hard: int
    charge: Charge
    others: list[Charge]
    """The largest first. Empty if `charge` alone is too much."""
    total: int


def excesses(scope: Scope) -> dict[KubeObject, list[Excess]]:
    """By the object to report on. Use `scope.derived(excesses)`."""
    accounts: dict[tuple[KubeObject, str], list[Charge]] = defaultdict(list)
    for obj in scope.objects:
        for quota in scope.policies("ResourceQuota", obj):
            if obj.key != "ResourceQuota" and is_sound(quota, scope):
                for resource, charge in _charges(quota, obj, scope):
                    accounts[quota, resource].append(charge)
    found = defaultdict(list)
    for (quota, resource), charges in accounts.items():
        hard = hard_limits(quota)[resource]
        for charge, others, total in _overdrafts(charges, hard, quota, scope):
            found[charge.obj].append(Excess(quota, resource, hard, charge, others, total))
    return found


def _charges(quota: KubeObject, obj: KubeObject, scope: Scope) -> Iterator[tuple[str, Charge]]:
    once = object_charge(quota, obj, scope)
    per_replica, replicas = [], 0
    for workload in scope.workloads(obj)[:1]:
        per_replica = [replica_charge(quota, form, scope) for form in defaulted_forms(workload, scope)]
        # A DaemonSet has at least one pod, and so in time has what KEDA scales to zero.
        replicas = 0 if workload.replicas == 0 or not _will_run(obj) else least_replicas(workload, scope) or 1
    for resource in quota.spec.get("hard", {}):
        each = min((usage.get(resource, 0) for usage in per_replica), default=0)
        if (charge := Charge(obj, each, replicas, once.get(resource, 0))).amount > 0:
            yield resource, charge


def _will_run(obj: KubeObject) -> bool:
    return not obj.spec.get("suspend") and all(obj.is_readable(("spec", key)) for key in ("replicas", "suspend"))


def _overdrafts(
    charges: list[Charge], hard: int, quota: KubeObject, scope: Scope
) -> Iterator[tuple[Charge, list[Charge], int]]:
    """Each charge that is too much alone; then the largest of the rest, or else each job that finds no room."""
    yield from ((charge, [], charge.amount) for charge in charges if charge.amount > hard)
    fitting = _one_copy_each([c for c in charges if c.amount <= hard and not is_hook(c.obj)], quota)
    lasting = sorted((c for c in reversed(fitting) if not _is_passing(c)), key=lambda c: -c.amount)
    total = sum(charge.amount for charge in lasting)
    if total <= hard:
        yield from ((c, lasting, total + c.amount) for c in fitting if _is_passing(c) and total + c.amount > hard)
    elif largest := next((charge for charge in lasting if charge.obj not in scope.context), None):
        yield largest, [charge for charge in lasting if charge is not largest], total


def _one_copy_each(charges: list[Charge], quota: KubeObject) -> list[Charge]:
    """Copies of an object, as in `dev/` and `prod/`, never run together: the nearest counts, or else the smallest."""
    copies: dict[object, dict[KubeObject, Charge]] = defaultdict(dict)
    for charge in charges:
        copies[charge.obj.key, charge.obj.name][charge.obj] = charge
    return [
        min((group[obj] for obj in closest(list(group), quota)), key=lambda c: c.amount) for group in copies.values()
    ]


def _is_passing(charge: Charge) -> bool:
    """Pods that end give their share back."""
    obj = charge.obj
    ends = obj.is_job or (obj.key == "Pod" and obj.spec.get("restartPolicy", "Always") != "Always")
    return ends and charge.each > 0


_NAMED_OTHERS = 3
_POD_RESOURCES = ("requests.", "limits.", "cpu", "memory", "ephemeral-storage", "hugepages-")


def explain_excess(excess: Excess, scope: Scope) -> Problem:
    quota, resource, hard, charge, others, total = excess

    def shown(amount: int) -> str:
        return format_roughly(resource, amount)

    own = f"This {charge.obj.kind} takes {shown(charge.amount)}"
    if charge.each and charge.replicas > 1 and not resource.endswith(("pods", "claims")):
        own += f" ({counted(charge.replicas, 'pod')} at {shown(charge.each)})"
    if others:
        named = [f"{other.obj} takes {shown(other.amount)}" for other in others[:_NAMED_OTHERS]]
        if rest := len(others) - len(named):
            left = total - charge.amount - sum(other.amount for other in others[:_NAMED_OTHERS])
            named.append(f"{rest:,} more {'takes' if rest == 1 else 'take'} {shown(left)}")
        own = f"{listed([own, *named])}: {shown(total)} in all"
    path = _line_to_edit(charge, resource, scope)
    related = [SeeAlso(("spec", "hard", resource), "the quota", quota), *_replica_source(charge, scope)]
    return Problem(
        "quota-exceeded",
        path,
        f"{quota} allows {shown(hard)} of `{resource}`. {own}. That is {shown(total - hard)} too much, "
        f"so {_outcome(excess)}. Ask for less, or raise the quota.",
        tuple(also for also in related if also.path != path),
    )


def _outcome(excess: Excess) -> str:
    charge = excess.charge
    if excess.others:
        return "what comes last is refused"
    if not charge.each:
        return "it is refused"
    if charge.each > excess.hard:
        return f"it refuses {subject(charge.obj)}"
    return f"only {excess.hard // charge.each:,} of the {charge.replicas:,} pods can start"


def _line_to_edit(charge: Charge, resource: str, scope: Scope) -> FieldPath:
    obj = charge.obj
    if resource.endswith("requests.storage") and (claims := list(claims_of(obj))):
        return max(claims, key=lambda claim: claim.requests.get("storage", 0)).request_path()
    if resource.startswith("services."):
        return ("spec", "type")
    if charge.each and resource.startswith(_POD_RESOURCES):
        name = resource.removeprefix("requests.").removeprefix("limits.")
        return largest_share(scope.workloads(obj)[0], "limits" if resource.startswith("limits.") else "requests", name)
    return (_replicas_path(charge) if charge.each else None) or ("metadata", "name")


def _replica_source(charge: Charge, scope: Scope) -> list[SeeAlso]:
    if not charge.each or charge.replicas == 1:
        return []
    if scaler := autoscaler_of(charge.obj, scope):
        field = "minReplicas" if scaler.obj.is_builtin else "minReplicaCount"
        return [SeeAlso(("spec", field), "the least number of pods", scaler.obj)]
    path = _replicas_path(charge)
    return [SeeAlso(path, "the number of pods")] if path else []


def _replicas_path(charge: Charge) -> FieldPath | None:
    owner = charge.obj.pods[0].path[:-1]
    return next(((*owner, key) for key in ("replicas", "parallelism") if dig(charge.obj.data, *owner, key)), None)


_DEMANDS = {
    **{name: ("requests", name) for name in QOS_RESOURCES},
    **{f"{side}.{name}": (side, name) for side in ("requests", "limits") for name in QOS_RESOURCES},
}


def unmet_demands(workload: Workload, quotas: Sequence[KubeObject], scope: Scope) -> Iterator[Problem]:
    if workload.pod_level and any(workload.pod_level):
        return
    demands = {
        _DEMANDS[key]: SeeAlso(("spec", "hard", key), f"the quota on {key}", quota)
        for quota in quotas
        if matches_pod(quota, workload, scope)
        for key in quota.spec.get("hard", {})
        if key in _DEMANDS
    }
    for container in workload.containers:
        unmet = {(side, name): also for (side, name), also in demands.items() if name not in getattr(container, side)}
        if unmet:
            owners = list(dict.fromkeys(also.owner for also in unmet.values()))
            yield Problem(
                "quota-needs-resources",
                (*container.path, "resources", *next(iter(unmet))),
                f"This container has no {listed((f'{named(name)} {side[:-1]}' for side, name in unmet), 'or')}, so "
                f"{listed(owners)} {'refuses' if len(owners) == 1 else 'refuse'} {subject(workload.obj)}. "
                f"Set {'it' if len(unmet) == 1 else 'them'}, or give the namespace a LimitRange with defaults.",
                tuple(unmet.values()),
            )
