"""What may change in Pods and in their controllers."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.pod_templates import REQUIRED
from k8slint.kube.problems import Problem
from k8slint.kube.updates.differences import Difference, differences
from k8slint.kube.updates.update import Update

_HISTORY_LIMIT_MUTABLE = 33
_SUSPENDED_RESOURCES_MUTABLE = 35  # Behind a gate at first, so a cluster may allow it.

_CONTAINERS = ("containers", "initContainers")
_ORPHAN = "delete it with `kubectl delete --cascade=orphan` before you deploy, which leaves its pods running"
_RUN_AGAIN = (
    "To run it again, give the Job a new name, or have it replaced: make it a Helm or Argo CD hook, or annotate it "
    "`kustomize.toolkit.fluxcd.io/force: enabled` for Flux."
)
_SET_BY_THE_CLUSTER = ("nodeName", "priority", "preemptionPolicy", "overhead")


def check_controller(update: Update) -> Iterator[Problem]:
    cure = (
        f"Keep the selector as it was: the pods may have more labels than it names. Or give the {update.new.kind} a "
        "new name, or delete it before you deploy."
    )
    return update.immutable("spec", "selector", cure=cure)


def check_stateful_set(update: Update) -> Iterator[Problem]:
    yield from check_controller(update)
    fields = ["serviceName", "podManagementPolicy"]
    if update.version < _HISTORY_LIMIT_MUTABLE:
        fields.append("revisionHistoryLimit")
    for field in fields:
        yield from update.immutable("spec", field, cure=f"Keep it as it was, or {_ORPHAN}.")
    cure = f"Keep it as it was, or {_ORPHAN}."
    if any(each.path[-1] == "storage" for each in update.differences("spec", "volumeClaimTemplates")):
        cure = f"To grow the volumes, raise the request of each claim in the cluster. Then {_ORPHAN}."
    yield from update.immutable(
        "spec", "volumeClaimTemplates", cure=cure.replace("delete it", "delete the StatefulSet")
    )


def check_job(update: Update) -> Iterator[Problem]:
    stored, applied = update.values("spec")
    if "ttlSecondsAfterFinished" in stored:
        return  # It may be gone by now, and then it is created afresh.
    fields = ["completionMode", "podFailurePolicy", "backoffLimitPerIndex", "successPolicy", "managedBy"]
    fields += ["selector", "manualSelector"] if stored.get("manualSelector") else []
    for field in fields:
        yield from update.immutable("spec", field, cure=_RUN_AGAIN)
    if applied.get("completionMode") != "Indexed":
        yield from update.immutable("spec", "completions", cure=_RUN_AGAIN)
    elif applied.get("completions") != applied.get("parallelism"):
        rule = "an Indexed Job's `completions` can only change together with `parallelism`"
        yield from update.refuse(update.differences("spec", "completions"), rule, "Give both the same number.")
    before, after = (_without_mutable(spec, stored, update.version) for spec in (stored, applied))
    changed = differences(before, after, ("spec",))
    yield from update.refuse(filter(update.is_certain, changed), "a Job's pod template is immutable", _RUN_AGAIN)


def _without_mutable(job: Json, stored: Json, version: int) -> Json:
    """A Job that is suspended may never have started, and then where its pods go can still change."""
    template = job.get("template", {})
    metadata, spec = dict(template.get("metadata", {})), dict(template.get("spec", {}))
    if stored.get("suspend"):
        metadata = _without(metadata, "labels", "annotations")
        spec = _without(spec, "nodeSelector", "tolerations", "schedulingGates")
        spec["affinity"] = _without(spec.get("affinity", {}), "nodeAffinity")
        if version >= _SUSPENDED_RESOURCES_MUTABLE:
            spec |= {key: [_without(each, "resources") for each in spec.get(key, ())] for key in _CONTAINERS}
    return {"template": {"metadata": metadata, "spec": spec}}


def check_pod(update: Update) -> Iterator[Problem]:
    stored, applied = update.values("spec")
    cure = "Delete the Pod before you deploy, or let a Deployment replace it for you."
    before, after = (_fixed_part(spec, stored, applied) for spec in (stored, applied))
    changed = differences(before, after, ("spec",))
    yield from update.refuse(
        filter(update.is_certain, changed), "a Pod's `spec` is immutable except for its images", cure
    )
    old_profiles, profiles = (_apparmor_annotations(each) for each in (update.stored, update.applied))
    changed = [each for each in differences(old_profiles, profiles, ("metadata", "annotations")) if each.before]
    yield from update.refuse(changed, "a Pod's AppArmor profiles are immutable", cure)
    if "activeDeadlineSeconds" in stored:
        deadline = applied.get("activeDeadlineSeconds")
        if deadline is None or deadline > stored["activeDeadlineSeconds"]:
            rule = "a Pod's deadline can only be lowered"
            yield from update.refuse(update.differences("spec", "activeDeadlineSeconds"), rule, cure)
    yield from update.refuse(_lost_tolerations(stored, applied), "a Pod can only gain tolerations", cure)
    yield from update.refuse(_gained_gates(stored, applied), "a Pod can only lose scheduling gates", cure)
    if stored.get("schedulingGates"):
        yield from update.refuse(_widened(update), "the nodes of a gated Pod can only be narrowed down", cure)


def _apparmor_annotations(pod: Json) -> Json:
    annotations = pod["metadata"].get("annotations", {})
    return {key: text for key, text in annotations.items() if key.startswith("container.apparmor.security.beta.")}


def _fixed_part(spec: Json, stored: Json, applied: Json) -> Json:
    fixed = _without(spec, "activeDeadlineSeconds", "tolerations", "schedulingGates", "serviceAccount")
    fixed = _without(fixed, *(field for field in _SET_BY_THE_CLUSTER if field not in stored or field not in applied))
    if "serviceAccountName" not in stored:
        fixed.setdefault("serviceAccountName", "default")
    if stored.get("schedulingGates"):
        fixed = _without(fixed, "nodeSelector") | {"affinity": _without(spec.get("affinity", {}), "nodeAffinity")}
    return fixed | {key: [_without(each, "image") for each in spec.get(key, ())] for key in _CONTAINERS}


def _lost_tolerations(stored: Json, applied: Json) -> Iterator[Difference]:
    kept = [_without(each, "tolerationSeconds") for each in applied.get("tolerations", ())]
    for index, toleration in enumerate(stored.get("tolerations", ())):
        if _without(toleration, "tolerationSeconds") not in kept and not _is_added_by_admission(toleration):
            yield Difference(("spec", "tolerations"), ("spec", "tolerations", index), toleration, None)


def _is_added_by_admission(toleration: Json) -> bool:
    keys = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    usual = {"operator": "Exists", "effect": "NoExecute"}
    return toleration.get("key") in keys and _without(toleration, "key", "tolerationSeconds") == usual


def _gained_gates(stored: Json, applied: Json) -> Iterator[Difference]:
    for index, gate in enumerate(applied.get("schedulingGates", ())):
        if gate not in stored.get("schedulingGates", ()):
            yield Difference(("spec", "schedulingGates", index), ("spec", "schedulingGates"), None, gate)


def _widened(update: Update) -> Iterator[Difference]:
    yield from (each for each in update.differences("spec", "nodeSelector") if each.before is not None)
    path = ("spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
    old_terms, terms = update.values(*path)
    if old_terms and len(old_terms) != len(terms or ()):
        yield Difference(path, path, old_terms, terms)
        return
    for index, old_term in enumerate(old_terms or ()):
        for key, demands in old_term.items():
            where: FieldPath = (*path, index, key)
            if (dig(terms, index, key) or [])[: len(demands)] != demands:
                yield Difference(where, where, demands, dig(terms, index, key))


def _without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}
