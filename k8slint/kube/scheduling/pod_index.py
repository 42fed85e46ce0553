"""Finds the pods that a selector matches, without trying them all."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce

from k8slint.kube.scheduling.pods import Pod
from k8slint.kube.scheduling.terms import PodSelector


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
