"""Turns the paths of a command line into things to read."""

import os
from collections.abc import Iterable, Sequence

from k8slint.config.settings import PathPatterns, Settings, display_path
from k8slint.sources.walk import walk

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


class Inputs:
    def __init__(self) -> None:
        self.files: list[str] = []
        self.context_files: list[str] = []
        """Read for what they tell about the others, and not reported on."""
        self.reads_stdin = False
        self.is_whole = True
        """Only folders were given, so what is not among them is really absent."""
        self.expects_manifests = False
        self.troubles: list[str] = []


def discover(paths: Sequence[str], settings: Settings) -> Inputs:
    inputs = Inputs()
    named = [path for path in paths or ["."] if path != "-"]
    inputs.reads_stdin = "-" in paths
    inputs.is_whole = not inputs.reads_stdin and all(map(os.path.isdir, named))
    inputs.expects_manifests = inputs.reads_stdin or any(map(os.path.isdir, named))
    files = _files(named, settings.exclude, inputs)
    context = _files([*settings.context, *settings.schemas], PathPatterns(), inputs)
    inputs.files = [path for identity, path in files.items() if identity not in context]
    inputs.context_files = list(context.values())
    return inputs


def _files(paths: Iterable[str], exclude: PathPatterns, inputs: Inputs) -> dict[str, str]:
    """Paths by the file that they lead to, so that a link and its target are read once."""
    found = []
    for given in paths:
        if not os.path.lexists(given):
            inputs.troubles.append(f"{given or 'an empty path'} does not exist")
        elif os.path.isdir(path := display_path(given)):
            walked = walk(path, exclude, inputs.troubles.append)
            found += [file for file in walked if file.lower().endswith(MANIFEST_SUFFIXES)]
        elif not exclude.match(path):
            found.append(path)
    links = {path for path in found if os.path.islink(path)}
    files = {display_path(os.path.realpath(path)): path for path in found if path in links}
    return files | {path: path for path in found if path not in links}
