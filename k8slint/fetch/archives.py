"""Unpacks a tar archive from a stranger: nothing lands outside the folder, and nothing grows without bound."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tarfile
import zlib
from pathlib import Path
from typing import IO, cast

from k8slint.fetch.network import DownloadError


class _Metered:
    """Counts what comes out of the decompressor, since a header can be a bomb too."""

    def __init__(self, stream: gzip.GzipFile, limit: int) -> None:
        self._stream = stream
        self._limit = limit

    def read(self, size: int) -> bytes:
        if self._stream.tell() > self._limit:
            raise _too_large(self._limit)
        return self._stream.read(size)


def unpack(archive: Path, folder: Path, limit: int) -> None:
    """Of links, only symbolic ones that stay inside are kept. Raises DownloadError, or OSError if it cannot write."""
    folder.mkdir()
    try:
        with gzip.open(archive) as stream:
            metered = _Metered(stream, limit)
            with tarfile.open(fileobj=cast(IO[bytes], metered), mode="r|") as members:
                links = _write_files(members, folder, limit)
            while metered.read(1 << 20):  # The checksum is at the very end.
                pass
        _write_links(links, folder)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
        raise DownloadError("What was downloaded is not a whole .tgz archive.") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise DownloadError("The archive uses one name for two things.") from None


def _write_files(members: tarfile.TarFile, folder: Path, limit: int) -> dict[Path, str]:
    """Links wait until the end, so that nothing is written through one."""
    links, size = {}, 0
    for member in members:
        parts = re.split(r"[/\\]", member.name)
        if ".." in parts or not parts[0] or (os.name == "nt" and ":" in member.name):
            raise DownloadError(f"The archive has a path that leaves its folder: {member.name}")
        if (size := size + member.size) > limit:
            raise _too_large(limit)
        if member.isfile() or member.issym():
            path = folder.joinpath(*parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            if member.issym():
                links[path] = member.linkname
            elif content := members.extractfile(member):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
    return links


def _write_links(links: dict[Path, str], folder: Path) -> None:
    for path, target in links.items():
        path.symlink_to(target)
    inside = folder.resolve()
    for path in [path for path in links if not Path(os.path.realpath(path)).is_relative_to(inside)]:
        path.unlink()


def _too_large(limit: int) -> DownloadError:
    return DownloadError(f"The archive unpacks to more than {limit >> 20} MiB.")
