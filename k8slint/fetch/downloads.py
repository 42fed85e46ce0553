"""Downloads remotes of every kind side by side. Each ends in a result, whatever happens to the others."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from multiprocessing.pool import ThreadPool

from k8slint.engine.executor import Executor
from k8slint.errors import describe_bug
from k8slint.fetch import charts, git
from k8slint.fetch.network import DownloadError, Network
from k8slint.fetch.web import NotFoundError, download, refuse_web_page
from k8slint.fetch.writing import StoreWriter, content_name, file_digest
from k8slint.hints import NamedTuple
from k8slint.parsing.encoding import decode
from k8slint.parsing.errors import MAX_FILE_BYTES
from k8slint.store import Remote, RemoteChart, RemoteFile, RemoteGit, short_name

DEFAULT_JOBS = 8
"""Downloads wait for the network, so this does not depend on the processors."""


class Download(NamedTuple):
    remote: Remote
    status: int = 0
    """As in subprocess: negative for a signal."""
    error: str = ""


def is_pinned(remote: Remote) -> bool:
    """Whether asking again could only give the same."""
    if isinstance(remote, RemoteChart):
        return charts.is_pinned(remote)
    return isinstance(remote, RemoteGit) and git.is_pinned(remote)


class Downloader:
    def __init__(self, network: Network, writer: StoreWriter, executor: Executor, jobs: int | None = None) -> None:
        """The executor only shows the progress."""
        self._executor = executor
        self._network = network
        self._writer = writer
        self._jobs = jobs or DEFAULT_JOBS
        self._charts = charts.Charts(network, writer)
        self._trees = git.Trees(network, writer)

    def download(self, remotes: Sequence[Remote], schemas: Collection[Remote] = ()) -> list[Download]:
        """In the order in which they end. Those among `schemas` must be JSON, but need not exist."""
        # Unlike an executor's threads, these do not keep an interrupted run waiting for a slow server.
        with ThreadPool(max(1, min(self._jobs, len(remotes)))) as pool:
            futures: list[Future[Download]] = [Future() for _ in remotes]
            for remote, future in zip(remotes, futures, strict=True):
                pool.apply_async(
                    self._attempt, (remote, remote in schemas), {}, future.set_result, future.set_exception
                )
            return [future.result() for future in self._executor.as_ended("Fetching", futures)]

    def _attempt(self, remote: Remote, is_schema: bool) -> Download:
        try:
            if isinstance(remote, RemoteChart):
                self._charts.fetch(remote)
            elif isinstance(remote, RemoteGit):
                self._trees.fetch(remote)
            else:
                self._fetch_file(remote, is_schema)
        except DownloadError as error:
            return Download(remote, error.status, str(error))
        except OSError as error:
            return Download(remote, 1, f"Cannot write to the store in {self._writer.store.folder}: {error.strerror}.")
        except Exception as error:
            return Download(remote, 1, describe_bug("this download", error))
        return Download(remote)

    def _fetch_file(self, remote: RemoteFile, is_schema: bool) -> None:
        with self._writer.draft() as draft:
            file = draft / "content" / short_name(str(remote))
            file.parent.mkdir()
            try:
                download(self._network, remote.url, file, MAX_FILE_BYTES)
            except NotFoundError:
                if not is_schema:
                    raise
                self._writer.add(remote, "", None)
                return
            content = file.read_bytes()
            if not file.name.endswith((".html", ".htm")):
                refuse_web_page(remote.url, content, "a JSON Schema" if is_schema else "the file itself")
            if is_schema and not _is_json_mapping(content):
                raise DownloadError(f"{remote} is not a JSON Schema.")
            name = content_name(str(remote), file_digest(file))
            self._writer.add(remote, "", f"{name}/{file.name}", file.parent)


def _is_json_mapping(content: bytes) -> bool:
    try:
        return isinstance(json.loads(decode(content)), dict)
    except (ValueError, RecursionError):
        return False
