"""Credentials written into objects that are not Secrets."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.secrets import credential_in
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Container, Workload


@container_check("secret-in-env-value")
def environment(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    for index, variable in enumerate(container.spec.get("env", ())):
        name = variable.get("name", "")
        if what := credential_in(name, variable.get("value", "")):
            yield Problem(
                "secret-in-env-value",
                (*container.path, "env", index, "value"),
                f"{quoted(name)} holds {what} in plain text, for anyone who can read this file or the pod. "
                "Move it to a Secret, and use `valueFrom.secretKeyRef`.",
            )


@object_check("secret-in-config-map", kinds=("ConfigMap",))
def config_map(obj: KubeObject, _: Context) -> Iterator[Problem]:
    for key, value in obj.data.get("data", {}).items():
        if what := credential_in(key, value):
            message = (
                f"{quoted(key)} holds {what} in plain text, for anyone who can read ConfigMaps. Move it to a Secret."
            )
            yield Problem("secret-in-config-map", ("data", key), message)
