"""A pod or a pod template as a whole. The modules for its rarer parts are imported where those parts appear."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.objects import PodTemplate
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.containers import RESTART_POLICIES, check_container
from k8slint.kube.validation.formats import DNS_LABEL, QUALIFIED_NAME, SUBDOMAIN
from k8slint.kube.validation.metadata import check_labels, check_labels_and_annotations
from k8slint.kube.validation.pod_network import check_pod_network
from k8slint.kube.validation.security import check_pod_security

_PREEMPTION_POLICIES = ("PreemptLowerPriority", "Never")
_ACCOUNT_NAME = SUBDOMAIN.called("service account name")
_NODE_NAME = SUBDOMAIN.called("node name")
_CLASS_NAME = SUBDOMAIN.called("class name")
# An operator fills in what its templates leave out, and may pick another restart policy.
_OPERATOR_MAY_MEND = ("missing-field", "undefined-volume", "invalid-restart-policy")


def check_pod(root: Block) -> None:
    _check_pod(root, ())


def check_pod_template(root: Block) -> None:
    check_template(root["template"])


def check_template(template: Block, claims: Sequence[Block] = ()) -> None:
    """`claims` holds the metadata of a StatefulSet's claim templates, each of which becomes a volume."""
    check_labels_and_annotations(template["metadata"])
    _check_pod(template, claims)


def check_foreign_templates(root: Block) -> None:
    """In a custom resource, only what no operator is likely to mend."""
    problems: dict[FieldPath, Problem] = {}
    outcome = "the API server refuses the pods made from this"
    review = root.review._replace(problems=problems, is_pod=True, outcome=outcome)
    for pod in review.obj.pods:
        check_template(Block({"metadata": pod.metadata, "spec": pod.spec}, pod.path, review))
    for path, problem in problems.items():
        value = dig(review.obj.raw, *path)
        is_expression = isinstance(value, str) and any(mark in value for mark in ("{", "$(", "<"))
        if problem.rule not in _OPERATOR_MAY_MEND and not is_expression:
            root.record(problem)


def _check_pod(pod: Block, claims: Sequence[Block]) -> None:
    spec = pod["spec"]
    spec.require("containers", cure="Add a container.")
    inits, apps = spec.each("initContainers"), spec.each("containers")
    containers = [*inits, *apps]
    for container in containers:
        check_container(container, spec)
    check_unique([*apps, *inits], "name", "containers")
    spec.forbid_filled("ephemeralContainers", when="in a manifest, only by `kubectl debug`")
    _check_settings(spec)
    _check_admitted_fields(spec)
    check_pod_network(spec, inits, apps)
    check_pod_security(spec, containers)
    if claims or "volumes" in spec or any(map(_uses_volumes, containers)):
        from k8slint.kube.validation.volumes import check_volumes

        check_volumes(spec, containers, claims)
    if "affinity" in spec or "tolerations" in spec or "topologySpreadConstraints" in spec:
        from k8slint.kube.validation.placement import check_placement

        check_placement(spec, pod["metadata"].get("labels", {}))
    if "resources" in spec:
        from k8slint.kube.validation.pod_resources import check_pod_resources

        check_pod_resources(spec, PodTemplate(pod.path, {}, spec.data))
    if any("kubernetes.io/" in key for key in pod["metadata"].get("annotations", ())):
        from k8slint.kube.validation.pod_annotations import check_pod_annotations

        check_pod_annotations(pod["metadata"]["annotations"], spec, containers)


def _uses_volumes(container: Block) -> bool:
    if "volumeMounts" in container or "volumeDevices" in container:
        return True
    return any("fileKeyRef" in variable.get("valueFrom", ()) for variable in container.get("env", ()))


def _check_settings(spec: Block) -> None:
    spec.one_of("restartPolicy", RESTART_POLICIES, rule="invalid-restart-policy")
    spec.matches("serviceAccountName" if spec.get("serviceAccountName") else "serviceAccount", _ACCOUNT_NAME)
    spec.matches("nodeName", _NODE_NAME)
    spec.matches("priorityClassName", _CLASS_NAME)
    spec.matches("runtimeClassName", _CLASS_NAME, strict=True)
    spec.one_of("preemptionPolicy", _PREEMPTION_POLICIES, strict=True)
    spec.between("activeDeadlineSeconds", 1, 2**31 - 1)
    check_labels(spec, "nodeSelector")
    for gate in spec.each("readinessGates"):
        gate.require_match("conditionType", QUALIFIED_NAME)
    if scheduling_gates := spec.each("schedulingGates"):
        for gate in scheduling_gates:
            gate.require_match("name", QUALIFIED_NAME)
        check_unique(scheduling_gates, "name", "scheduling gates")
        spec.for_pods().forbid_filled("nodeName", when="while there are `schedulingGates`")
    if "resourceClaims" in spec and spec.version >= gates.RESOURCE_CLAIMS:
        _check_resource_claims(spec.each("resourceClaims"))


def _check_resource_claims(claims: Sequence[Block]) -> None:
    check_unique(claims, "name", "resource claims")
    for claim in claims:
        claim.require_match("name", DNS_LABEL)
        if source := claim.exactly_one(("resourceClaimName", "resourceClaimTemplateName")):
            claim.matches(source, SUBDOMAIN)


def _check_admitted_fields(spec: Block) -> None:
    """Admission copies these fields from a class, and refuses a pod that brings other values."""
    if spec.get("overhead") or ("overhead" in spec and spec.kind == "Pod"):
        from k8slint.kube.validation.resources import check_overhead

        check_overhead(spec["overhead"])
        if "runtimeClassName" not in spec:
            spec.for_pods().forbid("overhead", when="except by a RuntimeClass, and the pod names none")
    if not spec.get("priorityClassName") and (defaults := spec.review.defaults):
        when = "except by a PriorityClass, and the pod names none"
        if spec.get("priority", 0) not in (0, *(each.get("value") for each in defaults.priority_classes)):
            spec.for_pods().forbid("priority", when=when)
        policies = [each.get("preemptionPolicy") for each in defaults.priority_classes]
        if spec.get("preemptionPolicy") == "Never" and "Never" not in policies:
            spec.for_pods().forbid("preemptionPolicy", when=when)
