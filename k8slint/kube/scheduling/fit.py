"""Why no node takes a pod, and whether any could with no other pod there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from k8slint.hints import NamedTuple
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.paths import FieldPath
from k8slint.kube.pod_templates import REQUIRED
from k8slint.kube.quantity import UNIT, Amounts, format_roughly, parse_amounts
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_index import Hurdle, NodeIndex, NodeSet, members, passing
from k8slint.kube.scheduling.nodes import CORDON, Node
from k8slint.kube.scheduling.pods import Pod, PodIndex
from k8slint.kube.scope import Scope
from k8slint.kube.wording import counted, listed, named, quoted
from k8slint.kube.workloads import Side, Workload


class Misfit(NamedTuple):
    text: str
    """A clause for each hurdle, with the nodes that fall at it."""
    last: Hurdle | None
    """The one that stops the nodes that come closest."""
    shortfall: Amounts


class Explainer:
    """For a cluster that no longer changes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._most_free: dict[tuple[str, NodeSet], int] = {}

    def explain(self, pod: Pod, among: NodeSet, hurdles: Iterable[Hurdle] | None = None) -> Misfit:
        clauses, last, shortfall = [], None, {}
        for hurdle, fallen in _falls(self._cluster.hurdles(pod) if hurdles is None else hurdles, among):
            if hurdle.kind == "resource":
                free = self._roomiest(hurdle.subject, fallen)
                shortfall[hurdle.subject] = pod.requests[hurdle.subject] - free
                fault = _lack(hurdle.subject, pod.requests[hurdle.subject], free)
            else:
                fault = _fault(hurdle, pod)
            has = "has" if fallen.bit_count() == 1 else "have"
            clauses.append(f"{counted(fallen.bit_count(), 'node')} {has} {fault}")
            last = hurdle
        return Misfit(listed(reversed(clauses), most=5) or "no node is left", last, shortfall)

    def _roomiest(self, resource: str, nodes: NodeSet) -> int:
        if (resource, nodes) not in self._most_free:
            free = self._cluster.gauges[resource].free
            self._most_free[resource, nodes] = max(free[node] for node in members(nodes))
        return self._most_free[resource, nodes]


def _falls(hurdles: Iterable[Hurdle], nodes: NodeSet) -> Iterator[tuple[Hurdle, NodeSet]]:
    """A node falls at its first hurdle, except that it may lack several resources."""
    short: NodeSet = 0
    for hurdle in hurdles:
        if fallen := (nodes | short if hurdle.kind == "resource" else nodes) & ~hurdle.passed:
            yield hurdle, fallen
            nodes &= ~fallen
            short |= fallen if hurdle.kind == "resource" else 0


def _lack(resource: str, request: int, free: int) -> str:
    if resource == "pods" and request == UNIT:
        return "no pod slot free"
    wanted, most, short = (format_roughly(resource, amount) for amount in (request, free, request - free))
    if not free:
        return f"no {named(resource)} free ({wanted} requested)"
    return f"too little {named(resource)} ({wanted} requested, at most {most} free, {short} short)"


def _fault(hurdle: Hurdle, pod: Pod) -> str:
    subject = quoted(hurdle.subject)
    where = "" if hurdle.subject == HOSTNAME else f" in the same {subject}"
    if hurdle.subject == str(CORDON):
        return "been cordoned"
    return {
        "name": f"another name than {subject}",
        "label": f"no label {quoted(f'{hurdle.subject}={pod.node_selector.get(hurdle.subject)}')}",
        "node-affinity": "labels that its node affinity rules out",
        "taint": f"the untolerated taint {subject}",
        "port": f"the host port {hurdle.subject} in use",
        "key": f"no label {subject}, which is its topologyKey",
        "spread": f"too many of the pods that it spreads over {subject}",
        "affinity": f"no pod{where} that its affinity asks for",
        "anti": f"a pod{where} that its anti-affinity rules out",
        "shunned": f"a pod{where} whose anti-affinity rules it out",
    }[hurdle.kind]


class EmptyNodes:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._index = NodeIndex(nodes)
        self._has_invented_names = any(node.is_described for node in nodes)
        self._refusals: dict[Scope, dict[Workload, Misfit]] = {}

    def refusal(self, workload: Workload, scope: Scope) -> Misfit | None:
        if scope not in self._refusals:
            self._refusals[scope] = dict(self._refused(scope))
        return self._refusals[scope].get(workload)

    def _refused(self, scope: Scope) -> Iterator[tuple[Workload, Misfit]]:
        pods = [Pod(workload, scope) for workload in scope.all_workloads()]
        cluster = Cluster(self._index, PodIndex(pods, {}))
        explainer = Explainer(cluster)
        for pod in pods:
            # A DaemonSet has no pod for a node that it does not select.
            among = self._index.eligible(pod) if pod.is_daemon else self._index.everything
            # The pods that it seeks may run in the cluster without being in the input.
            hurdles = [hurdle for hurdle in cluster.hurdles(pod) if hurdle.kind != "affinity"]
            if among and not among & passing(hurdles) and not (self._has_invented_names and _names_nodes(pod)):
                yield pod.workload, explainer.explain(pod, among, hurdles)


def field_of(hurdle: Hurdle, workload: Workload) -> FieldPath:
    """What to edit so that the pod passes."""
    spec, at = workload.pod.spec, workload.pod.spec_path
    match hurdle.kind:
        case "resource":
            return _largest_request(workload, hurdle.subject)
        case "name":
            return (*at, "nodeName")
        case "label":
            is_own = hurdle.subject in spec.get("nodeSelector", {})
            return (*at, "nodeSelector", hurdle.subject) if is_own else (*at, "runtimeClassName")
        case "node-affinity":
            return (*at, "affinity", "nodeAffinity", REQUIRED)
        case "taint":
            return (*at, "tolerations")
    for index, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        if constraint.get("topologyKey") == hurdle.subject:
            return (*at, "topologySpreadConstraints", index, "topologyKey")
    return (*at, "affinity", "podAffinity", REQUIRED)


def _largest_request(workload: Workload, resource: str) -> FieldPath:
    """Or the limit that stands in for it."""
    sides: tuple[Side, ...] = ("requests", "limits")
    at = workload.pod.spec_path
    if workload.pod_level and resource in workload.pod_level.requests:
        written = workload.pod.spec["resources"]
        for side in sides:
            if parse_amounts(written.get(side, {})).get(resource) == workload.pod_level.requests[resource]:
                return (*at, "resources", side, resource)
    largest = max(workload.containers, key=lambda container: container.requests.get(resource, 0), default=None)
    if largest is None:
        return at
    side = next((side for side in sides if largest.written(side, resource)), sides[0])
    return largest.resource_path(side, resource)


def _names_nodes(pod: Pod) -> bool:
    terms = (pod.node_affinity or {}).get("nodeSelectorTerms", ())
    keys = {entry.get("key") for term in terms for entries in term.values() for entry in entries}
    return bool(pod.node_name or {HOSTNAME, "metadata.name"} & {*keys, *pod.node_selector})
