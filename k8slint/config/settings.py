"""Everything that steers a run, after the config and the flags are merged."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from k8slint.catalogue import PROFILES, Catalogue, Rule
from k8slint.kube.versions import NEWEST

if TYPE_CHECKING:
    from k8slint.kube.scheduling.pools import Pool

FAIL_LEVELS = ("error", "warning", "note", "never")


class PathPatterns:
    """Patterns as in .gitignore, relative to a folder. `.` is that folder itself, and nothing in it."""

    def __init__(self, patterns: Sequence[str] = (), root: str = ".") -> None:
        """Raises ValueError for a malformed pattern."""
        self._root = root
        self._names_root = "." in patterns or "./" in patterns
        self._spec = None
        if patterns:
            from pathspec import GitIgnoreSpec

            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", FutureWarning)  # `re` has a remark on `[[:digit:]]`.
                    self._spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
            except re.error as error:
                raise ValueError(f"a pattern is not valid: {error.msg}") from None

    def verdict(self, path: str, *, is_folder: bool = False) -> bool | None:
        """True if a pattern matches, False if a `!` pattern has the last word, and None if none applies."""
        if self._spec is None:
            return None
        relative = display_path(path, self._root)
        if relative.startswith("../"):
            return None
        if relative == ".":
            return self._names_root or None
        return self._spec.check_file(f"{relative}/" if is_folder else relative).include

    def match(self, path: str, *, is_folder: bool = False) -> bool:
        return bool(self.verdict(path, is_folder=is_folder))


class RuleSetting(NamedTuple):
    level: str | None
    """A severity, `on` or `off`."""
    options: Mapping[str, Any]


class Override(NamedTuple):
    paths: PathPatterns
    rules: Mapping[str, RuleSetting]


class HelmRelease(NamedTuple):
    """One render of a chart."""

    chart: str
    values: tuple[str, ...] = ()
    name: str | None = None
    namespace: str | None = None
    api_versions: tuple[str, ...] = ()


class Settings(NamedTuple):
    """Paths are as `display_path` gives them."""

    catalogue: Catalogue
    root: str = "."
    """The folder of the config file."""
    kube_version: int = NEWEST
    namespace: str | None = None
    jobs: int | None = None
    exclude: PathPatterns = PathPatterns()
    context: tuple[str, ...] = ()
    schemas: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    unsaved: Mapping[str, bytes] = {}
    """What to read in place of these files, whose links are resolved. `--diff` checks its own result with it."""
    nodes: "tuple[str | Pool, ...]" = ()
    """Pools, and files of Node objects."""

    allow_unchecked: PathPatterns = PathPatterns()
    values: tuple[str, ...] = ()
    set_values: tuple[str, ...] = ()
    release_name: str | None = None
    helm: tuple[HelmRelease, ...] = ()
    render_timeout: float = 120

    profile: str = "default"
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rules: Mapping[str, RuleSetting] = {}
    overrides: tuple[Override, ...] = ()
    fail_on: str = "warning"
    baseline: str | None = None

    def is_on(self, rule: Rule) -> bool:
        """By the profile and the config's `rules`, before any override or flag."""
        if setting := self.rules.get(rule.id):
            return setting.level != "off"
        return PROFILES.index(rule.profile) <= PROFILES.index(self.profile)


def display_path(path: str, start: str = ".") -> str:
    """Relative to the working directory, with `/`. On another Windows drive it stays absolute."""
    if start == "." and os.sep == "/" and path == os.path.normpath(path) and not path.startswith(("/", "..")):
        return path  # Nearly every path, and relpath is slow.
    try:
        relative = os.path.relpath(path, start)
    except ValueError:
        relative = os.path.abspath(path)
    return relative.replace(os.sep, "/")
