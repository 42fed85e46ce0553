"""ValidatingAdmissionPolicies and their bindings. Their CEL expressions are not compiled."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import (
    LETTER_FIRST_LABEL,
    PATH_SEGMENT,
    QUALIFIED_NAME,
    SUBDOMAIN,
    TextFormat,
    patterned,
)
from k8slint.kube.validation.selectors import check_selector
from k8slint.kube.validation.webhooks import check_conditions, check_rule

_KIND = LETTER_FIRST_LABEL._replace(noun="kind", accepts=lambda text: LETTER_FIRST_LABEL.accepts(text.lower()))
_API_VERSION = patterned(
    "invalid-value", "API version", "Write one like `apps/v1`.", r"(?:[-a-z0-9.]*/)?[a-z](?:[-a-z0-9]*[a-z0-9])?"
)
_VARIABLE = patterned("invalid-name", "variable name", "Use letters, digits and `_`.", r"[_a-zA-Z][_a-zA-Z0-9]*")
_ONE_LINE = TextFormat(
    "invalid-value", "message", "Write one line.", lambda text: text.strip() and "\n" not in text.strip()
)


def check_policy(root: Block) -> None:
    spec = root["spec"]
    spec.one_of("failurePolicy", ("Fail", "Ignore"), strict=True)
    if parameters := spec.optional("paramKind"):
        parameters.require_match("apiVersion", _API_VERSION)
        parameters.require_match("kind", _KIND)
    spec["matchConstraints"].require("resourceRules")
    _check_match(spec["matchConstraints"])
    check_conditions(spec)
    if not spec.get("auditAnnotations"):
        spec.require("validations", when="without `auditAnnotations`")
    for variable in spec.each("variables"):
        variable.require_match("name", _VARIABLE)
        variable.require("expression")
    for validation in spec.each("validations"):
        validation.require("expression")
        validation.matches("message", _ONE_LINE)
        validation.one_of("reason", ("Forbidden", "Invalid", "RequestEntityTooLarge", "Unauthorized"), strict=True)
    annotations = spec.each("auditAnnotations")
    check_unique(annotations, "key", "audit annotations")
    for annotation in annotations:
        annotation.require_match("key", QUALIFIED_NAME)
        annotation.require("valueExpression")


def check_policy_binding(root: Block) -> None:
    spec = root["spec"]
    spec.require_match("policyName", SUBDOMAIN)
    spec.require_one_of("validationActions", ("Deny", "Warn", "Audit"))
    spec.no_repeats("validationActions")
    if {"Deny", "Warn"}.issubset(spec.get("validationActions", ())):
        spec.refuse("conflicting-fields", "validationActions", "`Deny` does not go with `Warn`", "Keep one of them.")
    _check_match(spec["matchResources"])
    if parameters := spec.optional("paramRef"):
        parameters.exactly_one(("name", "selector"))
        parameters.matches("name", PATH_SEGMENT)
        parameters.require_one_of("parameterNotFoundAction", ("Allow", "Deny"))
        check_selector(parameters, "selector")


def _check_match(match: Block) -> None:
    match.one_of("matchPolicy", ("Equivalent", "Exact"), strict=True)
    check_selector(match, "namespaceSelector")
    check_selector(match, "objectSelector")
    for rule in (*match.each("resourceRules"), *match.each("excludeResourceRules")):
        check_rule(rule)
        rule.matches("resourceNames", PATH_SEGMENT)
        rule.no_repeats("resourceNames")
