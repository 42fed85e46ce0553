"""Label selectors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from k8slint.hints import Generic, TypeVar
from k8slint.kube.paths import Json

T = TypeVar("T")

HOSTNAME = "kubernetes.io/hostname"
POD_SECURITY = "pod-security.kubernetes.io/enforce"


def selects(selector: Json, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector (`matchLabels`, `matchExpressions`) matches. An empty one matches all."""
    for key, value in selector.get("matchLabels", {}).items():
        if labels.get(key) != value:
            return False
    return all(satisfies(requirement, labels) for requirement in selector.get("matchExpressions", ()))


def satisfies(requirement: Json, labels: Mapping[str, str]) -> bool:
    """One entry of `matchExpressions`."""
    value = labels.get(requirement.get("key", ""))
    return meets(value, requirement.get("operator", ""), requirement.get("values", ()))


def meets(value: str | None, operator: str, values: Collection[str]) -> bool:
    """`value` is None for a label that is absent. An unknown operator matches nothing."""
    match operator:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    return False


class LabelIndex(Generic[T]):
    """Finds what a selector matches without testing each item. A set of items is the bits of an integer."""

    def __init__(self, items: Iterable[tuple[T, str | None, Mapping[str, str]]]) -> None:
        """Each item comes with its namespace and its labels. One with no namespace may be in any."""
        self._items: list[T] = []
        self._positions: dict[tuple[str | None, ...], list[int]] = defaultdict(list)
        self._bits: dict[tuple[str | None, ...], int] = {}
        for position, (item, namespace, labels) in enumerate(items):
            self._items.append(item)
            self._positions["namespace", namespace].append(position)
            for key, value in labels.items():
                self._positions["label", key].append(position)
                self._positions["label", key, value].append(position)

    def matching(self, selector: Json, namespace: str | None) -> Iterator[T]:
        """In the order in which they were given. With no namespace, those of all namespaces."""
        return self.matching_any([(selector, namespace)])

    def matching_any(self, selectors: Iterable[tuple[Json, str | None]]) -> Iterator[T]:
        bits = 0
        for selector, namespace in selectors:
            bits |= self._selected(selector, namespace)
        while bits:
            yield self._items[(bits & -bits).bit_length() - 1]
            bits &= bits - 1

    def _selected(self, selector: Json, namespace: str | None) -> int:
        bits = (1 << len(self._items)) - 1
        if namespace is not None:
            bits = self._having("namespace", namespace) | self._having("namespace", None)
        for key, value in selector.get("matchLabels", {}).items():
            bits &= self._having("label", key, value)
        for requirement in selector.get("matchExpressions", ()):
            bits &= self._satisfying(requirement)
        return bits

    def _satisfying(self, requirement: Json) -> int:
        key, operator = requirement.get("key", ""), requirement.get("operator")
        if operator in ("Exists", "DoesNotExist"):
            bits = self._having("label", key)
        elif operator in ("In", "NotIn"):
            bits = sum(self._having("label", key, value) for value in set(requirement.get("values", ())))
        else:
            return 0
        return bits if operator in ("Exists", "In") else ~bits

    def _having(self, *trait: str | None) -> int:
        if trait not in self._bits:
            self._bits[trait] = sum(1 << position for position in self._positions.get(trait, ()))
        return self._bits[trait]
