"""Makes Kustomize's error text short."""

from __future__ import annotations

import re

from k8slint.sources.kustomize.kustomizations import Kustomization
from k8slint.sources.units import with_cures
from k8slint.workspace.views import Snapshot

_NOISE = (
    r"(?m)^# Warning: .*\n?",
    # Kustomize tries each resource as a file first, and tells of that attempt at every level.
    r"accumulating resources: accumulation err='[^\n]*?must resolve to a file': ",
    r"(?:accumulating components: accumulateDirectory: \")?recursed \w+ (?:of|from) path '[^']*': ",
    r"accumulating resources: accumulation err='[^\n]*?must build at directory: not a valid directory: ",
    r"evalsymlink failure on '[^']*' : lstat ",
)
_OUTSIDE = r"security; file '([^'\n]*)' is not in or below '([^'\n]*)'"


def explained(message: str, root: Kustomization, workspace: Snapshot) -> str:
    for pattern in _NOISE:
        message = re.sub(pattern, "", message)
    message = message.replace(f"{workspace.root}/", "").replace(workspace.root, ".")
    if outside := re.search(_OUTSIDE, message):
        cause = f"{outside[1]} is outside {outside[2]}, and Kustomize reads no file from beyond its folder."
        return with_cures(cause, root.folder, "move the file in", "name a folder with a kustomization in its place")
    return message
