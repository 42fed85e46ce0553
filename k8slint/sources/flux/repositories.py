"""Flux's sources: where the files or the chart of a deployer come from."""

from __future__ import annotations

import posixpath
import zlib
from collections.abc import Iterator

from k8slint.kube.gitops import ARTIFACT_GENERATOR, BOOTSTRAP_SOURCE, FLUX_KUSTOMIZATION, FLUX_SOURCES
from k8slint.sources.deployers import Known, Sync, Tree
from k8slint.sources.origins import Written
from k8slint.workspace.base import file_name
from k8slint.workspace.globs import matches_glob
from k8slint.workspace.ignore import walk
from k8slint.workspace.views import Copies


def find_source(sync: Sync, ref: Written, namespace: str | None = None) -> Known | None:
    kind, name = ref.text("kind"), ref.text("name")
    found = sync.find(f"{kind}.{FLUX_SOURCES}", name, ref.text("namespace") or namespace)
    if found is None and not is_bootstrap(ref):
        sync.skip(f"its source, {kind}/{name}, is not in the input")
    return found


def is_bootstrap(ref: Written) -> bool:
    return ref.text("name") == BOOTSTRAP_SOURCE and ref.text("kind") in ("GitRepository", "OCIRepository")


def tree_of(sync: Sync, ref: Written, namespace: str | None = None) -> Tree | None:
    if ref.text("kind") == "ExternalArtifact":
        return _artifact(sync, ref.text("name"))
    source = find_source(sync, ref, namespace)
    if source is None:
        if not is_bootstrap(ref):
            return None
        sync.lacks.remove(BOOTSTRAP_SOURCE)
        return Tree(sync.top)
    spec = source.at.below("spec")
    if source.obj.kind == "GitRepository":
        pinned = [spec.text("ref", key) for key in ("commit", "name", "semver", "tag")]
        revision = next(filter(None, pinned), "") or spec.text("ref", "branch")
        is_pinned = any(pinned) and not revision.startswith("refs/heads/")
        url, revision = spec.text("url"), revision.removeprefix("refs/heads/").removeprefix("refs/tags/")
        is_own = is_bootstrap(ref) and _was_bootstrapped_here(sync) and not sync.tools.remotes.mirrored_folder(url)
        tree = (
            sync.own_tree(revision) if is_own and not is_pinned else sync.git_tree(url, revision, is_pinned=is_pinned)
        )
        ignore = tuple(spec.text("ignore").splitlines())
        return tree and Tree(tree.top, tree.is_certain and not spec.items("include"), ignore)
    url = spec.text("url") or f"{spec.text('endpoint')}/{spec.text('bucketName')}"
    if folder := sync.tools.remotes.mirrored_folder(url):
        return Tree(folder, is_certain=False)
    sync.skip(f"the files of {source.obj} are not here. Give its URL a folder under `mirrors`")
    return None


def _was_bootstrapped_here(sync: Sync) -> bool:
    """`flux bootstrap` commits this file to the repository that it syncs. A fork or an export of that has it too."""
    paths = (each.at.text("spec", "path") for each in sync.neighbours.named(FLUX_KUSTOMIZATION, BOOTSTRAP_SOURCE))
    files = (f"./{path}/{BOOTSTRAP_SOURCE}/gotk-sync.yaml" for path in paths)
    return any(sync.workspace.is_file(sync.workspace.join(sync.top, file)) for file in files)


def _artifact(sync: Sync, name: str) -> Tree | None:
    """What an ArtifactGenerator copies together."""
    for generator in sync.neighbours.of_kind(ARTIFACT_GENERATOR):
        for artifact in generator.at.items("spec", "artifacts"):
            if artifact.text("name") == name:
                sync.uses.append(generator.obj)
                return _copied(sync, generator, artifact)
    sync.lacks.append(name)
    sync.skip(f"no ArtifactGenerator in the input makes its source, ExternalArtifact/{name}")
    return None


def _copied(sync: Sync, generator: Known, artifact: Written) -> Tree | None:
    sources = {f"@{each.text('alias')}": each for each in generator.at.items("spec", "sources")}
    originals: dict[str, str] = {}
    for copy in artifact.items("copy"):
        alias, _, pattern = copy.text("from").partition("/")
        if (
            copy.text("strategy") not in ("", "Overwrite")
            or alias not in sources
            or sources[alias].text("kind") == "ExternalArtifact"
        ):
            sync.skip(f"{generator.obj} makes its source in a way that k8slint does not follow")
            return None
        if (tree := tree_of(sync, sources[alias], generator.obj.namespace)) is None:
            return None
        excluded = [each.text() for each in copy.items("exclude")]
        for original, target in _copies(sync, tree, pattern, copy.text("to").partition("/")[2]):
            inner = sync.workspace.below(original, tree.top) or ""
            is_excluded = any(matches_glob(each, name) for each in excluded for name in (inner, file_name(inner)))
            if not (is_excluded or (target := posixpath.normpath(target)).startswith(("..", "/"))):
                originals[target] = original
    # Two clusters may give one name to different artifacts.
    label = f"artifact {artifact.text('name')} {zlib.crc32(ascii(originals).encode()):08x}"
    return Tree(sync.workspace.mount(label, Copies(sync.workspace, originals)))


def _copies(sync: Sync, tree: Tree, pattern: str, target: str) -> Iterator[tuple[str, str]]:
    """As `cp -r` does it. `folder/**` copies the content, and any other pattern keeps each file's whole path."""
    workspace = sync.workspace
    if not any(sign in pattern for sign in "*?[{"):
        path = workspace.join(tree.top, pattern)
        if workspace.is_file(path):
            yield path, posixpath.join(target, file_name(path)) if target.endswith("/") or not target else target
            return
        pattern, target = (
            f"{pattern.rstrip('/')}/**".lstrip("/"),
            posixpath.join(target, file_name(pattern.rstrip("/"))),
        )
    stripped = pattern.removesuffix("**") if pattern.endswith("/**") and "*" not in pattern[:-2] else ""
    if workspace.below(start := workspace.join(tree.top, stripped), tree.top):
        for file, _ in walk(workspace, start):
            if matches_glob(pattern, inner := workspace.below(file, tree.top) or ""):
                yield file, posixpath.join(target, inner.removeprefix(stripped))
