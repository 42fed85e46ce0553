"""Ingresses and their classes."""

from __future__ import annotations

import re

from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import (
    API_GROUP,
    DNS_LABEL,
    DOMAIN_AND_PATH,
    LETTER_FIRST_LABEL,
    PATH_SEGMENT,
    SUBDOMAIN,
    SUBDOMAIN_PATTERN,
    patterned,
)
from k8slint.kube.validation.ports import PORT_NAME, check_port_number
from k8slint.kube.wording import quoted

_CLASS_ANNOTATION = "kubernetes.io/ingress.class"
_HOST = patterned(
    "invalid-address",
    "host",
    "Write a lower-case DNS name with no scheme, port or path. Only the first label may be `*`.",
    rf"(?:\*\.)?{SUBDOMAIN_PATTERN}",
    253,
)


def check_ingress(root: Block) -> None:
    spec, annotations = root["spec"], root["metadata"]["annotations"]
    spec.matches("ingressClassName", SUBDOMAIN.called("class name"), strict=True)
    name = spec.get("ingressClassName")
    if name is not None and annotations.get(_CLASS_ANNOTATION, name) != name:
        fault, also = "The annotation names another class than `ingressClassName`", spec.see("ingressClassName", "here")
        annotations.refuse("conflicting-fields", _CLASS_ANNOTATION, fault, "Remove the annotation.", also)
    if "defaultBackend" in spec:
        _check_backend(spec["defaultBackend"])
    elif spec.is_readable("defaultBackend"):
        spec.require("rules", when="without `defaultBackend`", cure="Add a rule.")
    for tls in spec.each("tls"):
        tls.matches("hosts", _HOST)
        tls.matches("secretName", SUBDOMAIN.called("Secret name"))
    for rule in spec.each("rules"):
        _check_host(rule)
        if http := rule.optional("http"):
            http.require("paths", cure="Add a path.")
            for path in http.each("paths"):
                _check_path(path)
                _check_backend(path["backend"])


def _check_host(rule: Block) -> None:
    rule.matches("host", _HOST)
    numbers = re.fullmatch(r"0*([0-9]{1,3})\.0*([0-9]{1,3})\.0*([0-9]{1,3})\.0*([0-9]{1,3})", rule.get("host", ""))
    if numbers and all(int(number) < 256 for number in numbers.groups()):
        rule.refuse("invalid-address", "host", "The host is an IP address", "Write a DNS name, or leave `host` out.")


def _check_path(entry: Block) -> None:
    entry.require_one_of("pathType", ("Prefix", "Exact", "ImplementationSpecific"))
    path, is_literal = entry.get("path", ""), entry.get("pathType") in ("Prefix", "Exact")
    if is_literal and not entry.require("path", cure="Write `/` for all paths."):
        return
    if path and not path.startswith("/"):
        entry.refuse("invalid-path", "path", f"{quoted(path)} is not an absolute path", "Start it with `/`.")
    elif is_literal and (found := re.search(r"//|/\.\.?(?:/|\Z)|%2[fF]", path)):
        entry.refuse("invalid-path", "path", f"The path holds `{found[0]}`", "Write it in its plain form.")


def _check_backend(backend: Block) -> None:
    chosen = backend.exactly_one(("service", "resource"))
    if chosen == "resource":
        _check_reference(backend[chosen])
    elif chosen:
        service, port = backend[chosen], backend[chosen]["port"]
        name_format = DNS_LABEL if backend.version >= gates.RELAXED_SERVICE_NAMES else LETTER_FIRST_LABEL
        service.require_match("name", name_format.called("Service name"))
        if port.get("name"):
            port.matches("name", PORT_NAME)
            port.forbid_filled("number", when="together with `name`")
        else:
            port.require("number", when="without `name`")
            check_port_number(port, "number")


def _check_reference(reference: Block) -> None:
    reference.matches("apiGroup", API_GROUP, strict=True)
    reference.require_match("kind", PATH_SEGMENT)
    reference.require_match("name", PATH_SEGMENT)


def check_ingress_class(root: Block) -> None:
    root["spec"].require_match("controller", DOMAIN_AND_PATH)
    if parameters := root["spec"].optional("parameters"):
        _check_reference(parameters)
        parameters.one_of("scope", ("Cluster", "Namespace"), strict=True)
        if parameters.get("scope") == "Namespace":
            parameters.require_match("namespace", DNS_LABEL)
        elif parameters.get("scope", "Cluster") == "Cluster":
            parameters.forbid("namespace", when="unless `scope` is `Namespace`")
