"""The baseline Pod Security Standard: what a pod must not set."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from k8slint.kube.objects import PodTemplate
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.versions import SAFE_SYSCTLS
from k8slint.kube.wording import quoted

DEFAULT_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
)

# Each with the first version of the standard that allows it.
_SELINUX_TYPES = {"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
SECCOMP_FIELD_SINCE = 19
_PROC_MOUNT_STORED_SINCE = 33
_PROBE_HOST_SINCE = 34
USER_NAMESPACE_SINCE = 35

_APPARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/"
_HANDLERS = (
    ("livenessProbe",),
    ("readinessProbe",),
    ("startupProbe",),
    ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)


class Standard(NamedTuple):
    level: str
    version: int
    """The version of the standard: the namespace's pin, or else the server's own."""
    server: int


class Forbidden(NamedTuple):
    path: FieldPath
    what: str
    cure: str = "Remove it."


def baseline_violations(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    """All but volumes and capabilities, which the restricted level judges by its own lists."""
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if pod.spec.get(field):
            yield Forbidden((*pod.spec_path, field), f"`{field}: true`")
    for index, sysctl in enumerate(dig(pod.spec, "securityContext", "sysctls") or ()):
        if not _is_allowed(sysctl.get("name", ""), SAFE_SYSCTLS, standard):
            path = (*pod.spec_path, "securityContext", "sysctls", index, "name")
            yield Forbidden(path, f"the sysctl {quoted(sysctl.get('name', ''))}")
    yield from _annotations(pod, standard)
    for path, context in security_contexts(pod):
        yield from _security_context(context, path, standard)
    for path, container in containers_of(pod):
        yield from _container(container, path, pod, standard)


def containers_of(pod: PodTemplate) -> Iterator[tuple[FieldPath, Json]]:
    for field in ("initContainers", "containers"):
        for index, container in enumerate(pod.spec.get(field, ())):
            yield (*pod.spec_path, field, index), container


def security_contexts(pod: PodTemplate) -> Iterator[tuple[FieldPath, Json]]:
    """The pod's, then each container's."""
    for path, owner in ((pod.spec_path, pod.spec), *containers_of(pod)):
        yield (*path, "securityContext"), owner.get("securityContext", {})


def _is_allowed(value: str, allowed: dict[str, int], standard: Standard) -> bool:
    return value in allowed and allowed[value] <= standard.version


def _annotations(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    seccomp_keys = []
    if standard.version < SECCOMP_FIELD_SINCE:
        seccomp_keys = [
            f"container.seccomp.security.alpha.kubernetes.io/{c.get('name')}" for _, c in containers_of(pod)
        ]
        seccomp_keys.append("seccomp.security.alpha.kubernetes.io/pod")
    for key, value in pod.metadata.get("annotations", {}).items():
        is_confined = value in ("", "runtime/default", "docker/default") or value.startswith("localhost/")
        if not is_confined and (key.startswith(_APPARMOR_PREFIX) or key in seccomp_keys):
            path = (*pod.path, "metadata", "annotations", key)
            yield Forbidden(path, f"the profile {quoted(value)}", "Use `runtime/default`.")


def _security_context(context: Json, path: FieldPath, standard: Standard) -> Iterator[Forbidden]:
    if context.get("privileged"):
        yield Forbidden((*path, "privileged"), "a privileged container")
    if dig(context, "windowsOptions", "hostProcess"):
        yield Forbidden((*path, "windowsOptions", "hostProcess"), "a Windows host process")
    profiles = ["appArmorProfile", "seccompProfile"] if standard.version >= SECCOMP_FIELD_SINCE else ["appArmorProfile"]
    for field in profiles:
        if dig(context, field, "type") == "Unconfined":
            yield Forbidden((*path, field, "type"), f"an unconfined `{field}`", "Use `RuntimeDefault`.")
    options = context.get("seLinuxOptions", {})
    if not _is_allowed(options.get("type", ""), _SELINUX_TYPES, standard):
        yield Forbidden((*path, "seLinuxOptions", "type"), f"the SELinux type {quoted(options['type'])}")
    for field in ("user", "role"):
        if options.get(field):
            yield Forbidden((*path, "seLinuxOptions", field), f"an SELinux {field}")


def _container(container: Json, path: FieldPath, pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    for index, port in enumerate(container.get("ports", ())):
        if port.get("hostPort"):
            yield Forbidden((*path, "ports", index, "hostPort"), "a host port", "Use a Service instead.")
    if dig(container, "securityContext", "procMount") == "Unmasked" and standard.server >= _PROC_MOUNT_STORED_SINCE:
        is_excused = standard.level == "baseline" and standard.version >= USER_NAMESPACE_SINCE
        if not is_excused or pod.spec.get("hostUsers", True):
            yield Forbidden((*path, "securityContext", "procMount"), "an unmasked /proc")
    if standard.version >= _PROBE_HOST_SINCE:
        for handler, action in product(_HANDLERS, ("httpGet", "tcpSocket")):
            if dig(container, *handler, action, "host"):
                yield Forbidden((*path, *handler, action, "host"), "`host` in a probe or a hook")
