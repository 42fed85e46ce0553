"""Sync options and annotations that Argo CD does not know, and so ignores without a word."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from k8slint.checks.base import Context, object_check
from k8slint.kube import gitops
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, set_value
from k8slint.kube.wording import listed, nearest, quoted

_ARGO = "argocd.argoproj.io/"
_SWITCHES = (
    *("ApplyOutOfSyncOnly", "ClientSideApplyMigration", "CreateNamespace", "FailOnSharedResource", "Force"),
    *("PruneLast", "Replace", "RespectIgnoreDifferences", "ServerSideApply", "SkipDryRunOnMissingResource", "Validate"),
)
_SYNC_OPTIONS = (
    *(f"{name}={value}" for name in (*_SWITCHES, "Prune", "Delete") for value in ("true", "false")),
    *("Prune=confirm", "Delete=confirm"),
    *(f"PrunePropagationPolicy={policy}" for policy in ("foreground", "background", "orphan")),
)
_ANNOTATIONS = {
    "sync-options": _SYNC_OPTIONS,
    "hook": ("PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"),
    "hook-delete-policy": ("HookSucceeded", "HookFailed", "BeforeHookCreation"),
    "sync-wave": (),
}


@object_check("misspelt-sync-setting")
def sync_settings(obj: KubeObject, _: Context) -> Iterator[Problem]:
    for key, text in obj.metadata.get("annotations", {}).items():
        if "argo" in key:
            yield from _annotation_problems(key, text)
    above = {gitops.APPLICATION: ("spec",), gitops.APPLICATION_SET: ("spec", "template", "spec")}.get(obj.key)
    options = dig(obj.data, *above, "syncPolicy", "syncOptions") if above else None
    for index, option in enumerate(options if isinstance(options, list) else ()):
        if above and isinstance(option, str) and "{" not in option and (meant := _misspelt(option, _SYNC_OPTIONS)):
            path: FieldPath = (*above, "syncPolicy", "syncOptions", index)
            yield _ignored(path, option, meant)._replace(fix=set_value(path, meant))


def _annotation_problems(key: str, text: str) -> Iterator[Problem]:
    path, name = ("metadata", "annotations", key), key.removeprefix(_ARGO)
    if meant := _misspelt(key, [_ARGO + each for each in _ANNOTATIONS], most_edits=2):
        yield _ignored(path, key, meant)._replace(on_key=True)
    elif name == "sync-wave" and "{" not in text and not re.fullmatch(r"[-+]?[0-9]+", text):
        message = f"A sync wave is a whole number, so Argo CD ignores {quoted(text)} and syncs this in wave 0."
        yield Problem("misspelt-sync-setting", path, message)
    elif choices := _ANNOTATIONS.get(name) if key != name and "{" not in text else ():
        for word in filter(None, map(str.strip, text.split(","))):
            if meant := _misspelt(word, choices):
                yield _ignored(path, word, meant)
            elif name != "sync-options" and word not in choices:
                message = f"Argo CD does not know {quoted(word)}, and ignores it. It knows {listed(choices, most=7)}."
                yield Problem("misspelt-sync-setting", path, message)


def _misspelt(word: str, choices: Sequence[str], most_edits: int = 3) -> str | None:
    """Only what is near a known word: a later Argo CD may know more."""
    if word in choices:
        return None
    plain = {re.sub(r"[\W_]", "", choice.lower()): choice for choice in choices}
    if same := plain.get(key := re.sub(r"[\W_]", "", word.lower())) or plain.get(f"{key}true"):
        return same
    near = nearest(word, choices)
    return (
        near if near and abs(len(near) - len(word)) <= most_edits and len(set(near) ^ set(word)) <= most_edits else None
    )


def _ignored(path: FieldPath, word: str, meant: str) -> Problem:
    message = f"Argo CD does not know {quoted(word)}, and ignores it. Did you mean {quoted(meant)}?"
    return Problem("misspelt-sync-setting", path, message)
