"""Affinity, tolerations and topology spread constraints."""

from __future__ import annotations

from collections.abc import Mapping

from k8slint.kube.pod_templates import PREFERRED, REQUIRED
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import DNS_LABEL, LABEL_KEY, LABEL_VALUE
from k8slint.kube.validation.selectors import check_node_selector, check_node_term, check_selector
from k8slint.kube.wording import quoted

TAINT_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_SPREAD = "invalid-spread-constraint"


def check_placement(spec: Block, labels: Mapping[str, str]) -> None:
    if affinity := spec.optional("affinity"):
        _check_node_affinity(affinity["nodeAffinity"])
        for pod_affinity in (affinity["podAffinity"], affinity["podAntiAffinity"]):
            for term in pod_affinity.each(REQUIRED):
                _check_pod_term(term, labels)
            for preference in pod_affinity.each(PREFERRED):
                _check_weight(preference)
                _check_pod_term(preference["podAffinityTerm"], labels)
    for toleration in spec.each("tolerations"):
        check_toleration(toleration)
    constraints = spec.each("topologySpreadConstraints")
    for constraint in constraints:
        _check_spread(constraint, labels)
    check_unique(constraints, "topologyKey", "spread constraints", also_by=[("whenUnsatisfiable", "")])


def _check_weight(preference: Block) -> None:
    preference.require("weight", cure="Write a number from 1 to 100.")
    preference.between("weight", 1, 100)


def _check_node_affinity(affinity: Block) -> None:
    if selector := affinity.optional(REQUIRED):
        check_node_selector(selector, check_values=affinity.version >= gates.NODE_AFFINITY_VALUES_CHECKED)
    for preference in affinity.each(PREFERRED):
        _check_weight(preference)
        check_node_term(preference["preference"], check_values=False)


def _check_pod_term(term: Block, labels: Mapping[str, str]) -> None:
    term.require_match("topologyKey", LABEL_KEY)
    term.matches("namespaces", DNS_LABEL.called("namespace"))
    check_selector(term, "labelSelector")
    check_selector(term, "namespaceSelector")
    if term.version < gates.AFFINITY_LABEL_KEYS:
        return
    _check_label_keys(term, "matchLabelKeys")
    _check_label_keys(term, "mismatchLabelKeys")
    _check_merged_keys(term, labels)
    opposed = set(term.get("mismatchLabelKeys", ()))
    for index, key in enumerate(term.get("matchLabelKeys", ())):
        if key in opposed:
            fault = f"{quoted(key)} is in `mismatchLabelKeys` too"
            term.refuse("conflicting-fields", ("matchLabelKeys", index), fault, "Keep one of them.")


def _check_label_keys(owner: Block, field: str) -> None:
    owner.matches(field, LABEL_KEY)
    if "labelSelector" not in owner:
        owner.forbid_filled(field, when="without `labelSelector`")


def _check_merged_keys(owner: Block, labels: Mapping[str, str]) -> None:
    """A pod's own value of each of `matchLabelKeys` joins the selector, which may then name that key only once."""
    selector = owner["labelSelector"]
    in_expressions = [requirement.get("key") for requirement in selector.get("matchExpressions", ())]
    keys = owner.get("matchLabelKeys", ())
    for index, key in enumerate(keys):
        written = in_expressions.count(key) + (key in selector["matchLabels"])
        if written + (keys.count(key) if key in labels else 0) > 1:
            _refuse_repeated_key(owner if written > 1 else owner.for_pods(), index)


def _refuse_repeated_key(owner: Block, index: int) -> None:
    fault = f"{quoted(owner.get('matchLabelKeys')[index])} is in both `matchLabelKeys` and `labelSelector`"
    also = owner.see("labelSelector", "the selector")
    owner.refuse("invalid-selector", ("matchLabelKeys", index), fault, "Keep one of them.", also)


def check_toleration(toleration: Block) -> None:
    rule, operator = "invalid-toleration", toleration.get("operator") or "Equal"
    toleration.matches("key", LABEL_KEY.called("taint key", rule))
    toleration.one_of("operator", ("Equal", "Exists"))
    toleration.one_of("effect", TAINT_EFFECTS)
    if operator == "Equal":
        toleration.matches("value", LABEL_VALUE.called("taint value", rule))
        if not toleration.get("key"):
            cure = "Add `key`, or write `operator: Exists` to tolerate every taint."
            toleration.refuse(rule, "operator", "The toleration has no key to compare", cure)
    elif operator == "Exists" and toleration.get("value"):
        also = toleration.see("operator", "the operator")
        toleration.refuse(rule, "value", "`Exists` takes no value", "Remove it, or write `operator: Equal`.", also)
    if toleration.get("effect", "") in ("", "NoSchedule", "PreferNoSchedule"):
        cause = toleration.see("effect", "the effect")
        toleration.forbid("tolerationSeconds", when="unless `effect` is `NoExecute`", cause=cause, rule=rule)


def _check_spread(constraint: Block, labels: Mapping[str, str]) -> None:
    constraint.require("maxSkew", "topologyKey")
    constraint.require_one_of("whenUnsatisfiable", ("DoNotSchedule", "ScheduleAnyway"))
    constraint.between("maxSkew", 1, rule=_SPREAD)
    constraint.between("minDomains", 1, rule=_SPREAD)
    if constraint.get("whenUnsatisfiable") == "ScheduleAnyway":
        constraint.forbid("minDomains", when="with `ScheduleAnyway`", rule=_SPREAD)
    constraint.one_of("nodeAffinityPolicy", ("Honor", "Ignore"), strict=True)
    constraint.one_of("nodeTaintsPolicy", ("Honor", "Ignore"), strict=True)
    check_selector(constraint, "labelSelector")
    _check_label_keys(constraint, "matchLabelKeys")
    if constraint.version >= gates.SPREAD_KEYS_MERGED:
        _check_merged_keys(constraint, labels)
        return
    selector = constraint["labelSelector"]
    selected = {*selector["matchLabels"].data, *(item.get("key") for item in selector.each("matchExpressions"))}
    for index, key in enumerate(constraint.get("matchLabelKeys", ())):
        if key in selected:
            _refuse_repeated_key(constraint, index)
