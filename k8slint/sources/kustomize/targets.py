"""Which objects a patch or a replacement is aimed at."""

import re
from typing import Any

from k8slint.kube.custom.patterns import matches
from k8slint.sources.traced import Traced
from k8slint.sources.written import mapping

_REQUIREMENT = r"(!?)\s*([\w./-]+)\s*(?:(!=|==?|in\b|notin\b)\s*(\([^)]*\)|[^,]*))?"


class Tracked:
    """An object on its way up through the layers. A patch may call it by any name that it has had."""

    def __init__(self, tree: Traced) -> None:
        self.tree = tree
        self.kind = str(tree.plain("kind"))
        self.group, _, self.version = str(tree.plain("apiVersion")).rpartition("/")
        self.names = [str(tree.plain("metadata", "name"))]
        self.namespaces = [str(tree.plain("metadata", "namespace") or "default")]

    @property
    def is_builtin(self) -> bool:
        return "." not in self.group or self.group.endswith(".k8s.io")

    def is_named_by(self, patch: Any) -> bool:
        """For a patch with no target, which names its object as a manifest does."""
        metadata = mapping(mapping(patch).get("metadata"))
        return (
            mapping(patch).get("kind") == self.kind
            and metadata.get("name") in self.names
            and metadata.get("namespace", self.namespaces[0]) in self.namespaces
        )

    def is_selected_by(self, target: Any) -> bool:
        fields = {key.casefold(): str(value) for key, value in mapping(target).items() if value}
        facts = {"kind": [self.kind], "group": [self.group], "version": [self.version]}
        facts |= {"name": self.names, "namespace": self.namespaces}
        return (
            all(_matches(fields[key], texts) for key, texts in facts.items() if key in fields)
            and _selects(fields.get("labelselector", ""), mapping(self.tree.plain("metadata", "labels")))
            and _selects(fields.get("annotationselector", ""), mapping(self.tree.plain("metadata", "annotations")))
        )


def _matches(pattern: str, texts: list[str]) -> bool:
    return any(matches(f"^(?:{pattern})$", text) for text in texts)


def _selects(selector: str, labels: dict[str, Any]) -> bool:
    """A selector as kubectl's -l takes it: `a=b,c!=d,e,!f,g in (h,i)`."""
    for negation, key, operator, operand in re.findall(_REQUIREMENT, selector):
        allowed = [word.strip() for word in operand.strip("() ").split(",")]
        holds = key in labels and (not operator or str(labels[key]) in allowed)
        if holds == bool(negation or operator in ("!=", "notin")):
            return False
    return True
