"""Which two commits a diff compares. Git is only asked, never told to change anything."""

from __future__ import annotations

import os
import shlex

from k8slint.errors import K8slintError
from k8slint.hints import NamedTuple
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.workspace.git import find_commit, git

# GitLab names commits, since its clone of a merge request has no branch for the target.
_TARGET_COMMIT_VARIABLES = ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA")
_TARGET_VARIABLES = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",  # GitLab
    "CHANGE_TARGET",  # Jenkins
    "SYSTEM_PULLREQUEST_TARGETBRANCH",  # Azure Pipelines
    "BITBUCKET_PR_DESTINATION_BRANCH",
)
_DEEPEN = (
    "Run `git fetch --unshallow`, or clone with all history: `fetch-depth: 0` for GitHub's checkout action, "
    "`GIT_DEPTH: 0` in GitLab."
)


class Commits(NamedTuple):
    base: str
    head: str | None
    """None for the working tree."""


def find_commits(folder: str, base: str | None, head: str | None) -> Commits:
    """The base is the merge base of `base` and the head. Raises K8slintError with the cure."""
    git(folder, "rev-parse", "--git-dir")  # Where Git refuses the repository, its own words have the cure.
    tip = _commit(folder, head or "HEAD")
    target = _commit(folder, base) if base is not None else _pull_request_target(folder, tip) or tip
    try:
        fork = git(folder, "merge-base", target, tip).strip()
    except K8slintError:
        names = f"{quoted(base) if base else 'the target branch'} and {quoted(head or 'HEAD')}"
        if _is_shallow(folder):
            raise K8slintError(f"this clone is shallow, and lacks the commit where {names} part. {_DEEPEN}") from None
        raise K8slintError(f"{names} have no commit in common. Give --base a commit of this history.") from None
    if head and base is None and fork == tip:
        raise K8slintError(f"--head needs a base to compare with, such as `--base {shlex.quote(head + '~')}`.")
    return Commits(fork, tip if head else None)


def _pull_request_target(folder: str, tip: str) -> str | None:
    for variable in _TARGET_COMMIT_VARIABLES:
        if commit := os.environ.get(variable):
            return _commit(folder, commit)
    name = next(filter(None, map(os.environ.get, _TARGET_VARIABLES)), "").removeprefix("refs/heads/")
    if not name:
        return None
    # GitHub checks out the pull request merged into its target, so the first parent is the target.
    is_merged = os.environ.get("GITHUB_REF", "").endswith("/merge") and tip == os.environ.get("GITHUB_SHA")
    for ref in (f"refs/remotes/origin/{name}", f"refs/heads/{name}", *([f"{tip}^1"] if is_merged else [])):
        if found := find_commit(folder, ref):
            return found
    fetch = f"Run {_fetch_command(name)}."
    raise K8slintError(
        f"this clone lacks {quoted(name)}, the target of the pull request. {_DEEPEN if _is_shallow(folder) else fetch}"
    )


def _commit(folder: str, ref: str) -> str:
    if found := find_commit(folder, ref) or find_commit(folder, f"refs/remotes/origin/{ref}"):
        return found
    if not find_commit(folder, "HEAD"):
        raise K8slintError("this repository has no commit to compare with. Commit once, or use `k8slint check`.")
    if _is_shallow(folder):
        raise K8slintError(f"this clone is shallow, and has no commit {quoted(ref)}. {_DEEPEN}")
    names = git(folder, "for-each-ref", "--format=%(refname:short)").split()
    hint = did_you_mean(ref, names) or f" If it is a branch of origin, run {_fetch_command(ref)}."
    raise K8slintError(f"Git knows no commit {quoted(ref)}.{hint}")


def _fetch_command(branch: str) -> str:
    """A clone of a single branch keeps no other unless it is told where."""
    name = branch.removeprefix("origin/")
    return f"`git fetch origin {shlex.quote(f'{name}:refs/remotes/origin/{name}')}`"


def _is_shallow(folder: str) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository").strip() == "true"


def changed_files(folder: str, commits: Commits) -> list[str]:
    """From the top of the repository, which `folder` is."""
    names = git(folder, *_compared(commits, "--name-only", "-z"))
    names += "" if commits.head else git(folder, "ls-files", "--others", "--exclude-standard", "-z")
    return names.split("\0")[:-1]


def changed_submodules(folder: str, commits: Commits) -> list[str]:
    words = git(folder, *_compared(commits, "--raw", "-z", "--ignore-submodules=dirty")).split("\0")
    return [path for modes, path in zip(words[::2], words[1::2], strict=False) if "160000" in modes[:14]]


def ignored_files(folder: str) -> list[str]:
    """A folder stands for all that it holds."""
    return git(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z").split("\0")[:-1]


def changes_suppressions(folder: str, commits: Commits) -> bool:
    return bool(git(folder, *_compared(commits, "--name-only", "-Gk8slint")))


def _compared(commits: Commits, *options: str) -> list[str]:
    """Git's plumbing, since `git diff` refreshes the index and may run the user's own programs."""
    if commits.head:
        return ["diff-tree", "-r", *options, commits.base, commits.head]
    return ["diff-index", *options, commits.base]
