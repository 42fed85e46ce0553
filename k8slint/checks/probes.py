"""How the kubelet learns that a container is ready or stuck."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check, workload_check
from k8slint.checks.pods import has_placeholder, is_long_running
from k8slint.kube.paths import Json, dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, SeeAlso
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


_ACTIONS = ("exec", "httpGet", "tcpSocket", "grpc")


@workload_check("missing-readiness-probe")
def readiness(workload: Workload, context: Context) -> Iterator[Problem]:
    """One probe is enough: a pod is ready only when all its containers are."""
    from k8slint.checks.coverage import is_behind_service

    apps = [container for container in workload.containers if container.role == "app"]
    if not apps or not is_long_running(workload) or not is_verbatim(workload.obj):
        return
    if any("readinessProbe" in container.spec for container in workload.containers):
        return
    serving = [container for container in apps if container.spec.get("ports")]
    if is_behind_service(workload, context.scope) or (serving and not context.scope.is_complete(workload.obj)):
        yield Problem(
            "missing-readiness-probe",
            (*(serving or apps)[0].path, "readinessProbe"),
            "With no readiness probe, the pod gets traffic as soon as it starts, and a rollout goes on even if "
            "the new pods cannot serve. Add a `readinessProbe`.",
        )


@container_check("missing-liveness-probe")
def liveness(container: Container, workload: Workload, _: Context) -> Iterator[Problem]:
    runs_on = container.role != "init" and is_long_running(workload)
    if runs_on and "livenessProbe" not in container.spec and is_verbatim(workload.obj):
        message = "With no liveness probe, the container is not restarted if it hangs. Add a `livenessProbe`."
        yield Problem("missing-liveness-probe", (*container.path, "livenessProbe"), message)


@container_check("identical-probes")
def identical(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    live, ready = container.spec.get("livenessProbe"), container.spec.get("readinessProbe")
    if not live or not ready or any(live.get(action) != ready.get(action) for action in _ACTIONS):
        return
    if _patience(live) <= _patience(ready):
        yield Problem(
            "identical-probes",
            (*container.path, "livenessProbe"),
            f"This probe restarts the container after {_patience(live)}s of failures. The readiness probe makes "
            f"the same check and stops its traffic only after {_patience(ready)}s, so a busy container has no time "
            "to recover. Raise `failureThreshold`, or use a lighter check here.",
            related=(SeeAlso((*container.path, "readinessProbe"), "the readiness probe"),),
            on_key=True,
        )


def _patience(probe: Json) -> int:
    """Seconds of failure before the probe acts."""
    seconds: int = (probe.get("periodSeconds") or 10) * (probe.get("failureThreshold") or 3)
    return seconds
