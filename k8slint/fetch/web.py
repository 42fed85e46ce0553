"""Downloads over HTTP. Helm could get an index and a chart, but it neither retries nor tells where it is redirected."""

from __future__ import annotations

import netrc
import os
import ssl
import time
from base64 import b64encode
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib import request
from urllib.parse import quote, unquote, urljoin, urlsplit

from k8slint.fetch.network import DownloadError, Network, TransientError, is_loopback, retrying
from k8slint.hints import NamedTuple
from k8slint.store import public_url
from k8slint.version import __version__

PATIENCE_SECONDS = 30
_LONGEST_DOWNLOAD_SECONDS = 900
_MOST_REDIRECTS = 10


class NotFoundError(DownloadError):
    """The server has no such file."""


class Tls(NamedTuple):
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    is_verified: bool = True


class Login(NamedTuple):
    """How to present oneself to the server at `url`, and to no other unless `is_for_all_hosts`."""

    url: str
    user: str = ""
    password: str = ""
    tls: Tls = Tls()
    is_for_all_hosts: bool = False

    @classmethod
    def in_url(cls, url: str) -> Login:
        parts = urlsplit(url)
        return cls(url, unquote(parts.username or ""), unquote(parts.password or ""))


def download(network: Network, url: str, target: Path, limit: int, login: Login | None = None) -> None:
    """Raises DownloadError, or OSError if `target` cannot be written."""

    def attempt() -> None:
        with _follow(network, url, login) as response:
            _save(response, public_url(url), target, limit)

    retrying(attempt)


def refuse_web_page(url: str, content: bytes, expected: str) -> None:
    if content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html", b"<head")):
        raise DownloadError(f"{public_url(url)} is an HTML page, not {expected}. Check the URL, and any proxy's login.")


def _follow(network: Network, url: str, login: Login | None) -> HTTPResponse:
    first = url
    for _ in range(_MOST_REDIRECTS):
        network.admit(url)
        if not url.startswith(("https://", "http://")):
            raise DownloadError(f"{public_url(url)} is not an HTTP URL.")
        if first.startswith("https:") and url.startswith("http:"):
            raise DownloadError(f"{public_url(first)} redirects to plain HTTP, which is not followed.")
        try:
            response = _open(url, login or Login.in_url(first))
            if response.status == 200:
                return response
            response.close()
            if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                raise _refusal(public_url(url), response)
            url = urljoin(url, response.headers["Location"])
        except (OSError, HTTPException, ValueError) as error:
            raise _failure(public_url(url), error) from None
    raise DownloadError(f"{public_url(first)} redirects more than {_MOST_REDIRECTS} times.")


def _open(url: str, login: Login) -> HTTPResponse:
    is_its_server = login.is_for_all_hosts or _origin(url) == _origin(login.url)
    user, password = (login.user, login.password) if is_its_server else ("", "")
    if not (user or password):
        user, password = _netrc_login(url)
    headers = {"User-Agent": f"k8slint/{__version__}"}
    if user or password:
        headers["Authorization"] = f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"
    opener = request.OpenerDirector()  # With no handler that would follow a redirect unseen.
    opener.add_handler(request.HTTPHandler())
    if url.startswith("https:"):
        tls = login.tls if is_its_server else Tls(login.tls.ca_file)
        opener.add_handler(request.HTTPSHandler(context=_context(tls)))
    if not is_loopback(url):
        opener.add_handler(request.ProxyHandler())
    parts = urlsplit(url)
    plain = quote(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), safe="%/:?#[]@!$&'()*+,;=")
    response: HTTPResponse = opener.open(request.Request(plain, headers=headers), timeout=PATIENCE_SECONDS)
    return response


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _netrc_login(url: str) -> tuple[str, str]:
    """Never its `default` entry, and never in the clear: the URL comes from the repository, the password does not."""
    if url.startswith("https:") or is_loopback(url):
        with suppress(OSError, netrc.NetrcParseError, KeyError, UnicodeError):
            user, _, password = netrc.netrc(os.environ.get("NETRC")).hosts[urlsplit(url).hostname or ""]
            return user, password or ""
    return "", ""


@cache
def _context(tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        if tls.ca_file:
            context.load_verify_locations(tls.ca_file)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file or None, password="")
    except OSError as error:
        files = " and ".join(filter(None, (tls.ca_file, tls.cert_file, tls.key_file)))
        raise DownloadError(f"Cannot use {files}, which Helm has for this repository: {error.strerror}") from None
    if not tls.is_verified:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _save(response: HTTPResponse, name: str, target: Path, limit: int) -> None:
    deadline = time.monotonic() + _LONGEST_DOWNLOAD_SECONDS
    with target.open("wb") as file:
        while True:
            try:
                piece = response.read1(1 << 20)
            except (OSError, HTTPException) as error:
                raise _failure(name, error) from None
            if not piece:
                break
            if file.tell() + len(piece) > limit:
                raise DownloadError(f"{name} is larger than {limit >> 20} MiB.")
            if time.monotonic() > deadline:
                raise DownloadError(f"{name} was still not whole after {_LONGEST_DOWNLOAD_SECONDS // 60} minutes.")
            file.write(piece)
    if response.length:
        raise _failure(name, ConnectionResetError())


def _refusal(name: str, response: HTTPResponse) -> DownloadError:
    status = response.status
    if status in (404, 410):
        return NotFoundError(f"{name} does not exist (HTTP {status}).")
    if status in (401, 403):
        cure = "Check your credentials: those of `helm repo add --username`, or in ~/.netrc."
        return DownloadError(f"{name} refused the request (HTTP {status}). {cure}")
    if status not in (408, 429, 500, 502, 503, 504):
        return DownloadError(f"{name} answered with HTTP {status}.")
    error = TransientError(f"{name} answered with HTTP {status}.")
    when = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError, OverflowError):
        error.retry_after = float(when) if when.isdigit() else parsedate_to_datetime(when).timestamp() - time.time()
    return error


def _failure(name: str, error: Exception) -> DownloadError:
    """Never the text of an exception from http.client, which may quote the URL."""
    cause = reason if isinstance(reason := getattr(error, "reason", None), Exception) else error
    if isinstance(cause, TimeoutError):
        return TransientError(f"{name} did not answer in {PATIENCE_SECONDS} s.")
    if isinstance(cause, ssl.SSLCertVerificationError):
        cure = "Name your CA in SSL_CERT_FILE."
        return DownloadError(f"{name} has a certificate that is not trusted ({cause.verify_message}). {cure}")
    if isinstance(cause, ConnectionResetError | ssl.SSLEOFError | HTTPException):
        return TransientError(f"The download of {name} was cut off.")
    if isinstance(cause, OSError):
        return DownloadError(f"{name} cannot be reached: {cause.strerror or cause}.")
    return DownloadError(f"{name} is not a valid URL, or redirects to one that is not.")
