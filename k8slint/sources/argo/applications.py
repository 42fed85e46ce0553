"""Turns an Application into units, as Argo CD's repo server would render it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from k8slint.errors import K8slintError
from k8slint.kube.gitops import IN_CLUSTER, IN_CLUSTER_SERVER
from k8slint.kube.paths import dig
from k8slint.sources.deployers import Known, Neighbours, Sync, Tree, data_in
from k8slint.sources.helm.render import HelmUnit
from k8slint.sources.helm.values import Assignment, Layer
from k8slint.sources.kustomize.render import KustomizeUnit
from k8slint.sources.layout import CHART_FILE, MANIFEST_SUFFIXES, kustomization_in
from k8slint.sources.origins import Written, documents_at
from k8slint.sources.units import Files
from k8slint.store import RemoteChart, RemoteFile
from k8slint.workspace.base import folder_of
from k8slint.workspace.globs import matches_glob
from k8slint.workspace.ignore import walk
from k8slint.workspace.views import Snapshot, is_mounted

_KUSTOMIZE_KEYS = ("namespace", "namePrefix", "nameSuffix", "commonAnnotations", "patches")
_VALUES_KEYS = ("valueFiles", "values", "valuesObject", "parameters", "fileParameters")
_ANY_COMMIT = "abcdef0123456789abcdef0123456789abcdef01"


def plan_application(sync: Sync) -> None:
    sync.cluster = cluster_named_by(sync.spec.below("destination"), sync.neighbours)
    sources = sources_of(sync.spec)
    refs = {f"${source.text('ref')}": source for source in sources if source.text("ref")}
    for source in sources:
        if source.text("chart") or source.text("path") or not source.text("ref"):
            _ApplicationSource(sync, source, refs).plan()


def sources_of(spec: Written) -> list[Written]:
    single = (spec.below("source"), spec.below("sourceHydrator", "drySource"))
    return [each for each in spec.items("sources") or single if each.text("repoURL")]


def claim_chart(sync: Sync, source: Written) -> None:
    """For a source that is not followed. If it gives its chart values, no cluster gets the chart's defaults."""
    options = (*(source.below("helm", key) for key in _VALUES_KEYS), *source.entries("plugin").values())
    has_values = any(at.value for at in options if at.path[-1] != "name")
    folder = sync.workspace.join(sync.top, source.text("path").lstrip("/"))
    is_here = sync.workspace.below(folder, sync.top) and sync.workspace.is_file(f"{folder}/{CHART_FILE}")
    if has_values and is_here and sync.tools.remotes.is_this_repository(source.text("repoURL"), sync.top):
        sync.reads |= HelmUnit(folder, sync.settings.kube_version).inputs(sync.tools)


def cluster_named_by(destination: Written, neighbours: Neighbours) -> str | None:
    """None for the one that Argo CD runs in."""
    name, server = destination.text("name"), destination.text("server").rstrip("/")
    if server.startswith(IN_CLUSTER_SERVER) or name == IN_CLUSTER:
        return None
    for _, fields in registered_clusters(neighbours):
        if (server and fields.get("server", "").rstrip("/") == server) or (name and fields.get("name") == name):
            return None if fields.get("server", "").startswith(IN_CLUSTER_SERVER) else fields.get("name") or server
    return name or (server and server.partition("://")[2].strip("/")) or None


def registered_clusters(neighbours: Neighbours) -> Iterator[tuple[Known, dict[str, str]]]:
    for secret in neighbours.of_kind("Secret"):
        if dig(secret.obj.metadata, "labels", "argocd.argoproj.io/secret-type") == "cluster":
            data = data_in(secret)
            yield secret, {key: at.text() for key in ("name", "server", "project") if (at := data.get(key))}


def directory_files(workspace: Snapshot, folder: str, options: Written) -> list[str]:
    """In Argo CD's patterns, `*` also matches `/`."""
    include, exclude = options.text("include"), options.text("exclude")
    if dig(options.value, "recurse") is True:
        files = [file for file, _ in walk(workspace, folder)]
    else:
        files = [
            workspace.join(folder, name)
            for name, listed in sorted(workspace.list(folder).items())
            if not listed.is_folder
        ]
    names = {
        file: workspace.below(file, folder) or "" for file in files if file.endswith((*MANIFEST_SUFFIXES, ".jsonnet"))
    }
    return [
        file
        for file, name in names.items()
        if (not include or matches_glob(include, name, separator="")) and not matches_glob(exclude, name, separator="")
    ]


class _ApplicationSource:
    def __init__(self, sync: Sync, source: Written, refs: Mapping[str, Written]) -> None:
        self._sync = sync
        self._source = source
        self._refs = refs
        self._overrides: list[Written] = []
        self._namespace = sync.spec.text("destination", "namespace") or sync.settings.namespace

    def plan(self) -> None:
        sync, source, workspace = self._sync, self._source, self._sync.workspace
        if source.below("plugin").value is not None:
            sync.skip("it needs a plug-in, and k8slint runs none")
            claim_chart(sync, source)
        elif source.text("chart") or source.text("repoURL").startswith("oci://"):
            self._plan_remote_chart()
        elif (tree := self._tree(source)) and (
            folder := sync.path_in(tree, tree.top, source.text("path"), source.below("path"))
        ):
            names = (workspace.join(folder, f".argocd-source{suffix}.yaml") for suffix in ("", f"-{sync.obj.name}"))
            sync.reads.update(files := list(filter(workspace.is_file, names)))
            self._overrides = [top for file in files for top in documents_at(workspace, file)]
            self._plan_folder(tree, folder)
        else:
            sync.judge_values(self._layers(None, None) or [])

    def _plan_folder(self, tree: Tree, folder: str) -> None:
        """Options for a tool choose that tool. Else a kustomization wins over a chart."""
        sync, at = self._sync, self._source.below("path")
        if not sync.workspace.is_folder(folder):
            sync.report(at, "missing-path", f"This is a file, and {sync.obj} needs a folder.")
            return
        fits = {
            "kustomize": kustomization_in(sync.workspace, folder) is not None,
            "helm": sync.workspace.is_file(sync.workspace.join(folder, CHART_FILE)),
            "directory": True,
        }
        holders = (self._source, *self._overrides)
        asked = [tool for tool in fits if any(each.value for top in holders for each in top.entries(tool).values())]
        tool = next(tool for tool in (*asked, *fits) if fits[tool])
        if asked and tool not in asked and tree.is_certain:
            file = CHART_FILE if asked[0] == "helm" else "kustomization.yaml"
            message = f"{sync.obj} has `{asked[0]}` options, but this folder has no {file}, so it never syncs."
            sync.report(at, "missing-path", message)
        elif tool == "helm":
            self._plan_chart(tree, folder)
        elif tool == "kustomize":
            edits, version = tuple(self._kustomize_edits(tree, folder)), sync.settings.kube_version
            sync.units.append(KustomizeUnit(folder, version, self._namespace, edits, is_deployed=True))
        else:
            self._plan_directory(folder)

    def _plan_directory(self, folder: str) -> None:
        files = directory_files(self._sync.workspace, folder, self._source.below("directory"))
        if any(file.endswith(".jsonnet") for file in files):
            self._sync.skip("it has Jsonnet files, which k8slint does not run")
        manifests = (file for file in files if not file.endswith(".jsonnet") and not self._is_skipped(file))
        self._sync.units.append(Files(folder, tuple(manifests), self._namespace))

    def _is_skipped(self, file: str) -> bool:
        try:
            return b"+argocd:skip-file-rendering" in self._sync.workspace.read(file)
        except K8slintError:
            return False

    def _plan_remote_chart(self) -> None:
        url, revision = self._source.text("repoURL"), str(self._source.below("targetRevision").value or "")
        remote = RemoteChart(
            url if "://" in url else f"oci://{url}",
            self._source.text("chart"),
            "" if revision in ("*", "HEAD") else revision,
        )
        if chart := self._sync.chart(remote):
            self._plan_chart(Tree(chart, is_certain=is_mounted(chart)), chart)
        else:
            self._sync.judge_values(self._layers(None, None) or [])

    def _plan_chart(self, tree: Tree, chart: str) -> None:
        layers, assignments = self._layers(tree, chart), list(self._parameters(tree, chart))
        release = self._option("helm", "releaseName").text() or self._sync.obj.name
        if layers is not None and None not in assignments and not self._sync.has_placeholder(release):
            unit = HelmUnit(
                chart,
                self._sync.settings.kube_version,
                layers=tuple(layers),
                assignments=tuple(filter(None, assignments)),
                release=release,
                namespace=self._option("helm", "namespace").text() or self._namespace,
                api_versions=tuple(item.text() for item in self._option("helm", "apiVersions").items()),
                includes_crds=self._option("helm", "skipCrds").value is not True,
                is_helm_install=False,
                is_deployed=True,
                checks_schema=self._option("helm", "skipSchemaValidation").value is not True,
            )
            self._sync.units.append(unit)

    def _layers(self, tree: Tree | None, chart: str | None) -> list[Layer] | None:
        """None if one is missing. Without a chart, they are those that lie elsewhere."""
        is_optional = self._option("helm", "ignoreMissingValueFiles").value is True
        gaps = len(self._sync.gaps)
        layers: list[Layer] = []
        is_complete = True
        for item in self._option("helm", "valueFiles").items():
            if (tree and chart) or (item.text().startswith("$") and not item.text().startswith("$ARGOCD_")):
                files = self._files(item, item.text(), tree, chart, is_optional=is_optional)
                layers += (file for file in files if file not in layers)
                is_complete = is_complete and (bool(files) or is_optional)
        self._sync.reads.update(layer for layer in layers if isinstance(layer, str))
        inline = self._option("helm", "valuesObject")
        inline = inline if inline.entries() else self._option("helm", "values")
        layers += [inline] if inline.value and isinstance(inline.value, (str, dict)) else []
        return layers if chart is None or (is_complete and len(self._sync.gaps) == gaps) else None

    def _files(
        self, at: Written, text: str, tree: Tree | None, folder: str | None, *, is_optional: bool = False
    ) -> list[str]:
        sync = self._sync
        ref, _, rest = (text := self._with_build_variables(text)).partition("/")
        if urlsplit(text.replace("[", "")).scheme:
            return self._remote_file(text)
        if ref.startswith("$") and not ref.startswith("${"):
            if ref not in self._refs:
                sync.report(at, "missing-path", f"No source of {sync.obj} has `ref: {ref[1:]}`, so it never syncs.")
                return []
            tree, text = self._tree(self._refs[ref]), f"/{rest}"
        if tree is None:
            return []
        start = tree.top if text.startswith("/") or folder is None else folder
        pattern = sync.workspace.join(start, text.lstrip("/"))
        if re.search(r"[*?\[]", text) and sync.workspace.below(pattern, tree.top):
            near = walk(sync.workspace, folder_of(re.split(r"[*?\[]", pattern)[0]))
            if found := [file for file, _ in near if matches_glob(pattern, file)]:
                return sorted(found)
        return list(filter(None, [sync.path_in(tree, start, text, at, is_optional=is_optional)]))

    def _remote_file(self, url: str) -> list[str]:
        if not url.startswith(("http://", "https://")):
            self._sync.skip(f"values from {url.partition(':')[0]}: need a plug-in, and k8slint runs none")
        elif file := self._sync.tools.remotes.file(RemoteFile(url)):
            return [file]
        else:
            self._sync.miss(RemoteFile(url))
        return []

    def _parameters(self, tree: Tree, chart: str) -> Iterator[Assignment | None]:
        """None for a file that is missing."""
        for item in self._option("helm", "parameters").items():
            at = item.below("value")
            value = self._with_build_variables(
                at.text() if isinstance(at.value, str) else "" if at.value is None else str(at.value).lower()
            )
            if not (value.startswith("{") and value.endswith("}")):
                value = re.sub(r"(?<!\\),", r"\\,", value)
            yield Assignment(
                f"{item.text('name')}={value}", "set-string" if item.below("forceString").value else "set", at
            )
        for item in self._option("helm", "fileParameters").items():
            files = self._files(item.below("path"), item.text("path"), tree, chart)
            yield Assignment(f"{item.text('name')}={files[0]}", "set-file", item.below("path")) if files else None

    def _kustomize_edits(self, tree: Tree, folder: str) -> Iterator[tuple[str, Written]]:
        yield from ((key, at) for key in _KUSTOMIZE_KEYS if (at := self._option("kustomize", key)).value)
        for item in self._option("kustomize", "images").items():
            yield "images", item.causing([_image_entry(self._with_build_variables(item.text()))])
        for item in self._option("kustomize", "replicas").items():
            count = item.below("count")
            yield (
                "replicas",
                count.causing(
                    [
                        {
                            "name": item.text("name"),
                            "count": int(count.value) if count.text().isdecimal() else count.value,
                        }
                    ]
                ),
            )
        if labels := (at := self._option("kustomize", "commonLabels")).entries():
            entry = {
                "pairs": {name: self._with_build_variables(each.text()) for name, each in labels.items()},
                "includeSelectors": self._option("kustomize", "labelWithoutSelector").value is not True,
                "includeTemplates": self._option("kustomize", "labelIncludeTemplates").value is True,
            }
            yield "labels", at.causing([entry])
        is_optional = self._option("kustomize", "ignoreMissingComponents").value is True
        for item in self._option("kustomize", "components").items():
            if not is_optional or self._sync.workspace.is_folder(self._sync.workspace.join(folder, item.text())):
                yield "components", item.causing([item.value])

    def _option(self, tool: str, key: str) -> Written:
        """A .argocd-source.yaml in the folder wins over the Application."""
        given = (holder.below(tool, key) for holder in reversed(self._overrides))
        return next((at for at in given if at.exists), self._source.below(tool, key))

    def _tree(self, source: Written) -> Tree | None:
        return self._sync.git_tree(source.text("repoURL"), str(source.below("targetRevision").value or ""))

    def _with_build_variables(self, text: str) -> str:
        variables = {
            "NAME": self._sync.obj.name,
            "NAMESPACE": self._namespace or "",
            "PROJECT_NAME": self._sync.spec.text("project"),
            "REVISION": _ANY_COMMIT,
            "REVISION_SHORT": _ANY_COMMIT[:7],
            "REVISION_SHORT_8": _ANY_COMMIT[:8],
            "SOURCE_PATH": self._source.text("path"),
            "SOURCE_REPO_URL": self._source.text("repoURL"),
            "SOURCE_TARGET_REVISION": self._source.text("targetRevision"),
        }
        return re.sub(
            r"\$\$|\$\{ARGOCD_APP_(\w+)\}|\$ARGOCD_APP_(\w+)", lambda use: variables.get(use[1] or use[2], "$"), text
        )


def _image_entry(text: str) -> dict[str, str]:
    """As `kustomize edit set image` reads `[name=]image[:tag][@digest]`."""
    name, _, image = text.rpartition("=")
    parts = re.fullmatch(r"(?s)(.*?)(?::([^/@:]*))?(?:@(.*))?", image)
    assert parts
    fields = {"name": name or parts[1], "newName": parts[1] if name else "", "newTag": parts[2], "digest": parts[3]}
    return {key: value for key, value in fields.items() if value}
