"""The `resources` block of a container, and the names and amounts of resources anywhere."""

from __future__ import annotations

from collections.abc import Collection

from k8slint.hints import NamedTuple
from k8slint.kube.paths import Json
from k8slint.kube.problems import Edit, Fix
from k8slint.kube.quantity import UNIT, Amounts, format_quantity, parse_amounts, parse_quantity, whole_units
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import AdmissionDefaults, Block, check_unique
from k8slint.kube.validation.formats import DNS_LABEL, QUALIFIED_NAME
from k8slint.kube.wording import nearest, quoted
from k8slint.kube.workloads import allows_overcommit

CONTAINER_RESOURCES = ("cpu", "memory", "ephemeral-storage")
HUGE_PAGES = "hugepages-"
_NO_DEFAULTS = AdmissionDefaults((), (), ())
_RESOURCE_NAME = QUALIFIED_NAME.called("resource name", "invalid-resource")


class StandardNames(NamedTuple):
    """The keys that a resource list takes without a domain."""

    names: tuple[str, ...]
    prefixes: tuple[str, ...]
    advice: str


_OF_CONTAINERS = StandardNames(
    CONTAINER_RESOURCES,
    (HUGE_PAGES,),
    "Use `cpu`, `memory`, `ephemeral-storage`, or a name with a domain like `nvidia.com/gpu`.",
)


def is_extended(name: str) -> bool:
    """A resource that a device plug-in or an operator offers, such as `nvidia.com/gpu`."""
    return "/" in name and "kubernetes.io/" not in name and not name.startswith("requests.")


def check_resource_name(amounts: Block, name: str, standard: StandardNames) -> bool:
    if name in standard.names:
        return True
    if "/" not in name and not name.startswith(standard.prefixes):
        meant = nearest(name, standard.names)
        is_free = meant is not None and meant not in amounts
        is_sure = meant == name.lower().replace("_", "-")
        fix = Fix(f"Rename {name} to {meant}", (Edit("rename", amounts.path_of(name), meant),), is_sure)
        cure = f"Did you mean `{meant}`?" if meant else standard.advice
        fault = f"{quoted(name)} is not a known resource"
        amounts.refuse("invalid-resource", name, fault, cure, fix=fix if is_free else None, on_key=True)
        return False
    if not _RESOURCE_NAME.accepts(name):
        amounts.refuse_format(name, name, _RESOURCE_NAME, on_key=True)
        return False
    return True


def check_container_resource_name(amounts: Block, name: str) -> bool:
    if name.startswith("requests.") and "/" in name and "kubernetes.io/" not in name:
        fault = "Only a quota puts `requests.` before a resource's name"
        amounts.refuse("invalid-resource", name, fault, "Remove it.", on_key=True)
        return False
    return check_resource_name(amounts, name, _OF_CONTAINERS)


def check_amount(amounts: Block, name: str, *, is_whole: bool = False) -> None:
    amount = parse_quantity(amounts.get(name, "0"))
    if amount < 0:
        amounts.refuse("invalid-quantity", name, f"{quoted(name)} is negative", "Write 0 or more.")
    elif is_whole and amount % UNIT:
        amounts.refuse("invalid-resource", name, f"{quoted(name)} is counted in whole units", "Write a whole number.")


def check_container_resources(container: Block, spec: Block) -> None:
    if resources := container.optional("resources"):
        _check_with_defaults(resources)
        if "claims" in resources and spec.version >= gates.RESOURCE_CLAIMS:
            _check_claims(resources, spec)
    if "resizePolicy" in container and spec.version >= gates.RESIZE_POLICY:
        _check_resize_policy(container, spec)


def _check_with_defaults(resources: Block) -> None:
    """A LimitRange fills in a pod's containers before they are validated. A template gets no such help."""
    defaults = resources.review.defaults if resources.review.is_pod else _NO_DEFAULTS
    named = named_resources(resources.data)
    check_requirements(resources, defaults.limits if defaults else named)
    if defaults:
        check_huge_pages_have_company(resources, named, [*defaults.requests, *defaults.limits])


def check_requirements(resources: Block, default_limits: Collection[str] = ()) -> None:
    requests, limits = _valid_amounts(resources["requests"]), _valid_amounts(resources["limits"])
    for name, request in requests.items():
        if name in limits:
            if request != limits[name]:
                _check_unequal(resources, name, request, limits[name])
        elif not allows_overcommit(name) and name not in resources["limits"] and name not in default_limits:
            fault = f"{quoted(name)} has a request and no limit, and cannot be overcommitted"
            also = resources.see(("limits", name), "the limits")
            resources.refuse("invalid-resource", ("requests", name), fault, "Add an equal limit.", also)


def named_resources(resources: Json) -> list[str]:
    return [*resources.get("limits", ()), *resources.get("requests", ())]


def check_overhead(overhead: Block) -> None:
    _valid_amounts(overhead)
    check_huge_pages_have_company(overhead, list(overhead.data))


def _valid_amounts(block: Block) -> Amounts:
    amounts = parse_amounts(block.data)
    for name, amount in list(amounts.items()):
        if name in CONTAINER_RESOURCES and amount >= 0:
            continue
        known = len(block.review.problems)
        if check_container_resource_name(block, name):
            check_amount(block, name, is_whole=is_extended(name))
            if name.startswith(HUGE_PAGES):
                _check_whole_pages(block, name, amount)
        if len(block.review.problems) > known:
            del amounts[name]
    return amounts


def _check_whole_pages(amounts: Block, name: str, amount: int) -> None:
    size_text = name.removeprefix(HUGE_PAGES)
    try:
        size = parse_quantity(size_text)
    except ValueError:
        size = 0
    if size <= 0 or size % UNIT:
        fault = f"{quoted(size_text)} is not a page size"
        amounts.refuse("invalid-resource", name, fault, "Write one like `hugepages-2Mi`.", on_key=True)
    elif whole_units(amount) % (size // UNIT):
        fault = f"{quoted(amounts.get(name))} is not a whole number of {size_text} pages"
        amounts.refuse("invalid-resource", name, fault, f"Write a multiple of {size_text}.")


def check_huge_pages_have_company(block: Block, names: list[str], defaulted: Collection[str] = ()) -> None:
    if {"cpu", "memory"}.isdisjoint([*names, *defaulted]) and any(name.startswith(HUGE_PAGES) for name in names):
        block.refuse(
            "invalid-resource", (), "Huge pages are asked for without cpu or memory", "Add either.", on_key=True
        )


def _check_unequal(resources: Block, name: str, request: int, limit: int) -> None:
    is_fixed = not allows_overcommit(name)
    if request < limit and not is_fixed:
        return
    asked, allowed = f"The {name} request ({format_quantity(name, request)})", format_quantity(name, limit)
    path, also = ("requests", name), resources.see(("limits", name), "the limit")
    if is_fixed:
        fault = f"{asked} differs from the limit ({allowed}), and this resource cannot be overcommitted"
        resources.refuse("invalid-resource", path, fault, "Make them equal.", also)
    else:
        fault = f"{asked} is above the limit ({allowed})"
        resources.refuse("request-above-limit", path, fault, "Lower the request or raise the limit.", also)


def _check_claims(resources: Block, spec: Block) -> None:
    declared = {claim.get("name") for claim in spec.get("resourceClaims", ())}
    claims = resources.each("claims")
    used_whole = {claim.get("name") for claim in claims if not claim.get("request")}
    check_unique(claims, "name", "claims", also_by=[("request", "")])
    for claim in claims:
        claim.matches("request", DNS_LABEL)
        if claim.require("name") and claim.get("name") not in declared:
            fault = f"The pod has no resource claim {quoted(claim.get('name'))}"
            also = spec.see("resourceClaims", "the pod's claims")
            claim.refuse("invalid-resource", "name", fault, "Add it to `resourceClaims`.", also)
        if claim.get("name") in used_whole:
            claim.forbid_filled("request", when="while the container also uses the whole claim")


def _check_resize_policy(container: Block, spec: Block) -> None:
    policies = container.each("resizePolicy")
    check_unique(policies, "resourceName", "resize policies")
    for policy in policies:
        policy.require_one_of("resourceName", ("cpu", "memory"))
        policy.require_one_of("restartPolicy", ("NotRequired", "RestartContainer"))
        if spec.get("restartPolicy") == "Never" and policy.get("restartPolicy") == "RestartContainer":
            fault = "A resize cannot restart a container of a pod that never restarts"
            also = spec.see("restartPolicy", "the pod's policy")
            policy.refuse("conflicting-fields", "restartPolicy", fault, "Write `NotRequired`.", also)
