"""A temporary copy of the files that a render reads, some of them with new texts."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from k8slint.config.settings import display_path
from k8slint.sources.renders import Render


def files_read(render: Render) -> dict[str, str]:
    """Each file, and its name with links resolved."""
    return {file: display_path(os.path.realpath(file)) for path in render.inputs() for file in _files_at(path)}


def _files_at(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


@contextmanager
def in_a_copy(files: Mapping[str, str], texts: Mapping[str, bytes]) -> Iterator[None]:
    """Changes to a working directory from which each relative path leads to a copy of its file, or to its new text."""
    home = os.getcwd()
    with TemporaryDirectory(prefix="k8slint-") as root:

        def copy_of(path: str) -> str:
            return root + os.path.splitdrive(os.path.abspath(path))[1]

        for file, real_name in files.items():
            os.makedirs(os.path.dirname(copy := copy_of(file)), exist_ok=True)
            if real_name in texts:
                with open(copy, "wb") as stream:
                    stream.write(texts[real_name])
            else:
                shutil.copyfile(file, copy)
        os.makedirs(copy_of(home), exist_ok=True)
        os.chdir(copy_of(home))
        try:
            yield
        finally:
            os.chdir(home)
