"""Security contexts, and the settings that a pod's system or namespaces rule out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import RELATIVE_PATH, patterned
from k8slint.kube.wording import quoted

_RULE = "invalid-security-context"
_HIGHEST_ID = 2**31 - 1
_PROFILE_TYPES = ("RuntimeDefault", "Localhost", "Unconfined")
_SYSCTL_PART = r"[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SYSCTL = patterned(
    "invalid-name", "sysctl", "Write one like `net.core.somaxconn`.", rf"(?:{_SYSCTL_PART}[./])*{_SYSCTL_PART}", 253
)
_NAMESPACED_SYSCTLS = {
    "hostNetwork": r"net[./].*",
    "hostIPC": r"kernel[./](?:sem|shm(?:all|max|mni|_rmid_forced)?|msg(?:max|mnb|mni)?)|fs[./]mqueue[./].*",
}


def check_pod_security(spec: Block, containers: Sequence[Block]) -> None:
    contexts = [container["securityContext"] for container in containers if "securityContext" in container]
    for context in contexts:
        _check_shared_fields(context)
        _check_privileges(context, spec)
    if pod_context := spec.optional("securityContext"):
        _check_shared_fields(pod_context)
        _check_pod_context(pod_context, spec)
        contexts.append(pod_context)
    if spec.get("hostPID"):
        spec.forbid_filled("shareProcessNamespace", when="with `hostPID`", cause=spec.see("hostPID", "set here"))
    if spec.get("hostUsers") is False and spec.version >= gates.USER_NAMESPACES:
        _check_user_namespace(spec, containers)
    if "os" in spec or any("windowsOptions" in context for context in contexts):
        from k8slint.kube.validation.windows import check_system

        check_system(spec, containers)


def _check_shared_fields(context: Block) -> None:
    context.between("runAsUser", 0, _HIGHEST_ID)
    context.between("runAsGroup", 0, _HIGHEST_ID)
    if seccomp := context.optional("seccompProfile"):
        _check_profile(seccomp)
        seccomp.matches("localhostProfile", RELATIVE_PATH)
    if app_armor := context.optional("appArmorProfile"):
        _check_profile(app_armor)
        name = app_armor.get("localhostProfile")
        if name is not None and (not name or name != name.strip()):
            fault = "The profile's name is empty or has white space around it"
            app_armor.refuse(_RULE, "localhostProfile", fault, "Write just the name.")


def _check_profile(profile: Block) -> None:
    profile.require_one_of("type", _PROFILE_TYPES)
    if profile.get("type") == "Localhost":
        if "localhostProfile" not in profile:
            profile.require("localhostProfile", when="with `type: Localhost`")
    elif profile.get("type") in _PROFILE_TYPES:
        profile.forbid("localhostProfile", when="unless `type` is `Localhost`")


def _check_privileges(context: Block, spec: Block) -> None:
    if context.get("allowPrivilegeEscalation") is False:
        key, cure = "allowPrivilegeEscalation", "Remove one of the two."
        if context.get("privileged"):
            fault = "A privileged container cannot forbid privilege escalation"
            context.refuse(_RULE, key, fault, cure, context.see("privileged", "privileged"))
        if "CAP_SYS_ADMIN" in context["capabilities"].get("add", ()):
            fault = "A container that adds `CAP_SYS_ADMIN` cannot forbid privilege escalation"
            context.refuse(_RULE, key, fault, cure, context.see(("capabilities", "add"), "the capability"))
    if "procMount" in context and spec.version >= gates.PROC_MOUNT:
        context.one_of("procMount", ("Default", "Unmasked"), strict=True)
        if context.get("procMount") == "Unmasked" and spec.get("hostUsers") is not False:
            fault = "`procMount: Unmasked` needs a user namespace"
            context.refuse(_RULE, "procMount", fault, "Set `hostUsers: false` on the pod.")


def _check_pod_context(context: Block, spec: Block) -> None:
    context.between("fsGroup", 0, _HIGHEST_ID)
    context.between("supplementalGroups", 0, _HIGHEST_ID)
    context.one_of("fsGroupChangePolicy", ("OnRootMismatch", "Always"), strict=True)
    if spec.version >= gates.SUPPLEMENTAL_GROUPS_POLICY:
        context.one_of("supplementalGroupsPolicy", ("Merge", "Strict"), strict=True)
    if spec.version >= gates.SELINUX_CHANGE_POLICY:
        policies = ("Recursive", "MountOption") if spec.version >= gates.SELINUX_MOUNT else ("Recursive",)
        context.one_of("seLinuxChangePolicy", policies, strict=True)
    sysctls = context.each("sysctls")
    check_unique(sysctls, "name", "sysctls")
    for sysctl in sysctls:
        sysctl.require_match("name", _SYSCTL)
        for shared, names in _NAMESPACED_SYSCTLS.items():
            if spec.get(shared) and re.fullmatch(names, sysctl.get("name", "")):
                fault = f"With `{shared}`, {quoted(sysctl.get('name'))} would change the node"
                sysctl.refuse(_RULE, "name", fault, "Remove one of the two.", spec.see(shared, "set here"))


def _check_user_namespace(spec: Block, containers: Sequence[Block]) -> None:
    when, cause = "with `hostUsers: false`", spec.see("hostUsers", "set here")
    spec.forbid_filled("hostNetwork", "hostPID", "hostIPC", when=when, cause=cause)
    if spec.version > gates.USER_NAMESPACES:
        for container in containers:
            container.forbid_filled("volumeDevices", when=when, cause=cause)
