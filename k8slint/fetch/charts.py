"""Downloads charts: from an HTTP repository by its index, and from an OCI registry with `helm pull`."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from k8slint.errors import K8slintError
from k8slint.fetch.archives import unpack
from k8slint.fetch.network import DownloadError, Network, Once, is_loopback
from k8slint.fetch.semver import is_exact, newest_in_range
from k8slint.fetch.web import Login, Tls, download, refuse_web_page
from k8slint.fetch.writing import StoreWriter, content_name, file_digest
from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import dig
from k8slint.parsing.documents import read_documents
from k8slint.parsing.encoding import decode
from k8slint.sources.origins import mapping, sequence
from k8slint.store import RemoteChart, public_url

MAX_CHART_BYTES = 100 << 20  # Helm's own limit.
MAX_INDEX_BYTES = 256 << 20


class _IndexEntry(NamedTuple):
    url: str
    digest: str


class Charts:
    def __init__(self, network: Network, writer: StoreWriter) -> None:
        self._network = network
        self._writer = writer
        self._index = Once(self._download_index)
        self._helm_repositories = Once(self._read_helm_repositories)

    def fetch(self, chart: RemoteChart) -> None:
        repository = self._repository_url(chart.repository)
        self._network.admit(repository)
        with self._writer.draft() as draft:
            source = chart._replace(repository=repository)
            is_http = repository.startswith(("https://", "http://"))
            archive = self._download(source, draft) if is_http else self._pull(source, draft)
            unpack(archive, draft / "unpacked", MAX_CHART_BYTES)
            folder, version = _chart_in(draft / "unpacked")
            name = content_name(public_url(chart.url), file_digest(archive))
            self._writer.add(chart, version, name, folder)

    def _download(self, chart: RemoteChart, draft: Path) -> Path:
        repository = _without_last_slash(chart.repository)
        entry = _choose(self._index(repository), chart)
        archive = draft / "chart.tgz"
        download(self._network, _below(repository, entry.url), archive, MAX_CHART_BYTES, self._login(repository))
        refuse_web_page(entry.url, archive.read_bytes(), "a chart")
        if entry.digest and (digest := file_digest(archive)) != entry.digest:
            raise DownloadError(f"The chart has the digest {digest}, but the repository's index says {entry.digest}.")
        return archive

    def _download_index(self, repository: str) -> dict[str, dict[str, _IndexEntry]]:
        """By chart and version. The rest of it, which can be hundreds of megabytes in memory, is dropped."""
        url = _below(repository, "index.yaml")
        with self._writer.draft() as draft:
            download(self._network, url, draft / "index", MAX_INDEX_BYTES, self._login(repository))
            content = (draft / "index").read_bytes()
        refuse_web_page(url, content, "the index of a chart repository")
        if not isinstance(entries := _yaml_mapping(content).get("entries"), dict):
            raise DownloadError(f"{public_url(url)} is not the index of a chart repository: it has no `entries`.")
        return {
            name: {
                str(dig(entry, "version")): _IndexEntry(str(urls[0]), _hex(dig(entry, "digest")))
                for entry in reversed(sequence(versions))
                if (urls := sequence(dig(entry, "urls")))
            }
            for name, versions in entries.items()
        }

    def _pull(self, chart: RemoteChart, draft: Path) -> Path:
        """Helm has the user's logins to registries, and the plug-ins for schemes such as s3://."""
        version, digest = _split_digest(chart.version)
        if chart.repository.startswith("oci://"):
            self._network.admit(chart.url)
            arguments = ["--", f"{chart.url}@sha256:{digest}" if digest else chart.url]
        elif self._network.is_restricted:
            raise DownloadError(
                "With --untrusted or --allow-host, charts come only from http(s):// and oci:// repositories."
            )
        else:
            arguments = [f"--repo={chart.repository}", "--", chart.name]
        # A digest wins over a tag, as in Flux. Helm takes no tag that is not a version.
        wanted = "" if digest or version == "latest" else version.replace("_", "+")
        command = ["helm", "pull", f"--destination={draft}", f"--version={wanted}"]
        # Helm 4 would keep a copy of its own, and answer from that.
        environment = {**os.environ, "KUBECONFIG": os.devnull, "HELM_CONTENT_CACHE": str(draft / "cache")}
        try:
            self._network.run([*command, *arguments], environment, chart.url)
        except DownloadError as error:
            if "HTTP response to HTTPS client" not in str(error) or not is_loopback(chart.url):
                raise
            self._network.run([*command, "--plain-http", *arguments], environment, chart.url)
        for archive in draft.glob("*.tgz"):
            return archive
        raise DownloadError("`helm pull` succeeded, but left no archive.")

    def _repository_url(self, repository: str) -> str:
        """A dependency may name its repository as `helm repo add` did."""
        if not (alias := re.fullmatch(r"(?:@|alias:)(.+)", repository)):
            return repository
        for known in self._helm_repositories(""):
            if known.get("name") == alias[1]:
                return str(known.get("url"))
        raise DownloadError(f"Helm knows no repository named {alias[1]}. Run `helm repo add {alias[1]} URL`.")

    def _login(self, repository: str) -> Login:
        login = Login.in_url(repository)
        for known in self._helm_repositories(""):
            if _without_last_slash(str(known.get("url"))) == repository:
                user, password, *files = (
                    str(known.get(key) or "") for key in ("username", "password", "caFile", "certFile", "keyFile")
                )
                tls = Tls(files[0], files[1], files[2], not known.get("insecure_skip_tls_verify"))
                is_for_all = bool(known.get("pass_credentials_all"))
                return Login(repository, user or login.user, password or login.password, tls, is_for_all)
        return login

    def _read_helm_repositories(self, _: str) -> list[dict[str, Any]]:
        try:
            path = self._network.run(["helm", "env", "HELM_REPOSITORY_CONFIG"], os.environ).strip()
            return list(map(mapping, sequence(_yaml_mapping(Path(path).read_bytes()).get("repositories"))))
        except (DownloadError, OSError):
            return []


def is_pinned(chart: RemoteChart) -> bool:
    return is_exact(chart.version) or "sha256:" in chart.version


def _choose(index: dict[str, dict[str, _IndexEntry]], chart: RemoteChart) -> _IndexEntry:
    if not (entries := index.get(chart.name)):
        raise DownloadError(f"The repository has no chart named {chart.name}.")
    version, digest = _split_digest(chart.version)
    if digest:
        found = next((each for each, entry in entries.items() if entry.digest == digest), None)
    else:
        found = version if version in entries else newest_in_range(reversed(entries), version)
    if found is None:
        newest = newest_in_range(entries, ">=0.0.0-0")
        raise DownloadError(f"No version of {chart.name} matches {chart.version or '*'}. The newest is {newest}.")
    return entries[found]


def _chart_in(unpacked: Path) -> tuple[Path, str]:
    """Its folder and its version."""
    for file in sorted(unpacked.glob("*/Chart.yaml")):
        if not file.parent.is_symlink() and file.is_file():
            for link in [path for path in file.parent.rglob("*") if path.is_symlink()]:
                link.unlink()  # `helm package` makes none, and the folder is about to move.
            # Helm applies this to a folder but not to an archive, where it could now hide a subchart's files.
            file.with_name(".helmignore").unlink(missing_ok=True)
            return file.parent, str(_yaml_mapping(file.read_bytes()).get("version", ""))
    raise DownloadError("The archive is not a chart: it has no Chart.yaml.")


def _split_digest(version: str) -> tuple[str, str]:
    before, _, digest = version.partition("sha256:")
    return before.removesuffix("@"), digest


def _hex(digest: object) -> str:
    """Some repositories leave it empty, or hold something else there."""
    match = re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", str(digest).lower())
    return match[1] if match else ""


def _without_last_slash(url: str) -> str:
    return re.sub(r"/+(?=\?|$)", "", url, count=1)


def _below(repository: str, reference: str) -> str:
    """As in Helm, a relative reference keeps the repository's query, which may be a signature."""
    base, mark, query = repository.partition("?")
    try:
        return reference if urlsplit(reference).netloc else urljoin(f"{base}/", reference) + mark + query
    except ValueError:
        raise DownloadError("The repository's index gives a URL that is not valid.") from None


def _yaml_mapping(content: bytes) -> dict[str, Any]:
    try:
        return next((mapping(document.value) for document in read_documents(decode(content))), {})
    except K8slintError:
        return {}
