"""Claims and host ports that only one pod or one node can hold, where several need them at once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from k8slint.checks.base import Context, workload_check
from k8slint.checks.neighbours import referred_to
from k8slint.checks.pods import declared_ports, used_volumes
from k8slint.hints import NamedTuple
from k8slint.kube.labels import HOSTNAME, LabelIndex, selects
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.pod_templates import REQUIRED, is_verbatim
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.scope import Scope
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Workload

# ReadWriteOnce is enforced when a disk is attached. A network file system is never attached, and a node's own disk
# draws all its pods to that node.
_UNATTACHED_SOURCES = ("local", "hostPath", "nfs", "cephfs", "azureFile", "glusterfs")
_UNATTACHED_DRIVERS = r"local|hostpath|lvm|zfs|nfs|efs\b|smb|cephfs|juicefs|gcsfuse|azure-?file|filestore|^file\.csi"


class ExclusiveClaim(NamedTuple):
    path: FieldPath
    claim: KubeObject
    mode: str

    @property
    def see_also(self) -> SeeAlso:
        return SeeAlso(("spec", "accessModes"), "the claim", self.claim)

    def __str__(self) -> str:
        return f"the {self.mode} claim {quoted(self.claim.name)}"


def exclusive_claims(workload: Workload, scope: Scope) -> Iterator[ExclusiveClaim]:
    """The claims that two pods of the workload may be unable to mount at once."""
    templates = {dig(template, "metadata", "name") for template in _claim_templates(workload.obj)}
    for path, volume in used_volumes(workload, "persistentVolumeClaim"):
        name = volume["persistentVolumeClaim"].get("claimName", "")
        copies = (
            [] if volume.get("name") in templates else referred_to("PersistentVolumeClaim", name, workload.obj, scope)
        )
        modes = {mode for copy in copies for mode in copy.spec.get("accessModes", ())}
        if modes == {"ReadWriteOncePod"} or (
            modes == {"ReadWriteOnce"} and not (_on_one_node(workload) or _may_be_unattached(copies[0], scope))
        ):
            yield ExclusiveClaim((*path, "persistentVolumeClaim", "claimName"), copies[0], modes.pop())


def _claim_templates(obj: KubeObject) -> list[object]:
    """A StatefulSet's claim template replaces the volume of the same name."""
    return list(obj.spec.get("volumeClaimTemplates", ())) if obj.key == "StatefulSet" else []


def _on_one_node(workload: Workload) -> bool:
    """Pods on one node can share a ReadWriteOnce volume."""
    terms = dig(workload.pod.spec, "affinity", "podAffinity", REQUIRED) or ()
    return _is_pinned(workload) or any(term.get("topologyKey") == HOSTNAME for term in terms)


def _may_be_unattached(claim: KubeObject, scope: Scope) -> bool:
    """Whether a volume that it may bind, or its storage class, is of a type that is never attached to a node."""
    from k8slint.kube.admission.claims import default_storage_classes

    name = claim.spec.get("storageClassName")
    classes = scope.derived(default_storage_classes) if name is None else scope.find("StorageClass", name, claim)
    drivers = [name or "", *(obj.data.get("provisioner", "") for obj in classes)]
    if any(_never_attaches(driver, claim, scope) for driver in drivers):
        return True
    if bound := claim.spec.get("volumeName"):
        return any(_is_unattached(volume, scope) for volume in scope.find("PersistentVolume", bound, claim))
    volumes = scope.derived(_unattached_volumes)
    free = volumes.get(("class", name or ""))
    return ("claim", claim.name) in volumes or bool(free and any(free.matching(claim.spec.get("selector", {}), None)))


def _unattached_volumes(scope: Scope) -> dict[tuple[str, str], LabelIndex[KubeObject]]:
    """Under the claim that each is reserved for, or else under its class."""
    groups = defaultdict(list)
    for volume in scope.of_kind("PersistentVolume"):
        if _is_unattached(volume, scope):
            claim = dig(volume.spec, "claimRef", "name")
            key = ("claim", claim) if claim else ("class", volume.spec.get("storageClassName", ""))
            groups[key].append((volume, None, volume.metadata.get("labels", {})))
    return {key: LabelIndex(group) for key, group in groups.items()}


def _is_unattached(volume: KubeObject, scope: Scope) -> bool:
    driver = dig(volume.spec, "csi", "driver") or ""
    return any(source in volume.spec for source in _UNATTACHED_SOURCES) or _never_attaches(driver, volume, scope)


def _never_attaches(driver: str, near: KubeObject, scope: Scope) -> bool:
    declared = (obj.spec.get("attachRequired") for obj in scope.find("CSIDriver", driver, near))
    return False in declared or bool(re.search(_UNATTACHED_DRIVERS, driver))


def _is_pinned(workload: Workload) -> bool:
    spec = workload.pod.spec
    terms = dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or []
    by_affinity = len(terms) == 1 and any(
        (need.get("key"), need.get("operator"), len(need.get("values", ()))) == (HOSTNAME, "In", 1)
        for need in terms[0].get("matchExpressions", ())
    )
    return by_affinity or bool(spec.get("nodeName")) or HOSTNAME in spec.get("nodeSelector", ())


@workload_check("shared-claim", "stuck-rollout")
def claims(workload: Workload, context: Context) -> Iterator[Problem]:
    held = next(exclusive_claims(workload, context.scope), None)
    if not held or not is_verbatim(workload.obj):
        return
    from k8slint.kube.scaling import most_replicas

    replicas = most_replicas(workload, context.scope)
    per_pod = held.mode == "ReadWriteOncePod"
    if replicas is None or replicas > 1:
        subject = "The pods on all nodes" if replicas is None else f"Up to {replicas} pods"
        outcome = "pod can use. The others stay Pending" if per_pod else "node can mount. Pods elsewhere never start"
        yield Problem(
            "shared-claim",
            held.path,
            f"{subject} share {held}, which only one {outcome}. "
            "Use ReadWriteMany, or a StatefulSet with `volumeClaimTemplates`.",
            related=(held.see_also,),
        )
    elif _keeps_old_pods(workload.obj, replicas):
        reason = f"holds {held}" if per_pod else f"holds {held} on its node, and the new one may land on another"
        yield _stuck_deployment(workload.obj, reason, held.see_also)


@workload_check("stuck-rollout")
def node_slots(workload: Workload, _: Context) -> Iterator[Problem]:
    obj = workload.obj
    if obj.key == "DaemonSet":
        from k8slint.kube.scaling import scaled

        path = ("spec", "updateStrategy", "rollingUpdate", "maxSurge")
        if scaled(dig(obj.data, *path) or 0, 1, round_up=True) and (slot := _node_slot(workload)):
            message = (
                f"The new pod must be ready before the old one on its node is stopped, but the old one {slot.label}. "
                "The rollout never proceeds. Use `maxUnavailable` in place of `maxSurge`."
            )
            yield Problem("stuck-rollout", path, message, related=(slot,))
    elif _is_pinned(workload) and _keeps_old_pods(obj, workload.replicas or 0) and (slot := _node_slot(workload)):
        yield _stuck_deployment(obj, f"{slot.label} on the only node allowed", slot)


def _node_slot(workload: Workload) -> SeeAlso | None:
    """What keeps a second pod of the workload off a node."""
    pod = workload.pod
    for path, port in declared_ports(workload):
        if number := port.get("hostPort") or (pod.spec.get("hostNetwork") and port.get("containerPort")):
            return SeeAlso(path, f"holds host port {number}")
    if pod.spec.get("nodeName"):  # Only the scheduler heeds anti-affinity.
        return None
    where = ("affinity", "podAntiAffinity", REQUIRED)
    for term in dig(pod.spec, *where) or ():
        if "labelSelector" in term and selects(term["labelSelector"], pod.labels) and not term.get("matchLabelKeys"):
            return SeeAlso((*pod.spec_path, *where), "keeps it away by anti-affinity")
    return None


def _keeps_old_pods(obj: KubeObject, replicas: int) -> bool:
    from k8slint.kube.scaling import rollout_bounds

    is_counted = replicas > 0 and obj.is_readable(("spec", "replicas"))
    return obj.key == "Deployment" and is_counted and rollout_bounds(obj, replicas)[1] == 0


def _stuck_deployment(deployment: KubeObject, reason: str, cause: SeeAlso) -> Problem:
    path = ("spec", "strategy")
    edits = [Edit("set", (*path, "type"), "Recreate")]
    if "rollingUpdate" in deployment.spec.get("strategy", ()):
        edits.append(Edit("remove", (*path, "rollingUpdate")))
    return Problem(
        "stuck-rollout",
        path,
        f"A rolling update stops the old pod only when the new one is ready, but the old one {reason}. "
        "The rollout then hangs. Set `strategy.type: Recreate`.",
        related=(cause,),
        fix=Fix("Use the Recreate strategy", tuple(edits)),
    )
