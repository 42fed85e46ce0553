"""The PodSecurity plug-in: the standard that a Namespace enforces, and how a pod breaks it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from k8slint.hints import NamedTuple
from k8slint.kube.admission.pods import subject
from k8slint.kube.labels import POD_SECURITY
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.versions import SAFE_SYSCTLS
from k8slint.kube.wording import listed, quoted

_DEFAULT_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
)

# Each with the first version of the standard that allows it.
_SELINUX_TYPES = {"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SECCOMP_FIELD_SINCE = 19
_PROC_MOUNT_STORED_SINCE = 33
_PROBE_HOST_SINCE = 34
_USER_NAMESPACE_SINCE = 35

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


def _baseline_violations(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    """All but volumes and capabilities, which the restricted level judges by its own lists."""
    for field in ("hostNetwork", "hostPID", "hostIPC"):
        if pod.spec.get(field):
            yield Forbidden((*pod.spec_path, field), f"`{field}: true`")
    for index, sysctl in enumerate(dig(pod.spec, "securityContext", "sysctls") or ()):
        if not _is_allowed(sysctl.get("name", ""), SAFE_SYSCTLS, standard):
            path = (*pod.spec_path, "securityContext", "sysctls", index, "name")
            yield Forbidden(path, f"the sysctl {quoted(sysctl.get('name', ''))}")
    yield from _annotations(pod, standard)
    for path, context in _security_contexts(pod):
        yield from _security_context(context, path, standard)
    for path, container in _containers_of(pod):
        yield from _container(container, path, pod, standard)


def _containers_of(pod: PodTemplate) -> Iterator[tuple[FieldPath, Json]]:
    for field in ("initContainers", "containers"):
        for index, container in enumerate(pod.spec.get(field, ())):
            yield (*pod.spec_path, field, index), container


def _security_contexts(pod: PodTemplate) -> Iterator[tuple[FieldPath, Json]]:
    """The pod's, then each container's."""
    for path, owner in ((pod.spec_path, pod.spec), *_containers_of(pod)):
        yield (*path, "securityContext"), owner.get("securityContext", {})


def _is_allowed(value: str, allowed: dict[str, int], standard: Standard) -> bool:
    return value in allowed and allowed[value] <= standard.version


def _annotations(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    seccomp_keys = []
    if standard.version < _SECCOMP_FIELD_SINCE:
        seccomp_keys = [
            f"container.seccomp.security.alpha.kubernetes.io/{c.get('name')}" for _, c in _containers_of(pod)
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
    profiles = ["appArmorProfile"]
    if standard.version >= _SECCOMP_FIELD_SINCE:
        profiles.append("seccompProfile")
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
        is_excused = standard.level == "baseline" and standard.version >= _USER_NAMESPACE_SINCE
        if not is_excused or pod.spec.get("hostUsers", True):
            yield Forbidden((*path, "securityContext", "procMount"), "an unmasked /proc")
    if standard.version >= _PROBE_HOST_SINCE:
        for handler, action in product(_HANDLERS, ("httpGet", "tcpSocket")):
            if dig(container, *handler, action, "host"):
                yield Forbidden((*path, *handler, action, "host"), "`host` in a probe or a hook")


_VOLUME_TYPES = "configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret"

_ESCALATION_SINCE = 8
_CAPABILITIES_SINCE = 22
_RUN_AS_USER_SINCE = 23
_WINDOWS_EXCUSED_SINCE = 25


def _restricted_violations(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    """What is written and must not be."""
    for path, context in _security_contexts(pod):
        if context.get("allowPrivilegeEscalation") and _applies(_ESCALATION_SINCE, pod, standard):
            yield Forbidden((*path, "allowPrivilegeEscalation"), "privilege escalation", "Set it to false.")
        if _may_be_root(pod, standard):
            continue
        if context.get("runAsNonRoot") is False:
            yield Forbidden((*path, "runAsNonRoot"), "`runAsNonRoot: false`", "Set it to true.")
        if context.get("runAsUser") == 0 and standard.version >= _RUN_AS_USER_SINCE:
            yield Forbidden((*path, "runAsUser"), "running as user 0", "Choose another.")


def _missing_settings(pod: PodTemplate, standard: Standard) -> Iterator[tuple[FieldPath, dict[str, Edit]]]:
    """For each container's securityContext that lacks something: each setting as text, and the edit that adds it."""
    for container_path, container in _containers_of(pod):
        path = (*container_path, "securityContext")
        if missing := dict(_missing(container.get("securityContext", {}), path, pod, standard)):
            yield path, missing


def _missing(context: Json, path: FieldPath, pod: PodTemplate, standard: Standard) -> Iterator[tuple[str, Edit]]:
    inherited = pod.spec.get("securityContext", {}) | context
    if "allowPrivilegeEscalation" not in context and _applies(_ESCALATION_SINCE, pod, standard):
        yield "allowPrivilegeEscalation: false", Edit("set", (*path, "allowPrivilegeEscalation"), False)
    if "ALL" not in (dig(context, "capabilities", "drop") or ()) and _applies(_CAPABILITIES_SINCE, pod, standard):
        yield "capabilities.drop: [ALL]", Edit("set", (*path, "capabilities", "drop"), ["ALL"])
    if "runAsNonRoot" not in inherited and not _may_be_root(pod, standard):
        yield "runAsNonRoot: true", Edit("set", (*path, "runAsNonRoot"), True)
    if "seccompProfile" not in inherited and _applies(_SECCOMP_FIELD_SINCE, pod, standard):
        yield "seccompProfile.type: RuntimeDefault", Edit("set", (*path, "seccompProfile", "type"), "RuntimeDefault")


def _applies(since: int, pod: PodTemplate, standard: Standard) -> bool:
    """For a control of Linux settings."""
    is_excused = dig(pod.spec, "os", "name") == "windows" and standard.version >= _WINDOWS_EXCUSED_SINCE
    return standard.version >= since and not is_excused


def _may_be_root(pod: PodTemplate, standard: Standard) -> bool:
    """Root in a user namespace is not root on the node."""
    return pod.spec.get("hostUsers") is False and standard.version >= _USER_NAMESPACE_SINCE


def enforced_standard(namespace: KubeObject, server: int) -> Standard | None:
    """None for `privileged`, and for labels that get the Namespace itself refused."""
    labels = namespace.metadata.get("labels", {})
    pin = labels.get(f"{POD_SECURITY}-version", "latest")
    form = re.fullmatch(r"latest|v1\.(0|[1-9][0-9]{0,8})", pin)
    if labels.get(POD_SECURITY) not in ("baseline", "restricted") or not form:
        return None
    return Standard(labels[POD_SECURITY], min(int(form[1] or server), server), server)


def violations(obj: KubeObject, pod: PodTemplate, standard: Standard, namespace: KubeObject) -> Iterator[Problem]:
    start = f"{namespace} enforces the {standard.level} Pod Security Standard, which"
    related = (SeeAlso(("metadata", "labels", POD_SECURITY), "the label", namespace),)
    is_restricted = standard.level == "restricted"
    for path, what, cure in (
        *_baseline_violations(pod, standard),
        *_volumes(obj, pod, standard),
        *_added_capabilities(pod, standard),
        *(_restricted_violations(pod, standard) if is_restricted else ()),
    ):
        message = f"{start} forbids {what}, so it refuses {subject(obj)}. {cure}"
        yield Problem("pod-security-violation", path, message, related)
    if is_restricted and obj.is_readable((*pod.spec_path, "securityContext")):
        for path, missing in _missing_settings(pod, standard):
            settings = listed(map(quoted, missing))
            message = f"{start} requires {settings} in this container's securityContext, so it refuses {subject(obj)}."
            fix = Fix(f"Set {listed(missing)}", tuple(missing.values()))
            yield Problem("pod-security-violation", path, message, related, fix, on_key=True)


def _volumes(obj: KubeObject, pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    # A StatefulSet's claim takes the place of a volume with its name.
    claims = obj.spec.get("volumeClaimTemplates")
    replaced = [dig(claim, "metadata", "name") for claim in claims] if isinstance(claims, list) else []
    for index, volume in enumerate(pod.spec.get("volumes", ())):
        if volume.get("name") in replaced:
            continue
        for source in volume:
            is_allowed = source == "name" or source in _VOLUME_TYPES.split()
            if source == "hostPath" or (standard.level == "restricted" and not is_allowed):
                path = (*pod.spec_path, "volumes", index, source)
                yield Forbidden(path, f"`{source}` volumes", "Use a PersistentVolumeClaim instead.")


def _added_capabilities(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    is_strict = standard.level == "restricted" and standard.version >= _CAPABILITIES_SINCE
    allowed = ["NET_BIND_SERVICE"] if is_strict else _DEFAULT_CAPABILITIES.split()
    for path, container in _containers_of(pod):
        for index, name in enumerate(dig(container, "securityContext", "capabilities", "add") or ()):
            if name not in allowed:
                plain = name.upper().removeprefix("CAP_")
                yield Forbidden(
                    (*path, "securityContext", "capabilities", "add", index),
                    f"adding the capability {quoted(name)}",
                    f"Write `{plain}`." if plain in allowed else "Remove it.",
                )
