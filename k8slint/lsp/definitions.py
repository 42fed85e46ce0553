"""Go to definition: from a reference to the object that it names, and from a value to the templates that read it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lsprotocol import types

from k8slint.engine.inventory import start_tracing
from k8slint.hints import Any
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.scope import Scope
from k8slint.lsp.analysis import Analysis
from k8slint.lsp.landings import Field, Use, field_at, landings, scalars_in, uses
from k8slint.sources.origins import Location, location_at

_KINDS_BY_FIELD = {
    "claimName": "PersistentVolumeClaim",
    "secretName": "Secret",
    "serviceAccountName": "ServiceAccount",
    "serviceName": "Service",
}
_KINDS_BY_HOLDER = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef", "imagePullSecrets", "certificateRefs"), "Secret"),
    **dict.fromkeys(("service", "backendRefs"), "Service"),
}
"""For a `name` with no `kind` beside it."""


def definitions(analysis: Analysis, file: str, position: types.Position) -> list[types.Location]:
    source = analysis.workspace.source(file)
    offset = analysis.positions.offset(source, position)
    found = list(_named_objects(analysis, file, source.position(offset)[0]))
    if not found and (field := field_at(source, offset)):
        found += _readers(analysis, file, field)
    links = map(analysis.positions.link, {location[:2]: location for location in reversed(found)}.values())
    return [link for link in links if link][::-1]


def _named_objects(analysis: Analysis, file: str, line: int) -> Iterator[Location]:
    text = analysis.workspace.source(file).line(line)
    references = [
        (environment, entry, path, found)
        for environment, entry in analysis.entries(file)
        if entry.obj
        for path, name in scalars_in(entry.obj.raw)
        if isinstance(name, str) and ("{{" in text or any(word in name for word in re.findall(r"[\w.-]+", text)))
        if (found := _referred_to(entry.obj, path, name, environment.scope))
    ]
    start_tracing(entry for _, entry, _, _ in references)
    for _, entry, path, found in references:
        location = entry.locate(path)
        if (file, line) in (location[:2], *((each.file, each.line) for each in location.related)):
            yield from (analysis.view(file).entry_of[obj].locate(("metadata", "name")) for obj in found)


def _referred_to(obj: KubeObject, path: FieldPath, name: str, scope: Scope) -> list[KubeObject]:
    holder = dig(obj.raw, *path[:-1])
    if (kind := _kind_named(holder, path)) is None:
        return []
    namespace = dig(holder, "namespace")
    keys = scope.derived(_keys_by_kind).get(kind, [kind])
    return [
        each for key in keys for each in scope.find(key, name, obj, namespace if isinstance(namespace, str) else None)
    ]


def _kind_named(holder: Any, path: FieldPath) -> str | None:
    fields = [step for step in path if isinstance(step, str)]
    if fields[-1] != "name" or len(fields) < 2:
        return _KINDS_BY_FIELD.get(fields[-1])
    kind = dig(holder, "kind")
    return kind if isinstance(kind, str) else _KINDS_BY_HOLDER.get(fields[-2])


def _keys_by_kind(scope: Scope) -> dict[str, list[str]]:
    kinds = {obj.key: obj.kind for obj in (*scope.objects, *(scope.outer.objects if scope.outer else ()))}
    return {kind: [key for key in kinds if kinds[key] == kind] for kind in set(kinds.values())}


def _readers(analysis: Analysis, file: str, field: Field) -> list[Location]:
    """The trace knows what prints a value under any name. A search adds what only tests it."""
    releases = {(use.render.unit.folder, use.key): use for use in uses(analysis, file, field)}.values()
    found = [at for use in releases for at in _mentions(use, len(use.key))]
    for landing in landings(analysis, file, field):
        if landing.location.file != file:
            found.append(landing.location)
        related = (each for each in landing.location.related if each.message == "the template")
        found += (Location(each.file, each.line) for each in related)
    for use in () if found else releases:  # A template may take a key above it whole.
        found += next(filter(None, (_mentions(use, depth) for depth in range(len(use.key) - 1, 0, -1))), [])
    return found


def _mentions(use: Use, depth: int) -> list[Location]:
    """Of the key's first steps."""
    workspace = use.render.tools.workspace
    files = sorted(file for file in use.render.inputs if "/templates/" in f"/{file}" and workspace.is_file(file))
    ending = r"(?![\w-])" if depth == len(use.key) else r"(?![\w.-])"
    pattern = re.compile(re.escape(".".join(map(str, ("", "Values", *use.key[:depth])))) + ending)
    sources = map(workspace.source, files)
    return [location_at(each, at.start(), len(at[0])) for each in sources for at in pattern.finditer(each.text)]
