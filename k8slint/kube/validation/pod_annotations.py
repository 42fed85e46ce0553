"""The annotations of a pod that the API server reads."""

from __future__ import annotations

from collections.abc import Sequence

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import RELATIVE_PATH, TextFormat, patterned
from k8slint.kube.wording import quoted

_RULE = "invalid-annotation"
_APP_ARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/"
_SECCOMP_PREFIX = "container.seccomp.security.alpha.kubernetes.io/"
_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_PROFILE_ADVICE = "Write `runtime/default`, `unconfined` or `localhost/NAME`."
_APP_ARMOR = patterned(_RULE, "AppArmor profile", _PROFILE_ADVICE, r"(?s)runtime/default|unconfined|localhost/.*")
_SECCOMP = TextFormat(
    _RULE,
    "seccomp profile",
    _PROFILE_ADVICE,
    lambda text: (
        text in ("runtime/default", "docker/default", "unconfined")
        or (text.startswith("localhost/") and RELATIVE_PATH.accepts(text.removeprefix("localhost/")))
    ),
)
_WHOLE_NUMBER = patterned(_RULE, "cost", "Write a whole number that fits in 32 bits.", r"0|-[0-9]+|[1-9][0-9]*", 11)
_COST = _WHOLE_NUMBER._replace(accepts=lambda text: _WHOLE_NUMBER.accepts(text) and -(2**31) <= int(text) < 2**31)
_ANNOTATED = {"RuntimeDefault": "runtime/default", "Unconfined": "unconfined"}


def check_pod_annotations(annotations: Block, spec: Block, containers: Sequence[Block]) -> None:
    annotations.matches("controller.kubernetes.io/pod-deletion-cost", _COST, strict=True)
    if not spec.get("nodeName"):
        annotations.forbid("kubernetes.io/config.mirror", when="without `nodeName`", rule=_RULE)
    by_name = {container.get("name"): container for container in containers}
    for key in annotations.data:
        if key.startswith(_APP_ARMOR_PREFIX):
            annotations.matches(key, _APP_ARMOR)
            if owner := by_name.get(name := key.removeprefix(_APP_ARMOR_PREFIX)):
                _check_agreement(annotations, key, owner["securityContext"]["appArmorProfile"])
            else:
                fault = f"The pod has no container {quoted(name)}"
                annotations.refuse(_RULE, key, fault, "Name one of its containers.", on_key=True)
        elif key == _POD_SECCOMP or key.startswith(_SECCOMP_PREFIX):
            annotations.matches(key, _SECCOMP, strict=True)
            if owner := spec if key == _POD_SECCOMP else by_name.get(key.removeprefix(_SECCOMP_PREFIX)):
                _check_agreement(annotations, key, owner["securityContext"]["seccompProfile"])


def _check_agreement(annotations: Block, key: str, profile: Block) -> None:
    if profile.get("type") not in (*_ANNOTATED, "Localhost"):
        return
    expected = _ANNOTATED.get(profile.get("type"), f"localhost/{profile.get('localhostProfile')}")
    if annotations.get(key).replace("docker/default", "runtime/default") != expected:
        fault = f"The annotation names another profile than `{profile.path[-1]}` does"
        annotations.refuse(_RULE, key, fault, "Remove the annotation.", profile.see((), "the field"))
