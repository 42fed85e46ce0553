"""House rules and tidiness: what a team may ask of its manifests."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import WORKLOADS, Context, object_check, workload_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Edit, Fix, Problem
from k8slint.kube.wording import listed, quoted
from k8slint.kube.workloads import Workload


@object_check("default-namespace", kinds=(WORKLOADS, "Service"))
def namespace(obj: KubeObject, context: Context) -> Iterator[Problem]:
    """In a render, `default` is most often just what Helm assumes for a release."""
    is_rendered = context.scope.outer or obj.metadata.get("labels", {}).get("app.kubernetes.io/managed-by") == "Helm"
    if obj.metadata.get("namespace") == "default" and not is_rendered:
        message = "In the `default` namespace, this shares quotas, policies and Secrets with everything else there. "
        yield Problem("default-namespace", ("metadata", "namespace"), f"{message}Give it a namespace of its own.")


@object_check("required-label", "required-annotation", kinds=(WORKLOADS,))
def required_metadata(obj: KubeObject, context: Context) -> Iterator[Problem]:
    for rule, field in (("required-label", "labels"), ("required-annotation", "annotations")):
        required = context.options.get(rule, {}).get("keys", ())
        if missing := [quoted(key) for key in required if not obj.metadata.get(field, {}).get(key)]:
            yield Problem(rule, ("metadata", field), f"The config requires {listed(missing)} among the {field}.")


@workload_check("deprecated-service-account-field")
def service_account_field(workload: Workload, _: Context) -> Iterator[Problem]:
    spec, path = workload.pod.spec, (*workload.pod.spec_path, "serviceAccount")
    if "serviceAccount" not in spec:
        return
    if spec.get("serviceAccountName"):
        message = "`serviceAccount` is deprecated, and is ignored because `serviceAccountName` is set. Remove it."
        fix = Fix("Remove serviceAccount", (Edit("remove", path),))
    else:
        message = "`serviceAccount` is deprecated. Use `serviceAccountName`."
        fix = Fix("Rename to serviceAccountName", (Edit("rename", path, "serviceAccountName"),))
    yield Problem("deprecated-service-account-field", path, message, fix=fix, on_key=True)
