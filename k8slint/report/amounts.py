"""The exact quantities of a record, shortened for people."""

from __future__ import annotations

from k8slint.kube.quantity import format_roughly, parse_quantity


def roughly(resource: str, quantity: str) -> str:
    return format_roughly(resource, parse_quantity(quantity))
