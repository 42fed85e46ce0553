"""A chart's files in memory, packed subcharts included, and changed copies of them on disk."""

import io
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from k8slint.config.settings import PathPatterns
from k8slint.errors import K8slintError
from k8slint.parsing.encoding import decode
from k8slint.parsing.source import Source, read_bytes
from k8slint.sources.layout import CHART_FILE, joined
from k8slint.sources.written import documents_in, mapping, sequence

_MAX_UNPACKED_BYTES = 100 << 20  # Helm's own limit.

Rewrite = Callable[["Chart", str], bytes]
"""Gives the new content of a chart's template."""


class Chart:
    def __init__(self, folder: str, files: dict[str, bytes], archive: str | None = None) -> None:
        self.folder = folder
        """For a packed chart this leads through the archive: `charts/db-1.0.0.tgz/db`."""
        self.archive = archive
        self.files = {path: data for path, data in files.items() if not path.startswith("charts/")}
        self.subcharts = dict(self._subcharts(files))
        """By the name of the folder or archive in charts/."""
        self._sources: dict[str, Source] = {}
        documents = (origin for name in (CHART_FILE, "requirements.yaml") for origin in documents_in(self.source(name)))
        self._metadata = {key: value for origin in documents for key, value in mapping(origin.document.value).items()}
        self.name = str(self._metadata.get("name"))

    def source(self, path: str) -> Source:
        """Empty if there is no such file."""
        if path not in self._sources:
            self._sources[path] = Source(joined(self.folder, path), decode(self.files.get(path, b"")))
        return self._sources[path]

    def templates(self) -> list[str]:
        return [path for path in self.files if path.startswith("templates/") and not path.endswith("/NOTES.txt")]

    def family(self) -> Iterator["Chart"]:
        """The subcharts at every depth, then the chart itself."""
        for subchart in self.subcharts.values():
            yield from subchart.family()
        yield self

    def dependencies(self) -> dict[str, "Chart"]:
        """The subcharts by the key that holds their values, which is the alias if they have one."""
        by_name = {subchart.name: subchart for subchart in self.subcharts.values()}
        listed = [mapping(item) for item in sequence(self._metadata.get("dependencies"))]
        names = {str(item.get("alias") or item.get("name")): str(item.get("name")) for item in listed}
        names |= {name: name for name in by_name if name not in names.values()}
        return {key: by_name[name] for key, name in names.items() if name in by_name}

    def write(self, folder: str, rewrite: Rewrite) -> None:
        for path, data in self._contents(rewrite).items():
            target = Path(folder, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)

    def _contents(self, rewrite: Rewrite) -> dict[str, bytes]:
        """What was packed is packed again, so no name from an archive ever becomes a path on disk."""
        files = self.files | {path: rewrite(self, path) for path in self.templates()}
        for entry, subchart in self.subcharts.items():
            if entry.endswith(".tgz"):
                files[f"charts/{entry}"] = _packed(subchart._contents(rewrite))
            else:
                files |= {f"charts/{entry}/{path}": data for path, data in subchart._contents(rewrite).items()}
        return files

    def _subcharts(self, files: dict[str, bytes]) -> Iterator[tuple[str, "Chart"]]:
        entries: dict[str, dict[str, bytes]] = {}
        for path in files.keys() - self.files.keys():
            entry, _, inner = path.removeprefix("charts/").partition("/")
            entries.setdefault(entry, {})[inner] = files[path]
        for entry, inner_files in sorted(entries.items()):
            folder = joined(self.folder, f"charts/{entry}")
            if entry.startswith(("_", ".")):
                continue
            if entry.endswith(".tgz") and "" in inner_files:
                top, unpacked = _unpacked(inner_files[""], folder)
                yield entry, Chart(f"{folder}/{top}", unpacked, self.archive or folder)
            elif CHART_FILE in inner_files:
                yield entry, Chart(folder, dict(sorted(inner_files.items())), self.archive)


def read_chart(folder: str) -> Chart:
    """Raises K8slintError."""
    return Chart(folder, dict(_files_below(folder, "", _ignored(folder), ())))


def _files_below(chart: str, prefix: str, ignored: PathPatterns, above: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    """Helm follows links, so this does too."""
    folder = joined(chart, prefix)
    if (real := os.path.realpath(folder)) in above:
        raise K8slintError(f"cannot read {folder}: it is a link to a folder above it")
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise K8slintError(f"cannot list {folder}: {error.strerror}") from None
    for name in names:
        path = joined(folder, name)
        is_folder = os.path.isdir(path)
        if name == ".git" or ignored.match(path, is_folder=is_folder):
            continue
        if is_folder:
            yield from _files_below(chart, f"{prefix}{name}/", ignored, (*above, real))
        else:
            yield prefix + name, read_bytes(path)


def _ignored(chart: str) -> PathPatterns:
    """Only spares the reading: Helm applies .helmignore to a copy too. Its `!` is not git's."""
    with suppress(K8slintError, ValueError):
        lines = [line.strip() for line in decode(read_bytes(f"{chart}/.helmignore")).splitlines()]
        if not any(line.startswith("!") for line in lines):
            return PathPatterns(lines, chart)
    return PathPatterns()


def _unpacked(data: bytes, name: str) -> tuple[str, dict[str, bytes]]:
    """The name of the archive's one folder, and the files in it."""
    top, files, size = "", {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            for member in archive:
                if (size := size + member.size) > _MAX_UNPACKED_BYTES:
                    raise K8slintError(f"cannot read {name}: it unpacks to more than {_MAX_UNPACKED_BYTES >> 20} MiB")
                if member.isfile() and (stream := archive.extractfile(member)):
                    top, _, path = member.name.partition("/")
                    files[path] = stream.read()
    except (tarfile.TarError, zlib.error, OSError, EOFError):
        raise K8slintError(f"cannot read {name}: it is not a whole .tgz archive") from None
    return top, files


def _packed(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for path, data in files.items():
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
