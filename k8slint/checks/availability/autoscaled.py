"""A replica count that two owners fight over."""

from collections.abc import Iterator

from k8slint.checks.base import WORKLOADS, Context, object_check
from k8slint.checks.neighbours import deployed_together
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.scaling import autoscaler_of


@object_check("replicas-with-autoscaler", kinds=(WORKLOADS,))
def fixed_replicas(obj: KubeObject, context: Context) -> Iterator[Problem]:
    replicas = obj.spec.get("replicas")
    scaler = autoscaler_of(obj, context.scope) if replicas else None
    if (
        scaler
        and not scaler.minimum == scaler.maximum == replicas
        and deployed_together(obj, scaler.obj, context.scope)
    ):
        path = ("spec", "replicas")
        yield Problem(
            "replicas-with-autoscaler",
            path,
            f"Each apply sets the replicas back to {replicas}, even when {scaler.obj} has raised them "
            f"(up to {scaler.maximum}). Remove `replicas`.",
            related=(SeeAlso(("spec", "scaleTargetRef"), "the autoscaler", scaler.obj),),
            fix=Fix("Remove replicas", (Edit("remove", path),)),
        )
