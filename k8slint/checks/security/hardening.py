"""The settings that confine a container, where they are left open."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check, workload_check
from k8slint.checks.pods import is_windows, security_setting
from k8slint.checks.security.privileges import capabilities, is_privileged
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Edit, Fix, Problem, set_value
from k8slint.kube.workloads import Container, Workload


def _can_be_hardened(container: Container, workload: Workload, context: Context) -> bool:
    """The API server refuses most of these settings in a Windows pod, and a privileged container is past them."""
    has_graver_finding = is_privileged(container) and context.is_selected("privileged-container")
    return is_verbatim(workload.obj) and not is_windows(workload) and not has_graver_finding


@container_check("privilege-escalation")
def escalation(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    allowed, path = security_setting(container, workload, "allowPrivilegeEscalation")
    # These two always escalate, and the API server refuses a pod that claims otherwise.
    is_forced = is_privileged(container) or "SYS_ADMIN" in capabilities(container, "add")
    if allowed is not False and _can_be_hardened(container, workload, context):
        message = "A process can gain privileges through a setuid program. Set `allowPrivilegeEscalation: false`."
        yield Problem("privilege-escalation", path, message, fix=None if is_forced else set_value(path, False))


@container_check("may-run-as-root")
def root(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    user = security_setting(container, workload, "runAsUser")
    if user.value or security_setting(container, workload, "runAsNonRoot").value:
        return
    if not _can_be_hardened(container, workload, context) or not workload.obj.is_readable(user.path):
        return
    if user.value == 0:
        yield Problem("may-run-as-root", user.path, "User 0 is root, here and on the node. Use another user.")
    elif workload.pod.spec.get("hostUsers") is not False:
        path = (*container.path, "securityContext", "runAsNonRoot")
        message = "The container runs as root unless its image names another user. Set `runAsNonRoot: true`."
        yield Problem("may-run-as-root", path, message, fix=set_value(path, True))


@workload_check("low-user-id")
def user_ids(workload: Workload, context: Context) -> Iterator[Problem]:
    minimum = context.options["low-user-id"]["minimum"]
    if workload.pod.spec.get("hostUsers") is False:
        return
    for field, noun in (("runAsUser", "user"), ("runAsGroup", "group")):
        for number, path in dict.fromkeys(security_setting(one, workload, field) for one in workload.containers):
            if number and 0 < number < minimum:
                message = f"The node may also have a {noun} {number}. A process that escapes could use its files. "
                yield Problem("low-user-id", path, f"{message}Use an id of {minimum:g} or more.")


@container_check("writable-root-filesystem")
def root_filesystem(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    read_only, path = security_setting(container, workload, "readOnlyRootFilesystem")
    if not read_only and _can_be_hardened(container, workload, context):
        yield Problem(
            "writable-root-filesystem",
            path,
            "The root file system is writable, so an intruder can replace the container's programs. "
            "Set `readOnlyRootFilesystem: true`, and mount an `emptyDir` where it writes.",
            fix=set_value(path, True),
        )


@container_check("capabilities-not-dropped")
def default_capabilities(container: Container, workload: Workload, context: Context) -> Iterator[Problem]:
    if "ALL" not in capabilities(container, "drop") and _can_be_hardened(container, workload, context):
        path = (*container.path, "securityContext", "capabilities", "drop")
        yield Problem(
            "capabilities-not-dropped",
            path,
            "The container keeps capabilities that the runtime grants by default. "
            "Set `capabilities.drop: [ALL]`, and add back what it needs.",
            fix=Fix("Drop all capabilities", (Edit("set", path, ["ALL"]),)),
        )


@workload_check("missing-seccomp-profile")
def seccomp(workload: Workload, context: Context) -> Iterator[Problem]:
    """One finding for the pod, since one line there covers all its containers."""
    pod_path = (*workload.pod.spec_path, "securityContext", "seccompProfile", "type")
    unconfined: dict[FieldPath, None] = {}
    for container in workload.containers:
        profile, path = security_setting(container, workload, "seccompProfile", "type")
        if profile in (None, "Unconfined") and _can_be_hardened(container, workload, context):
            unconfined[path if profile else pod_path] = None
    for path in unconfined:
        message = "With no seccomp profile, any system call is allowed. Set `seccompProfile.type: RuntimeDefault`."
        fix = Fix("Use the runtime's seccomp profile", (Edit("set", path, "RuntimeDefault"),))
        yield Problem("missing-seccomp-profile", path, message, fix=fix)


@container_check("unmasked-proc")
def proc_mount(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    if dig(container.spec, "securityContext", "procMount") == "Unmasked":
        path = (*container.path, "securityContext", "procMount")
        message = "The container sees the parts of /proc that expose the node's kernel. Use `procMount: Default`."
        yield Problem("unmasked-proc", path, message, fix=set_value(path, "Default"))


@workload_check("host-network", "host-pid", "host-ipc")
def host_namespaces(workload: Workload, _: Context) -> Iterator[Problem]:
    for rule, field, outcome in (
        ("host-network", "hostNetwork", "can reach every port on the node, and NetworkPolicies do not apply to it"),
        ("host-pid", "hostPID", "sees every process on the node, with its command line"),
        ("host-ipc", "hostIPC", "can use the shared memory of the node's processes"),
    ):
        if workload.pod.spec.get(field):
            message = f"The pod {outcome}. Remove `{field}`, unless this is a node agent."
            yield Problem(rule, (*workload.pod.spec_path, field), message)


@container_check("secret-read-into-env")
def secret_variables(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    for field, source in (("env", ("valueFrom", "secretKeyRef")), ("envFrom", ("secretRef",))):
        for index, item in enumerate(container.spec.get(field, ())):
            if dig(item, *source):
                yield Problem(
                    "secret-read-into-env",
                    (*container.path, field, index, *source),
                    "Environment variables leak into child processes and crash reports, and keep the old value when "
                    "the Secret changes. Mount the Secret as a file.",
                    on_key=True,
                )
