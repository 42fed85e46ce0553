"""Whether the cluster serves each object's apiVersion and kind, and whether its nodes can mount each type of volume."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import WORKLOADS, Context, object_check
from k8slint.checks.pods import used_volumes
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.versions import REMOVED_VOLUME_TYPES

_DEPRECATED_KINDS = ("ComponentStatus", "Endpoints")


@object_check("deprecated-api", "disabled-api", "removed-api", "unavailable-api", "unknown-api")
def api_version(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if obj.is_served and obj.api_version.endswith(("v1", "v2")) and obj.kind not in _DEPRECATED_KINDS:
        return
    from k8slint.kube.apis.availability import judge_api
    from k8slint.kube.custom.definitions import definitions_of, judge_version

    if definitions := definitions_of(obj, context.scope):
        problem = judge_version(obj, definitions)
    else:
        problem = judge_api(obj, context.version)
    if problem:
        yield problem


@object_check("removed-volume-type", kinds=(WORKLOADS, "PersistentVolume"))
def volume_types(obj: KubeObject, context: Context) -> Iterator[Problem]:
    workloads = context.scope.written_workloads(obj)
    volumes = [volume for workload in workloads for volume in used_volumes(workload, *REMOVED_VOLUME_TYPES)]
    for path, volume in volumes if workloads else [(("spec",), obj.spec)]:
        for source, since in REMOVED_VOLUME_TYPES.items():
            if source in volume and context.version >= since:
                cure = "Clone into an `emptyDir` in an init container" if source == "gitRepo" else "Use a CSI driver"
                message = (
                    f"The kubelet has not mounted `{source}` volumes since Kubernetes 1.{since}, so a pod with this "
                    f"one stays in ContainerCreating. {cure}."
                )
                yield Problem("removed-volume-type", (*path, source), message, on_key=True)
