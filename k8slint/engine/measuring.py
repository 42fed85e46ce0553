"""The records of `k8slint resources`."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.engine.inventory import Entry, Environment, Inventory, start_tracing
from k8slint.engine.masking import masked
from k8slint.errors import K8slintError
from k8slint.kube import cgroups
from k8slint.kube.apis.history import is_builtin_api
from k8slint.kube.paths import overlap
from k8slint.kube.quantity import MI, format_amounts, parse_quantity, whole_units
from k8slint.kube.wording import did_you_mean, location, quoted
from k8slint.kube.workloads import QOS_RESOURCES, Container, Workload
from k8slint.sources.origins import Location
from k8slint.summaries import ContainerResources, ResourcesResult, WorkloadResources


def node_bytes(quantity: str | None) -> int | None:
    if quantity is None:
        return None
    try:
        amount = parse_quantity(quantity)
    except ValueError:
        amount = 0
    if amount < MI:
        raise K8slintError(f"{quantity} is not a node's memory. Give a quantity such as 16Gi.")
    return whole_units(amount)


def measure(inventory: Inventory, node_memory: int | None) -> ResourcesResult:
    note_broken_documents(inventory)
    start_tracing(entry for _, entry, _ in inventory.workloads())
    workloads = tuple(
        _workload(environment, entry, workload, node_memory) for environment, entry, workload in inventory.workloads()
    )
    return masked(ResourcesResult(workloads=workloads, **inventory.accounts()), inventory)


def note_broken_documents(inventory: Inventory) -> None:
    """For a command that has no findings, a document whose pods would go uncounted is one that it could not read."""
    for entry in inventory.entries():
        for lost, cause in _losses(entry):
            inventory.troubles.append(f"cannot read {location(lost.file, lost.line)}: {cause}")


def _losses(entry: Entry) -> Iterator[tuple[Location, str]]:
    for error in entry.errors:
        if error.kind == "syntax":
            yield entry.locate_error(error), error.message
        elif error.kind == "dropped" or (error.kind == "duplicate" and error.path == ("apiVersion",)):
            yield entry.locate_error(error), "there is no `---` between two objects, so one is lost."
    obj = entry.obj
    if obj is None:
        yield from ((entry.locate(problem.path), problem.message) for problem in entry.problems)
    elif not obj.is_builtin and not obj.pods and "containers" in obj.spec and is_builtin_api(obj.api_version):
        yield entry.locate(("kind",)), f"Kubernetes has no kind {quoted(obj.kind)}.{did_you_mean(obj.kind, ['Pod'])}"


def _workload(environment: Environment, entry: Entry, workload: Workload, node_memory: int | None) -> WorkloadResources:
    obj, found, version = workload.obj, entry.locate(()), environment.scope.version
    requests, limits = workload.charged
    refusals = (
        p.message for p in entry.problems if overlap(p.path, workload.pod.path) and p.rule != "empty-unknown-field"
    )
    return WorkloadResources(
        file=found.file,
        line=found.line,
        kind=obj.kind,
        name=obj.name,
        namespace=obj.namespace,
        replicas=workload.replicas,
        qos_class=workload.qos,
        priority_class=workload.pod.spec.get("priorityClassName") or None,
        requests=format_amounts(requests),
        limits=format_amounts(limits),
        unlimited=tuple(name for name in QOS_RESOURCES if not workload.is_limited(name)),
        refusal=next(refusals, None),
        render=entry.render.name if entry.render else None,
        environment=environment.name,
        part=workload.part,
        containers=tuple(_container(entry, workload, each, node_memory, version) for each in workload.containers),
    )


def _container(
    entry: Entry, workload: Workload, container: Container, node_memory: int | None, version: int
) -> ContainerResources:
    found = entry.locate(workload.written_path(container))
    kernel = cgroups.kernel_settings(workload, container)
    return ContainerResources(
        name=container.name,
        role=container.role,
        file=found.file,
        line=found.line,
        requests=format_amounts(container.requests),
        limits=format_amounts(container.limits),
        cpu_shares=kernel.cpu_shares,
        cpu_weight=cgroups.cpu_weight(kernel.cpu_shares),
        cpu_weight_linear=cgroups.cpu_weight(kernel.cpu_shares, "linear"),
        cfs_quota_us=kernel.cfs_quota_us,
        cfs_period_us=cgroups.CFS_PERIOD_US,
        memory_limit_bytes=kernel.memory_limit_bytes,
        oom_score_adj=cgroups.oom_score_adj(workload, container, node_memory, version),
    )
