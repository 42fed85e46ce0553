"""Questions about a pod template that checks of several families ask."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import SeeAlso
from k8slint.kube.workloads import Container, Workload

_PLACEHOLDER_MARKS = ("$", "{{")


class SecuritySetting(NamedTuple):
    value: Any
    path: FieldPath


def is_long_running(workload: Workload) -> bool:
    if workload.obj.kind in ("Job", "CronJob", "ScaledJob", "PodTemplate"):
        return False
    return workload.pod.spec.get("restartPolicy") not in ("Never", "OnFailure")


def is_windows(workload: Workload) -> bool:
    spec = workload.pod.spec
    system = dig(spec, "os", "name") or dig(spec, "nodeSelector", "kubernetes.io/os")
    return bool(system == "windows" or dig(spec, "securityContext", "windowsOptions", "hostProcess"))


def has_placeholder(*texts: object) -> bool:
    """Whether a tool is still to fill in part of any text, so that its real value is not known."""
    return any(mark in str(text) for text in texts for mark in _PLACEHOLDER_MARKS)


def security_setting(container: Container, workload: Workload, *field: str) -> SecuritySetting:
    """A field of the container's securityContext, else of the pod's. If neither has it, the path is the container's."""
    own = dig(container.spec, "securityContext", *field)
    if own is None and (inherited := dig(workload.pod.spec, "securityContext", *field)) is not None:
        return SecuritySetting(inherited, (*workload.pod.spec_path, "securityContext", *field))
    return SecuritySetting(own, (*container.path, "securityContext", *field))


def see_limit(container: Container, resource: str) -> tuple[SeeAlso, ...]:
    """Nothing if the limit is the pod's or a LimitRange's, and so has no line in the container."""
    is_written = container.written("limits", resource)
    return (SeeAlso(container.resource_path("limits", resource), "the limit"),) if is_written else ()


def declared_ports(workload: Workload) -> Iterator[tuple[FieldPath, Json]]:
    """The ports of the containers that keep running."""
    for container in workload.running:
        for index, port in enumerate(container.spec.get("ports", ())):
            yield (*container.path, "ports", index), port


def mounts_of(volume: Json, workload: Workload) -> list[tuple[FieldPath, Json]]:
    return _mounts_by_name(workload).get(volume.get("name"), [])


@lru_cache(maxsize=1)
def _mounts_by_name(workload: Workload) -> dict[str | None, list[tuple[FieldPath, Json]]]:
    mounts: dict[str | None, list[tuple[FieldPath, Json]]] = {}
    for container in workload.containers:
        for field in ("volumeMounts", "volumeDevices"):
            for index, mount in enumerate(container.spec.get(field, ())):
                mounts.setdefault(mount.get("name"), []).append(((*container.path, field, index), mount))
    return mounts


def used_volumes(workload: Workload, *sources: str) -> Iterator[tuple[FieldPath, Json]]:
    """The volumes with one of these sources. The kubelet does not set up a volume that no container mounts."""
    for index, volume in enumerate(workload.pod.spec.get("volumes", ())):
        if any(source in volume for source in sources) and mounts_of(volume, workload):
            yield (*workload.pod.spec_path, "volumes", index), volume


def hook_events(obj: KubeObject) -> set[str]:
    """When Helm or Argo CD makes it. Empty if it is no hook."""
    annotations = obj.metadata.get("annotations", {})
    events = annotations.get("argocd.argoproj.io/hook") or annotations.get("helm.sh/hook", "")
    return {event.strip() for event in events.split(",")} - {""}
