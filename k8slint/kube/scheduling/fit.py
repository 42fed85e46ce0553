"""Whether a pod could run on any node, even with no other pod there."""

from collections.abc import Iterator, Sequence

from k8slint.kube.labels import HOSTNAME
from k8slint.kube.paths import FieldPath
from k8slint.kube.pod_templates import REQUIRED
from k8slint.kube.quantity import parse_amounts
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.node_sets import Hurdle, passing
from k8slint.kube.scheduling.nodes import Node
from k8slint.kube.scheduling.pod_index import PodIndex
from k8slint.kube.scheduling.pods import Pod
from k8slint.kube.scheduling.reasons import Explainer, Refusal
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Side, Workload


class EmptyNodes:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._index = NodeIndex(nodes)
        self._has_invented_names = any(node.is_described for node in nodes)
        self._refusals: dict[Scope, dict[Workload, Refusal]] = {}

    def refusal(self, workload: Workload, scope: Scope) -> Refusal | None:
        if scope not in self._refusals:
            self._refusals[scope] = dict(self._refused(scope))
        return self._refusals[scope].get(workload)

    def _refused(self, scope: Scope) -> Iterator[tuple[Workload, Refusal]]:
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
