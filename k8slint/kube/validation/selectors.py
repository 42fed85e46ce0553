"""Label selectors and node selector terms."""

from __future__ import annotations

from k8slint.kube.labels import satisfies
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import LABEL_KEY, LABEL_VALUE, SUBDOMAIN
from k8slint.kube.validation.metadata import check_labels
from k8slint.kube.wording import quoted

SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def check_selector(owner: Block, key: str) -> None:
    if selector := owner.optional(key):
        check_selector_block(selector)


def check_selector_block(selector: Block) -> None:
    check_labels(selector, "matchLabels")
    for requirement in selector.each("matchExpressions"):
        requirement.require_match("key", LABEL_KEY)
        check_operator(requirement, SET_OPERATORS)
        requirement.matches("values", LABEL_VALUE)


def check_operator(requirement: Block, operators: tuple[str, ...]) -> None:
    """The operator is known, and has as many values as it takes."""
    requirement.require_one_of("operator", operators)
    operator, count = requirement.get("operator"), len(requirement.get("values", ()))
    if operator not in operators:
        return
    if operator in ("In", "NotIn") and not count:
        requirement.require("values", when=f"with `{operator}`", cure="List some, or use `Exists` or `DoesNotExist`.")
    elif operator in ("Exists", "DoesNotExist") and count:
        cure = "Remove them, or use `In` or `NotIn`."
        requirement.refuse("invalid-selector", "values", f"`{operator}` takes no values", cure, on_key=True)
    elif operator in ("Gt", "Lt") and count != 1:
        requirement.refuse("invalid-selector", "values", f"`{operator}` has {count} values", "Give exactly one.")


def check_node_selector(selector: Block, *, check_values: bool) -> None:
    selector.require("nodeSelectorTerms", cure="Add a term.")
    for term in selector.each("nodeSelectorTerms"):
        check_node_term(term, check_values=check_values)


def check_node_term(term: Block, *, check_values: bool) -> None:
    for requirement in term.each("matchExpressions"):
        requirement.require_match("key", LABEL_KEY)
        check_operator(requirement, (*SET_OPERATORS, "Gt", "Lt"))
        if check_values:
            requirement.matches("values", LABEL_VALUE)
    for requirement in term.each("matchFields"):
        requirement.require_one_of("key", ("metadata.name",))
        requirement.require_one_of("operator", ("In", "NotIn"))
        requirement.matches("values", SUBDOMAIN.called("node name"))
        if (count := len(requirement.get("values", ()))) != 1:
            fault = f"This item of `matchFields` has {count} values"
            requirement.refuse("invalid-selector", "values", fault, "Give exactly one, and use a term for each node.")


def check_own_selector(spec: Block, *, may_be_empty: bool = False) -> None:
    """A workload's selector is valid, and selects the pods of its own template."""
    if not spec.require("selector", cure="Add it, with the pod template's labels under `matchLabels`."):
        return
    selector, known = spec["selector"], len(spec.review.problems)
    check_selector_block(selector)
    if not any(selector.data.values()) and not may_be_empty:
        cure = "Put the pod template's labels under `matchLabels`."
        spec.refuse("invalid-selector", "selector", "The selector is empty", cure)
    if len(spec.review.problems) > known or "template" not in spec:
        return
    labels = spec["template"]["metadata"]["labels"]
    check_labels_selected(selector["matchLabels"], labels)
    for requirement in selector.each("matchExpressions"):
        if not satisfies(requirement.data, labels.data):
            fault = f"The pod template's labels do not meet this demand on {quoted(requirement.get('key'))}"
            also = labels.see(requirement.get("key"), "the template's labels")
            requirement.refuse("selector-mismatch", (), fault, "Change the labels or the selector.", also)


def check_labels_selected(wanted: Block, labels: Block) -> None:
    """The template has each label that a selector asks for. Its label is the one to edit: a selector cannot change."""
    absent = [key for key in wanted.data if key not in labels]
    for key, value in wanted.data.items():
        asked = f"The selector asks for {quoted(f'{key}: {value}')}"
        if key in labels and labels.get(key) != value:
            fault = f"{asked} but the pod template has {quoted(labels.get(key))}"
            labels.refuse("selector-mismatch", key, fault, "Make them equal.", wanted.see(key, "the selector"))
        elif absent and key == absent[0]:
            fault = f"{asked}{f' and {len(absent) - 1} more' if absent[1:] else ''}, which the pod template lacks"
            also = labels.see(key, "the template's labels")
            wanted.refuse("selector-mismatch", key, fault, "Add it to `template.metadata.labels`.", also)
