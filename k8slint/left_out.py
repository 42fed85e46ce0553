"""Checks of other linters that have no rule here, and why."""

from __future__ import annotations

from k8slint.hints import NamedTuple


class LeftOut(NamedTuple):
    reason: str
    peers: dict[str, list[str]]
    """The check ids, by linter."""


LEFT_OUT: dict[str, LeftOut] = {
    "No node affinity": LeftOut(
        "Most pods can run on any node, and an affinity that is not needed only leaves the scheduler less room.",
        {"kube-linter": ["no-node-affinity"]},
    ),
    "Restart policy unsuitable": LeftOut(
        "A policy that the API server refuses is reported as such. Every other one has its use, `Never` in a Job too.",
        {"kube-linter": ["restart-policy"]},
    ),
    "No DNS options": LeftOut(
        "The default resolver settings work. Whether a lower `ndots` helps depends on what a program looks up.",
        {"kube-linter": ["dnsconfig-options"]},
    ),
    "OpenShift constraint allows privileged pods": LeftOut(
        "OpenShift's admission is not modelled. `privileged-container` reports the pods that use such a constraint.",
        {"kube-linter": ["scc-deny-privileged-container"]},
    ),
    "Instance label differs from the name": LeftOut(
        "`app.kubernetes.io/instance` names the release, which the objects of one application share.",
        {"polaris": ["metadataAndInstanceMismatched"]},
    ),
    "Keys not sorted": LeftOut(
        "The order of keys means nothing to a cluster. yamllint's `key-ordering` checks it.",
        {"kube-linter": ["sorted-keys"]},
    ),
}
