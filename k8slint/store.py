"""What can be fetched, and where `k8slint fetch` keeps it. This side only reads, and never the network.

    v1/records/NAME-HASH.json   what was asked for, the version that it resolved to, and its path in content/
    v1/content/NAME-DIGEST/     a chart, a Git tree or a file. It is named by its content, and never changes

The layout is a stored format: one that an older release cannot read goes beside it, in v2/.
"""

from __future__ import annotations

import json
import os
import re

from k8slint.hints import NamedTuple, TypeAlias

LAYOUT = "v1"
STORE_VARIABLE = "K8SLINT_STORE_DIR"


class RemoteChart(NamedTuple):
    repository: str
    """An http(s) or oci:// URL, or `@NAME` for one that `helm repo add` has named."""
    name: str
    version: str = ""
    """Exact, a range, a digest (`sha256:...` or `1.2.3@sha256:...`), or empty for the newest."""

    @property
    def url(self) -> str:
        return f"{self.repository.partition('?')[0].rstrip('/')}/{self.name}".rstrip("/")

    def __str__(self) -> str:
        return f"{public_url(self.url)} {self.version}".rstrip()


class RemoteGit(NamedTuple):
    url: str
    ref: str = ""
    """A branch, a tag, a commit, a range of version tags, or empty for the default branch."""

    def __str__(self) -> str:
        return f"{public_url(self.url)} {self.ref}".rstrip()


class RemoteFile(NamedTuple):
    url: str

    def __str__(self) -> str:
        return public_url(self.url)


Remote: TypeAlias = RemoteChart | RemoteGit | RemoteFile
"""`str()` of one is fit to show: it has no credentials."""


class Stored(NamedTuple):
    path: str
    """The absolute path of the chart's folder, the Git tree or the file."""
    version: str
    """The chart's version, or the commit (after its tag, as `v1.2.0@COMMIT`, for a range). Empty for a file."""


class Record(NamedTuple):
    remote: str
    version: str
    path: str | None
    """Relative to content/, with forward slashes. None where the server said that it has no such file."""


def public_url(url: str) -> str:
    """Without a user, a password and a query, any of which may be a token."""
    scheme, separator, rest = url.strip().partition("://")
    if not separator:
        return re.sub(r"^[^@/]*:[^@]*@", "", scheme).partition("?")[0]
    # A password may hold a `/` that was not escaped, while a path may hold an `@`.
    rest = re.sub(r"^(?:[^/?]*|[^/:@]*:(?!\d+/)[^@]*)@", "", rest)
    return f"{scheme}://{rest.partition('?')[0]}"


def normalize_url(url: str) -> str:
    """`host/path`, the same for each spelling of one Git or chart repository."""
    scheme, _, rest = public_url(url).lower().removeprefix("git::").rpartition("://")
    if not scheme:
        rest = re.sub(r"^(?:[^@/]*@)?([^:/]+):/?", r"\1/", rest, count=1)
    host, _, path = re.sub(r"^[^@/]*@", "", rest).partition("/")
    # A server's port for SSH says nothing about its port for HTTPS.
    host = re.sub(r":\d+$" if "ssh" in scheme else r":(?:80|443)$", "", host)
    if named := re.fullmatch(r"([^:]+):(\D.*)", host):  # The slip ssh://git@host:owner/name.
        host, path = named[1], f"{named[2]}/{path}"
    location = f"{host}/{path.strip('/').removesuffix('.git')}".rstrip("/")
    location = re.sub(r"^ssh\.dev\.azure\.com/v3/([^/]+/[^/]+)/", r"dev.azure.com/\1/_git/", location)
    return re.sub(r"^ssh\.(?=github\.com/)|^altssh\.", "", location)


def default_folder() -> str:
    if named := os.environ.get(STORE_VARIABLE):
        return os.path.abspath(named)
    import platformdirs

    return os.path.join(platformdirs.user_data_dir("k8slint", appauthor=False), "store")


class Store:
    def __init__(self, folder: str | None = None) -> None:
        self.folder = os.path.abspath(folder or default_folder())
        self.records = os.path.join(self.folder, LAYOUT, "records")
        self.content = os.path.join(self.folder, LAYOUT, "content")

    def find(self, remote: Remote) -> Stored | None:
        """None if it was never fetched, or is damaged: either way `fetch` brings it."""
        record = self._record(remote)
        if record is None or record.path is None:
            return None
        path = os.path.join(self.content, *record.path.split("/"))
        return Stored(path, record.version) if os.path.exists(path) else None

    def is_known_absent(self, remote: Remote) -> bool:
        """Whether its server was asked and has no such file, as a catalogue lacks some schemas."""
        record = self._record(remote)
        return record is not None and record.path is None

    def _record(self, remote: Remote) -> Record | None:
        return read_record(self.record_path(remote)) if os.path.isdir(self.records) else None

    def record_path(self, remote: Remote) -> str:
        import hashlib

        if isinstance(remote, RemoteChart):
            key = ["chart", normalize_url(remote.url), remote.version]
        elif isinstance(remote, RemoteGit):
            key = ["git", normalize_url(remote.url), remote.ref]
        else:
            key = ["file", public_url(remote.url), remote.url.partition("?")[2]]
        digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
        return os.path.join(self.records, f"{short_name(key[1])}-{digest[:24]}.json")


def short_name(url: str) -> str:
    """The end of a URL, as a name that any file system takes."""
    return re.sub(r"[^a-z0-9._-]", "_", url.rstrip("/").rpartition("/")[2].lower())[-40:].strip(".") or "_"


def read_record(path: str) -> Record | None:
    try:
        with open(path, "rb") as file:
            fields = json.load(file)
        record = Record(*(fields[name] for name in Record._fields))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    is_inside = record.path is None or re.fullmatch(r"[\w-][\w.-]*(/[\w-][\w.-]*)?", str(record.path))
    return record if is_inside and isinstance(record.version, str) and isinstance(record.path, str | None) else None
