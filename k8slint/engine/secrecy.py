"""Decides whether a source line may be shown. A Secret's values never are."""

import re

from k8slint.engine.loading import Entry
from k8slint.kube.problems import Problem
from k8slint.results import Excerpt

_HARMLESS = (("apiVersion",), ("kind",), ("type",), ("metadata", "name"), ("metadata", "namespace"))


def may_show(excerpt: Excerpt, entry: Entry, problem: Problem) -> bool:
    # In JSON or flow style, a Secret may share its line with any other object.
    if problem.sensitive or ("Secret" in excerpt.text and re.search(r"[dD]ata[\"']? ?:", excerpt.text)):
        return False
    if entry.obj is None:
        return not any(re.search(r"kind[\"']?:\s*[\"']?Secret", source.text) for source in entry.origin.sources())
    return entry.obj.kind.lower() != "secret" or (problem.path in _HARMLESS and "{" not in excerpt.text)
