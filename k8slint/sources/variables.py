"""`${NAME}` and `$NAME` placeholders, which envsubst or Flux fills in on the way to the cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping

from k8slint.hints import Any
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig
from k8slint.kube.problems import Problem
from k8slint.kube.wording import quoted
from k8slint.parsing.nodes import Node
from k8slint.parsing.scalars import resolve

# Without braces only capitals count, since `$host` and `$1` are nginx's or a shell's.
_BARE = r"(?<![\w$])\$([A-Z][A-Z0-9_]+)\b"
_VARIABLE = r"\$\{([A-Za-z_]\w*)(?::?[-=][^{}]*)?\}|" + _BARE
_PLACEHOLDER = r"\$\{[A-Za-z_][^{}]{0,200}\}|\{\{[^{}]{1,200}\}\}"


def filled(value: Any, node: Node, variables: Mapping[str, str]) -> Any:
    """A copy with the known variables filled in. Unquoted text is typed afresh, as it is after envsubst."""

    def fill(text: str) -> str:
        return re.sub(_VARIABLE, lambda use: variables.get(use[1] or use[2], use[0]), text)

    if isinstance(value, dict):
        return {fill(key): filled(item, node.children.get(key, node), variables) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, node.children.get(index, node), variables) for index, item in enumerate(value)]
    if isinstance(value, str) and (text := fill(value)) != value:
        return text if node.style else resolve(text)
    return value


def placeholder_in(obj: KubeObject, problem: Problem, *, is_refusal: bool) -> str | None:
    """The placeholder in the key or value that a problem is about, or in one that it is compared with.

    Where it is allowed to stand, `$NAME` may be a shell's, and in a Secret it may be part of a password.
    """
    if problem.is_literal:
        return None
    is_secret = obj.key == "Secret" and problem.path[:1] != ("metadata",)
    pattern = f"{_PLACEHOLDER}|{_BARE}" if is_refusal and not is_secret else _PLACEHOLDER
    for owner, path in ((obj, problem.path), *((also.owner or obj, also.path) for also in problem.related)):
        for text in (path[-1] if path else None, None if problem.on_key else dig(owner.raw, *path)):
            if isinstance(text, str) and ("{" in text or "$" in text) and (found := re.search(pattern, text)):
                return found[0]
    return None


def as_placeholder_note(problem: Problem, placeholder: str) -> Problem:
    """What stands in for a refusal that only the placeholder causes."""
    if placeholder.startswith("{{"):
        message = "This holds template text, so the API server refuses it unless it is rendered first."
        return Problem("unrendered-template", problem.path, message, on_key=problem.on_key)
    name = re.split(r"\W", placeholder.lstrip("${"))[0]
    written = f"${{{name}}}" if "{" in placeholder else placeholder
    message = (
        f"The API server refuses this unless {quoted(written)} is filled in first. "
        f"To check the result, give {name} a value under `variables` in .k8slint.yaml."
    )
    return Problem("unfilled-variable", problem.path, message, on_key=problem.on_key)
