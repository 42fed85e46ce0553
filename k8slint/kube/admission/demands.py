"""A quota on CPU or memory makes every container state it."""

from collections.abc import Iterator, Sequence

from k8slint.kube.admission.pods import subject
from k8slint.kube.admission.quota import matches_pod
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope
from k8slint.kube.wording import listed, named
from k8slint.kube.workloads import QOS_RESOURCES, Workload

_DEMANDS = {
    **{name: ("requests", name) for name in QOS_RESOURCES},
    **{f"{side}.{name}": (side, name) for side in ("requests", "limits") for name in QOS_RESOURCES},
}


def unmet_demands(workload: Workload, quotas: Sequence[KubeObject], scope: Scope) -> Iterator[Problem]:
    if workload.pod_level and any(workload.pod_level):
        return
    demands = {
        _DEMANDS[key]: SeeAlso(("spec", "hard", key), f"the quota on {key}", quota)
        for quota in quotas
        if matches_pod(quota, workload, scope)
        for key in quota.spec.get("hard", {})
        if key in _DEMANDS
    }
    for container in workload.containers:
        unmet = {(side, name): also for (side, name), also in demands.items() if name not in getattr(container, side)}
        if unmet:
            owners = list(dict.fromkeys(also.owner for also in unmet.values()))
            yield Problem(
                "quota-needs-resources",
                (*container.path, "resources", *next(iter(unmet))),
                f"This container has no {listed((f'{named(name)} {side[:-1]}' for side, name in unmet), 'or')}, so "
                f"{listed(owners)} {'refuses' if len(owners) == 1 else 'refuse'} {subject(workload.obj)}. "
                f"Set {'it' if len(unmet) == 1 else 'them'}, or give the namespace a LimitRange with defaults.",
                tuple(unmet.values()),
            )
