"""Whether a policy, a binding or a webhook applies to a request."""

from __future__ import annotations

from collections.abc import Iterable

from k8slint.hints import TypeAlias
from k8slint.kube.labels import satisfies, selects
from k8slint.kube.paths import Json, dig
from k8slint.kube.policies.requests import NAME_LABEL, NO_NAMESPACE, AdmissionRequest

Match: TypeAlias = bool | str
"""Text if it cannot be told: what that would need."""


def all_of(matches: Iterable[Match]) -> Match:
    doubt: Match = True
    for match in matches:
        if match is False:
            return False
        doubt = match if doubt is True else doubt
    return doubt


def negated(match: Match) -> Match:
    return match if isinstance(match, str) else not match


def any_of(matches: Iterable[Match]) -> Match:
    return negated(all_of(map(negated, matches)))


def matches(resources: Json, request: AdmissionRequest) -> Match:
    """For a `MatchResources`. One with no `resourceRules` covers every resource."""
    is_exact = resources.get("matchPolicy") == "Exact"
    rules = resources.get("resourceRules")
    included = any_of(_rule_matches(rule, request, is_exact) for rule in rules) if rules else True
    if included is False:
        return False
    excluded = any_of(_rule_matches(rule, request, is_exact) for rule in resources.get("excludeResourceRules", ()))
    versions = filter(None, (request, request.old))
    is_selected = any(selects(resources.get("objectSelector", {}), each.labels) for each in versions)
    return all_of((included, negated(excluded), is_selected, _namespace_matches(resources, request)))


def _rule_matches(rule: Json, request: AdmissionRequest, is_exact: bool) -> Match:
    if not (
        {"*", request.operation}.intersection(rule.get("operations", ()))
        and {"*", request.group}.intersection(rule.get("apiGroups", ()))
        and {"*", "*/*", request.resource, f"{request.resource}/*"}.intersection(rule.get("resources", ()))
    ):
        return False
    scope, names, versions = rule.get("scope", "*"), rule.get("resourceNames"), rule.get("apiVersions", ())
    conditions: list[Match] = [not names or request.name in names]
    if scope != "*":
        is_known = request.is_namespaced is not None
        conditions.append(request.is_namespaced == (scope == "Namespaced") if is_known else "the kind's definition")
    if "*" not in versions and request.version not in versions:
        is_converted = not is_exact and any(map(request.is_served_as, versions))
        conditions.append(is_converted and "the object in another version of its API")
    return all_of(conditions)


def _namespace_matches(resources: Json, request: AdmissionRequest) -> Match:
    selector = resources.get("namespaceSelector", {})
    labels = selector.get("matchLabels", {}).items()
    requirements = [{"key": key, "operator": "In", "values": [value]} for key, value in labels]
    requirements += selector.get("matchExpressions", ())
    if request.obj.key == "Namespace":
        return selects(selector, request.labels)
    if not requirements or request.is_namespaced is False:
        return True
    if not request.namespace:
        return NO_NAMESPACE
    namespace = request.namespace_object
    known = {**((namespace and dig(namespace.metadata, "labels")) or {}), NAME_LABEL: request.namespace}
    return all_of(
        satisfies(each, known)
        if namespace or each.get("key") == NAME_LABEL
        else "its Namespace, which is not in the input"
        for each in requirements
    )
