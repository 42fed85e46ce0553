"""What a container runs, and how it is pulled."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from k8slint.checks.base import Context, container_check
from k8slint.checks.pods import has_placeholder
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Container, Workload

_REGISTRY = r"(?:[a-zA-Z0-9.-]+|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_COMPONENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_TAG = r"(?a)\w[\w.-]{0,127}"
_DIGEST = r"sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}"
# What a build tool or a script replaces: `$IMAGE`, `<tag>`, `ko://...`, `gcr.io/PROJECT_ID/app`, Istio's `auto`.
_STAND_IN = r"[$<{%#\[]|^ko://|^auto$|(?:^|/)[A-Z_][A-Z0-9_-]*(?:[/:]|$)"


def split_image(image: str) -> tuple[str, str | None, str | None]:
    """The repository, the tag and the digest."""
    name, at, digest = image.partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:
        return name, None, digest if at else None
    return repository, tag, digest if at else None


@container_check("invalid-image", "latest-tag")
def image_name(container: Container, workload: Workload, _: Context) -> Iterator[Problem]:
    image = container.spec.get("image", "").strip()
    if not image or _is_stand_in(image) or _is_set_by_trigger(workload):
        return
    path = (*container.path, "image")
    repository, tag, digest = split_image(image)
    if fault := _fault(repository, tag, digest):
        message = f"{quoted(image)} is not an image name: {fault}. The container stays in InvalidImageName."
        yield Problem("invalid-image", path, message)
    elif digest is None and tag in (None, "latest") and container.spec.get("imagePullPolicy") != "Never":
        subject = f"{quoted(image)} means" if tag else f"{quoted(image)} has no tag, so it means"
        yield Problem(
            "latest-tag",
            path,
            f"{subject} whichever image was pushed last. Replicas can run different builds, and a rollback does not "
            "bring the old one back. Name a version or a digest.",
        )


@lru_cache(maxsize=256)
def _is_stand_in(image: str) -> bool:
    """`<nil>` looks like one, but is what Helm's printf makes of a missing value."""
    return "<nil>" not in image and bool(re.search(_STAND_IN, image))


@lru_cache(maxsize=256)
def _fault(repository: str, tag: str | None, digest: str | None) -> str | None:
    if "://" in repository:
        return "it must not start with a scheme"
    first, *rest = repository.split("/")
    components = rest if rest and re.fullmatch(_REGISTRY, first) else [first, *rest]
    if not all(components):
        return "part of the repository is empty"
    if not all(re.fullmatch(_COMPONENT, component) for component in components):
        return "a repository is lower-case letters and digits, joined by `.`, `_`, `-` and `/`"
    if tag is not None and not re.fullmatch(_TAG, tag):
        return "a tag is up to 128 letters, digits, `_`, `.` and `-`" if tag else "the tag is empty"
    if digest is not None and not re.fullmatch(_DIGEST, digest):
        return "a digest is `sha256:` and 64 hex digits"
    return None


def _is_set_by_trigger(workload: Workload) -> bool:
    """OpenShift replaces the image with a digest from an ImageStream."""
    obj = workload.obj
    return obj.kind == "DeploymentConfig" or "image.openshift.io/triggers" in obj.metadata.get("annotations", ())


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
