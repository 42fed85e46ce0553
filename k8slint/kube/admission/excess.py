"""Says by how much a ResourceQuota is exceeded, by whom, and which line to edit."""

from k8slint.kube.admission.claims import claims_of
from k8slint.kube.admission.ledger import Charge, Excess
from k8slint.kube.admission.pods import largest_share, subject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.quantity import format_roughly
from k8slint.kube.scaling import autoscaler_of
from k8slint.kube.scope import Scope
from k8slint.kube.wording import counted, listed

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
