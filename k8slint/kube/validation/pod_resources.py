"""Pod-level `resources`, and how the containers must fit inside them."""

from __future__ import annotations

from k8slint.kube import versions
from k8slint.kube.objects import PodTemplate
from k8slint.kube.quantity import format_quantity
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.resources import (
    HUGE_PAGES,
    check_huge_pages_have_company,
    check_requirements,
    named_resources,
)
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import (
    QOS_RESOURCES,
    Container,
    Side,
    aggregate,
    with_default_requests,
    written_containers,
    written_resources,
)


def check_pod_resources(spec: Block, pod: PodTemplate) -> None:
    resources = spec["resources"]
    if spec.version < versions.POD_LEVEL_RESOURCES:
        return
    if spec.version >= versions.EMPTY_POD_RESOURCES_IGNORED and not any(resources.data.values()):
        return
    if spec["os"].get("name") == "windows":
        spec.forbid("resources", when="on a Windows pod", cause=spec.see(("os", "name"), "the system"))
        return
    known = len(spec.review.problems)
    resources.forbid("claims", when="for a pod as a whole")
    for amounts in (resources["requests"], resources["limits"]):
        for name in amounts.data:
            if name not in QOS_RESOURCES and not name.startswith(HUGE_PAGES):
                fault = f"{quoted(name)} cannot be set for a pod as a whole"
                cure = "Only `cpu`, `memory` and huge pages can: move it to a container."
                amounts.refuse("invalid-resource", name, fault, cure, on_key=True)
    check_requirements(resources)
    containers, named = written_containers(pod), named_resources(resources.data)
    if spec.kind == "Pod" and resources.get("limits"):  # Its missing requests default to the containers'.
        named += [name for c in containers for name in QOS_RESOURCES if name in c.limits or name in c.requests]
    check_huge_pages_have_company(resources, named)
    if len(spec.review.problems) == known:
        _check_fit(spec, containers)


def _check_fit(spec: Block, containers: list[Container]) -> None:
    requests, limits = written_resources(spec.data)
    exceeded = _check_container_limits(spec, containers)
    written = aggregate(containers, "requests")
    # Only in a pod does a container's limit stand in for its missing request.
    defaulted = aggregate(map(with_default_requests, containers), "requests")
    for name, amount in requests.items():
        if written.get(name, 0) > amount:
            _refuse_total(spec, "requests", name, f"The containers request {format_quantity(name, written[name])}")
        elif defaulted.get(name, 0) > amount and name not in exceeded:
            _refuse_total(spec.for_pods(), "requests", name, _defaulted_total(name, defaulted[name]))
    limited = aggregate(containers, "limits")
    for name, amount in limits.items():
        if name.startswith(HUGE_PAGES) and limited.get(name, 0) > amount and name not in exceeded:
            _refuse_total(spec, "limits", name, f"The containers' limits are {format_quantity(name, limited[name])}")
        elif name not in requests and name not in exceeded and defaulted.get(name, 0) > amount:
            _refuse_total(spec.for_pods(), "limits", name, _defaulted_total(name, defaulted[name]))


def _defaulted_total(name: str, amount: int) -> str:
    return f"With limits standing in for missing requests, the containers request {format_quantity(name, amount)}"


def _refuse_total(spec: Block, side: Side, name: str, total: str) -> None:
    fault = f"{total} of {name} in all, above the pod's {side[:-1]} ({spec['resources'][side].get(name)})"
    cure = f"Raise the pod's {side[:-1]}, or ask for less in the containers."
    spec.refuse("pod-resources-exceeded", ("resources", side, name), fault, cure)


def _check_container_limits(spec: Block, containers: list[Container]) -> set[str]:
    """The resources in which one container's limit is above the pod's. The server spares init containers."""
    limits, exceeded = written_resources(spec.data).limits, set()
    for container in containers:
        for name, limit in container.limits.items():
            if container.role == "app" and limit > limits.get(name, limit):
                exceeded.add(name)
                fault = (
                    f"The {name} limit ({format_quantity(name, limit)}) is above "
                    f"the pod's ({format_quantity(name, limits[name])})"
                )
                path = container.resource_path("limits", name)[len(spec.path) :]
                also = spec.see(("resources", "limits", name), "the pod's limit")
                spec.refuse("pod-resources-exceeded", path, fault, "Lower it, or raise the pod's.", also)
    return exceeded
