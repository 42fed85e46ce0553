"""Lists the files below a folder, as git would: .gitignore is respected, and links to folders are not followed."""

import os
from collections.abc import Callable, Iterator

from k8slint.config.settings import PathPatterns, display_path
from k8slint.errors import K8slintError
from k8slint.parsing.source import read_source

_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__"})


def walk(top: str, exclude: PathPatterns, on_trouble: Callable[[str], None]) -> Iterator[str]:
    """Every file, in a fixed order. `top` is a display path, and so is each result."""
    pending = [(top, _inherited_ignores(top))]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            on_trouble(f"cannot list {folder}: {error.strerror}")
            continue
        if "pyvenv.cfg" in entries and folder != top:
            continue
        if ".gitignore" in entries:
            ignores = (*_gitignore(folder), *ignores)
        folders = []
        for name in sorted(entries.keys() - _NEVER_ENTERED):
            path = name if folder == "." else f"{folder.rstrip('/')}/{name}"
            is_folder = entries[name].is_dir(follow_symlinks=False)
            if _is_ignored(path, is_folder, (exclude, *ignores)):
                continue
            if is_folder:
                folders.append((path, ignores))
            elif not entries[name].is_symlink() or not os.path.isdir(path):
                yield path
        pending += reversed(folders)


def _is_ignored(path: str, is_folder: bool, ignores: tuple[PathPatterns, ...]) -> bool:
    """The innermost .gitignore with something to say decides."""
    for patterns in ignores:
        if (verdict := patterns.verdict(path, is_folder=is_folder)) is not None:
            return verdict
    return False


def _gitignore(folder: str) -> tuple[PathPatterns, ...]:
    try:
        lines = read_source(os.path.join(folder, ".gitignore")).text.splitlines()
    except K8slintError:
        return ()
    try:
        return (PathPatterns(lines, folder),)
    except ValueError:
        return (PathPatterns([line for line in lines if _is_pattern(line)], folder),)


def _is_pattern(line: str) -> bool:
    """Git skips a malformed line, where pathspec refuses the file."""
    try:
        PathPatterns([line])
    except ValueError:
        return False
    return True


def _inherited_ignores(top: str) -> tuple[PathPatterns, ...]:
    """The .gitignore files between `top` and its repository's root, unless they ignore `top` itself."""
    parents = []
    folder = os.path.abspath(top)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ()
        folder = os.path.dirname(folder)
        parents.append(display_path(folder))
    ignores = tuple(patterns for parent in parents for patterns in _gitignore(parent))
    return () if _is_ignored(top, True, ignores) else ignores
