"""The IP addresses, families and ranges of a Service. Few name any."""

from __future__ import annotations

from k8slint.kube.validation.addresses import ROUTABLE, address_format, parse_address, range_format
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import SOURCE_RANGES_ANNOTATION
from k8slint.kube.wording import quoted

_FAMILIES = ("IPv4", "IPv6")


def check_addresses(spec: Block, annotations: Block, service_type: str) -> None:
    spec.matches("externalIPs", address_format(spec.version))
    spec.matches("externalIPs", ROUTABLE)
    _check_source_ranges(spec, annotations, service_type)
    if service_type != "ExternalName":
        _check_families(spec)
        _check_cluster_addresses(spec)


def _check_source_ranges(spec: Block, annotations: Block, service_type: str) -> None:
    if service_type != "LoadBalancer":
        spec.forbid_filled("loadBalancerSourceRanges", when="unless `type` is `LoadBalancer`")
        annotations.forbid(SOURCE_RANGES_ANNOTATION, when="unless `type` is `LoadBalancer`")
        return
    exact = range_format(spec.version)
    padded = exact._replace(accepts=lambda text: exact.accepts(text.strip()))
    spec.matches("loadBalancerSourceRanges", padded)
    annotated = annotations.get(SOURCE_RANGES_ANNOTATION, "").strip()
    if annotated and not spec.get("loadBalancerSourceRanges"):
        for text in annotated.split(","):
            if not padded.accepts(text):
                annotations.refuse_format(SOURCE_RANGES_ANNOTATION, text.strip(), exact)


def _check_families(spec: Block) -> None:
    spec.one_of("ipFamilyPolicy", ("SingleStack", "PreferDualStack", "RequireDualStack"), strict=True)
    spec.one_of("ipFamilies", _FAMILIES)
    spec.no_repeats("ipFamilies")
    is_bare = spec.get("clusterIP") == "None" and not spec.get("selector")
    if spec.get("ipFamilyPolicy", "RequireDualStack" if is_bare else "SingleStack") == "SingleStack":
        for key in ("ipFamilies", "clusterIPs"):
            if len(spec.get(key, ())) == len(_FAMILIES):
                fault = f"A single-stack Service cannot have two `{key}`"
                spec.refuse("conflicting-fields", "ipFamilyPolicy", fault, "Set `ipFamilyPolicy: PreferDualStack`.")


def _check_cluster_addresses(spec: Block) -> None:
    primary, listed = spec.get("clusterIP"), spec.get("clusterIPs", [])
    form = address_format(spec.version)
    if primary != "None":
        spec.matches("clusterIP", form)
    if listed and spec.require("clusterIP", when="with `clusterIPs`") and listed[0] != primary:
        fault, also = "The first of `clusterIPs` differs from `clusterIP`", spec.see("clusterIP", "the other")
        spec.refuse("conflicting-fields", ("clusterIPs", 0), fault, "Make them equal.", also)
    spec.at_most_items("clusterIPs", 1 if primary == "None" else len(_FAMILIES))
    if listed[1:] and not form.accepts(listed[1]):
        spec.refuse_format(("clusterIPs", 1), listed[1], form)
    families = [address and f"IPv{address.version}" for address in map(parse_address, listed or [primary or ""])]
    if families[1:] and families[0] and families[0] == families[1]:
        fault = "Both `clusterIPs` are of one family"
        spec.refuse("invalid-address", ("clusterIPs", 1), fault, "Give one IPv4 and one IPv6 address.")
    for index, (actual, declared) in enumerate(zip(families, spec.get("ipFamilies", ()), strict=False)):
        if actual and declared in _FAMILIES and actual != declared:
            fault = f"The cluster IP is an {actual} address, not {quoted(declared)}"
            spec.refuse("conflicting-fields", ("ipFamilies", index), fault, "Change one of them.")
