"""Whether a release serves an object's apiVersion and kind, and what to write instead."""

from __future__ import annotations

from k8slint.kube.apis.history import best_api_version, is_builtin_api, lifetimes
from k8slint.kube.apis.migration import migration
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.schemas.kinds import is_on_by_default
from k8slint.kube.versions import NEWEST
from k8slint.kube.wording import nearest, quoted

_PATH = ("apiVersion",)
_REFUSED = "so kubectl refuses this"
_SUCCESSORS = {
    "ComponentStatus": "Ask each component's own health endpoint.",
    "Endpoints": "Use an EndpointSlice (`discovery.k8s.io/v1`).",
    "PodSecurityPolicy": "Label the Namespace with `pod-security.kubernetes.io/enforce` instead.",
}
_DEPRECATED_SINCE = {"ComponentStatus": 19, "Endpoints": 33}


def judge_api(obj: KubeObject, version: int) -> Problem | None:
    """None if all is well, and for what may be a custom resource."""
    releases = lifetimes().get(obj.kind, {}).get(obj.api_version)
    if releases is None:
        return _unknown(obj, version)
    name = f"{obj.kind} in `{obj.api_version}`"
    if version in releases:
        return _served(obj, name, releases, version)
    if version < releases.start:
        other = best_api_version(obj.kind, version)
        cure = f"Use `{other}`, or set" if other else "If your cluster is newer, set"
        message = f"{name} needs Kubernetes 1.{releases.start}, so 1.{version} refuses this. {cure} --kube-version."
        return Problem("unavailable-api", _PATH, message)
    message = f"{name} was removed in Kubernetes 1.{releases.stop}, {_REFUSED}."
    return _replaced(Problem("removed-api", _PATH, message), obj, version)


def _served(obj: KubeObject, name: str, releases: range, version: int) -> Problem | None:
    if not is_on_by_default(obj.api_version):
        message = f"{name} is off by default, {_REFUSED} unless the cluster's owner has turned it on."
        problem = Problem("disabled-api", _PATH, message)
        has_stable = is_on_by_default(best_api_version(obj.kind, version) or obj.api_version)
        return _replaced(problem, obj, version) if has_stable else problem
    if releases.stop <= NEWEST:
        message = f"{name} is deprecated, and Kubernetes 1.{releases.stop} refuses it."
        return _replaced(Problem("deprecated-api", _PATH, message), obj, version)
    if version >= (since := _DEPRECATED_SINCE.get(obj.kind, NEWEST + 1)):
        message = f"{obj.kind} is deprecated since Kubernetes 1.{since}, and kubectl warns of it."
        return Problem("deprecated-api", ("kind",), f"{message} {_SUCCESSORS[obj.kind]}")
    return None


def _unknown(obj: KubeObject, version: int) -> Problem | None:
    is_builtin_group = is_builtin_api(obj.api_version)
    # A custom resource's group holds a dot. Other tools' files, such as those of kops, use groups that do not.
    if obj.kind in lifetimes() and (is_builtin_group or "." not in obj.group):
        message = f"Kubernetes has no {obj.kind} in {quoted(obj.api_version)}, {_REFUSED}."
        return _replaced(Problem("unknown-api", _PATH, message), obj, version)
    if not is_builtin_group or obj.kind.endswith("List"):
        return None
    message = f"Kubernetes has no kind {quoted(obj.kind)} in {quoted(obj.api_version)}, {_REFUSED}."
    meant = nearest(obj.kind, (kind for kind, names in lifetimes().items() if obj.api_version in names))
    if meant is None:
        return Problem("unknown-api", ("kind",), f"{message} A custom resource needs its own group in `apiVersion`.")
    return Problem("unknown-api", ("kind",), f"{message} Did you mean `{meant}`?", fix=set_value(("kind",), meant))


def _replaced(problem: Problem, obj: KubeObject, version: int) -> Problem:
    """The problem with its cure."""
    replacement = best_api_version(obj.kind, version)
    if replacement is None:
        return problem._replace(message=f"{problem.message} {_SUCCESSORS.get(obj.kind, '')}".rstrip())
    advice, fix = migration(obj, replacement, version)
    return problem._replace(message=f"{problem.message} Use `{replacement}`{advice}.", fix=fix)
