"""Volumes from the node's own file system. Each gets one finding: the gravest whose rule is on."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from k8slint.checks.base import Context, workload_check
from k8slint.checks.pods import mounts_of, used_volumes
from k8slint.checks.security.privileges import is_privileged
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Workload

_SOCKETS = ("docker.sock", "dockershim.sock", "cri-dockerd.sock", "containerd.sock", "crio.sock", "podman.sock")
_PIPES = ("docker_engine", "containerd-containerd")
_SOCKET_FOLDERS = ("/run", "/run/containerd", "/run/crio", "/run/k3s/containerd", "/run/podman")
_SYSTEM_FOLDERS = ("/", "/bin", "/dev", "/etc", "/home", "/lib", "/proc", "/sbin", "/sys", "/usr", "/var", "/var/lib")
_SYSTEM_TREES = ("/boot", "/root", "/etc/kubernetes", "/etc/ssh", "/etc/systemd", "/var/lib/etcd")
_RUNTIME_STATE = ("/var/lib/kubelet", "/var/lib/docker", "/var/lib/containerd")


@workload_check("runtime-socket-mount", "sensitive-host-path", "writable-host-mount", "host-path-volume")
def host_paths(workload: Workload, context: Context) -> Iterator[Problem]:
    for path, volume in used_volumes(workload, "hostPath"):
        problems = _problems(volume, (*path, "hostPath", "path"), workload, context)
        if gravest := next((problem for problem in problems if problem.rule in context.options), None):
            yield gravest


def _problems(volume: Json, path: FieldPath, workload: Workload, context: Context) -> Iterator[Problem]:
    written = volume["hostPath"].get("path", "")
    place, shown = _normalised(written), quoted(written)
    writable = [(at, mount) for at, mount in mounts_of(volume, workload) if not mount.get("readOnly")]
    if place.endswith(_SOCKETS + _PIPES) or place in _SOCKET_FOLDERS:
        yield Problem(
            "runtime-socket-mount",
            path,
            f"Through the runtime's socket {'in' if place in _SOCKET_FOLDERS else 'at'} {shown}, the pod can start "
            "any container as root on the node, even if the mount is read-only. Remove the volume.",
        )
    is_agent_reading = workload.obj.kind == "DaemonSet" and not writable
    owns_node = any(map(is_privileged, workload.containers)) and context.is_selected("privileged-container")
    if _is_sensitive(place) and not is_agent_reading and not owns_node:
        access = "change" if writable else "read"
        message = (
            f"The pod can {access} the node's {shown}, which can give it control of the node. Mount only what it needs."
        )
        yield Problem("sensitive-host-path", path, message)
    for at, _ in writable:
        if at[-2] == "volumeMounts":
            message = f"The container can write to {shown} on the node. Set `readOnly: true`."
            yield Problem("writable-host-mount", (*at, "readOnly"), message, fix=set_value((*at, "readOnly"), True))
    message = (
        f"{shown} is a path on whichever node runs the pod, with no quota or isolation. "
        "Use a PersistentVolumeClaim or an `emptyDir`."
    )
    yield Problem("host-path-volume", path, message)


def _normalised(path: str) -> str:
    """/var/run is a link to /run."""
    place = posixpath.normpath("/" + path.lstrip("/")) if path else ""
    return place.removeprefix("/var") if f"{place}/".startswith("/var/run/") else place


def _is_sensitive(place: str) -> bool:
    in_tree = any(f"{place}/".startswith(f"{tree}/") for tree in _SYSTEM_TREES)
    return in_tree or place in _SYSTEM_FOLDERS or place in _RUNTIME_STATE
