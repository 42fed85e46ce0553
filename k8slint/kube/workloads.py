"""A pod as the cluster will hold it: resources after all defaulting, totals and QoS class."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from k8slint.hints import Literal, NamedTuple
from k8slint.kube import versions
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.pod_templates import SCALED_JOB, replicas
from k8slint.kube.quantity import Amounts, parse_amounts

Role = Literal["init", "sidecar", "app"]
Side = Literal["requests", "limits"]
QosClass = Literal["Guaranteed", "Burstable", "BestEffort"]

QOS_RESOURCES = ("cpu", "memory")
SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


class Resources(NamedTuple):
    requests: Amounts
    limits: Amounts


class Container(NamedTuple):
    name: str
    role: Role
    path: FieldPath
    spec: Json
    requests: Amounts
    limits: Amounts

    def resource_path(self, side: Side, resource: str) -> FieldPath:
        return (*self.path, "resources", side, resource)

    def written(self, side: Side, resource: str) -> str | None:
        """The quantity as the manifest spells it; None if it is absent or comes from a default."""
        text: str | None = self.spec.get("resources", {}).get(side, {}).get(resource)
        return text


class Workload:
    """One pod template of one object. Many are asked only for their labels, so the resources wait until needed."""

    def __init__(
        self,
        obj: KubeObject,
        pod: PodTemplate,
        version: int,
        limit_ranges: Sequence[KubeObject] = (),
        overhead: Amounts | None = None,
    ) -> None:
        self.obj = obj
        self.pod = pod
        self.limit_ranges = limit_ranges
        self.overhead = overhead or (parse_amounts(pod.spec["overhead"]) if "overhead" in pod.spec else {})
        self._version = version

    @cached_property
    def containers(self) -> list[Container]:
        """Init containers and sidecars first, in the manifest's order."""
        containers = _submitted_containers(self.pod)
        if self.limit_ranges:
            from k8slint.kube.limit_ranges import container_defaults

            requests, limits = container_defaults(self.limit_ranges)
            containers = [c._replace(requests=requests | c.requests, limits=limits | c.limits) for c in containers]
        return containers

    @cached_property
    def pod_level(self) -> Resources | None:
        """`spec.resources` after defaulting, where the target version honours it."""
        if "resources" not in self.pod.spec or self._version < versions.POD_LEVEL_RESOURCES:
            return None
        is_late = self._version >= versions.POD_LEVEL_DEFAULTS_AFTER_ADMISSION
        return _pod_level(self.pod.spec, self.containers if is_late else _submitted_containers(self.pod), self._version)

    @cached_property
    def requests(self) -> Amounts:
        """The pod's total, without overhead."""
        return aggregate(self.containers, "requests") | (self.pod_level.requests if self.pod_level else {})

    @cached_property
    def limits(self) -> Amounts:
        """The total of the limits that exist, without overhead. See `is_limited`."""
        return aggregate(self.containers, "limits") | (self.pod_level.limits if self.pod_level else {})

    @cached_property
    def qos(self) -> QosClass:
        return qos_class([self.pod_level] if self.pod_level else self.containers)

    def __repr__(self) -> str:
        return f"{self.obj} ({self.part})" if self.part else repr(self.obj)

    @property
    def part(self) -> str | None:
        """Which of a custom resource's several sets of pods this is."""
        return (self.pod.pod_set and self.pod.pod_set.part) or None

    @property
    def is_job(self) -> bool:
        """Whether its pods run for a while and end."""
        return self.obj.is_job or self.obj.key == SCALED_JOB

    @property
    def replicas(self) -> int | None:
        return replicas(self.obj, self.pod)

    @property
    def running(self) -> list[Container]:
        """The containers that are left once the pod has started."""
        return [container for container in self.containers if container.role != "init"]

    @property
    def charged(self) -> Resources:
        """What the scheduler and a quota count: the totals with the overhead."""
        requests, limits = dict(self.requests), dict(self.limits)
        for name, amount in self.overhead.items():
            requests[name] = requests.get(name, 0) + amount
            if limits.get(name):
                limits[name] += amount
        return Resources(requests, limits)

    @property
    def has_readable_resources(self) -> bool:
        """False if a request or limit was lost in decoding, which leaves the QoS class in doubt."""
        owners = (self.pod.spec_path, *(container.path for container in self.containers))
        return all(self.obj.is_readable((*path, "resources")) for path in owners)

    def written_path(self, container: Container) -> FieldPath:
        """What stands for the container in the object. For one that an operator adds, that is its `resources`."""
        pod_set = self.pod.pod_set
        if pod_set is None or pod_set.holder is not self.obj:
            return container.path
        return pod_set.source((*container.path, "resources")) or container.path

    def limit_in_force(self, container: Container, resource: str) -> int:
        """The container's own limit, else the pod's. Zero means none."""
        return container.limits.get(resource) or (self.pod_level.limits.get(resource, 0) if self.pod_level else 0)

    def is_limited(self, resource: str) -> bool:
        """One container without a limit leaves the whole pod without one."""
        return all(self.limit_in_force(container, resource) > 0 for container in self.containers)


def _submitted_containers(pod: PodTemplate) -> list[Container]:
    return list(map(with_default_requests, written_containers(pod)))


def written_containers(pod: PodTemplate) -> list[Container]:
    """The containers with just the resources that the manifest gives."""
    containers = []
    for field in ("initContainers", "containers"):
        for index, spec in enumerate(pod.spec.get(field, ())):
            role: Role = "app"
            if field == "initContainers":
                role = "sidecar" if spec.get("restartPolicy") == "Always" else "init"
            path = (*pod.path, "spec", field, index)
            containers.append(Container(spec.get("name", ""), role, path, spec, *written_resources(spec)))
    return containers


def written_resources(owner: Json) -> Resources:
    """The `resources` of a container or of a pod spec."""
    if not (block := owner.get("resources")):
        return Resources({}, {})
    return Resources(parse_amounts(block.get("requests", {})), parse_amounts(block.get("limits", {})))


def with_default_requests(container: Container) -> Container:
    """A limit with no request key is the request too."""
    if container.limits.keys() <= container.requests.keys():
        return container
    return container._replace(requests=container.limits | container.requests)


def allows_overcommit(resource: str) -> bool:
    """Huge pages and devices need a request that equals the limit."""
    return not resource.startswith("hugepages-") and ("/" not in resource or "kubernetes.io/" in resource)


def aggregate(containers: Iterable[Container], side: Side) -> Amounts:
    """The most that runs at once: all long-running containers, or an init container with the sidecars before it."""
    running: Amounts = {}
    init_peak: Amounts = {}
    for container in containers:
        for name, amount in getattr(container, side).items():
            if container.role == "init":
                init_peak[name] = max(init_peak.get(name, 0), running.get(name, 0) + amount)
            else:
                running[name] = running.get(name, 0) + amount
    return running | {name: max(amount, running.get(name, 0)) for name, amount in init_peak.items()}


def qos_class(judged: Sequence[Container | Resources]) -> QosClass:
    pairs = [(part.requests.get(name, 0), part.limits.get(name, 0)) for part in judged for name in QOS_RESOURCES]
    if all(request <= 0 and limit <= 0 for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(request == limit > 0 for request, limit in pairs) else "Burstable"


def _pod_level(spec: Json, containers: list[Container], version: int) -> Resources | None:
    requests, limits = written_resources(spec)
    if not requests and not limits and version >= versions.EMPTY_POD_RESOURCES_IGNORED:
        return None
    is_late = version >= versions.POD_LEVEL_DEFAULTS_AFTER_ADMISSION
    if limits or is_late:
        requested = aggregate(containers, "requests")
        requests = limits | {name: requested[name] for name in QOS_RESOURCES if name in requested} | requests
    if is_late:
        limited = aggregate(containers, "limits")
        for name in QOS_RESOURCES:
            if name in requests and containers and all(name in container.limits for container in containers):
                limits.setdefault(name, max(requests[name], limited[name]))
    return Resources(requests, limits)
