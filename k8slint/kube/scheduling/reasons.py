"""Why no node takes a pod, in words and with the shortfall."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from k8slint.kube.labels import HOSTNAME
from k8slint.kube.quantity import UNIT, Amounts, format_roughly
from k8slint.kube.scheduling.cluster import Cluster
from k8slint.kube.scheduling.node_sets import Hurdle, NodeSet, members
from k8slint.kube.scheduling.nodes import CORDON
from k8slint.kube.scheduling.pods import Pod
from k8slint.kube.wording import counted, listed, named, quoted


class Refusal(NamedTuple):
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

    def explain(self, pod: Pod, among: NodeSet, hurdles: Iterable[Hurdle] | None = None) -> Refusal:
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
        return Refusal(listed(reversed(clauses), most=5) or "no node is left", last, shortfall)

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
