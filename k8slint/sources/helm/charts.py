"""A chart's files in memory, with its subcharts: packed, in charts/, or wherever its dependencies point."""

from __future__ import annotations

import gzip
import io
import json
import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from k8slint.errors import K8slintError
from k8slint.hints import Any
from k8slint.kube.paths import FieldPath
from k8slint.parsing.encoding import decode
from k8slint.parsing.source import Source
from k8slint.sources.layout import CHART_FILE
from k8slint.sources.origins import Written, documents_in, mapping, sequence
from k8slint.sources.units import Tools
from k8slint.store import RemoteChart
from k8slint.workspace.ignore import PathPatterns
from k8slint.workspace.views import Snapshot

SCHEMA_FILE = "values.schema.json"
_MAX_UNPACKED_BYTES = 100 << 20  # Helm's own limit.
_ALWAYS_READ = ("templates/", "crds/", CHART_FILE, "Chart.lock", "requirements.", "values.yaml", SCHEMA_FILE)
# A use of `.Files`, with the fixed start of the path if it has one.
_FILES = re.compile(rb"""(?:\.|")Files\b(?:\.(?:Get|GetBytes|Lines|Glob)\s+\(?\s*(?:printf\s+)?"([^"%*?\[{\\]*))?""")

Rewrite = Callable[["Chart", str], bytes]
"""Gives the new content of a chart's template or schema."""


class Chart:
    def __init__(self, folder: str, files: dict[str, bytes], archive: str | None = None) -> None:
        self.folder = folder
        """For a packed chart this leads through the archive: `charts/db-1.0.0.tgz/db`."""
        self.archive = archive
        self.files = {path: data for path, data in files.items() if not path.startswith("charts/")}
        self.subcharts = dict(self._subcharts(files))
        """By the name of the folder or archive in charts/."""
        self.absent: list[str] = []
        """Why some dependencies are not here. An empty chart stands in for each."""
        self._sources: dict[str, Source] = {}
        self.metadata = self._fields(CHART_FILE) | self._fields("requirements.yaml")
        self.name = str(self.metadata.get("name"))

    def path(self, file: str) -> str:
        return file if self.folder == "." else f"{self.folder}/{file}"

    def source(self, file: str) -> Source:
        """Empty if there is no such file."""
        if file not in self._sources:
            self._sources[file] = Source(self.path(file), decode(self.files.get(file, b"")))
        return self._sources[file]

    def templates(self) -> list[str]:
        return [path for path in self.files if path.startswith("templates/") and not path.endswith("/NOTES.txt")]

    def family(self) -> Iterator[Chart]:
        """The subcharts at every depth, then the chart itself."""
        for subchart in self.subcharts.values():
            yield from subchart.family()
        yield self

    def dependencies(self) -> dict[str, Chart]:
        """The subcharts by the key that holds their values, which is the alias if they have one."""
        by_name = {subchart.name: subchart for subchart in self.subcharts.values()}
        listed = [mapping(item) for item in sequence(self.metadata.get("dependencies"))]
        names = {str(item.get("alias") or item.get("name")): str(item.get("name")) for item in listed}
        names |= {name: name for name in by_name if name not in names.values()}
        return {key: by_name[name] for key, name in names.items() if name in by_name}

    def by_key(self, key: FieldPath = ()) -> Iterator[tuple[FieldPath, Chart]]:
        """The chart and its subcharts at every depth, with the key of each one's values."""
        yield key, self
        for name, subchart in self.dependencies().items():
            yield from subchart.by_key((*key, name))

    def archive_of(self, file: str) -> str | None:
        """The .tgz that a file is in."""
        archives = (member.archive for member in self.family() if member.archive)
        return next((archive for archive in archives if file.startswith(f"{archive}/")), None)

    def listed_dependencies(self) -> list[Written]:
        origins = (origin for file in ("requirements.yaml", CHART_FILE) for origin in documents_in(self.source(file)))
        return next(filter(None, (Written.root_of(origin).items("dependencies") for origin in origins)), [])

    def locked_versions(self) -> dict[str, str]:
        locked = sequence((self._fields("Chart.lock") or self._fields("requirements.lock")).get("dependencies"))
        return {str(item.get("name")): str(item.get("version")) for item in map(mapping, locked)}

    def readable(self, prefixes: Iterable[str]) -> list[str]:
        """Helm's own files, and those under the prefixes that templates give to `.Files`."""
        starts = (*_ALWAYS_READ, ".helmignore", *prefixes)
        return [file for file in self.files if file.startswith(starts)]

    def contents(self, prefixes: frozenset[str], rewrite: Rewrite) -> dict[str, bytes]:
        """What was packed is packed again, so no name from an archive ever becomes a path on disk."""
        files = {file: self.files[file] for file in self.readable(prefixes)}
        files |= {file: rewrite(self, file) for file in (*self.templates(), SCHEMA_FILE) if file in files}
        for entry, subchart in self.subcharts.items():
            inner = subchart.contents(prefixes, rewrite)
            if entry.endswith(".tgz"):
                files[f"charts/{entry}"] = packed(inner)
            else:
                files |= {f"charts/{entry}/{file}": data for file, data in inner.items()}
        return files

    def _fields(self, file: str) -> dict[str, Any]:
        return {
            key: value
            for origin in documents_in(self.source(file))
            for key, value in mapping(origin.document.value).items()
        }

    def _subcharts(self, files: dict[str, bytes]) -> Iterator[tuple[str, Chart]]:
        entries: dict[str, dict[str, bytes]] = {}
        for path in files.keys() - self.files.keys():
            entry, _, inner = path.removeprefix("charts/").partition("/")
            entries.setdefault(entry, {})[inner] = files[path]
        for entry, inner_files in sorted(entries.items()):
            folder = self.path(f"charts/{entry}")
            if entry.startswith(("_", ".")):
                continue
            if entry.endswith(".tgz") and "" in inner_files:
                top, unpacked = _unpacked(inner_files[""], folder)
                yield entry, Chart(f"{folder}/{top}", unpacked, self.archive or folder)
            elif CHART_FILE in inner_files:
                yield entry, Chart(folder, dict(sorted(inner_files.items())), self.archive)


def read_chart(tools: Tools, path: str, dependents: tuple[str, ...] = ()) -> Chart:
    """Of a folder or an archive. Raises K8slintError."""
    workspace = tools.workspace
    if path in dependents:
        raise K8slintError(f"{path} depends on itself")
    if workspace.is_file(path):
        top, files = _unpacked(workspace.read(path), path)
        return Chart(f"{path}/{top}", files, path)
    files = dict(_files_below(workspace, path, "", _ignored(workspace, path), ()))
    chart = Chart(workspace.original(path), files)
    for member in list(chart.family()):
        if not member.archive:
            _add_dependencies(member, tools, (*dependents, path))
    return chart


def _add_dependencies(chart: Chart, tools: Tools, dependents: tuple[str, ...]) -> None:
    """As `helm dependency build` would, from what is here."""
    for listed in chart.listed_dependencies():
        dependency = mapping(listed.value)
        name, repository = str(dependency.get("name")), str(dependency.get("repository") or "")
        if not repository or any(subchart.name == name for subchart in chart.subcharts.values()):
            continue
        remote = RemoteChart(
            repository, name, chart.locked_versions().get(name) or str(dependency.get("version") or "")
        )
        if repository.startswith("file://"):
            path: str | None = tools.workspace.join(chart.folder, repository.removeprefix("file://"))
        elif (path := tools.remotes.chart(remote)) is None:
            chart.absent.append(f"the subchart {tools.remotes.why_missing(remote)}")
        entry = f"dependency-{len(chart.subcharts)}"
        if path is None:
            stand_in = json.dumps({"apiVersion": "v2", "name": name, "version": "0.0.0"}).encode()
            chart.subcharts[entry] = Chart(f"<{name}>", {CHART_FILE: stand_in})
        else:
            tools.remotes.note_reference(path, listed.below("name"))
            subchart = read_chart(tools, path, dependents)
            chart.subcharts[f"{entry}.tgz" if subchart.archive else entry] = subchart


def files_prefixes(texts: Iterable[bytes]) -> frozenset[str]:
    """How the paths start that these templates or values may give to `.Files`."""
    uses = (use for text in texts if b"Files" in text for use in _FILES.finditer(text))
    return frozenset(decode(use[1] or b"").removeprefix("./") for use in uses)


def _files_below(
    workspace: Snapshot, chart: str, prefix: str, ignored: PathPatterns, above: tuple[str, ...]
) -> Iterator[tuple[str, bytes]]:
    """Helm follows links, so this does too."""
    folder = workspace.join(chart, prefix)
    if (real := workspace.resolve(folder)) in above:
        raise K8slintError(f"cannot read {folder}: it is a link to a folder above it")
    for name, (is_folder, _) in sorted(workspace.list(folder).items()):
        path = workspace.join(folder, name)
        if name == ".git" or ignored.match(path, is_folder=is_folder):
            continue
        if is_folder:
            yield from _files_below(workspace, chart, f"{prefix}{name}/", ignored, (*above, real))
        else:
            yield prefix + name, workspace.read(path)


def _ignored(workspace: Snapshot, chart: str) -> PathPatterns:
    """Helm's `!` is not Git's, so a .helmignore that has one is left to Helm."""
    with suppress(K8slintError, ValueError):
        lines = [line.strip() for line in workspace.source(workspace.join(chart, ".helmignore")).text.splitlines()]
        if not any(line.startswith("!") for line in lines):
            return PathPatterns(lines, workspace, chart)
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
                    top, _, path = member.name.replace("\\", "/").partition("/")
                    files[posixpath.normpath(path)] = stream.read()  # The name that Helm would give it.
    except (tarfile.TarError, zlib.error, OSError, EOFError):
        raise K8slintError(f"cannot read {name}: it is not a whole .tgz archive") from None
    return top, files


def packed(files: dict[str, bytes]) -> bytes:
    """The same files give the same bytes, since those go into the cache's key."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, data in files.items():
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), compresslevel=1, mtime=0)
