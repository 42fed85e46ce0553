"""Whether the cluster serves each object's apiVersion and kind."""

from collections.abc import Iterator

from k8slint.checks.base import Context, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem

_DEPRECATED_KINDS = ("ComponentStatus", "Endpoints")


@object_check("deprecated-api", "disabled-api", "removed-api", "unavailable-api", "unknown-api")
def api_version(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if obj.is_served and obj.api_version.endswith(("v1", "v2")) and obj.kind not in _DEPRECATED_KINDS:
        return
    from k8slint.kube.apis.availability import judge_api
    from k8slint.kube.custom.definitions import definitions_of, judge_version

    if definitions := definitions_of(obj, context.scope):
        problem = judge_version(obj, definitions)
    else:
        problem = judge_api(obj, context.version)
    if problem:
        yield problem
