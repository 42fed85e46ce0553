"""Security contexts that hand over the node, or under which a pod does not start."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check, workload_check
from k8slint.checks.pods import is_windows, security_setting
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.versions import SAFE_SYSCTLS
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Container, Workload

_DANGERS = {
    "ALL": "do all that root can do on the node",
    "SYS_ADMIN": "mount file systems, which is a known way to escape to the node",
    "SYS_MODULE": "load code into the node's kernel",
    "SYS_RAWIO": "read and write the node's devices directly",
}
# Confined to the pod, unless it shares this namespace with the node.
_DANGERS_ON_HOST = {
    "NET_ADMIN": ("hostNetwork", "change the node's routes and firewall"),
    "SYS_PTRACE": ("hostPID", "take over any process on the node"),
}


def is_privileged(container: Container) -> bool:
    return bool(dig(container.spec, "securityContext", "privileged"))


def capabilities(container: Container, side: str) -> list[str]:
    """Those under `add` or `drop`, as runtimes read them: in any case, and with or without `CAP_`."""
    names = dig(container.spec, "securityContext", "capabilities", side) or ()
    return [name.upper().removeprefix("CAP_") for name in names]


@container_check("privileged-container")
def privileged(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    if is_privileged(container):
        yield Problem(
            "privileged-container",
            (*container.path, "securityContext", "privileged"),
            "Whoever breaks into a privileged container is root on the node. "
            "Remove `privileged`, and add just the capabilities that it needs.",
        )


@workload_check("privileged-container")
def host_process(workload: Workload, _: Context) -> Iterator[Problem]:
    """All containers of a pod must agree on this, so it is one fact."""
    for container in workload.containers:
        setting = security_setting(container, workload, "windowsOptions", "hostProcess")
        if setting.value:
            message = "A host process runs on the Windows node itself, with no isolation. Use it only for node agents."
            yield Problem("privileged-container", setting.path, message)
            return


@container_check("dangerous-capability")
def added_capabilities(container: Container, workload: Workload, _: Context) -> Iterator[Problem]:
    for index, name in enumerate(capabilities(container, "add")):
        namespace, danger = _DANGERS_ON_HOST.get(name, (None, _DANGERS.get(name)))
        if danger and (namespace is None or workload.pod.spec.get(namespace)) and not is_privileged(container):
            yield Problem(
                "dangerous-capability",
                (*container.path, "securityContext", "capabilities", "add", index),
                f"With {name}{f' and `{namespace}`' if namespace else ''}, the container can {danger}. "
                "Remove it, or add a narrower capability.",
            )


@workload_check("root-user-conflict")
def root_user(workload: Workload, _: Context) -> Iterator[Problem]:
    reported = set()
    for container in workload.containers:
        user = security_setting(container, workload, "runAsUser")
        if user.value != 0 or user.path in reported or is_windows(workload):
            continue
        non_root = security_setting(container, workload, "runAsNonRoot")
        own = ((*container.path, "securityContext", field) for field in ("runAsUser", "runAsNonRoot"))
        if non_root.value and all(map(workload.obj.is_readable, own)):
            reported.add(user.path)
            yield Problem(
                "root-user-conflict",
                user.path,
                f"User 0 is root and `runAsNonRoot` is true, so the kubelet never starts {quoted(container.name)}. "
                "Use another user, or set `runAsNonRoot: false` on the container.",
                related=(SeeAlso(non_root.path, "runAsNonRoot"),),
            )


@workload_check("unsafe-sysctl")
def sysctls(workload: Workload, context: Context) -> Iterator[Problem]:
    allowed = context.options["unsafe-sysctl"]["allowed"]
    for index, sysctl in enumerate(dig(workload.pod.spec, "securityContext", "sysctls") or ()):
        from fnmatch import fnmatchcase

        name = sysctl.get("name", "").replace("/", ".")
        is_safe = name in SAFE_SYSCTLS and SAFE_SYSCTLS[name] <= context.version
        if name and not is_safe and not any(fnmatchcase(name, pattern) for pattern in allowed):
            yield Problem(
                "unsafe-sysctl",
                (*workload.pod.spec_path, "securityContext", "sysctls", index, "name"),
                f"The kubelet rejects the pod with SysctlForbidden, unless it is set up to allow {quoted(name)}. "
                "Remove it, or list it under this rule's `allowed` option.",
            )
