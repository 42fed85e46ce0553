"""The identity that a pod carries."""

from collections.abc import Iterator

from k8slint.checks.access.admin import BINDINGS
from k8slint.checks.base import Context, workload_check
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.scope import Scope
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Workload

_AUTOMOUNT = "automountServiceAccountToken"


@workload_check("default-service-account", "unused-token")
def account(workload: Workload, context: Context) -> Iterator[Problem]:
    obj, spec, scope = workload.obj, workload.pod.spec, context.scope
    name = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    accounts = scope.find("ServiceAccount", name, obj)
    choice = spec.get(_AUTOMOUNT, accounts[0].data.get(_AUTOMOUNT) if accounts else None)
    if choice is False or not is_verbatim(workload.obj):
        return
    is_known = scope.is_complete(obj) and (accounts or name == "default")
    if name == "default" and "default-service-account" in context.options:
        yield Problem(
            "default-service-account",
            (*workload.pod.spec_path, "serviceAccountName"),
            "The pod has the token of `default`, and so every right that any other pod here needs from that account. "
            f"Give it its own, or set `{_AUTOMOUNT}: false`.",
        )
    elif choice is None and is_known and name not in scope.derived(_bound_accounts):
        path = (*workload.pod.spec_path, _AUTOMOUNT)
        message = f"No binding in the input gives {quoted(name)} a role, so its token serves only an intruder. "
        yield Problem("unused-token", path, f"{message}Set `{_AUTOMOUNT}: false`.", fix=set_value(path, False))


def _bound_accounts(scope: Scope) -> set[str]:
    subjects = (subject for key in BINDINGS for obj in scope.of_kind(key) for subject in obj.data.get("subjects", ()))
    return {subject.get("name", "") for subject in subjects if subject.get("kind") == "ServiceAccount"}
