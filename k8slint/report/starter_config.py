"""The text of the config that `k8slint init` writes."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from k8slint.config.settings import HelmRelease
from k8slint.kube.versions import NEWEST
from k8slint.parsing.scalars import resolve
from k8slint.report.escaping import printable

_HEAD = f"""\
# Settings for k8slint. Every key is optional, and flags win.

# Your cluster's version decides which APIs and fields exist.
# kube-version: "1.{NEWEST}"

# `default` is what is broken or will hurt. `strict` adds production practice.
profile: default

# To accept today's findings: k8slint --write-baseline .k8slint-baseline.json
# baseline: .k8slint-baseline.json
"""


def render_config(
    releases: Sequence[HelmRelease],
    failed_values: Sequence[str],
    unrendered: Mapping[str, str],
    unreadable: Sequence[str],
) -> str:
    lines = [*_helm(releases, failed_values), *_allow_unchecked(unrendered)]
    if unreadable:
        lines += ["", "# These cannot be read.", "exclude:", *(f"  - {_pattern(file)}" for file in unreadable)]
    return _HEAD + "".join(f"{line}\n" for line in lines)


def _helm(releases: Sequence[HelmRelease], failed_values: Sequence[str]) -> Iterator[str]:
    if releases:
        yield from ("", "# Each list of values files is one render. [] is the chart's defaults alone.", "helm:")
    for chart, renders in groupby(releases, key=lambda release: release.chart):
        yield from (f"  - chart: {_scalar(chart)}", "    values:")
        for release in renders:
            yield f"      - [{', '.join(_scalar(posixpath.relpath(file, chart)) for file in release.values)}]"
    if failed_values:
        yield from ("", "# These values files are not used, since the chart does not render with one alone:")
        yield from (f"#   {_comment(file)}" for file in failed_values)


def _allow_unchecked(unrendered: Mapping[str, str]) -> Iterator[str]:
    if unrendered:
        yield from ("", "# These cannot be rendered offline. They count as not checked, and fail nothing.")
        yield "allow-unchecked:"
    for folder, cause in unrendered.items():
        yield f"  # {_comment(cause)}"
        yield f"  - {'.' if folder == '.' else _pattern(f'{folder}/')}"


def _pattern(path: str) -> str:
    """A .gitignore pattern for just this path."""
    return _scalar("/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", path))


def _scalar(text: str) -> str:
    if re.fullmatch(r"[\w./][\w./-]*", text, re.ASCII) and resolve(text) == text:
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(text: str) -> str:
    text = printable(text)
    return text if len(text) <= 110 else f"...{text[-107:]}"
