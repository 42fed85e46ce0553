"""What holds for every download, whoever makes it: the hosts that may be asked, retries, and no secret in a message."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from urllib.parse import unquote

from k8slint.engine.programs import Programs, find_program
from k8slint.errors import K8slintError
from k8slint.hints import Generic, TypeVar
from k8slint.sources.units import RenderError
from k8slint.store import public_url

T = TypeVar("T")

PAUSES = (0.5, 2.0, 5.0)
"""The seconds before each further attempt."""
LONGEST_PAUSE = 120

_HOST = r"(?P<host>[A-Za-z0-9][\w.-]*|\[[0-9A-Fa-f:.]+\])"
_URL = re.compile(rf"[a-z][a-z0-9+]*://(?:[^/\\?#@\s]*@)?{_HOST}(?::(?P<port>\d{{1,5}}))?(?:[/?][^\\\x00-\x1f]*)?")
_SCP_LIKE = re.compile(rf"(?:\w[\w.-]*@)?{_HOST}:(?P<port>)(?!:|//)[^\\\s]+")
_PASSING_TROUBLE = re.compile(
    r"(?i)(?:error:|status code|HTTP) (?:408|429|50[0234])\b|early EOF|unexpected (?:EOF|disconnect)|connection reset"
    r"|timed out|i/o timeout|handshake timeout"
)
_HOME_PAGES = {"git": "https://git-scm.com/downloads", "helm": "https://helm.sh/docs/intro/install/"}


class DownloadError(K8slintError):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
        """As in subprocess: negative for a signal."""


class TransientError(DownloadError):
    """Another attempt may succeed."""

    retry_after = 0.0


class Network:
    """Any thread may use it."""

    def __init__(self, timeout: float, allowed_hosts: Collection[str] | None = None) -> None:
        """With `allowed_hosts`, each a name or `name:port`, no other host is asked."""
        self._programs = Programs()
        self._timeout = timeout
        self._allowed = None if allowed_hosts is None else {host.lower() for host in allowed_hosts}

    @property
    def is_restricted(self) -> bool:
        return self._allowed is not None

    def close(self) -> None:
        """Ends any git or helm that is still running."""
        self._programs.stop()

    def admit(self, url: str) -> None:
        """Raises DownloadError unless the URL may be asked."""
        host, port = address(url)
        if self._allowed is not None and self._allowed.isdisjoint((host, f"{host}:{port}")):
            raise DownloadError(f"{host} is not among the allowed hosts. To allow it, add --allow-host {host}")

    def run(self, command: Sequence[str], environment: Mapping[str, str], url: str = "") -> str:
        """The output of git or helm, which is asking `url`."""

        def attempt() -> str:
            try:
                _, program = find_program(command[:1], _HOME_PAGES[command[0]])
                return self._programs.run([program, *command[1:]], environment, self._timeout)
            except RenderError as error:
                kind = TransientError if _PASSING_TROUBLE.search(error.message) else DownloadError
                raise kind(without_credentials(error.message, url), error.status) from None

        return retrying(attempt)


class Once(Generic[T]):
    """Asks each question once, however many threads want the answer. A failure is an answer too."""

    def __init__(self, ask: Callable[[str], T]) -> None:
        self._ask = ask
        self._answers: dict[str, Future[T]] = {}
        self._lock = threading.Lock()

    def __call__(self, question: str) -> T:
        mine: Future[T] = Future()
        with self._lock:
            answer = self._answers.setdefault(question, mine)
        if answer is mine:
            try:
                mine.set_result(self._ask(question))
            except Exception as error:
                mine.set_exception(error)
        return answer.result()


def retrying(attempt: Callable[[], T]) -> T:
    for pause in PAUSES:
        try:
            return attempt()
        except TransientError as error:
            if error.retry_after > LONGEST_PAUSE:
                raise DownloadError(f"{error} It asks for a pause of {error.retry_after:.0f} s. Try later.") from None
            time.sleep(max(pause, error.retry_after))
    return attempt()


def address(url: str) -> tuple[str, str]:
    """The host and any port. Refuses a URL in which two programs might see different hosts."""
    match = _URL.fullmatch(url) or _SCP_LIKE.fullmatch(url)
    if not match or not _is_shown_as(url, match["host"]):
        raise DownloadError(f"{public_url(url)} is not a valid URL. Any password in it must be percent-encoded.")
    return match["host"].lower(), match["port"] or ""


def _is_shown_as(url: str, host: str) -> bool:
    """The store knows a remote by its public URL, so that must not name another host."""
    shown = _URL.fullmatch(public_url(url)) or _SCP_LIKE.fullmatch(public_url(url))
    return shown is not None and shown["host"] == host


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|127(\.\d+){3}|\[::1\]", address(url)[0]))


def without_credentials(text: str, url: str) -> str:
    """A program may quote the URL that it was given, or a signed one that it was sent on to."""
    text = re.sub(r"(://)[^/\s@]+@", r"\1", text)
    text = re.sub(r"(://[^\s?\"']+)\?[^\s\"']+", r"\1", text)
    if credentials := re.match(r"(?:https?|oci)://(?:[^/:@]*:)?([^/@]+)@", url):
        for secret in (credentials[1], unquote(credentials[1])):
            text = text.replace(secret, "***")
    return text
