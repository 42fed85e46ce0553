"""Patterns as in .gitignore, and the walk that respects them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.workspace.base import Workspace

_FEW_WILDCARDS = 4
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__"})


class PathPatterns:
    """Relative to a folder. `.` is that folder itself, and nothing in it."""

    def __init__(self, patterns: Sequence[str] = (), workspace: Workspace | None = None, folder: str = ".") -> None:
        """Raises ValueError for a malformed pattern."""
        self._workspace = workspace
        self._folder = folder
        self._names_folder = "." in patterns or "./" in patterns
        self._spec = None
        if patterns:
            import warnings

            from pathspec import GitIgnoreSpec

            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", FutureWarning)  # `re` has a remark on `[[:digit:]]`.
                    self._spec = GitIgnoreSpec.from_lines(
                        (line.removeprefix("./") for line in patterns), backend="simple"
                    )
            except re.error as error:
                raise ValueError(f"a pattern is not valid: {error.msg}") from None
            for pattern in self._spec.patterns if any(line.count("*") > _FEW_WILDCARDS for line in patterns) else ():
                _bound_backtracking(pattern)

    def __bool__(self) -> bool:
        return self._spec is not None

    def verdict(self, path: str, *, is_folder: bool = False) -> bool | None:
        """True if a pattern matches, False if a `!` pattern has the last word, and None if none applies."""
        if not (self._spec and self._workspace and (inner := self._workspace.below(path, self._folder))):
            return None
        if inner == ".":
            return self._names_folder or None
        return self._spec.check_file(f"{inner}/" if is_folder else inner).include

    def match(self, path: str, *, is_folder: bool = False) -> bool:
        return bool(self.verdict(path, is_folder=is_folder))


def _bound_backtracking(pattern: Any) -> None:
    """`regex` remembers where a wildcard has failed. `re` starts quicker, but tries each such place again."""
    import regex

    pattern.regex = pattern.regex and regex.compile(pattern.regex.pattern)


def walk(
    workspace: Workspace,
    top: str,
    exclude: PathPatterns | None = None,
    on_trouble: Callable[[str], None] = lambda _: None,
) -> Iterator[tuple[str, bool]]:
    """Each file as Git would list it, in a fixed order, and whether it is a link. Linked folders are not entered."""
    excludes = (exclude,) if exclude else ()
    pending = [(top, _inherited_ignores(workspace, top))]
    while pending:
        folder, ignores = pending.pop()
        try:
            entries = workspace.list(folder)
        except K8slintError as error:
            on_trouble(str(error))
            continue
        if "pyvenv.cfg" in entries and folder != top:
            continue
        if ".gitignore" in entries:
            ignores = (read_ignore_file(workspace, folder), *ignores)
        folders, patterns = [], (*excludes, *ignores)
        prefix = "" if folder == "." else f"{folder.rstrip('/')}/"
        for name in sorted(entries.keys() - _NEVER_ENTERED):
            path = prefix + name
            if path.startswith(".."):  # From above the working directory, the way may lead back into it.
                path = workspace.name(path)
            is_folder, is_link = entries[name]
            if (is_folder and is_link) or (patterns and _is_ignored(path, is_folder, patterns)):
                continue
            if is_folder:
                folders.append((path, ignores))
            else:
                yield path, is_link
        pending += reversed(folders)


def read_ignore_file(workspace: Workspace, folder: str, name: str = ".gitignore") -> PathPatterns:
    try:
        return lenient_patterns(workspace.source(workspace.join(folder, name)).text.splitlines(), workspace, folder)
    except K8slintError:
        return PathPatterns()


def lenient_patterns(lines: Sequence[str], workspace: Workspace, folder: str) -> PathPatterns:
    """Git skips a malformed line, where pathspec refuses the file."""
    try:
        return PathPatterns(lines, workspace, folder)
    except ValueError:
        return PathPatterns([line for line in lines if _is_pattern(line)], workspace, folder)


def _is_pattern(line: str) -> bool:
    try:
        PathPatterns([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: str, is_folder: bool, ignores: tuple[PathPatterns, ...]) -> bool:
    """The innermost .gitignore with something to say decides."""
    for patterns in ignores:
        if (verdict := patterns.verdict(path, is_folder=is_folder)) is not None:
            return verdict
    return False


def _inherited_ignores(workspace: Workspace, top: str) -> tuple[PathPatterns, ...]:
    """The .gitignore files between `top` and its repository's root, unless they ignore `top` itself."""
    if workspace.repository(top) is None:
        return ()
    ignores = tuple(read_ignore_file(workspace, parent) for parent in list(workspace.upwards(top))[1:])
    return () if _is_ignored(top, True, ignores) else ignores
