"""Admission webhook configurations."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import LETTER_FIRST_LABEL, QUALIFIED_NAME, SUBDOMAIN, TextFormat, patterned
from k8slint.kube.validation.ports import check_port_number
from k8slint.kube.validation.selectors import check_selector
from k8slint.kube.wording import quoted

_RULE = "invalid-webhook"
_WEBHOOK_NAME = TextFormat(
    "invalid-name",
    "webhook name",
    "Write a lower-case domain name with at least three parts, like `check.example.com`.",
    lambda text: text.count(".") >= 2 and SUBDOMAIN.accepts(text),
)
_URL = patterned(
    "invalid-address",
    "webhook URL",
    "Write `https://` and a host, with no user, query or fragment.",
    r"(?i:https)://(?:\[[^\]/]+\]|[^/?#@:\s]+)(?::[0-9]*)?(?:/[^?#]*)?\??#?",
)
_SERVICE_PATH = TextFormat(
    "invalid-path",
    "webhook path",
    "Start it with `/`, and use lower-case letters, digits, `-` and `.` in each part.",
    lambda text: (
        text == "/" or (text[:1] == "/" and all(map(SUBDOMAIN.accepts, text[1:].removesuffix("/").split("/"))))
    ),
)


def check_webhooks(root: Block) -> None:
    webhooks = root.each("webhooks")
    check_unique(webhooks, "name", "webhooks")
    for webhook in webhooks:
        webhook.require_match("name", _WEBHOOK_NAME)
        webhook.require_one_of("sideEffects", ("None", "NoneOnDryRun"))
        webhook.one_of("failurePolicy", ("Fail", "Ignore"), strict=True)
        webhook.one_of("matchPolicy", ("Equivalent", "Exact"), strict=True)
        webhook.one_of("reinvocationPolicy", ("Never", "IfNeeded"), strict=True)
        webhook.between("timeoutSeconds", 1, 30)
        check_selector(webhook, "namespaceSelector")
        check_selector(webhook, "objectSelector")
        _check_review_versions(webhook)
        _check_client(webhook["clientConfig"])
        check_conditions(webhook)
        for rule in webhook.each("rules"):
            check_rule(rule)


def _check_review_versions(webhook: Block) -> None:
    key = "admissionReviewVersions"
    if webhook.require(key, cure="Write `[v1]`.") and {"v1", "v1beta1"}.isdisjoint(webhook.get(key)):
        webhook.refuse(_RULE, key, "The webhook takes no version that the server sends", "Add `v1`.")
    webhook.matches(key, LETTER_FIRST_LABEL)
    webhook.no_repeats(key)


def _check_client(client: Block) -> None:
    if "url" in client and not _URL.accepts(client.get("url")):
        # A URL may hold a password, so it is not quoted.
        client.refuse(_URL.rule, "url", "This is not a valid webhook URL", _URL.advice)
    if client.exactly_one(("service", "url")) == "service":
        service = client["service"]
        service.require("name", "namespace")
        service.matches("path", _SERVICE_PATH)
        check_port_number(service, "port")


def check_conditions(owner: Block) -> None:
    conditions = owner.each("matchConditions")
    owner.at_most_items("matchConditions", 64)
    check_unique(conditions, "name", "conditions")
    for condition in conditions:
        condition.require_match("name", QUALIFIED_NAME)
        condition.require("expression")


def check_rule(rule: Block) -> None:
    rule.require("apiGroups", "apiVersions", "resources")
    rule.require_one_of("operations", ("CREATE", "UPDATE", "DELETE", "CONNECT", "*"))
    rule.one_of("scope", ("Cluster", "Namespaced", "*"), strict=True)
    for key in ("apiGroups", "apiVersions", "operations"):
        if "*" in rule.get(key, ()) and len(rule.get(key)) > 1:
            rule.refuse(_RULE, key, f"`{key}` has `*` beside other items", "Keep `*` alone, or remove it.")
    for key in ("apiVersions", "resources"):
        if "" in rule.get(key, ()):
            rule.lacks((key, rule.get(key).index("")), f"An item of `{key}` is empty", "Remove it.")
    _check_resource_wildcards(rule)


def _check_resource_wildcards(rule: Block) -> None:
    """The server notices most overlaps only where the wildcard comes first."""
    resources = rule.get("resources", ())
    earlier: set[str] = set()
    plain = [name for name in resources if name and "/" not in name]
    for index, name in enumerate(resources):
        resource, slash, subresource = name.partition("/")
        covering = earlier & {f"{resource}/*", f"*/{subresource}"} if slash else set()
        if name != "*/*" and "*/*" in resources:
            covering = {"*/*"}
        elif plain and name == plain[-1] != "*" and "*" in plain:
            covering = {"*"}
        if covering:
            fault = f"{quoted(min(covering))} already covers {quoted(name)}"
            rule.refuse(_RULE, ("resources", index), fault, "Keep one of them.")
        earlier.add(name)
