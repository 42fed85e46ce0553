"""`os`, and the options that only Windows pods have."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import SUBDOMAIN, patterned

_RULE = "invalid-security-context"
_LINUX_ONLY = (
    *("allowPrivilegeEscalation", "appArmorProfile", "capabilities", "fsGroup", "fsGroupChangePolicy", "privileged"),
    *("procMount", "readOnlyRootFilesystem", "runAsGroup", "runAsUser", "seccompProfile", "seLinuxOptions"),
    "supplementalGroups",
)
_USER_NAME = patterned(
    "invalid-name",
    "Windows user name",
    "Write `user` or `DOMAIN\\user`.",
    r'(?:[^\\/:*?"<>|\x00-\x1f\x7f]{1,255}\\)?(?![. ]+$)[^\\"/:;|=,+*?<>@\[\]\x00-\x1f\x7f]{1,104}',
)


def check_system(spec: Block, containers: Sequence[Block]) -> None:
    contexts = [owner["securityContext"] for owner in (spec, *containers)]
    for context in contexts:
        options = context["windowsOptions"]
        options.matches("gmsaCredentialSpecName", SUBDOMAIN, strict=True)
        options.matches("runAsUserName", _USER_NAME, strict=True)
        if "gmsaCredentialSpec" in options:
            options.require("gmsaCredentialSpec")
    _check_host_process(spec, [context["windowsOptions"] for context in contexts])
    if "os" not in spec:
        return
    spec["os"].require_one_of("name", ("linux", "windows"))
    if spec["os"].get("name") == "linux":
        for context in contexts:
            context.forbid("windowsOptions", when="on a Linux pod", cause=spec.see("os", "the system"), rule=_RULE)
    elif spec["os"].get("name") == "windows":
        _check_nothing_of_linux(spec, contexts)


def _check_nothing_of_linux(spec: Block, contexts: Sequence[Block]) -> None:
    when, cause = "on a Windows pod", spec.see("os", "the system")
    spec.forbid_filled("hostPID", "hostIPC", when=when, cause=cause)
    spec.forbid("shareProcessNamespace", when=when, cause=cause)
    if spec.version >= gates.USER_NAMESPACES:
        spec.forbid("hostUsers", when=when, cause=cause)
    for context in contexts:
        context.forbid(*_LINUX_ONLY, when=when, cause=cause, rule=_RULE)
        context.forbid_filled("sysctls", when=when, cause=cause)
        if spec.version >= gates.SUPPLEMENTAL_GROUPS_POLICY:
            context.forbid("supplementalGroupsPolicy", when=when, cause=cause, rule=_RULE)
        if spec.version >= gates.SELINUX_CHANGE_POLICY:
            context.forbid("seLinuxChangePolicy", when=when, cause=cause, rule=_RULE)


def _check_host_process(spec: Block, all_options: Sequence[Block]) -> None:
    """`all_options` has the pod's options, and then each container's."""
    of_pod, *of_containers = all_options
    first = next((options for options in all_options if options.get("hostProcess")), None)
    if first is None:
        return
    default = of_pod.get("hostProcess")
    if default is False or not all(options.get("hostProcess", default) for options in of_containers):
        fault = "`hostProcess` is not the same for the pod and all its containers"
        first.refuse(_RULE, "hostProcess", fault, "Set it once, on the pod.")
    elif not spec.get("hostNetwork"):
        first.refuse(_RULE, "hostProcess", "`hostProcess` needs the host's network", "Set `hostNetwork: true`.")
