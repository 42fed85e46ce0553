"""Downloads the tree of one commit, with the user's own git."""

from __future__ import annotations

import os
import re
from pathlib import Path

from k8slint.fetch.archives import unpack
from k8slint.fetch.network import DownloadError, Network, Once, TransientError
from k8slint.fetch.semver import newest_in_range
from k8slint.fetch.writing import StoreWriter, content_name
from k8slint.store import RemoteGit, normalize_url

MAX_TREE_BYTES = 1 << 30

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# A hook sets these, and they would point git at the user's own repository.
_OF_A_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|SHALLOW_FILE|(ALTERNATE_)?OBJECT_DIRECTOR\w+)"
)
# The files as they were committed, as Flux and Argo CD see them.
_ATTRIBUTES = "* -export-ignore -export-subst -filter -ident -text -working-tree-encoding\n"


class Trees:
    def __init__(self, network: Network, writer: StoreWriter) -> None:
        self._network = network
        self._writer = writer
        self._refs = Once(self._list_refs)

    def fetch(self, remote: RemoteGit) -> None:
        url = re.sub(r"^(?:ssh://)?(git@[^:/]+):(?!\d+/)|^(git@[^:/]+)/", r"\1\2:", remote.url.removeprefix("git::"))
        if self._network.is_restricted or not url.startswith("file://"):
            self._network.admit(url)
        ref, commit, tag = self._resolve(url, remote.ref)
        with self._writer.draft() as draft:
            tree = None
            if not self._writer.has_content(content_name(normalize_url(url), commit)):
                commit, tree = self._download(url, ref, draft), draft / "tree"
            version = f"{tag}@{commit}" if tag else commit
            self._writer.add(remote, version, content_name(normalize_url(url), commit), tree)

    def _resolve(self, url: str, wanted: str) -> tuple[str, str, str]:
        """What to ask for, its commit (the ref again, if that is not known yet), and the tag that a range came to."""
        if _COMMIT.fullmatch(wanted) or re.fullmatch(r"refs/(?!heads/|tags/)[\w./-]+", wanted):
            return wanted, wanted, ""
        refs = self._refs(url)
        for name in (wanted or "HEAD", f"refs/heads/{wanted}", f"refs/tags/{wanted}"):
            if name in refs:
                return name, refs[name], ""
        if re.fullmatch(r"[0-9a-f]{7,}", wanted):
            return wanted, wanted, ""
        tags = [name.removeprefix("refs/tags/") for name in refs if name.startswith("refs/tags/")]
        if wanted and (tag := newest_in_range(tags, wanted)):
            return f"refs/tags/{tag}", refs[f"refs/tags/{tag}"], tag
        what = f"branch or tag that matches {wanted}" if wanted else "default branch"
        raise DownloadError(f"The repository has no {what}.")

    def _list_refs(self, url: str) -> dict[str, str]:
        """An annotated tag is followed by its commit, as `NAME^{}`."""
        with self._writer.draft() as draft:
            self._init(draft)
            lines = self._git(
                draft, "ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*", url=url
            ).splitlines()
        return {name.removesuffix("^{}"): commit for commit, _, name in (line.partition("\t") for line in lines)}

    def _download(self, url: str, ref: str, draft: Path) -> str:
        """Leaves the files in `tree`, and returns their commit."""
        self._init(draft)
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
        try:
            self._git(draft, *fetch, "--depth=1", "--", url, ref, url=url)
            ref = "FETCH_HEAD"
        except DownloadError as error:
            # Not every server gives a single commit, and none gives one by a short name.
            if isinstance(error, TransientError) or not re.search(r"shallow|remote ref|our ref|unadvert", str(error)):
                raise
            self._git(draft, *fetch, "--", url, "+refs/*:refs/*", "+HEAD:refs/default", url=url)
            ref = "refs/default" if ref == "HEAD" else ref
        try:
            commit = self._git(draft, "rev-parse", "--verify", f"{ref}^{{commit}}").strip()
        except DownloadError:
            raise DownloadError(f"The repository has no commit {ref}.") from None
        self._git(draft, "archive", "--format=tar.gz", "-1", f"--output={draft / 'tree.tgz'}", commit)
        unpack(draft / "tree.tgz", draft / "tree", MAX_TREE_BYTES)
        return commit

    def _init(self, draft: Path) -> None:
        """A repository of our own, so that git reads the config of none that happens to be around."""
        self._git(draft, "init", "--quiet", "--bare", "--template=")
        (draft / "git" / "info").mkdir(exist_ok=True)
        (draft / "git" / "info" / "attributes").write_text(_ATTRIBUTES, encoding="utf-8")

    def _git(self, draft: Path, *arguments: str, url: str = "") -> str:
        environment = {name: value for name, value in os.environ.items() if not _OF_A_REPOSITORY.fullmatch(name)}
        environment |= {"GIT_DIR": str(draft / "git"), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        options = ["-c", "gc.auto=0", "-c", "maintenance.auto=false"]
        if self._network.is_restricted:
            environment["GIT_ALLOW_PROTOCOL"] = "https:http:ssh:git"
            options += ["-c", "http.followRedirects=false"]
        return self._network.run(["git", *options, *arguments], environment, url)


def is_pinned(remote: RemoteGit) -> bool:
    return bool(_COMMIT.fullmatch(remote.ref))
