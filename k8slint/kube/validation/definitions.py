"""The fields that a CustomResourceDefinition must have. `kube.custom` judges their values."""

from __future__ import annotations

from k8slint.kube.validation.blocks import Block


def check_definition(root: Block) -> None:
    root["spec"].require("group", "scope", "versions")
    root["spec"]["names"].require("kind", "plural")
