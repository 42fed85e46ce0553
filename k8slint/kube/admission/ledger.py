"""Adds up what a scope's objects charge to each ResourceQuota, and finds whom to tell of an excess."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from k8slint.kube.admission.pods import defaulted_forms, is_sound
from k8slint.kube.admission.quota import hard_limits, object_charge, replica_charge
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import is_hook
from k8slint.kube.scaling import least_replicas
from k8slint.kube.scope import Scope, closest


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
