"""Admission policies in CEL: Kubernetes' ValidatingAdmissionPolicy, and Kyverno's ValidatingPolicy."""

from __future__ import annotations

POLICY = "ValidatingAdmissionPolicy"
BINDING = "ValidatingAdmissionPolicyBinding"
KYVERNO_POLICIES = ("ValidatingPolicy.policies.kyverno.io", "NamespacedValidatingPolicy.policies.kyverno.io")
