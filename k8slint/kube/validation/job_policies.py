"""A Job's failure and success policies."""

from __future__ import annotations

import re

from k8slint.kube.problems import set_value
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import QUALIFIED_NAME
from k8slint.kube.wording import quoted

_RULE = "invalid-job-policy"
_MOST_RULES = 20


def check_job_policies(spec: Block) -> None:
    policy, pod_spec = spec["podFailurePolicy"], spec["template"]["spec"]
    names = {container.get("name") for key in ("initContainers", "containers") for container in pod_spec.get(key, ())}
    policy.at_most_items("rules", _MOST_RULES)
    for rule in policy.each("rules"):
        _check_failure_rule(rule, spec, names)
    if "successPolicy" in spec and spec.version >= gates.JOB_SUCCESS_POLICY:
        _check_success_policy(spec)


def _check_failure_rule(rule: Block, spec: Block, containers: set[str]) -> None:
    rule.require_one_of("action", ("FailJob", "FailIndex", "Ignore", "Count"))
    if rule.get("action") == "FailIndex" and "backoffLimitPerIndex" not in spec:
        rule.refuse(_RULE, "action", "`FailIndex` needs `backoffLimitPerIndex`", "Add that, or write `FailJob`.")
    if "onExitCodes" in rule:
        _check_exit_codes(rule["onExitCodes"], containers)
        rule.forbid_filled("onPodConditions", when="together with `onExitCodes`")
    elif not rule.get("onPodConditions"):
        rule.lacks((), "The rule has neither `onExitCodes` nor `onPodConditions`", "Add one of them.")
    rule.at_most_items("onPodConditions", _MOST_RULES)
    for condition in rule.each("onPodConditions"):
        condition.require_match("type", QUALIFIED_NAME)
        condition.one_of("status", ("True", "False", "Unknown"))


def _check_exit_codes(requirement: Block, containers: set[str]) -> None:
    requirement.require_one_of("operator", ("In", "NotIn"))
    requirement.require("values", cure="List the exit codes.")
    requirement.at_most_items("values", 255)
    requirement.no_repeats("values")
    if containers and "containerName" in requirement and requirement.get("containerName") not in containers:
        fault = f"The pod has no container {quoted(requirement.get('containerName'))}"
        requirement.refuse(_RULE, "containerName", fault, "Name one of its containers, or remove this.")
    codes = requirement.get("values", [])
    if requirement.get("operator") == "In" and 0 in codes:
        requirement.refuse(_RULE, ("values", codes.index(0)), "Exit code 0 is no failure", "Remove it.")
    if codes != sorted(codes):
        fix = set_value(requirement.path_of("values"), sorted(codes), safe=True)
        requirement.refuse(_RULE, "values", "The exit codes are not in rising order", "Sort them.", fix=fix)


def _check_success_policy(spec: Block) -> None:
    if spec.get("completionMode", "NonIndexed") == "NonIndexed":
        spec.forbid("successPolicy", when="unless `completionMode` is `Indexed`", rule=_RULE)
        return
    policy, completions = spec["successPolicy"], spec.get("completions", 1)
    policy.require("rules", cure="Add a rule.")
    policy.at_most_items("rules", _MOST_RULES)
    for rule in policy.each("rules"):
        if "succeededIndexes" not in rule and "succeededCount" not in rule:
            rule.lacks((), "The rule has neither `succeededIndexes` nor `succeededCount`", "Add one of them.")
        count = _count_indexes(rule.get("succeededIndexes"), completions) if "succeededIndexes" in rule else completions
        if count is None:
            fault = f"{quoted(rule.get('succeededIndexes'))} is not a list of this Job's indexes"
            cure = f"Write rising numbers and ranges below {completions}, like `0,2-3`."
            rule.refuse(_RULE, "succeededIndexes", fault, cure, spec.see("completions", "the completions"))
        elif count >= 0:
            rule.between("succeededCount", 0, count, rule=_RULE)


def _count_indexes(text: str, completions: int) -> int | None:
    """How many indexes a list like `1,3-5` names. None if it is malformed."""
    count, previous = 0, -1
    for part in text.split(",") if text else ():
        if not (bounds := re.fullmatch(r"\+?([0-9]{1,18})(?:-\+?([0-9]{1,18}))?", part)):
            return None
        first, last = int(bounds[1]), int(bounds[2] or bounds[1])
        if first <= previous or last >= completions or (bounds[2] and last <= first):
            return None
        count, previous = count + last - first + 1, last
    return count
