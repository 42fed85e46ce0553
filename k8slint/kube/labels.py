"""Label selectors."""

from collections.abc import Collection, Mapping

from k8slint.kube.paths import Json

HOSTNAME = "kubernetes.io/hostname"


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
