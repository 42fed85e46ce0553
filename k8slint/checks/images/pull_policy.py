"""When the kubelet asks the registry."""

from collections.abc import Iterator

from k8slint.checks.base import Context, container_check
from k8slint.checks.images.names import split_image
from k8slint.checks.pods import has_placeholder
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.workloads import Container, Workload


@container_check("pull-policy-not-always")
def pull_policy(container: Container, workload: Workload, _: Context) -> Iterator[Problem]:
    image = container.spec.get("image", "")
    _repository, tag, digest = split_image(image)
    policy = container.spec.get("imagePullPolicy") or ("Always" if tag in (None, "latest") else "IfNotPresent")
    if policy in ("IfNotPresent", "Never") and not digest and not has_placeholder(image) and is_verbatim(workload.obj):
        path = (*container.path, "imagePullPolicy")
        yield Problem(
            "pull-policy-not-always",
            path,
            f"With the pull policy {policy}, a node keeps running its cached image after the tag has moved. "
            "Set `imagePullPolicy: Always`, or name a digest.",
            fix=set_value(path, "Always") if policy == "IfNotPresent" else None,
        )
