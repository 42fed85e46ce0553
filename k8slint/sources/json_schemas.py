"""Plain JSON Schemas from `--schemas`, named as for kubeconform, or from a catalog. Each is read on first use."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable

from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING
from k8slint.kube.paths import Json
from k8slint.workspace.base import Workspace

if TYPE_CHECKING:
    from k8slint.sources.units import Tools

_HEAD_BYTES = 1024


def is_json_schema(workspace: Workspace, path: str) -> bool:
    """Told by its name and its start, since a catalogue of schemas is far too large to parse."""
    if not re.search(r"[-_]v\d[a-z\d]*\.json$", path.lower()):
        return False
    try:
        return not re.search(
            rb'"apiVersion"\s*:\s*"apiextensions|"kind"\s*:\s*"Custom', workspace.read(path)[:_HEAD_BYTES]
        )
    except K8slintError:
        return False


class JsonSchemas:
    def __init__(self, workspace: Workspace, paths: Iterable[str] = ()) -> None:
        self._workspace = workspace
        self._paths: dict[str, str] = {}
        self._read: dict[str, Json] = {}
        for path in paths:
            folder, name = workspace.absolute(path).lower().split(os.sep)[-2:]
            # A folder named after a group keeps its schemas to that group.
            is_group = re.fullmatch(r"[-\w]+(\.[-\w]+)*\.[a-z]+", folder) and "_" in name
            self._paths.setdefault(f"{folder}/{name}" if is_group else name, path)

    def find(self, api_version: str, kind: str, troubles: list[str]) -> Json | None:
        group, _, version = api_version.lower().rpartition("/")
        name = kind.lower()
        for stem in (f"{group}/{name}_{version}", f"{name}-{group.partition('.')[0]}-{version}", f"{name}_{version}"):
            if path := self._paths.get(f"{stem}.json"):
                try:
                    if path not in self._read:
                        self._read[path] = _load(self._workspace, path)
                except K8slintError as error:
                    troubles.append(str(error))
                return self._read.get(path)
        return None


def catalog_schema(tools: Tools, api_version: str, kind: str, troubles: list[str]) -> tuple[Json | None, bool]:
    """The schema from `schema-catalogs`, and if there is none, whether `k8slint fetch` may bring one."""
    found = tools.workspace.once(tools.remotes.schema, api_version, kind)
    try:
        return tools.workspace.once(_load, tools.workspace, found.path) if found.path else None, found.awaits_fetch
    except K8slintError as error:
        troubles.append(str(error))
        return None, False


def _load(workspace: Workspace, path: str) -> Json:
    try:
        schema = json.loads(workspace.source(path).text)
    except (ValueError, RecursionError) as error:
        raise K8slintError(f"cannot use {path} as a JSON Schema: {error}") from None
    if not isinstance(schema, dict):
        raise K8slintError(f"cannot use {path} as a JSON Schema: it is not a mapping")
    return schema
