"""What the admission policies in the input refuse, and which of them only a cluster can run.

Most inputs have no policy, so the model is imported only once one is found.
"""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import CUSTOM, Context, Unchecked, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.policies import BINDING, KYVERNO_POLICIES, POLICY
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.wording import quoted

_NOT_RUN = {
    **dict.fromkeys(
        ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"), "only a cluster calls a webhook"
    ),
    **dict.fromkeys(
        (
            "ClusterPolicy.kyverno.io",
            "Policy.kyverno.io",
            "ImageValidatingPolicy.policies.kyverno.io",
            "NamespacedImageValidatingPolicy.policies.kyverno.io",
        ),
        "of Kyverno's policies, k8slint runs only ValidatingPolicies",
    ),
    **dict.fromkeys(
        (
            "MutatingAdmissionPolicy",
            "MutatingPolicy.policies.kyverno.io",
            "NamespacedMutatingPolicy.policies.kyverno.io",
        ),
        "k8slint does not apply mutations",
    ),
}


@object_check("policy-violation", "policy-warning", kinds=(BINDING, CUSTOM, *_NOT_RUN))
def policy_not_run(obj: KubeObject, context: Context) -> Iterator[Unchecked]:
    if reason := _why_not_run(obj, context.scope):
        yield Unchecked("policy", reason)


@object_check("policy-violation", "policy-warning", needs=(BINDING, *KYVERNO_POLICIES))
def under_policies(obj: KubeObject, context: Context) -> Iterator[Problem | Unchecked]:
    if obj.is_builtin and not obj.is_served:
        return
    from k8slint.kube.cel import MissingExtraError
    from k8slint.kube.policies.judging import judge

    deployer = context.installer.deployer  # Argo CD renders a chart, but does not install it with Helm.
    by_helm = context.installer.is_helm_release and not (deployer and deployer.group == "argoproj.io")
    for found in judge(obj, context.scope, by_helm=by_helm, old=context.old):
        if isinstance(found, Problem):
            yield found
        elif isinstance(found.cause, MissingExtraError):
            yield Unchecked("cel-extra", f"evaluating its admission policies {found.cause}")
        else:
            yield Unchecked("cel", f"the policy {quoted(found.policy.name)} {found.cause}")


@object_check("invalid-policy", kinds=(POLICY,))
def policy_expressions(obj: KubeObject, context: Context) -> Iterator[Problem | Unchecked]:
    from k8slint.kube.cel import MissingExtraError
    from k8slint.kube.cel.runtime import require_library
    from k8slint.kube.policies.definitions import policy_of

    try:
        require_library()
    except MissingExtraError as cause:
        yield Unchecked("cel-extra", f"compiling its expressions {cause}")
    else:
        yield from policy_of(obj, context.scope).problems


def _why_not_run(obj: KubeObject, scope: Scope) -> str | None:
    if obj.key == BINDING and not scope.find_one(POLICY, name := obj.spec.get("policyName", ""), obj):
        return f"its policy {quoted(name)} is not in the input, or is there in several forms"
    if obj.key.endswith(".constraints.gatekeeper.sh"):
        return "k8slint does not run Gatekeeper's constraints"
    return _NOT_RUN.get(obj.key)
