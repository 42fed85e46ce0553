"""Turns a Flux Kustomization or a HelmRelease into units, as its controller would build it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator

from k8slint.errors import K8slintError
from k8slint.kube.paths import dig
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.sources.deployers import Sync, Tree
from k8slint.sources.flux.repositories import find_source, tree_of
from k8slint.sources.flux.substitution import Substituted
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.helm.values import Assignment, Layer
from k8slint.sources.kustomize.render import KustomizeUnit
from k8slint.sources.layout import kustomization_in
from k8slint.sources.manifests import may_be_manifest
from k8slint.sources.origins import Written
from k8slint.sources.units import Unit
from k8slint.store import RemoteChart
from k8slint.workspace.base import folder_of
from k8slint.workspace.ignore import PathPatterns, lenient_patterns, read_ignore_file, walk
from k8slint.workspace.views import Snapshot, is_mounted

_LONGEST_RELEASE_NAME = 53
_NEVER_IN_A_SOURCE = (
    ".github/",
    ".circleci/",
    ".travis.yml",
    ".gitlab-ci.yml",
    ".goreleaser.y*ml",
    ".sops.yaml",
    ".flux.yaml",
)
_NAMES_OF_ANY_CLUSTER = ("kubeconfig", "cluster", "remote", "target", "spoke", "workload")
_KUSTOMIZATION_KEYS = {
    "targetNamespace": "namespace",
    **{key: key for key in ("namePrefix", "nameSuffix", "patches", "images")},
}


def plan_kustomization(sync: Sync) -> None:
    spec = sync.spec
    sync.cluster = _remote_cluster(sync)
    variables, has_others = _variables(sync)
    tree = tree_of(sync, spec.below("sourceRef"))
    folder = tree and sync.path_in(tree, tree.top, spec.text("path"), spec.below("path"))
    if not (tree and folder) or sync.has_placeholder(spec.text("targetNamespace")):
        return
    if not sync.workspace.is_folder(folder):
        sync.report(spec.below("path"), "missing-path", f"This is a file, and {sync.obj} needs a folder.")
        return
    edits = [(key, spec.below(field)) for field, key in _KUSTOMIZATION_KEYS.items() if dig(spec.value, field)]
    if kustomization_in(sync.workspace, folder) is None:
        resources = [sync.workspace.relative(path, folder) for path in scan_resources(sync.workspace, folder, tree)]
        edits.insert(0, ("resources", spec.below("path").causing([f"./{path}" for path in resources])))
    is_optional = dig(spec.value, "ignoreMissingComponents") is True
    for item in spec.items("components"):
        if sync.path_in(tree, folder, item.text(), item, is_optional=is_optional):
            edits.append(("components", item.causing([item.value])))
        elif not is_optional:
            return
    edits += _common_metadata(spec)
    unit: Unit = KustomizeUnit(
        folder, sync.settings.kube_version, sync.settings.namespace, tuple(edits), is_deployed=True
    )
    sync.units.append(Substituted(unit, tuple(variables.items()), has_others) if variables or has_others else unit)


def scan_resources(workspace: Snapshot, folder: str, tree: Tree) -> Iterator[str]:
    """What Flux puts in the kustomization that it makes: each manifest below, and each folder with one of its own."""
    of_the_source = lenient_patterns(tree.ignore or _NEVER_IN_A_SOURCE, workspace, tree.top)
    found = set()
    for file, _ in walk(workspace, folder):
        above = [
            each for each in workspace.upwards(folder_of(file)) if workspace.below(each, folder) not in (None, ".")
        ]
        layer = next((each for each in reversed(above) if kustomization_in(workspace, each)), None)
        if layer not in found and not _is_ignored(workspace, file, tree, of_the_source):
            if layer:
                found.add(layer)
                yield layer
            elif file.endswith((".yaml", ".yml")) and _may_be_manifest(workspace, file):
                yield file


def _is_ignored(workspace: Snapshot, file: str, tree: Tree, of_the_source: PathPatterns) -> bool:
    """The source's own patterns have the last word, and then the nearest .sourceignore."""
    folders = (each for each in workspace.upwards(folder_of(file)) if workspace.below(each, tree.top))
    of_files = (workspace.once(read_ignore_file, workspace, each, ".sourceignore") for each in folders)
    verdicts = (patterns.verdict(file) for patterns in (of_the_source, *of_files))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _may_be_manifest(workspace: Snapshot, file: str) -> bool:
    """A source may be told to ignore other YAML in ways that are not in the input."""
    try:
        return may_be_manifest(workspace.source(file).text)
    except K8slintError:
        return True


def _variables(sync: Sync) -> tuple[dict[str, Written | None], bool]:
    """With whether there may be others."""
    post_build = sync.spec.below("postBuild")
    variables: dict[str, Written | None] = {}
    has_others = False
    for ref in post_build.items("substituteFrom"):
        data = sync.data_of(ref.text("kind"), ref.text("name"))
        variables |= data or {}
        has_others = has_others or data is None
    variables |= {
        name: at if isinstance(at.value, str) else None for name, at in post_build.entries("substitute").items()
    }
    for name, text in sync.settings.variables.items() if variables or has_others else ():
        variables[name] = variables.get(name) or post_build.causing(text)
    return variables, has_others


def _common_metadata(spec: Written) -> list[tuple[str, Written]]:
    """As a patch, since Kustomize's own settings for this would reach into pod templates too."""
    at = spec.below("commonMetadata")
    if not (metadata := {key: value for key in ("labels", "annotations") if (value := dig(at.value, key))}):
        return []
    patch = json.dumps({"apiVersion": "v1", "kind": "Any", "metadata": {"name": "any", **metadata}})
    return [("patches", at.causing([{"target": {"name": ".*"}, "patch": patch}]))]


def _remote_cluster(sync: Sync) -> str | None:
    """A hub often has a namespace for each cluster, with a Secret of the same name in each."""
    name = sync.spec.text("kubeConfig", "secretRef", "name") or sync.spec.text("kubeConfig", "configMapRef", "name")
    name = name.removesuffix("-kubeconfig")
    return (sync.obj.namespace or name) if name in _NAMES_OF_ANY_CLUSTER else name or None


def plan_release(sync: Sync) -> None:
    spec = sync.spec
    sync.cluster = _remote_cluster(sync)
    layers, assignments = _values(sync)
    name, namespace = release_name(spec, sync.obj.name), spec.text("targetNamespace") or sync.obj.namespace
    chart, own_values = _chart(sync)
    if chart is None or sync.has_placeholder(name, namespace or ""):
        sync.judge_values(layers)
        return
    unit: Unit = HelmUnit(
        chart,
        sync.settings.kube_version,
        layers=(*own_values, *layers),
        assignments=tuple(assignments),
        release=name,
        namespace=namespace,
        includes_crds=spec.text("install", "crds") != "Skip",
        uses_defaults=not own_values,
        checks_schema=dig(spec.value, "install", "disableSchemaValidation") is not True,
        lacks_values=sync.lacks_values,
        is_deployed=True,
    )
    renderers = [each.below("kustomize") for each in spec.items("postRenderers")]
    steps = [[(key, each.below(key)) for key in ("patches", "images") if each.items(key)] for each in renderers]
    for edits in filter(None, [*steps, _common_metadata(spec)]):
        unit = KustomizeUnit(chart, sync.settings.kube_version, namespace, tuple(edits), base=unit, is_deployed=True)
    sync.units.append(unit)


def release_name(spec: Written, own_name: str) -> str:
    name = spec.text("releaseName") or "-".join(filter(None, (spec.text("targetNamespace"), own_name)))
    if len(name) <= _LONGEST_RELEASE_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _values(sync: Sync) -> tuple[list[Layer], list[Assignment]]:
    layers: list[Layer] = []
    assignments = []
    for ref in sync.spec.items("valuesFrom"):
        data = sync.data_of(ref.text("kind"), ref.text("name"))
        key = ref.text("valuesKey") or "values.yaml"
        at = data.get(key) if data else None
        if at is None:
            is_optional = dig(ref.value, "optional") is True
            if data and key not in data and ref.text("kind") == "ConfigMap" and not is_optional:
                message = f"ConfigMap/{ref.text('name')} has no key {quoted(key)}, so {sync.obj} never syncs."
                place = ref.below("valuesKey" if ref.text("valuesKey") else "name")
                sync.report(place, "missing-source", message + did_you_mean(key, data))
            if data is None or key in data or not is_optional:
                sync.lacks_values = True
                sync.skip(f"the values in {ref.text('kind')}/{ref.text('name')} are not in the input, or are encrypted")
        elif path := ref.text("targetPath"):
            text = at.text()
            is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
            if dig(ref.value, "literal") is True:
                assignments.append(Assignment(f"{path}=" + re.sub(r"[\\,\[\]{}]", r"\\\g<0>", text), "set-string", at))
            else:
                assignments.append(
                    Assignment(f"{path}={text[1:-1] if is_quoted else text}", "set-string" if is_quoted else "set", at)
                )
        else:
            layers.append(at)
    return [*layers, *([sync.spec.below("values")] if sync.spec.entries("values") else [])], assignments


def _chart(sync: Sync) -> tuple[str | None, list[str]]:
    """With the files that replace its values.yaml."""
    ref, template, namespace = sync.spec.below("chartRef"), sync.spec.below("chart", "spec"), None
    if ref.text("kind") == "ExternalArtifact":
        tree = tree_of(sync, ref)
        return tree and _only_chart_in(sync, tree), []
    if ref.text("name"):
        if (source := find_source(sync, ref)) is None:
            return None, []
        template, namespace = source.at.below("spec"), source.obj.namespace
        if source.obj.kind == "OCIRepository":
            version = template.text("ref", "digest") or template.text("ref", "semver") or template.text("ref", "tag")
            return sync.chart(RemoteChart(template.text("url"), "", version)), []
    name, source_ref = template.text("chart"), template.below("sourceRef")
    if not name:
        return None, []
    if source_ref.text("kind") == "HelmRepository":
        source = find_source(sync, source_ref, namespace)
        remote = source and RemoteChart(source.at.text("spec", "url"), name, template.text("version").removeprefix("*"))
        chart = sync.chart(remote) if remote else None
        tree = Tree(chart, is_certain=is_mounted(chart)) if chart else None
    else:
        tree = tree_of(sync, source_ref, namespace)
        chart = sync.path_in(tree, tree.top, name, template.below("chart")) if tree else None
    if not (chart and tree):
        return None, []
    is_optional = dig(template.value, "ignoreMissingValuesFiles") is True
    files = [
        sync.path_in(tree, tree.top, item.text(), item, is_optional=is_optional)
        for item in template.items("valuesFiles")
    ]
    return (chart, list(filter(None, files))) if is_optional or all(files) else (None, [])


def _only_chart_in(sync: Sync, tree: Tree) -> str:
    folders = (tree.top, *(f"{tree.top}/{name}" for name in sync.workspace.list(tree.top)))
    return next((folder for folder in folders if sync.workspace.is_file(f"{folder}/Chart.yaml")), tree.top)
