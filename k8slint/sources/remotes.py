"""Finds what stands in for a URL: this repository, a mirror, or the store. It never asks the network."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence, Set
from functools import cached_property

from k8slint.config.settings import is_url
from k8slint.hints import NamedTuple
from k8slint.results import Fetched
from k8slint.sources.origins import Location, Written
from k8slint.store import Remote, RemoteChart, RemoteFile, RemoteGit, Store, normalize_url, public_url
from k8slint.workspace.base import file_name
from k8slint.workspace.disk import ConfinedDisk
from k8slint.workspace.views import Snapshot, is_mounted

_COMMIT = r"[0-9a-f]{7,64}"
_VERSION = r"v?\d+\.(\d|[x*]).*|[<>=~^*].*"


class CatalogLookup(NamedTuple):
    path: str | None
    """The schema's file."""
    sought: list[RemoteFile]
    """Where the store was asked for it, up to the first catalog that has it or was never asked itself."""
    awaits_fetch: bool = False


class Remotes:
    def __init__(
        self, workspace: Snapshot, mirrors: Mapping[str, str], store: Store | None = None, catalogs: Sequence[str] = ()
    ) -> None:
        """A mirror is a folder of the workspace, or another URL."""
        self.asked: dict[Remote, bool] = {}
        """What was sought in the store, and whether it was there."""
        self.fetched: set[Fetched] = set()
        self._references: list[tuple[str, Written]] = []
        self._workspace = workspace
        self._mirrors = {normalize_url(url): stand_in for url, stand_in in mirrors.items()}
        self._catalogs = catalogs
        self._given_store = store

    @cached_property
    def _store(self) -> Store:
        return self._given_store or Store()

    def chart(self, remote: RemoteChart) -> str | None:
        """The chart's folder, or its archive."""
        mirror, rest = self._mirror_of(remote.url)
        if mirror is None:
            return self._stored(remote)
        if is_url(mirror):
            repository, _, name = f"{mirror.rstrip('/')}/{rest}".rstrip("/").rpartition("/")
            return self._stored(RemoteChart(repository, name, remote.version))
        folder = self._workspace.join(mirror, rest)
        if self._workspace.is_file(archive := f"{folder}-{remote.version}.tgz"):
            return archive
        candidates = (folder, mirror) if file_name(mirror) == rest else (folder,)
        return next((path for path in candidates if self._workspace.is_file(f"{path}/Chart.yaml")), None)

    def tree(self, remote: RemoteGit, top: str, *, is_pinned: bool | None = None) -> str | None:
        """The top folder of a Git repository. `top` is that of the one that is being checked, which a branch means."""
        mirror, rest = self._mirror_of(remote.url)
        if mirror and is_url(mirror):
            suffix = ".git" if remote.url.endswith(".git") else ""
            return self._stored(remote._replace(url=f"{mirror.rstrip('/')}/{rest}{suffix}" if rest else mirror))
        if not self.is_this_repository(remote.url, top):
            return self.mirrored_folder(remote.url) if mirror else self._stored(remote)
        if remote.ref in ("", "HEAD") or is_pinned is False:
            return top
        if pinned := self._workspace.once(self._pinned, top, remote.ref):
            return pinned
        return self._stored(remote) if is_pinned or re.fullmatch(f"{_COMMIT}|{_VERSION}", remote.ref) else top

    def file(self, remote: RemoteFile) -> str | None:
        found = self._mirrored_file(remote)
        if isinstance(found, RemoteFile):
            return self._stored(found)
        return found if self._workspace.is_file(found) else None

    def schema(self, api_version: str, kind: str) -> CatalogLookup:
        """From the first of `schema-catalogs` that has one."""
        group, _, version = api_version.lower().rpartition("/")
        names = {"group": group, "kind": kind.lower(), "version": version}
        sought: list[RemoteFile] = []
        # They become part of a URL, and a placeholder or `..` is no API's name.
        if all(re.fullmatch(r"[a-z0-9][-.a-z0-9]*", name) for name in names.values()):
            for remote in (RemoteFile(pattern.format_map(names)) for pattern in self._catalogs):
                if isinstance(mirrored := self._mirrored_file(remote), RemoteFile):
                    sought.append(mirrored)
                if path := self.file(remote):
                    return CatalogLookup(path, sought)
                if isinstance(mirrored, RemoteFile) and not self._store.is_known_absent(mirrored):
                    return CatalogLookup(None, sought, awaits_fetch=True)
        return CatalogLookup(None, sought)

    def mirrored_folder(self, url: str) -> str | None:
        mirror, rest = self._mirror_of(url)
        folder = self._workspace.join(mirror, rest) if mirror and not is_url(mirror) else None
        return folder if folder and self._workspace.is_folder(folder) else None

    def is_this_repository(self, url: str, top: str) -> bool:
        if self._mirror_of(url)[0]:
            return self.mirrored_folder(url) == top
        return normalize_url(url) in self.urls_of(top)

    def urls_of(self, top: str) -> set[str]:
        return self._workspace.once(self._urls_of, top)

    def branch_of(self, top: str) -> str | None:
        from k8slint.workspace.git import current_branch

        return self._workspace.once(current_branch, self._workspace.absolute(top))

    def why_missing(self, remote: Remote) -> str:
        """With the cure."""
        mirror, rest = self._mirror_of(remote.url)
        if mirror and not is_url(mirror):
            path = self._workspace.join(mirror, rest)
            return f"{remote} is not in its mirror: {self._workspace.refusal(path) or f'look at {path}'}"
        return f"{remote} is not here. Run `k8slint fetch`, or give it a folder under `mirrors`"

    def is_foreign(self, file: str) -> bool:
        """Whether it is somebody else's, or another version's: no edit in this repository changes it."""
        if file.startswith("<"):
            return True
        top = self._workspace.repository() or "."
        folders = (mirror for mirror in self._mirrors.values() if not is_url(mirror))
        return not self._workspace.below(file, top) and any(self._workspace.below(file, each) for each in folders)

    def note_reference(self, path: str, at: Written) -> None:
        """`at` is the URL or the dependency that led to `path`."""
        self._references.append((path, at))

    def reference_to(self, file: str, inputs: Set[str]) -> Location | None:
        """The line among a render's own inputs that brings in a foreign file, however indirectly."""
        reached = [file]
        for target in reached:
            # A base may use files from anywhere in its repository, so the same tree counts too, but comes last.
            candidates = sorted(
                (not is_below, self.is_foreign(location.file), location.file, location.line or 0, number, location)
                for number, (path, at) in enumerate(self._references)
                if (is_below := self._workspace.below(target, path)) or _share_a_mount(path, target)
                if (location := at.locate()).file in inputs
            )
            for *_, location in candidates:
                if not self.is_foreign(location.file):
                    return location
                if location.file not in reached:
                    reached.append(location.file)
                    break
        return None

    def _mirror_of(self, url: str) -> tuple[str | None, str]:
        """The mirror of the longest beginning of the URL, and the rest."""
        steps = normalize_url(url).split("/")
        for depth in range(len(steps), 0, -1):
            if mirror := self._mirrors.get("/".join(steps[:depth])):
                as_written = re.split("[/:]", public_url(url).rstrip("/").removesuffix(".git"))
                return mirror, "/".join(as_written[len(as_written) - len(steps) + depth :])
        return None, ""

    def _mirrored_file(self, remote: RemoteFile) -> RemoteFile | str:
        """Where it is fetched from, or its path in a mirror's folder."""
        mirror, rest = self._mirror_of(remote.url)
        if mirror is None:
            return remote
        if not is_url(mirror):
            return self._workspace.join(mirror, rest)
        return RemoteFile(f"{mirror.rstrip('/')}/{rest}".rstrip("/") + "".join(remote.url.partition("?")[1:]))

    def _stored(self, remote: Remote) -> str | None:
        stored = self._store.find(remote)
        self.asked[remote] = stored is not None
        if stored is None:
            return None
        if not isinstance(remote, RemoteFile):
            self.fetched.add(Fetched(public_url(remote.url), remote[-1], stored.version))
        folder, name = os.path.split(stored.path) if isinstance(remote, RemoteFile) else (stored.path, ".")
        # A query is never shown, so files that differ only in that are told apart by their digests.
        version = stored.version or (folder[-8:] if "?" in remote.url else "")
        version = re.sub(r"([0-9a-f]{7})[0-9a-f]{33,}$", r"\1", version)
        label = f"{public_url(remote.url).rpartition('://')[2]} {version}".rstrip()
        return self._workspace.mount(label, ConfinedDisk(folder, top="."), name)

    def _urls_of(self, top: str) -> set[str]:
        from k8slint.workspace.git import remote_urls

        return set(map(normalize_url, remote_urls(self._workspace.absolute(top))))

    def _pinned(self, top: str, ref: str) -> str | None:
        from k8slint.workspace.git import Commit, find_commit

        name = ref if re.fullmatch(_COMMIT, ref) else f"refs/tags/{ref.removeprefix('refs/tags/')}"
        if commit := find_commit(self._workspace.absolute(top), name):
            return self._workspace.mount(f"this repository at {ref}", Commit(self._workspace, top, commit), top)
        return None


def _share_a_mount(one: str, other: str) -> bool:
    return is_mounted(one) and one.partition(">")[0] == other.partition(">")[0]
