"""Environment variables, and the references to a pod's own fields that volumes share with them."""

from __future__ import annotations

import re

from k8slint.kube.quantity import UNIT, parse_quantity
from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import (
    DATA_KEY,
    DNS_LABEL,
    LABEL_KEY,
    NO_BACKSTEPS,
    SUBDOMAIN,
    masked_prefix,
    patterned,
)
from k8slint.kube.validation.metadata import ANNOTATION_KEY
from k8slint.kube.wording import quoted

_ENV_NAME = patterned("invalid-name", "variable name", "Use printable ASCII other than `=`.", r"[ -<>-~]+")
_OLD_ENV_NAME = patterned(
    "invalid-name",
    f"variable name before Kubernetes 1.{gates.RELAXED_ENV_NAMES}",
    "Use letters, digits, `_`, `-` and `.`, with no digit first.",
    r"(?!\.\.|\.$)[-._a-zA-Z][-._a-zA-Z0-9]*",
)
# The server judges this name as if it were the start of one.
_SOURCE_NAME = SUBDOMAIN._replace(accepts=lambda text: SUBDOMAIN.accepts(masked_prefix(text)))
_SOURCES = ("configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef")
IDENTITY_FIELDS = ("metadata.name", "metadata.namespace", "metadata.uid")
_ENV_FIELDS = (
    *IDENTITY_FIELDS,
    *("spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
)
_RESOURCE_FIELDS = tuple(
    f"{side}.{name}" for side in ("limits", "requests") for name in ("cpu", "memory", "ephemeral-storage")
)
_CPU_DIVISORS = ("1m", "1")
_BYTE_DIVISORS = ("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")


def check_environment(container: Block) -> None:
    name_format = _ENV_NAME if container.version >= gates.RELAXED_ENV_NAMES else _OLD_ENV_NAME
    for variable in container.each("env"):
        variable.require_match("name", name_format)
        if "valueFrom" in variable:
            variable.at_most_one(("value", "valueFrom"))
            _check_source(variable["valueFrom"])
    for source in container.each("envFrom"):
        source.matches("prefix", name_format)
        if chosen := source.exactly_one(("configMapRef", "secretRef")):
            source[chosen].require_match("name", _SOURCE_NAME)


def _check_source(source: Block) -> None:
    if source.data.keys() == {"fileKeyRef"} and source.version < gates.ENV_FILES:
        fault = f"`fileKeyRef` is off by default before Kubernetes 1.{gates.ENV_FILES}"
        source.refuse("unavailable-field", "fileKeyRef", fault, "Remove it, or set --kube-version.", on_key=True)
        return
    chosen = source.exactly_one((*_SOURCES, "fileKeyRef") if source.version >= gates.ENV_FILES else _SOURCES)
    if chosen is None:
        return
    reference = source[chosen]
    if chosen == "fieldRef":
        check_field_reference(reference, _ENV_FIELDS)
    elif chosen == "resourceFieldRef":
        check_resource_reference(reference)
    elif chosen == "fileKeyRef":
        reference.require_match("key", _ENV_NAME)
        reference.require_match("volumeName", DNS_LABEL)
        reference.require_match("path", NO_BACKSTEPS)
    else:
        reference.require_match("name", SUBDOMAIN)
        reference.require_match("key", DATA_KEY)


def check_field_reference(reference: Block, fields: tuple[str, ...]) -> None:
    reference.one_of("apiVersion", ("v1",))
    path = reference.get("fieldPath", "")
    if subscript := path.endswith("']") and re.fullmatch(r"(?s)metadata\.(labels|annotations)\['(.*)'\]", path):
        form = LABEL_KEY if subscript[1] == "labels" else ANNOTATION_KEY
        if not form.accepts(subscript[2]):
            reference.refuse_format("fieldPath", subscript[2], form)
    elif path.startswith(("metadata.labels", "metadata.annotations")) and path not in fields:
        cure = "Name one key in single quotes, as in `metadata.labels['app']`."
        reference.refuse("invalid-choice", "fieldPath", f"`fieldPath` cannot be {quoted(path)}", cure)
    elif path != "spec.host" or "spec.nodeName" not in fields:  # An old name that still works.
        reference.require_one_of("fieldPath", fields)


def check_resource_reference(reference: Block) -> None:
    resource = reference.get("resource", "")
    if not resource.startswith(("limits.hugepages-", "requests.hugepages-")):
        reference.require_one_of("resource", _RESOURCE_FIELDS)
    divisors = _CPU_DIVISORS if resource.endswith(".cpu") else _BYTE_DIVISORS
    divisor = reference.get("divisor", "0")
    # The server compares normal forms, and those keep their base: `1000` is `1k`, but `1024` is not `1Ki`.
    alike = [parse_quantity(known) for known in divisors if known.endswith("i") == divisor.endswith("i")]
    if parse_quantity(divisor) not in ((0, UNIT) if divisor[-1].isdigit() and "e" in divisor.lower() else (0, *alike)):
        reference.one_of("divisor", divisors)
