"""Roles and their bindings."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block
from k8slint.kube.validation.formats import PATH_SEGMENT, SUBDOMAIN
from k8slint.kube.validation.selectors import check_selector_block

_GROUP = "rbac.authorization.k8s.io"
_ACCOUNT_NAME = SUBDOMAIN.called("service account name")


def check_role(root: Block) -> None:
    for rule in root.each("rules"):
        rule.require("verbs")
        if not rule.get("nonResourceURLs"):
            rule.require("apiGroups", cure='List the groups: `""` is the core group.')
            rule.require("resources")
        elif root.kind == "Role":
            rule.forbid("nonResourceURLs", when="in a Role, only in a ClusterRole")
        elif any(rule.get(key) for key in ("apiGroups", "resources", "resourceNames")):
            fault = "One rule cannot cover both resources and `nonResourceURLs`"
            rule.refuse("conflicting-fields", "nonResourceURLs", fault, "Split it in two.", on_key=True)
    if aggregation := root.optional("aggregationRule"):
        aggregation.require("clusterRoleSelectors")
        for selector in aggregation.each("clusterRoleSelectors"):
            check_selector_block(selector)


def check_binding(root: Block) -> None:
    is_cluster_wide = root.kind == "ClusterRoleBinding"
    role = root["roleRef"]
    role.require_one_of("kind", ("ClusterRole",) if is_cluster_wide else ("Role", "ClusterRole"))
    role.require_match("name", PATH_SEGMENT)
    role.one_of("apiGroup", (_GROUP,))
    for subject in root.each("subjects"):
        subject.require_one_of("kind", ("ServiceAccount", "User", "Group"))
        subject.require("name")
        if subject.get("kind") == "ServiceAccount":
            subject.matches("name", _ACCOUNT_NAME)
            subject.forbid_filled("apiGroup", when="for a ServiceAccount")
            if is_cluster_wide:
                subject.require("namespace", when="for a ServiceAccount in a ClusterRoleBinding")
        elif subject.get("kind") in ("User", "Group"):
            subject.one_of("apiGroup", (_GROUP,))
