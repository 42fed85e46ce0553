"""The webhooks and policies in the input that may change an object before it is validated."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from k8slint.hints import Any
from k8slint.kube.cel.reads import Pattern
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import Json, dig
from k8slint.kube.policies.matching import matches
from k8slint.kube.policies.requests import AdmissionRequest
from k8slint.kube.schemas.walker import Walker
from k8slint.kube.scope import Scope

_KYVERNO = ("ClusterPolicy.kyverno.io", "Policy.kyverno.io")
_IN_CEL = (
    "MutatingAdmissionPolicy",
    "MutatingPolicy.policies.kyverno.io",
    "NamespacedMutatingPolicy.policies.kyverno.io",
)
_GATEKEEPER = tuple(
    f"{kind}.mutations.gatekeeper.sh" for kind in ("Assign", "AssignImage", "AssignMetadata", "ModifySet")
)
_FRAME = ("spec", "template", "jobTemplate", "metadata", "kind", "apiVersion")


def mutator_of(request: AdmissionRequest, patterns: Iterable[Pattern]) -> KubeObject | None:
    """One that may change a field among `patterns`. A webhook may change any, and a policy those that it names."""
    fields = {_first_field(pattern) for pattern in patterns if pattern[0] in ("object", "oldObject")} - {None}
    earlier = AdmissionRequest(request.obj, request.scope) if request.workload else request.old
    requests = [request, earlier] if earlier else [request]
    for mutator, resources, changes in request.scope.derived(_mutators):
        if changes is not None and fields.isdisjoint(changes):
            continue
        if any(_may_match(resources, each) for each in requests):
            return mutator
    return None


def _first_field(pattern: Pattern) -> Any:
    return next((step for step in pattern[1:] if step not in _FRAME), None)


def _may_match(resources: Json | set[str], request: AdmissionRequest) -> bool:
    if isinstance(resources, set):
        # Kyverno applies a rule on pods to the workloads that make them, and those are among the requests.
        return not resources or not resources.isdisjoint({request.kind, "*", *(("Pod",) if request.obj.pods else ())})
    return matches(resources, request) is not False


def _mutators(scope: Scope) -> list[tuple[KubeObject, Json | set[str], set[str] | None]]:
    """Each with a `MatchResources` or the kinds that it names, and the words in its changes."""
    found: list[tuple[KubeObject, Json | set[str], set[str] | None]] = []
    for obj in scope.of_kind("MutatingWebhookConfiguration"):
        hooks = (hook for hook in obj.data.get("webhooks", ()) if hook.get("rules"))
        found += ((obj, {**hook, "resourceRules": hook["rules"]}, None) for hook in hooks)
    for obj in _of_kinds(scope, _IN_CEL):
        constraints = obj.spec.get("matchConstraints") or {}
        resources = Walker(scope.version, explain=False).decode(
            constraints, "admissionregistration.v1.MatchResources", ()
        )
        found.append((obj, resources or {}, _words([obj.spec.get("mutations"), obj.spec.get("variables")])))
    for obj in _of_kinds(scope, _KYVERNO):
        rules = obj.spec.get("rules")
        for rule in rules if isinstance(rules, list) else ():
            if changes := [each for key in ("mutate", "verifyImages") if (each := dig(rule, key))]:
                pinned = {"containers", "initContainers"} if dig(rule, "verifyImages") else set()
                found.append((obj, _kinds(dig(rule, "match")), _words(changes) | pinned))
    found += ((obj, _kinds(obj.spec), _words(obj.spec.get("location"))) for obj in _of_kinds(scope, _GATEKEEPER))
    return found


def _of_kinds(scope: Scope, keys: Iterable[str]) -> Iterator[KubeObject]:
    return (obj for key in keys for obj in scope.of_kind(key))


def _words(value: Any) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"\\.", " ", json.dumps(value, default=str))))


def _kinds(match: Any) -> set[str]:
    """The kinds that are listed anywhere in a Kyverno or Gatekeeper match, as `Pod`, `v1/Pod` or `*`."""
    return {
        kind
        for listed in re.findall(r'"kinds": \[([^\[\]{}]*)\]', json.dumps(match, default=str))
        for kind in re.findall(r"\w+|\*", listed)
    }
