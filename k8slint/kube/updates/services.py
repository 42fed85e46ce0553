"""What may change in a Service. The server keeps what it allocated for as long as the type needs it."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.kube.paths import Json
from k8slint.kube.problems import Problem
from k8slint.kube.updates.differences import Difference
from k8slint.kube.updates.update import REFUSED, Update

_CLUSTER_IP = ("spec", "clusterIP")
_CURE = "Keep it as it was, or give the Service a new name. Deleting it first works too, but interrupts its traffic."


def check_service(update: Update) -> Iterator[Problem]:
    stored, applied = update.stored.get("spec", {}), update.applied.get("spec", {})
    types = (stored.get("type"), applied.get("type"))
    if "ExternalName" not in types:
        yield from _check_addresses(update, stored, applied)
    if types == ("LoadBalancer", "LoadBalancer"):
        yield from update.immutable("spec", "loadBalancerClass", cure=_CURE)
        if all(spec.get("externalTrafficPolicy") == "Local" for spec in (stored, applied)):
            yield from _once_allocated(update, "healthCheckNodePort")


def _check_addresses(update: Update, stored: Json, applied: Json) -> Iterator[Problem]:
    old, new = stored.get("clusterIP"), applied.get("clusterIP")
    if new == "None" and not old:
        added = Difference(_CLUSTER_IP, _CLUSTER_IP, None, new)
        yield from update.refuse([added], "a Service that has a cluster IP cannot become headless", _CURE)
    elif old == "None" and not new and applied.get("type") != "ClusterIP":
        message = (
            f"The Service stays headless although `clusterIP: None` is gone, and a {applied.get('type')} Service "
            f"cannot be headless, {REFUSED}. {update.recreate}"
        )
        yield Problem("leftover-default", ("spec", "type"), message)
    else:
        yield from _once_allocated(update, "clusterIP")
    if "None" not in (old, new):
        for field in ("ipFamilies", "clusterIPs") if old == new else ("ipFamilies",):
            first = [each for each in update.differences("spec", field) if each.path[2:] == (0,) and each.before]
            yield from update.refuse(first, "a Service's first address and its family are immutable", _CURE)


def _once_allocated(update: Update, field: str) -> Iterator[Problem]:
    """A value that is only now written may be the one that the server chose, and a removed one stays."""
    if all(update.values("spec", field)):
        yield from update.immutable("spec", field, cure=_CURE)
