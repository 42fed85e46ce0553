"""A client for the range queries of Prometheus, and of Mimir, Thanos and VictoriaMetrics, which share its API."""

from __future__ import annotations

import json
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from http.client import HTTPException, HTTPResponse
from urllib import request
from urllib.parse import unquote, urlencode, urlsplit

from k8slint.errors import K8slintError
from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import dig
from k8slint.version import __version__

TOKEN_VARIABLE = "K8SLINT_PROMETHEUS_TOKEN"
QUERY_SECONDS = 25
PATIENCE_SECONDS = 30
"""Longer than a query may take, so that a slow server can say so itself."""

_LONGEST_GET = 4000
_LARGEST_ANSWER = 128 << 20
_FEWEST_POINTS = 12
_LONGEST_QUOTE = 300
_TOO_MUCH = re.compile(
    r"too many samples"  # Prometheus, and the others where they use its engine.
    r"|err-mimir-max-(?:\S+-per-query|total-query-length|query-length)"
    r"|exceeded (?:samples|series|chunks|bytes) limit|limit \d+ violated"  # Thanos.
    r"|-search\.max(?:SamplesPer|PointsPerTime|UniqueTime|MemoryPerQuery|QueryDuration)"  # VictoriaMetrics.
    r"|number of matching timeseries exceeds|not enough memory for processing"
)
# Prometheus before 3.0 lists hints about the query as warnings. Thanos warns of a time before its oldest block.
_HARMLESS_WARNINGS = ("PromQL info", "No StoreAPIs matched")


class Stream(NamedTuple):
    labels: dict[str, str]
    points: dict[float, float]


class _TooMuchError(K8slintError):
    """A shorter range may succeed."""


class Prometheus:
    def __init__(self, url: str, token: str = "", headers: Sequence[str] = ()) -> None:
        """Each of `headers` is `Name: value`."""
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        # With a `/` in a password, the rest of it would be taken for the path, and shown.
        if not is_valid or "@" in parts.path + parts.query + parts.fragment:
            raise K8slintError(
                "--prometheus needs a URL such as http://localhost:9090, with any password in it percent-encoded."
            )
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        """The URL without its credentials and its query, which may hold a key."""
        self._query = f"{parts.query}&" if parts.query else ""
        self._headers = {"User-Agent": f"k8slint/{__version__}", "Accept": "application/json"}
        self._secrets = [unquote(parts.password or ""), *(unquote(p.partition("=")[2]) for p in parts.query.split("&"))]
        self._authorize(token.strip(), parts.username, parts.password)
        for header in headers:
            self._add_header(header)
        # Only these handlers: none that follows a redirect, and none for other schemes.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(request.HTTPHandler())
        self._opener.add_handler(request.HTTPSHandler())
        if parts.hostname not in ("localhost", "127.0.0.1", "::1"):
            self._opener.add_handler(request.ProxyHandler())

    def query_range(self, query: str, start: int, end: int, step: int) -> Iterator[Stream]:
        """Where the server runs out of time or samples, asks for each half of the range."""
        fields = {"query": query, "start": start, "end": end, "step": step, "timeout": f"{QUERY_SECONDS}s"}
        try:
            yield from self._streams(*self._exchange(urlencode(fields, errors="replace")))
        except _TooMuchError:
            steps = (end - start) // step
            if steps < _FEWEST_POINTS:
                raise
            middle = start + steps // 2 * step
            yield from self.query_range(query, start, middle, step)
            yield from self.query_range(query, middle + step, end, step)

    def _authorize(self, token: str, user: str | None, password: str | None) -> None:
        if token and user is not None:
            raise K8slintError(f"give credentials in {TOKEN_VARIABLE} or in the URL, not in both.")
        if token:
            token = token.removeprefix("Bearer ")
            if not re.fullmatch(r"[!-~]+", token):
                raise K8slintError(f"{TOKEN_VARIABLE} holds a space, a line break or a character outside ASCII.")
            self._headers["Authorization"] = f"Bearer {token}"
        elif user is not None:
            token = b64encode(f"{unquote(user)}:{unquote(password or '')}".encode()).decode()
            self._headers["Authorization"] = f"Basic {token}"
        self._secrets.insert(0, token)

    def _add_header(self, header: str) -> None:
        if not (found := re.fullmatch(r"([\w-]+) *[:=] *([!-~][ -~]*)", header.strip(), re.ASCII)):
            raise K8slintError("--prometheus-header needs NAME: VALUE in ASCII, such as `X-Scope-OrgID: shop`.")
        if found[1].lower() == "authorization":
            raise K8slintError(f"give credentials in {TOKEN_VARIABLE} or in the URL, not in --prometheus-header.")
        self._headers[found[1]] = found[2]
        self._secrets.append(found[2])

    def _exchange(self, form: str) -> tuple[int, bytes]:
        """Some gateways allow only GET, so POST is kept for queries that are too long for a URL."""
        url = f"{self.name}/api/v1/query_range?{self._query}"
        url, body = (url + form, None) if len(form) <= _LONGEST_GET else (url.rstrip("?&"), form.encode())
        try:
            with self._opener.open(request.Request(url, body, self._headers), timeout=PATIENCE_SECONDS) as response:
                return response.status, self._body(response)
        except (OSError, HTTPException, ValueError) as error:
            raise self._error(_describe(getattr(error, "reason", error), error)) from None

    def _body(self, response: HTTPResponse) -> bytes:
        deadline = time.monotonic() + 4 * PATIENCE_SECONDS
        body = bytearray()
        while piece := response.read1(1 << 20):
            body += piece
            if len(body) > _LARGEST_ANSWER:
                raise _TooMuchError(f"Prometheus at {self.name} sent over {_LARGEST_ANSWER >> 20} MiB in one answer.")
            if time.monotonic() > deadline:
                raise TimeoutError
        if response.length:
            raise ConnectionResetError
        return bytes(body)

    def _streams(self, status: int, body: bytes) -> list[Stream]:
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = None
        if status != 200 or dig(answer, "status") == "error":
            raise self._refusal(status, answer, body)
        try:
            warnings = [text for text in answer.get("warnings") or () if not text.startswith(_HARMLESS_WARNINGS)]
            streams = [
                Stream(dict(each["metric"]), {float(when): float(value) for when, value in each["values"]})
                for each in answer["data"]["result"] or ()
            ]
        except (AttributeError, KeyError, TypeError, ValueError):
            cause = "something that is not from the query API" if body.strip() else "an empty body"
            raise self._error(f"answered with {cause}. Check the URL's path.") from None
        if warnings or answer.get("isPartial"):
            said = self._quoted("; ".join(warnings))
            raise self._error(f"gave a partial answer, which may lack the peak{said}")
        return streams

    def _refusal(self, status: int, answer: Any, body: bytes) -> K8slintError:
        if 300 <= status < 400:
            return self._error(f"redirects (HTTP {status}), which is never followed. Give the final URL.")
        if b"no org id" in body:
            return self._error("needs a tenant. Name it with --prometheus-header 'X-Scope-OrgID: TENANT'.")
        if status in (401, 403):
            sent = "Authorization" in self._headers
            cure = "Check the credentials." if sent else f"Put a token in {TOKEN_VARIABLE}."
            return self._error(f"refused the request (HTTP {status}). {cure}")
        if status == 404:
            return self._error("has no /api/v1/query_range (HTTP 404). Give the URL up to the API's own path.")
        said = str(dig(answer, "error") or "")
        error = self._error(f"refused the query (HTTP {status}){self._quoted(said)}")
        is_too_much = status == 504 or dig(answer, "errorType") == "timeout" or _TOO_MUCH.search(said)
        return _TooMuchError(str(error)) if is_too_much else error

    def _quoted(self, text: str) -> str:
        """The end of a sentence. A server may repeat the credentials that it was sent."""
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        if len(text) > _LONGEST_QUOTE:  # VictoriaMetrics repeats the query first, and gives the cause last.
            text = f"{text[: _LONGEST_QUOTE // 4]} ... {text[-_LONGEST_QUOTE:]}"
        return f": {text}" if text else "."

    def _error(self, what: str) -> K8slintError:
        return K8slintError(f"Prometheus at {self.name} {what}")


def _describe(*causes: object) -> str:
    """Never the text of an exception from http.client, which may quote the URL."""
    cause = next(each for each in causes if isinstance(each, Exception))
    if isinstance(cause, TimeoutError):
        return f"did not answer in time ({PATIENCE_SECONDS} seconds)."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"has a certificate that is not trusted ({cause.verify_message}). Name your CA in SSL_CERT_FILE."
    if isinstance(cause, ConnectionResetError):
        return "closed the connection without a whole answer."
    if isinstance(cause, OSError):
        return f"cannot be reached: {cause.strerror or cause}."
    return "cannot be asked: the URL is malformed, or the answer is not HTTP or is cut short."
