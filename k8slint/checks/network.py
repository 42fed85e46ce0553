"""Ports and routes that are open wider than they need to be."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.absence import is_all_seen
from k8slint.checks.base import Context, object_check, workload_check
from k8slint.checks.coverage import has_network_policy
from k8slint.checks.pods import declared_ports
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Workload

_SSH_PORT = 22
_FIRST_UNPRIVILEGED_PORT = 1024
# Words in the annotations by which a load balancer or an ingress controller gets its certificate.
_TLS_ELSEWHERE = (
    "certificate",
    "pre-shared-cert",
    "ssl-cert",
    "ssl-passthrough",
    "ssl-redirect",
    "router.tls",
    "termination",
)


@workload_check("host-port")
def host_ports(workload: Workload, _: Context) -> Iterator[Problem]:
    """On the host network every port is a host port, and that has its own finding."""
    for path, port in declared_ports(workload):
        if port.get("hostPort") and not workload.pod.spec.get("hostNetwork"):
            yield Problem(
                "host-port",
                (*path, "hostPort"),
                f"Port {port['hostPort']} is open on the node's address, and only one such pod fits on a node. "
                "Use a Service.",
            )


@workload_check("ssh-port", "privileged-port")
def low_ports(workload: Workload, context: Context) -> Iterator[Problem]:
    for path, port in declared_ports(workload):
        number = port.get("containerPort", 0)
        if number == _SSH_PORT and port.get("protocol", "TCP") == "TCP" and "ssh-port" in context.options:
            message = "SSH access to a pod bypasses RBAC and the audit log. Use `kubectl exec`."
            yield Problem("ssh-port", (*path, "containerPort"), message)
        elif 0 < number < _FIRST_UNPRIVILEGED_PORT:
            yield Problem(
                "privileged-port",
                (*path, "containerPort"),
                f"On some runtimes, only root or NET_BIND_SERVICE can listen on port {number}. "
                f"Listen on {_FIRST_UNPRIVILEGED_PORT} or above, and let the Service map it.",
            )


@object_check("exposed-service", kinds=("Service",))
def service_type(service: KubeObject, context: Context) -> Iterator[Problem]:
    kind = service.spec.get("type")
    if kind in context.options["exposed-service"]["types"]:
        outcome = "opens a port on every node" if kind == "NodePort" else "can be reached from outside the cluster"
        message = f"A {kind} Service {outcome}. Use ClusterIP behind an Ingress or a Gateway."
        yield Problem("exposed-service", ("spec", "type"), message)


@object_check("ingress-without-tls", kinds=("Ingress",))
def ingress_tls(ingress: KubeObject, _: Context) -> Iterator[Problem]:
    annotations = ingress.metadata.get("annotations", ())
    if not ingress.spec.get("tls") and not any(word in key for key in annotations for word in _TLS_ELSEWHERE):
        message = "This Ingress has no certificate, so its traffic crosses the network in plain text. Add `tls`."
        yield Problem("ingress-without-tls", ("spec", "tls"), message)


@workload_check("missing-network-policy")
def isolation(workload: Workload, context: Context) -> Iterator[Problem]:
    scope = context.scope
    if not is_all_seen(workload.obj, scope) or not is_verbatim(workload.obj) or dig(workload.pod.spec, "hostNetwork"):
        return
    if not has_network_policy(workload, scope) and not scope.derived(_has_plugin_policies):
        message = "No NetworkPolicy selects these pods, so every pod in the cluster can reach them. Add one."
        yield Problem("missing-network-policy", ("metadata", "name"), message)


def _has_plugin_policies(scope: Scope) -> bool:
    """Cilium, Calico and Antrea have policy kinds of their own, whose selectors are not modelled."""
    has_own = any(not obj.is_builtin and obj.kind.endswith("NetworkPolicy") for obj in scope.objects)
    return has_own or bool(scope.outer and scope.outer.derived(_has_plugin_policies))
