"""Keeps one comment on a pull request up to date, through GitHub's REST API for issue comments."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import count
from urllib.request import Request, urlopen

from k8slint.hints import Any, NamedTuple

_PAGE_SIZE = 100
_TIMEOUT_SECONDS = 30
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "Content-Type": "application/json",
    "User-Agent": "k8slint",
    "X-GitHub-Api-Version": "2022-11-28",
}
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class PullRequest(NamedTuple):
    repository_url: str
    """In the API."""
    number: int
    token: str

    def put_comment(self, marker: str, text: str, *, only_if_present: bool) -> None:
        """Replaces the comment that starts with the marker, or adds it. Raises OSError, of which HTTPError is one."""
        body = {"body": f"{marker}\n{text}"}
        if own := next((comment for comment in self._comments() if _is_own(comment, marker)), None):
            self._request("PATCH", f"issues/comments/{own['id']}", body)
        elif not only_if_present:
            self._request("POST", f"issues/{self.number}/comments", body)

    def _comments(self) -> Iterator[dict[str, Any]]:
        for page in count(1):
            comments = self._request("GET", f"issues/{self.number}/comments?per_page={_PAGE_SIZE}&page={page}")
            yield from comments
            if len(comments) < _PAGE_SIZE:
                return

    def _request(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self.repository_url}/{path}", data, _HEADERS, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            return json.load(response)


def _is_own(comment: dict[str, Any], marker: str) -> bool:
    """Anyone can write the marker, and could then edit what we put in their comment."""
    is_trusted = (comment.get("user") or {}).get("type") == "Bot" or comment.get("author_association") in _INSIDERS
    return is_trusted and (comment.get("body") or "").startswith(marker)
