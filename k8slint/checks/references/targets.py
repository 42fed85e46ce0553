"""What an autoscaler scales."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.absence import is_absent
from k8slint.checks.base import Context, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem
from k8slint.kube.scaling import HPA, KEDA
from k8slint.kube.wording import quoted

_BUILTIN_TARGETS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")


@object_check("missing-scale-target", kinds=(HPA, KEDA))
def scale_target(scaler: KubeObject, context: Context) -> Iterator[Problem]:
    """A custom kind may be made by an operator, under any name."""
    target = scaler.spec.get("scaleTargetRef")
    kind, name = dig(target, "kind") or "Deployment", dig(target, "name")
    is_builtin = kind in _BUILTIN_TARGETS and "." not in str(dig(target, "apiVersion"))
    if is_builtin and isinstance(name, str) and is_absent(kind, name, scaler, context.scope):
        yield Problem(
            "missing-scale-target",
            ("spec", "scaleTargetRef", "name"),
            f"The input has no {kind} {quoted(name)} in this namespace, so this scales nothing. "
            "Correct the kind or the name.",
        )
