"""The Python API."""

from __future__ import annotations

import os
from collections.abc import Iterable

from k8slint.hints import TYPE_CHECKING, TypeAlias
from k8slint.results import LintResult

if TYPE_CHECKING:
    from k8slint.summaries import ResourcesResult

StrPath: TypeAlias = str | os.PathLike[str]


def lint(
    paths: StrPath | Iterable[StrPath] = ".",
    *,
    config: StrPath | None = None,
    kube_version: str | None = None,
    namespace: str | None = None,
    values: Iterable[StrPath] = (),
    profile: str | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    baseline: StrPath | None = None,
) -> LintResult:
    """Does what `k8slint check` does. Raises K8slintError for a bad argument or config."""
    from k8slint.config.loading import load_settings
    from k8slint.engine.linting import run_lint
    from k8slint.engine.session import Session

    settings = load_settings(
        os.fspath(config) if config else None,
        kube_version=kube_version,
        namespace=namespace,
        values=_names(values),
        profile=profile,
        select=_names(select),
        ignore=_names(ignore),
        baseline=os.fspath(baseline) if baseline else None,
    )
    with Session(jobs=1) as session:
        return run_lint(session.load(_names(paths), settings), settings).result


def resources(
    paths: StrPath | Iterable[StrPath] = ".",
    *,
    config: StrPath | None = None,
    kube_version: str | None = None,
    namespace: str | None = None,
    values: Iterable[StrPath] = (),
    node_memory: str | None = None,
) -> ResourcesResult:
    """Does what `k8slint resources` does. Raises K8slintError for a bad argument or config."""
    from k8slint.config.loading import load_settings
    from k8slint.engine.measuring import measure, node_bytes
    from k8slint.engine.session import Session

    settings = load_settings(
        os.fspath(config) if config else None, kube_version=kube_version, namespace=namespace, values=_names(values)
    )
    capacity = node_bytes(node_memory)
    with Session(jobs=1) as session:
        return measure(session.load(_names(paths), settings), capacity)


def _names(given: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    return (os.fspath(given),) if isinstance(given, (str, os.PathLike)) else tuple(os.fspath(path) for path in given)
