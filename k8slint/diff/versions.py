"""Loads the two versions that a diff compares, in one session, so that what they share is rendered once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from k8slint.config.loading import find_config
from k8slint.config.settings import Settings
from k8slint.diff.narrowing import FirstLook, reached_environments
from k8slint.diff.refs import changed_files, changed_submodules, changes_suppressions, find_commits, ignored_files
from k8slint.engine.inventory import Inventory
from k8slint.engine.session import Session
from k8slint.errors import K8slintError, UnknownEnvironmentError
from k8slint.hints import NamedTuple
from k8slint.kube.paths import dig
from k8slint.sources.origins import documents_at
from k8slint.workspace.base import Workspace, file_name, folder_of
from k8slint.workspace.git import Commit
from k8slint.workspace.views import Snapshot

SettingsOf = Callable[[Workspace], Settings]
"""Reads the config of a version, and lays the flags over it."""

WORKING_TREE = "the working tree"
_SHORT_HASH = 7


class Revision(NamedTuple):
    name: str
    inventory: Inventory
    settings: Settings


class Versions(NamedTuple):
    base: Revision
    head: Revision
    is_update: bool = True
    """False for two environments, neither of which is applied over the other."""
    changed_files: frozenset[str] = frozenset()
    changes_suppressions: bool = True
    changed_submodules: Sequence[str] = ()
    untouched: Sequence[str] = ()
    """The environments that the change does not reach, which were not loaded."""


def load_commits(
    session: Session,
    disk: Workspace,
    paths: Sequence[str],
    settings_of: SettingsOf,
    given: Sequence[str],
    base_ref: str | None,
    head_ref: str | None,
) -> Versions:
    """`given` are the files that flags name. They need not be committed, like nodes that were just dumped."""
    if "-" in paths:
        raise K8slintError(
            "diff cannot read standard input, which has no earlier version. Give paths in the repository."
        )
    top = _repository_of(disk, paths)
    commits = find_commits(disk.absolute(top), base_ref, head_ref)
    old, new = Commit(disk, top, commits.base), Commit(disk, top, commits.head) if commits.head else disk
    changed = frozenset(disk.join(top, file) for file in changed_files(disk.absolute(top), commits))
    ignored = [disk.join(top, file) for file in ignored_files(disk.absolute(top))]
    for commit in (each for each in (old, new) if isinstance(each, Commit)):
        for path in (*filter(partial(_is_shared, commit, disk), ignored), *filter(disk.type_of, map(disk.name, given))):
            commit.borrow(path)
    head_settings = settings_of(new)
    base_settings = _base_settings(old, settings_of, head_settings)
    base, head, untouched = _load(session, paths or ["."], base_settings, head_settings, changed)
    return Versions(
        Revision(commits.base[:_SHORT_HASH], base, base_settings),
        Revision(commits.head[:_SHORT_HASH] if commits.head else WORKING_TREE, head, head_settings),
        changed_files=changed,
        untouched=untouched,
        changed_submodules=[disk.join(top, folder) for folder in changed_submodules(disk.absolute(top), commits)],
        changes_suppressions=changes_suppressions(disk.absolute(top), commits),
    )


def _load(
    session: Session, paths: Sequence[str], base: Settings, head: Settings, changed: frozenset[str]
) -> tuple[Inventory, Inventory, list[str]]:
    """With the names of the environments that did not have to be loaded."""
    # A path that only one version has was added or removed. One that neither has is the head's to report.
    old_paths = [path for path in paths if base.workspace.type_of(base.workspace.name(path))]
    new_paths = [path for path in paths if path not in old_paths or head.workspace.type_of(head.workspace.name(path))]
    is_chosen = head.only_environments or head.values or head.set_values or head.release_name
    if old_paths == new_paths and not is_chosen:
        surveys = [FirstLook(session, paths, settings, changed) for settings in (base, head)]
        if (reached := reached_environments(*surveys)) is not None:
            new, old = (_load_named(session, paths, settings, reached) for settings in (head, base))
            if not any(map(FirstLook.feeds_what_is_not_deployed, surveys, (old, new))):
                return old, new, [name for name in surveys[1].roots if name and name not in reached]
    if names := head.only_environments:
        new, old = _load_named(session, new_paths, head, names), _load_named(session, old_paths, base, names)
        known = {
            part
            for each in (*old.environments, *new.environments)
            if each.name
            for part in (each.name, each.name.partition("/")[0])
        }
        if not known.issuperset(names):
            new = session.load(paths, head)  # Says which name is unknown.
    else:
        new = session.load(new_paths, head) if new_paths else session.empty_inventory(paths, head)
        old = session.load(old_paths, base) if old_paths else session.empty_inventory(paths, base)
    if any(old.entries()):  # Then everything was removed.
        new.troubles = [text for text in new.troubles if not text.startswith("found no Kubernetes manifest")]
    return old, new, []


def _load_named(session: Session, paths: Sequence[str], settings: Settings, names: Sequence[str]) -> Inventory:
    """Leaves out an environment that this version does not have, since the change may add or remove it."""
    while paths and names:
        try:
            return session.load(paths, settings._replace(only_environments=tuple(names)))
        except UnknownEnvironmentError as error:
            names = [name for name in names if name != error.name]
    return session.empty_inventory(paths, settings)


def _is_shared(commit: Commit, disk: Workspace, ignored: str) -> bool:
    """What Git ignores is the same for every version, except a chart's dependencies if those have changed."""
    folder = folder_of(ignored)
    if "charts" not in (file_name(ignored), file_name(folder)):
        return commit.is_folder(folder)
    chart = folder if file_name(ignored) == "charts" else folder_of(folder)
    return commit.is_folder(chart) and _dependencies(commit, chart) == _dependencies(disk, chart)


def _dependencies(workspace: Workspace, chart: str) -> list[object]:
    files = (workspace.join(chart, name) for name in ("Chart.yaml", "Chart.lock"))
    return [dig(each.value, "dependencies") for file in files for each in documents_at(Snapshot(workspace), file)]


def _repository_of(disk: Workspace, paths: Sequence[str]) -> str:
    tops = {disk.repository(disk.name(path)) for path in paths or ["."]}
    if None in tops:
        raise K8slintError(
            "diff compares two commits, and this folder is not in a Git repository. Run it in a clone, or use "
            "`k8slint check` for the folder as it is."
        )
    if len(tops) > 1:
        raise K8slintError("the paths are in different Git repositories. Run diff in each of them.")
    return str(tops.pop())


def _base_settings(base: Workspace, settings_of: SettingsOf, head: Settings) -> Settings:
    """The base's own config says what it deployed. The head's rules judge both, so that an old fault stays old."""
    try:
        own = settings_of(base) if find_config(base) else None
    except K8slintError:
        own = None
    if own is None:
        return head._replace(workspace=base, baseline=None)
    judging = {name: getattr(head, name) for name in ("catalogue", "profile", "select", "ignore", "rules", "overrides")}
    return own._replace(**judging, baseline=None)


def load_environments(session: Session, paths: Sequence[str], settings: Settings, base_name: str) -> Versions:
    if len(settings.only_environments) != 1:
        raise K8slintError("--base-env needs one --env to compare it with.")
    base_settings = settings._replace(only_environments=(base_name,))
    base = Revision(base_name, session.load(paths, base_settings), base_settings)
    return Versions(
        base, Revision(settings.only_environments[0], session.load(paths, settings), settings), is_update=False
    )
