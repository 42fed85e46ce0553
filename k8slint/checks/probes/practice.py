"""Probes that are missing, or that defeat their purpose."""

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check, workload_check
from k8slint.checks.coverage import is_behind_service
from k8slint.checks.pods import is_long_running
from k8slint.kube.paths import Json
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.workloads import Container, Workload

_ACTIONS = ("exec", "httpGet", "tcpSocket", "grpc")


@workload_check("missing-readiness-probe")
def readiness(workload: Workload, context: Context) -> Iterator[Problem]:
    """One probe is enough: a pod is ready only when all its containers are."""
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
            f"This restarts the container after {_patience(live)}s of failures. The readiness probe makes the same "
            f"check and stops its traffic only after {_patience(ready)}s, so a busy container has no time to recover. "
            "Raise `failureThreshold`, or check less here.",
            related=(SeeAlso((*container.path, "readinessProbe"), "the readiness probe"),),
            on_key=True,
        )


def _patience(probe: Json) -> int:
    """Seconds of failure before the probe acts."""
    seconds: int = (probe.get("periodSeconds") or 10) * (probe.get("failureThreshold") or 3)
    return seconds
