"""A workload's pods as the scheduler sees them, the terms by which they seek or shun others, and an index of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from k8slint.hints import NamedTuple
from k8slint.kube import versions
from k8slint.kube.labels import meets
from k8slint.kube.paths import Json, dig
from k8slint.kube.pod_templates import REQUIRED
from k8slint.kube.quantity import UNIT
from k8slint.kube.scheduling.nodes import Taint, as_scheduled
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import SYSTEM_PRIORITIES, Workload


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]

    def holds(self, labels: Mapping[str, str]) -> bool:
        return meets(labels.get(self.key), self.operator, self.values)


class PodSelector(NamedTuple):
    labels: tuple[Requirement, ...] | None
    """None matches no pod, and no requirement matches all."""
    namespaces: tuple[str, ...]
    namespace_labels: tuple[Requirement, ...] | None = None


class Term(NamedTuple):
    """Of required pod affinity or anti-affinity."""

    selector: PodSelector
    key: str


class Spread(NamedTuple):
    """A topology spread constraint with `DoNotSchedule`."""

    selector: PodSelector
    key: str
    max_skew: int
    min_domains: int
    honours_affinity: bool
    honours_taints: bool


def affinity_terms(spec: Json, side: str, namespace: str, labels: Mapping[str, str]) -> Iterator[Term]:
    for term in dig(spec, "affinity", side, REQUIRED) or ():
        by_label = requirements(term.get("namespaceSelector"))
        namespaces = tuple(term.get("namespaces") or ([namespace] if by_label is None else []))
        yield Term(PodSelector(_pod_requirements(term, labels), namespaces, by_label), term.get("topologyKey", ""))


def spreads(spec: Json, namespace: str, labels: Mapping[str, str]) -> Iterator[Spread]:
    for constraint in spec.get("topologySpreadConstraints", ()):
        if constraint.get("whenUnsatisfiable") == "DoNotSchedule":
            yield Spread(
                # Here alone, an empty selector counts no pod.
                PodSelector(_pod_requirements(constraint, labels) or None, (namespace,)),
                constraint.get("topologyKey", ""),
                max(1, constraint.get("maxSkew", 1)),
                constraint.get("minDomains", 1),
                honours_affinity=constraint.get("nodeAffinityPolicy") != "Ignore",
                honours_taints=constraint.get("nodeTaintsPolicy") == "Honor",
            )


def expressions(entries: list[Json]) -> tuple[Requirement, ...]:
    return tuple(Requirement(e.get("key", ""), e.get("operator", ""), tuple(e.get("values", ()))) for e in entries)


def requirements(selector: Json | None) -> tuple[Requirement, ...] | None:
    if selector is None:
        return None
    equalities = (Requirement(key, "In", (value,)) for key, value in sorted(selector.get("matchLabels", {}).items()))
    return (*equalities, *expressions(selector.get("matchExpressions", [])))


def _pod_requirements(term: Json, labels: Mapping[str, str]) -> tuple[Requirement, ...] | None:
    written = requirements(term.get("labelSelector"))
    from_own_labels = (
        Requirement(key, operator, (labels[key],))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field, ())
        if key in labels
    )
    return None if written is None else (*written, *from_own_labels)


CRITICAL_PRIORITY = SYSTEM_PRIORITIES["system-cluster-critical"]
ANY_ADDRESS = "0.0.0.0"

_REVISION_LABELS = {
    "Deployment": "pod-template-hash",
    "Rollout.argoproj.io": "rollouts-pod-template-hash",
    "StatefulSet": "controller-revision-hash",
    "DaemonSet": "controller-revision-hash",
    "Job": "batch.kubernetes.io/controller-uid",
    "CronJob": "batch.kubernetes.io/controller-uid",
}
_ALL_TOLERATE = ("not-ready", "unreachable")
_DAEMONS_TOLERATE = ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")


class HostPort(NamedTuple):
    number: int
    protocol: str
    address: str


class Pod:
    """Stands for all the replicas of one revision of a workload."""

    def __init__(self, workload: Workload, scope: Scope, *, is_surge: bool = False) -> None:
        obj, spec = workload.obj, workload.pod.spec
        runtime = scope.find_one("RuntimeClass", spec.get("runtimeClassName", ""), obj)
        of_runtime: Json = runtime.data.get("scheduling", {}) if runtime else {}

        self.workload = workload
        self.is_surge = is_surge
        """Of the next revision, which a rollout starts beside the present one."""
        self.is_daemon = workload.replicas is None
        self.namespace = obj.namespace or "default"
        self.labels = workload.pod.labels | _controller_labels(workload, is_surge)
        self.priority = _priority(workload, scope)
        requested = as_scheduled(workload.charged.requests) | {"pods": UNIT}
        self.requests = {name: amount for name, amount in requested.items() if amount}
        self.ports = tuple(dict.fromkeys(_host_ports(workload, scope.version)))

        self.node_name: str = spec.get("nodeName", "")
        """A pod that names its node skips the scheduler, and only the kubelet's rules hold."""
        self.node_selector: dict[str, str] = of_runtime.get("nodeSelector", {}) | spec.get("nodeSelector", {})
        self.node_affinity: Json | None = dig(spec, "affinity", "nodeAffinity", REQUIRED)
        self.tolerations = [*spec.get("tolerations", ()), *of_runtime.get("tolerations", ()), *self._implied(spec)]

        scheduled = {} if self.node_name else spec
        self.affinity = tuple(affinity_terms(scheduled, "podAffinity", self.namespace, self.labels))
        self.anti_affinity = tuple(affinity_terms(spec, "podAntiAffinity", self.namespace, self.labels))
        self.spreads = tuple(spreads(scheduled, self.namespace, self.labels))

    def __repr__(self) -> str:
        return repr(self.workload)

    def tolerates(self, taint: Taint) -> bool:
        return any(
            toleration.get("effect", "") in ("", taint.effect)
            and toleration.get("key", "") in ("", taint.key)
            and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.value)
            for toleration in self.tolerations
        )

    def _implied(self, spec: Json) -> Iterator[Json]:
        conditions = dict.fromkeys(_ALL_TOLERATE, "NoExecute")
        if self.is_daemon:
            conditions |= dict.fromkeys(_DAEMONS_TOLERATE, "NoSchedule")
            if spec.get("hostNetwork"):
                conditions["network-unavailable"] = "NoSchedule"
        for condition, effect in conditions.items():
            yield {"key": f"node.kubernetes.io/{condition}", "operator": "Exists", "effect": effect}


def _controller_labels(workload: Workload, is_surge: bool) -> dict[str, str]:
    """`matchLabelKeys` refers to these. Of a revision's label it only matters that no other revision has it."""
    obj = workload.obj
    labels = {_REVISION_LABELS[obj.key]: f"{obj}/{is_surge:d}"} if obj.key in _REVISION_LABELS else {}
    if obj.is_job:
        labels |= dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), obj.name)
    return labels


def _priority(workload: Workload, scope: Scope) -> int:
    """A class that is not in the input counts as 0."""
    spec = workload.pod.spec
    if "priority" in spec:
        return int(spec["priority"])
    if not (name := spec.get("priorityClassName")):
        return scope.derived(_default_priority)
    found = scope.find("PriorityClass", name, workload.obj)
    return int(found[0].data.get("value", 0)) if found else SYSTEM_PRIORITIES.get(name, 0)


def _default_priority(scope: Scope) -> int:
    defaults = (obj.data.get("value", 0) for obj in scope.of_kind("PriorityClass") if obj.data.get("globalDefault"))
    return min(defaults, default=0)


def _host_ports(workload: Workload, version: int) -> Iterator[HostPort]:
    roles = ("app", "sidecar") if version >= versions.SIDECAR_HOST_PORTS else ("app",)
    on_host_network = workload.pod.spec.get("hostNetwork")
    for container in workload.containers:
        if container.role not in roles:
            continue
        for port in container.spec.get("ports", ()):
            if number := port.get("hostPort") or (on_host_network and port.get("containerPort")):
                yield HostPort(number, port.get("protocol") or "TCP", port.get("hostIP") or ANY_ADDRESS)


class PodIndex:
    def __init__(self, pods: Sequence[Pod], namespace_labels: Mapping[str, Mapping[str, str]]) -> None:
        self.pods = pods
        self._namespace_labels = namespace_labels
        self._by_label: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        self._by_namespace: dict[str, list[Pod]] = defaultdict(list)
        self._matching: dict[PodSelector, frozenset[Pod]] = {}
        amounts = defaultdict(set)
        for pod in pods:
            self._by_namespace[pod.namespace].append(pod)
            for label in pod.labels.items():
                self._by_label[label].append(pod)
            for resource, amount in pod.requests.items():
                amounts[resource].add(amount)
        self.request_sizes = {resource: sorted(sizes) for resource, sizes in amounts.items()}
        """By resource, each amount that some pod requests."""

    def matching(self, selector: PodSelector) -> frozenset[Pod]:
        if selector not in self._matching:
            self._matching[selector] = frozenset(
                pod
                for group in self._shortlist(selector)
                for pod in group
                if self._covers(selector, pod.namespace)
                and all(requirement.holds(pod.labels) for requirement in selector.labels or ())
            )
        return self._matching[selector]

    def partners(self, pod: Pod) -> frozenset[Pod]:
        """For required affinity, only a pod that matches all the terms counts."""
        matches = [self.matching(term.selector) for term in pod.affinity]
        return reduce(frozenset.intersection, matches) if matches else frozenset()

    def _shortlist(self, selector: PodSelector) -> list[list[Pod]]:
        if selector.labels is None:
            return []
        namespaces = selector.namespaces if selector.namespace_labels is None else self._by_namespace
        options = [[self._by_namespace.get(name, []) for name in namespaces]]
        for key, operator, values in selector.labels:
            if operator == "In":
                options.append([self._by_label.get((key, value), []) for value in values])
        return min(options, key=lambda groups: sum(map(len, groups)))

    def _covers(self, selector: PodSelector, namespace: str) -> bool:
        if namespace in selector.namespaces or selector.namespace_labels is None:
            return namespace in selector.namespaces
        labels = {**self._namespace_labels.get(namespace, {}), "kubernetes.io/metadata.name": namespace}
        return all(requirement.holds(labels) for requirement in selector.namespace_labels)
