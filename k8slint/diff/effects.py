"""What follows from a change that the cluster accepts: restarts, settings that go unread, and lost data or traffic."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig, overlap
from k8slint.kube.scaling import replica_range
from k8slint.kube.scope import Scope, may_share
from k8slint.kube.wording import counted, in_namespace, listed, quoted
from k8slint.kube.workloads import Workload

CONFIG_KINDS = {"ConfigMap": "configMap", "Secret": "secret"}

_NEVER_ROLLED = ("Job", "CronJob", "ReplicaSet", "ReplicationController", "PodTemplate", "ScaledJob.keda.sh")
_RELOADER = "reloader.stakater.com"


def is_running(workload: Workload, scope: Scope) -> bool:
    """Whether it has pods that stay. Those of a Job start afresh, with whatever is there by then."""
    counts = replica_range(workload, scope)
    return not workload.is_job and workload.obj.key != "PodTemplate" and (counts is None or counts[1] > 0)


def restarts(before: Sequence[Workload], after: Sequence[Workload], changed: Collection[FieldPath]) -> bool:
    """The workloads are those of one object that run, and `changed` has its changed fields."""
    if not (before and after):
        return False
    obj = after[0].obj
    is_manual = dig(obj.spec, "updateStrategy", "type") == "OnDelete" or obj.spec.get("paused") is True
    if obj.key in _NEVER_ROLLED or is_manual:
        return False
    if obj.key == "Pod":
        return any(path[-1] == "image" for path in changed)
    if any(overlap(path, pod.path) for pod in obj.pods for path in changed):
        return True
    # An operator's pods are not written anywhere, so they are compared as they are modelled.
    made = {each.part: each for each in before if each.pod not in each.obj.pods}
    return any(each.part in made and _demands(made[each.part]) != _demands(each) for each in after)


def _demands(workload: Workload) -> object:
    return [(each.name, each.spec.get("image"), each.requests, each.limits) for each in workload.containers]


def held_back(obj: KubeObject, changed: Collection[FieldPath]) -> Iterator[str]:
    """Why a new pod template does not reach the pods that run."""
    if any(overlap(path, pod.path) for pod in obj.pods for path in changed):
        if dig(obj.spec, "updateStrategy", "type") == "OnDelete":
            yield "With `OnDelete`, its pods keep the old template until you delete them."
        elif obj.spec.get("paused") is True:
            yield "It is paused, so its pods keep the old template."
        elif obj.key in ("ReplicaSet", "ReplicationController"):
            yield f"A {obj.kind} does not replace its pods, so they keep the old template until you delete them."


class ConfigUse(NamedTuple):
    key: str | None
    """None for all keys."""
    is_live: bool
    """The kubelet updates the files of a volume, unless they are mounted with `subPath`."""


def uses_of(config: KubeObject, workload: Workload) -> Iterator[ConfigUse]:
    if not may_share(config.namespace, workload.obj.namespace):
        return
    source = CONFIG_KINDS[config.key]
    volumes = {volume.get("name"): volume for volume in workload.pod.spec.get("volumes", ())}
    for container in workload.running:
        for variable in container.spec.get("env", ()):
            if dig(ref := dig(variable, "valueFrom", f"{source}KeyRef"), "name") == config.name:
                yield ConfigUse(ref.get("key"), is_live=False)
        if any(dig(item, f"{source}Ref", "name") == config.name for item in container.spec.get("envFrom", ())):
            yield ConfigUse(None, is_live=False)
        for mount in container.spec.get("volumeMounts", ()):
            volume = volumes.get(mount.get("name"), {})
            for ref in (dig(each, source) or {} for each in (volume, *(dig(volume, "projected", "sources") or ()))):
                if ref.get("secretName", ref.get("name")) == config.name:
                    yield _mounted(ref, mount)


def _mounted(ref: Json, mount: Json) -> ConfigUse:
    file = mount.get("subPath")
    keys = {item.get("path"): item.get("key") for item in ref.get("items", ())}
    return ConfigUse(keys.get(file, file), is_live=not file)


def is_reloaded(config: KubeObject, workload: Workload) -> bool:
    """Whether Stakater's Reloader is asked to restart it when the ConfigMap or Secret changes."""
    marks = {**workload.pod.metadata.get("annotations", {}), **workload.obj.metadata.get("annotations", {})}
    own, kind = config.metadata.get("annotations", {}), config.kind.lower()
    if own.get(f"{_RELOADER}/ignore") == "true" or not may_share(config.namespace, workload.obj.namespace):
        return False
    if config.name in map(str.strip, marks.get(f"{kind}.{_RELOADER}/reload", "").split(",")):
        return True
    is_matched = marks.get(f"{_RELOADER}/search") == own.get(f"{_RELOADER}/match") == "true"
    is_automatic = "true" in (marks.get(f"{_RELOADER}/auto"), marks.get(f"{kind}.{_RELOADER}/auto"))
    return (is_matched or is_automatic) and any(uses_of(config, workload))


def unseen_by(readers: Sequence[KubeObject]) -> str:
    return (
        f"The running pods of {listed(dict.fromkeys(map(repr, readers)), most=4)} keep the old values, since "
        "they read them only at start and nothing restarts them. "
        "Put a checksum of the data in the pod template, or restart them."
    )


def losses_by_removal(obj: KubeObject, scope: Scope) -> Iterator[str]:
    """`scope` is that of the base."""
    if obj.key == "PersistentVolumeClaim" and not _is_retained(obj, scope):
        yield "Its volume is deleted with its data, unless the volume's reclaim policy is `Retain`."
    elif obj.key == "Namespace":
        yield "Everything in it is deleted, including its claims and whatever this repository does not deploy."
    elif obj.key == "CustomResourceDefinition":
        kind = dig(obj.spec, "names", "kind")
        known = len(scope.of_kind(obj.defined_key))
        share = f", of which this repository has {known:,}" if known else ""
        yield f"Every {kind} in the cluster is deleted with it{share}."
    elif _is_load_balancer(obj):
        yield "Its load balancer is deleted, so traffic to its address stops. A new one may get another address."
    elif _claim_names(obj) and dig(obj.spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
        yield "With `whenDeleted: Delete`, its claims are deleted too."


def losses_by_renaming(removed: KubeObject, added: Sequence[KubeObject]) -> Iterator[str]:
    claims = _claim_names(removed)
    for other in [each for each in added if claims and _claim_names(each) == claims][:1]:
        where = in_namespace(other.namespace) if other.namespace != removed.namespace else ""
        yield (
            f"If {other}{where} replaces it, that starts with empty volumes: claims are named after their StatefulSet."
        )


def losses_by_update(old: KubeObject, new: KubeObject) -> Iterator[str]:
    if _is_load_balancer(old) and not _is_load_balancer(new):
        yield (
            f"As a {quoted(new.spec.get('type') or 'ClusterIP')} Service it loses its load balancer, so traffic "
            "to that address stops."
        )
    is_deleting = dig(new.spec, "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
    if new.key == "StatefulSet" and is_deleting and new.spec.get("volumeClaimTemplates") and "replicas" in new.spec:
        fewer = old.spec.get("replicas", 1) - new.spec["replicas"]
        if fewer > 0:
            yield f"With `whenScaled: Delete`, the claims of {counted(fewer, 'pod')} are deleted."


def losses_by_replacement(obj: KubeObject) -> Iterator[str]:
    """Where a deployer gets past a refusal by deleting the object first."""
    if obj.key in ("PersistentVolumeClaim", "CustomResourceDefinition") or _is_load_balancer(obj):
        yield (
            f"The server refuses this as an update. If its deployer deletes and recreates the {obj.kind}, what it "
            "holds is lost."
        )


def _is_load_balancer(obj: KubeObject) -> bool:
    return obj.key == "Service" and obj.spec.get("type") == "LoadBalancer"


def _claim_names(obj: KubeObject) -> list[str]:
    claims = obj.spec.get("volumeClaimTemplates", ()) if obj.key == "StatefulSet" else ()
    return [dig(claim, "metadata", "name") for claim in claims]


def _is_retained(claim: KubeObject, scope: Scope) -> bool:
    if volume := scope.find_one("PersistentVolume", claim.spec.get("volumeName", ""), claim):
        return bool(volume.spec.get("persistentVolumeReclaimPolicy", "Retain") == "Retain")
    storage_class = scope.find_one("StorageClass", claim.spec.get("storageClassName", ""), claim)
    return bool(storage_class and storage_class.data.get("reclaimPolicy") == "Retain")
