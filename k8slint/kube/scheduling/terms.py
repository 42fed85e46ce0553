"""The rules by which a pod seeks, shuns or spreads among other pods, in a form that can be compared and hashed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from k8slint.kube.labels import meets
from k8slint.kube.paths import Json, dig
from k8slint.kube.pod_templates import REQUIRED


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
        by_label = _requirements(term.get("namespaceSelector"))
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


def _requirements(selector: Json | None) -> tuple[Requirement, ...] | None:
    if selector is None:
        return None
    equalities = (Requirement(key, "In", (value,)) for key, value in sorted(selector.get("matchLabels", {}).items()))
    return (*equalities, *expressions(selector.get("matchExpressions", [])))


def _pod_requirements(term: Json, labels: Mapping[str, str]) -> tuple[Requirement, ...] | None:
    written = _requirements(term.get("labelSelector"))
    from_own_labels = (
        Requirement(key, operator, (labels[key],))
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field, ())
        if key in labels
    )
    return None if written is None else (*written, *from_own_labels)
