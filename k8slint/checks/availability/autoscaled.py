"""A replica count that two owners fight over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from k8slint.checks.base import WORKLOADS, Context, object_check
from k8slint.checks.neighbours import deployed_together
from k8slint.kube.gitops import APPLICATION
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Edit, Fix, Problem, SeeAlso
from k8slint.kube.scaling import HPA, KEDA, autoscaler_of

_RESPECT = "RespectIgnoreDifferences=true"


@object_check("replicas-with-autoscaler", kinds=(WORKLOADS,), needs=(HPA, KEDA))
def fixed_replicas(obj: KubeObject, context: Context) -> Iterator[Problem]:
    replicas = obj.spec.get("replicas")
    scaler = autoscaler_of(obj, context.scope) if replicas else None
    if not scaler or scaler.minimum == scaler.maximum == replicas:
        return
    if not deployed_together(obj, scaler.obj, context.scope):
        return
    path, deployer = ("spec", "replicas"), context.installer.deployer
    cure = "Remove `replicas`."
    if deployer and deployer.key == APPLICATION and _ignores_replicas(deployer, obj):
        if _RESPECT in str(dig(deployer.spec, "syncPolicy", "syncOptions")):
            return
        cure = (
            f"`ignoreDifferences` in {deployer} only hides the difference. "
            f"Add the sync option `{_RESPECT}`, or remove `replicas`."
        )
    yield Problem(
        "replicas-with-autoscaler",
        path,
        f"Each apply sets the replicas back to {replicas}, even when {scaler.obj} has raised them "
        f"(up to {scaler.maximum}). {cure}",
        related=(SeeAlso(("spec", "scaleTargetRef"), "the autoscaler", scaler.obj),),
        fix=Fix("Remove replicas", (Edit("remove", path),)),
        on_key=True,
    )


def _ignores_replicas(application: KubeObject, obj: KubeObject) -> bool:
    entries = application.spec.get("ignoreDifferences")
    for entry in entries if isinstance(entries, list) else ():
        fields = str([dig(entry, "jsonPointers"), dig(entry, "jqPathExpressions")])
        if (
            fnmatchcase(obj.group, str(dig(entry, "group") or ""))
            and fnmatchcase(obj.kind, str(dig(entry, "kind")))
            and dig(entry, "name") in (None, "", obj.name)
            and dig(entry, "namespace") in (None, "", obj.namespace)
            and (re.search(r"spec[/.]replicas", fields) or dig(entry, "managedFieldsManagers"))
        ):
            return True
    return False
