"""The PodSecurity plug-in: the standard that a Namespace enforces, and how a pod breaks it."""

import re
from collections.abc import Iterator

from k8slint.kube.admission.baseline import (
    DEFAULT_CAPABILITIES,
    Forbidden,
    Standard,
    baseline_violations,
    containers_of,
)
from k8slint.kube.admission.pods import subject
from k8slint.kube.admission.restricted import CAPABILITIES_SINCE, VOLUME_TYPES, missing_settings, restricted_violations
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import dig
from k8slint.kube.problems import Fix, Problem, SeeAlso
from k8slint.kube.wording import listed, quoted

ENFORCE = "pod-security.kubernetes.io/enforce"


def enforced_standard(namespace: KubeObject, server: int) -> Standard | None:
    """None for `privileged`, and for labels that get the Namespace itself refused."""
    labels = namespace.metadata.get("labels", {})
    pin = labels.get(f"{ENFORCE}-version", "latest")
    form = re.fullmatch(r"latest|v1\.(0|[1-9][0-9]{0,8})", pin)
    if labels.get(ENFORCE) not in ("baseline", "restricted") or not form:
        return None
    return Standard(labels[ENFORCE], min(int(form[1] or server), server), server)


def violations(obj: KubeObject, pod: PodTemplate, standard: Standard, namespace: KubeObject) -> Iterator[Problem]:
    start = f"{namespace} enforces the {standard.level} Pod Security Standard, which"
    related = (SeeAlso(("metadata", "labels", ENFORCE), "the label", namespace),)
    is_restricted = standard.level == "restricted"
    for path, what, cure in (
        *baseline_violations(pod, standard),
        *_volumes(obj, pod, standard),
        *_added_capabilities(pod, standard),
        *(restricted_violations(pod, standard) if is_restricted else ()),
    ):
        message = f"{start} forbids {what}, so it refuses {subject(obj)}. {cure}"
        yield Problem("pod-security-violation", path, message, related)
    if is_restricted and obj.is_readable((*pod.spec_path, "securityContext")):
        for path, missing in missing_settings(pod, standard):
            settings = listed(map(quoted, missing))
            message = f"{start} requires {settings} in this container's securityContext, so it refuses {subject(obj)}."
            fix = Fix(f"Set {listed(missing)}", tuple(missing.values()))
            yield Problem("pod-security-violation", path, message, related, fix, on_key=True)


def _volumes(obj: KubeObject, pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    # A StatefulSet's claim takes the place of a volume with its name.
    claims = obj.spec.get("volumeClaimTemplates")
    replaced = [dig(claim, "metadata", "name") for claim in claims] if isinstance(claims, list) else []
    for index, volume in enumerate(pod.spec.get("volumes", ())):
        if volume.get("name") in replaced:
            continue
        for source in volume:
            is_allowed = source == "name" or source in VOLUME_TYPES.split()
            if source == "hostPath" or (standard.level == "restricted" and not is_allowed):
                path = (*pod.spec_path, "volumes", index, source)
                yield Forbidden(path, f"`{source}` volumes", "Use a PersistentVolumeClaim instead.")


def _added_capabilities(pod: PodTemplate, standard: Standard) -> Iterator[Forbidden]:
    is_strict = standard.level == "restricted" and standard.version >= CAPABILITIES_SINCE
    allowed = ["NET_BIND_SERVICE"] if is_strict else DEFAULT_CAPABILITIES.split()
    for path, container in containers_of(pod):
        for index, name in enumerate(dig(container, "securityContext", "capabilities", "add") or ()):
            if name not in allowed:
                plain = name.upper().removeprefix("CAP_")
                yield Forbidden(
                    (*path, "securityContext", "capabilities", "add", index),
                    f"adding the capability {quoted(name)}",
                    f"Write `{plain}`." if plain in allowed else "Remove it.",
                )
