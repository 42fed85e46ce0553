"""`k8slint fetch`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import click

from k8slint.cli.options import READ_OPTIONS, fetch_input_options, named_paths
from k8slint.cli.output import CLEAN, TROUBLE, emit, log, log_error
from k8slint.cli.reading import current_session
from k8slint.config.loading import load_settings
from k8slint.diff.versions import load_commits
from k8slint.engine.inventory import Inventory
from k8slint.fetch.fetching import Fetch, FetchOptions, FetchResult
from k8slint.fetch.network import Network
from k8slint.hints import Any
from k8slint.kube.wording import counted
from k8slint.report.escaping import log_line, printable
from k8slint.report.summary import task_summary
from k8slint.results import TaskResult
from k8slint.store import Store
from k8slint.workspace.base import Workspace
from k8slint.workspace.disk import ConfinedDisk

_PROGRAM_SECONDS = 600
"""For each run of git or helm, unless --render-timeout allows more."""


@click.command()
@fetch_input_options
@click.option("--schemas", multiple=True, metavar="PATH", help="CRDs that you have, so need no download. Repeatable.")
@click.option("--update", is_flag=True, help="Download version ranges, branches, tags, files and schemas again.")
@click.option("--prune", is_flag=True, help="Delete all that these paths do not use, even for other repositories.")
@click.option("--dry-run", is_flag=True, help="List the URLs, and download nothing.")
@click.option("--base", metavar="REF", help="Also download what the old version needs for `diff --base REF`.")
@click.option("--allow-host", "hosts", multiple=True, metavar="HOST", help="Contact only this host. Repeatable.")
def fetch(
    paths: tuple[str, ...],
    config: str | None,
    verbose: bool,
    update: bool,
    prune: bool,
    dry_run: bool,
    base: str | None,
    hosts: tuple[str, ...],
    workspace: Workspace,
    **flags: Any,
) -> int:
    """Download remote charts, Kustomize bases and CRD schemas.

    Saves what your files refer to in the store: a folder in your user's data folder, or K8SLINT_STORE_DIR. The other
    commands read it from there, without the network. A second run downloads only what is new.

    With --verbose, it also lists the schemas that no catalog has.
    """
    if "-" in paths:
        raise click.UsageError("fetch reads its input more than once, so it cannot be standard input.")
    if wrong := next((host for host in hosts if "/" in host or "@" in host), None):
        raise click.UsageError(f"--allow-host takes a host such as ghcr.io, not a URL: {wrong.rpartition('@')[2]}")
    settings = load_settings(config, workspace, **flags)
    session, store = current_session(), Store()
    is_restricted = hosts or isinstance(workspace, ConfinedDisk)
    network = Network(max(_PROGRAM_SECONDS, settings.render_timeout), hosts if is_restricted else None)
    options = FetchOptions(update, prune, dry_run, click.get_current_context().params["jobs"])

    def load() -> list[Inventory]:
        head = session.load(paths, settings)  # In full: a diff loads only the environments that the change reaches.
        if base is None:
            return [head]
        given = named_paths({**flags, "config": config}, READ_OPTIONS)
        versions = load_commits(session, workspace, paths, partial(load_settings, config, **flags), given, base, None)
        versions.base.inventory.troubles.clear()  # Nobody can mend those any more.
        return [versions.base.inventory, head]

    result = Fetch(store, network, options, session.executor).run(load)
    lines = _planned(result) if dry_run else _done(result, store, verbose=verbose)
    emit("".join(f"{log_line(printable(line))}\n" for line in lines))
    return _report_errors(result, was_to_prune=prune)


def _planned(result: FetchResult) -> Iterator[str]:
    yield from (str(download.remote) for download in result.downloads)
    yield from (f"Would drop {name}" for name in result.pruned or ())


def _done(result: FetchResult, store: Store, *, verbose: bool) -> Iterator[str]:
    fetched = absent = 0
    for remote in (download.remote for download in result.downloads if not download.status):
        if stored := store.find(remote):
            fetched += 1
            yield f"Fetched {remote}" + ("" if str(remote).endswith(stored.version) else f": {stored.version}")
        else:
            absent += 1
            yield from [f"No schema at {remote}"] if verbose else []
    yield from (f"Dropped {name}" for name in result.pruned or ())
    counts = {
        "already there": result.kept,
        "not in a schema catalog": absent,
        "failed": len(result.downloads) - fetched - absent,
        "dropped": len(result.pruned or ()),
    }
    others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
    yield f"{fetched:,} fetched{others}. The store is {store.folder}"


def _report_errors(result: FetchResult, *, was_to_prune: bool) -> int:
    for trouble in result.troubles:
        log_error(trouble)
    if failed := result.unrendered:
        renders = f"{counted(len(failed), 'render')} failed, such as `{failed[0]}`"
        log_error(f"{renders}, so more may be missing. `k8slint check` says why.")
    tasks = [
        TaskResult(number, f"fetch {remote}", abs(status), status < 0, error)
        for number, (remote, status, error) in enumerate(result.downloads)
    ]
    for line in task_summary(tasks):
        log(line)
    if is_unpruned := was_to_prune and result.pruned is None:
        log_error("nothing was pruned, since it is not known in full what the input uses.")
    return TROUBLE if result.troubles or is_unpruned or any(task.exit_code for task in tasks) else CLEAN
