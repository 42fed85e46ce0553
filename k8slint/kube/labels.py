"""Label selectors."""

from collections.abc import Mapping

from k8slint.kube.paths import Json


def selects(selector: Json, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector (`matchLabels`, `matchExpressions`) matches. An empty one matches all."""
    for key, value in selector.get("matchLabels", {}).items():
        if labels.get(key) != value:
            return False
    return all(satisfies(requirement, labels) for requirement in selector.get("matchExpressions", ()))


def satisfies(requirement: Json, labels: Mapping[str, str]) -> bool:
    """One entry of `matchExpressions`. An unknown operator matches nothing."""
    value = labels.get(requirement.get("key", ""))
    match requirement.get("operator"):
        case "In":
            return value in requirement.get("values", ())
        case "NotIn":
            return value not in requirement.get("values", ())
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    return False
