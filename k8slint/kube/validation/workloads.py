"""The controllers that keep pods running."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.problems import Problem
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import DNS_LABEL
from k8slint.kube.validation.metadata import check_labels, check_labels_and_annotations
from k8slint.kube.validation.pods import check_template
from k8slint.kube.validation.rollouts import check_strategy
from k8slint.kube.validation.selectors import check_labels_selected, check_own_selector

_DEFAULT_PROGRESS_SECONDS = 600
_LONGEST_STATEFUL_SET_NAME = 52


def check_replica_set(root: Block) -> None:
    check_own_selector(root["spec"])
    _check_long_running(root["spec"])


def check_replication_controller(root: Block) -> None:
    spec = root["spec"]
    labels = spec["template"]["metadata"]["labels"]
    check_labels(spec, "selector")
    if not labels.data and not spec.get("selector"):
        spec.lacks("selector", "There is no `selector`, and no template labels to take one from", "Add labels.")
    elif "template" in spec:
        check_labels_selected(spec["selector"], labels)
    _check_long_running(spec)


def check_deployment(root: Block) -> None:
    check_replica_set(root)
    spec = root["spec"]
    check_strategy(spec["strategy"], "Recreate")
    spec.not_negative("revisionHistoryLimit", "progressDeadlineSeconds")
    ready, deadline = spec.get("minReadySeconds", 0), spec.get("progressDeadlineSeconds", _DEFAULT_PROGRESS_SECONDS)
    if 0 <= deadline <= ready:
        fault = f"`progressDeadlineSeconds` ({deadline}) is not above `minReadySeconds` ({ready})"
        key = "progressDeadlineSeconds" if "progressDeadlineSeconds" in spec else "minReadySeconds"
        spec.refuse("invalid-strategy", key, fault, "Raise `progressDeadlineSeconds`.")


def check_daemon_set(root: Block) -> None:
    check_replica_set(root)
    root["spec"].not_negative("revisionHistoryLimit")
    check_strategy(root["spec"]["updateStrategy"], "OnDelete")


def check_stateful_set(root: Block) -> None:
    spec = root["spec"]
    _check_room_for_revision(root["metadata"])
    check_own_selector(spec)
    spec.one_of("podManagementPolicy", ("OrderedReady", "Parallel"))
    check_strategy(spec["updateStrategy"], "OnDelete")
    spec["ordinals"].not_negative("start")
    for key in ("whenDeleted", "whenScaled"):
        spec["persistentVolumeClaimRetentionPolicy"].one_of(key, ("Retain", "Delete"))
    named = spec if spec.version >= gates.STATEFUL_SET_SERVICE_CHECKED else spec.for_pods()
    named.matches("serviceName", DNS_LABEL.called("Service name"))
    _check_own_fields(spec)
    judged = spec if spec.version >= gates.STATEFUL_SET_TEMPLATE_CHECKED else spec.for_pods()
    claims = judged.each("volumeClaimTemplates")
    check_template(judged["template"], [claim["metadata"] for claim in claims])
    if claims:
        _check_claim_templates(claims)


def _check_room_for_revision(metadata: Block) -> None:
    if (length := len(metadata.get("name", ""))) > _LONGEST_STATEFUL_SET_NAME:
        message = (
            f"The name has {length} characters. With a hash of up to 10 it becomes the pods' "
            "`controller-revision-hash` label, which may have 63, so most revisions will make no pods. "
            f"Shorten it to {_LONGEST_STATEFUL_SET_NAME}."
        )
        metadata.record(Problem("long-statefulset-name", metadata.path_of("name"), message))


def _check_claim_templates(claims: Sequence[Block]) -> None:
    from k8slint.kube.validation.claims import check_claim_spec

    for claim in claims:
        check_claim_spec(claim["spec"])
        check_labels_and_annotations(claim["metadata"].for_pods())


def _check_long_running(spec: Block) -> None:
    _check_own_fields(spec)
    check_template(spec["template"])


def _check_own_fields(spec: Block) -> None:
    spec.not_negative("replicas", "minReadySeconds")
    pod_spec = spec["template"]["spec"]
    pod_spec.one_of("restartPolicy", ("Always",), rule="invalid-restart-policy")
    pod_spec.forbid("activeDeadlineSeconds", when=f"in a {spec.kind}, whose pods must keep running")
