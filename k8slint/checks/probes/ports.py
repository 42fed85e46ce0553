"""Probes and hooks that name a port. A number works whether or not it is declared."""

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check
from k8slint.checks.pods import has_placeholder
from k8slint.kube.paths import dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.kube.workloads import Container, Workload

_OUTCOMES = {
    ("readinessProbe",): "the pod never becomes ready",
    ("startupProbe",): "the container never counts as started",
    ("livenessProbe",): "the probe never runs",
    ("lifecycle", "postStart"): "the hook fails and the container is killed",
    ("lifecycle", "preStop"): "the hook never runs",
}


@container_check("unknown-probe-port")
def probe_ports(container: Container, workload: Workload, _: Context) -> Iterator[Problem]:
    for handler, outcome in _OUTCOMES.items():
        if handler[0] not in container.spec:
            continue
        for action in ("httpGet", "tcpSocket"):
            port = dig(container.spec, *handler, action, "port")
            if (
                is_port_name(port)
                and is_verbatim(workload.obj)
                and workload.obj.is_readable((*container.path, "ports"))
            ):
                names = [declared.get("name", "") for declared in container.spec.get("ports", ())]
                if port not in names and not has_placeholder(*names):
                    yield Problem(
                        "unknown-probe-port",
                        (*container.path, *handler, action, "port"),
                        f"This container declares no port named {quoted(port)}, so {outcome}."
                        + (did_you_mean(port, names) or " Name one of its own `ports`, or give the number."),
                    )


def is_port_name(port: object) -> bool:
    """Other text, such as a quoted number, is refused by the API server and reported as that."""
    return isinstance(port, str) and len(port) <= 15 and port.islower() and port.replace("-", "").isalnum()
