"""How many pods may be away at once: update strategies and disruption budgets."""

from __future__ import annotations

from k8slint.kube.problems import set_value
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.selectors import check_selector
from k8slint.kube.wording import quoted

_RULE = "invalid-strategy"
_LONGEST_NUMBER = 18


def check_strategy(strategy: Block, other_type: str) -> None:
    strategy.one_of("type", ("RollingUpdate", other_type))
    if "rollingUpdate" not in strategy:
        return
    rolling = strategy["rollingUpdate"]
    if strategy.get("type") == other_type:
        if strategy.kind != "DaemonSet":
            cause = strategy.see("type", "the type")
            strategy.forbid("rollingUpdate", when=f"with `type: {other_type}`", cause=cause, rule=_RULE)
    elif strategy.kind == "StatefulSet":
        rolling.not_negative("partition")
        is_checked = strategy.version >= gates.STATEFUL_SET_MAX_UNAVAILABLE
        if is_checked and _count_or_percent(rolling, "maxUnavailable", default=1) == 0:
            rolling.refuse(_RULE, "maxUnavailable", "With `maxUnavailable` 0 no pod could be replaced", "Raise it.")
    else:
        _check_surge(rolling, is_daemon=strategy.kind == "DaemonSet")


def _check_surge(rolling: Block, *, is_daemon: bool) -> None:
    unavailable = _count_or_percent(rolling, "maxUnavailable", default=1)
    surge = _count_or_percent(rolling, "maxSurge", default=0 if is_daemon else 1, may_pass_100=not is_daemon)
    also = rolling.see("maxSurge", "the surge")
    if unavailable == surge == 0:
        fault = "With `maxUnavailable` and `maxSurge` both 0 no pod could be replaced"
        rolling.refuse(_RULE, "maxUnavailable", fault, "Raise one of them.", *([also] if "maxSurge" in rolling else []))
    elif is_daemon and unavailable and surge:
        fault = "A DaemonSet cannot have both `maxSurge` and `maxUnavailable` (by default 1) above 0"
        rolling.refuse(_RULE, "maxSurge", fault, "Set one of them to 0.")


def _count_or_percent(owner: Block, key: str, *, default: int = 0, may_pass_100: bool = False) -> int | None:
    """The number, without any `%`. None if it is refused."""
    value: int | str = owner.get(key, default)
    if isinstance(value, int):
        owner.not_negative(key)
        return value if value >= 0 else None
    digits = value.removesuffix("%")
    if not digits.isascii() or not digits.isdigit() or len(digits) > _LONGEST_NUMBER:
        fault = f"`{key}` cannot be {quoted(value) if value else 'empty'}"
        owner.refuse("invalid-value", key, fault, "Write a whole number, or a percentage like `25%`.")
    elif digits == value:
        fix = set_value(owner.path_of(key), int(digits), safe=True)
        owner.refuse("invalid-value", key, f"In quotes, `{key}` must be a percentage", "Remove the quotes.", fix=fix)
    elif int(digits) > 100 and not may_pass_100:
        owner.refuse("out-of-range", key, f"`{key}` cannot be {value}", "Write at most 100%.")
    else:
        return int(digits)
    return None


def check_disruption_budget(root: Block) -> None:
    spec = root["spec"]
    _count_or_percent(spec, "minAvailable")
    _count_or_percent(spec, "maxUnavailable")
    spec.at_most_one(("minAvailable", "maxUnavailable"))
    spec.one_of("unhealthyPodEvictionPolicy", ("IfHealthyBudget", "AlwaysAllow"), strict=True)
    check_selector(spec, "selector")
