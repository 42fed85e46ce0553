"""Sets of nodes, and the rules that depend on the node alone: its name, labels and taints.

A set of nodes is the bits of an integer, so that a rule filters all the nodes in one operation.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_

from k8slint.hints import Literal, NamedTuple, TypeAlias
from k8slint.kube.paths import Json
from k8slint.kube.scheduling.nodes import Node, Taint
from k8slint.kube.scheduling.pods import Pod, Requirement, expressions

NodeSet: TypeAlias = int
"""Bit `n` stands for node number `n`."""

ALL: NodeSet = -1


class Hurdle(NamedTuple):
    """One rule as it holds for one pod, and the nodes that pass it."""

    kind: Literal[
        "name", "label", "node-affinity", "taint", "port", "resource", "key", "spread", "affinity", "anti", "shunned"
    ]
    subject: str
    """The name, label key, taint, port or resource that it is about."""
    passed: NodeSet


def passing(hurdles: Iterable[Hurdle]) -> NodeSet:
    nodes = ALL
    for hurdle in hurdles:
        nodes &= hurdle.passed
    return nodes


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def first(nodes: NodeSet) -> int:
    return (nodes & -nodes).bit_length() - 1


def members(nodes: NodeSet) -> Iterator[int]:
    while nodes:
        yield first(nodes)
        nodes &= nodes - 1


class NodeIndex:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.everything: NodeSet = (1 << len(nodes)) - 1
        self._named: dict[str, NodeSet] = defaultdict(int)
        self._labelled: dict[str, dict[str, NodeSet]] = defaultdict(lambda: defaultdict(int))
        self._with_key: dict[str, NodeSet] = defaultdict(int)
        self._tainted: dict[tuple[Taint, bool], NodeSet] = defaultdict(int)
        self._eligible: dict[Pod, NodeSet] = {}
        for number, node in enumerate(nodes):
            bit = 1 << number
            self._named[node.name] |= bit
            for key, value in node.labels.items():
                self._labelled[key][value] |= bit
                self._with_key[key] |= bit
            for taint in node.taints:
                self._tainted[taint, node.is_managed] |= bit

    def domains(self, key: str) -> Mapping[str, NodeSet]:
        """The nodes that have a label, by its value."""
        return self._labelled.get(key, {})

    def with_label(self, key: str) -> NodeSet:
        return self._with_key.get(key, 0)

    def eligible(self, pod: Pod) -> NodeSet:
        if pod not in self._eligible:
            self._eligible[pod] = self.everything & passing(self.hurdles(pod))
        return self._eligible[pod]

    def hurdles(self, pod: Pod) -> Iterator[Hurdle]:
        if pod.node_name:
            yield Hurdle("name", pod.node_name, self._named.get(pod.node_name, 0))
        yield from self.label_hurdles(pod)
        yield from self.taint_hurdles(pod)

    def label_hurdles(self, pod: Pod) -> Iterator[Hurdle]:
        for key, value in pod.node_selector.items():
            yield Hurdle("label", key, self.domains(key).get(value, 0))
        if pod.node_affinity is not None:
            yield Hurdle("node-affinity", "", union(map(self._in_term, pod.node_affinity.get("nodeSelectorTerms", ()))))

    def taint_hurdles(self, pod: Pod) -> Iterator[Hurdle]:
        barring = ("NoExecute",) if pod.node_name and not pod.is_daemon else ("NoExecute", "NoSchedule")
        for (taint, is_managed), nodes in self._tainted.items():
            is_waived = is_managed and taint.effect == "NoSchedule" and "/" in taint.key and taint.key in pod.requests
            if taint.effect in barring and not is_waived and not pod.tolerates(taint):
                yield Hurdle("taint", str(taint), ~nodes)

    def _in_term(self, term: Json) -> NodeSet:
        """An empty term matches no node."""
        by_label, by_name = (expressions(term.get(field, [])) for field in ("matchExpressions", "matchFields"))
        nodes = self.everything if by_label or by_name else 0
        for requirement in by_label:
            nodes &= _meeting(requirement, self.domains(requirement.key), self.with_label(requirement.key))
        for requirement in by_name:
            nodes &= _meeting(requirement, self._named, self.everything)
        return nodes


def _meeting(requirement: Requirement, by_value: Mapping[str, NodeSet], with_key: NodeSet) -> NodeSet:
    match requirement:
        case (_, "In" | "NotIn" as operator, values):
            listed = union(by_value.get(value, 0) for value in values)
            return listed if operator == "In" else ~listed
        case (_, "Exists" | "DoesNotExist" as operator, _):
            return with_key if operator == "Exists" else ~with_key
        case (_, "Gt" | "Lt" as operator, (bound,)) if _is_integer(bound):
            sign = 1 if operator == "Gt" else -1
            numbers = filter(_is_integer, by_value)
            return union(by_value[number] for number in numbers if sign * (int(number) - int(bound)) > 0)
    return 0


def _is_integer(text: str) -> bool:
    return re.fullmatch(r"[-+]?[0-9]{1,19}", text) is not None
