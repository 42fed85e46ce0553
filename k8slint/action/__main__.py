"""Runs k8slint as the action's inputs say. They arrive as variables, so that they never become part of a script."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from k8slint.action.comments import PullRequest
from k8slint.errors import K8slintError
from k8slint.kube.paths import dig
from k8slint.report.escaping import log_line, printable

_TROUBLE = 2
_NO_REPORT = "## k8slint diff\n\nThe last run could not compare anything. Its log says why.\n"


def run_action() -> int:
    token = os.environ.pop("TOKEN", "")  # Helm and Kustomize must not inherit it.
    event = json.loads(Path(path).read_bytes()) if (path := os.environ.get("GITHUB_EVENT_PATH")) else {}
    command, wants_comment = _choice("COMMAND", "check", "diff"), _choice("COMMENT", "true", "false") == "true"
    flags = ["--untrusted"] if _choice("UNTRUSTED", "true", "false") == "true" else []
    arguments, status = _words("ARGS"), 0
    if fetched := _words("FETCH"):
        target = os.environ.get("GITHUB_BASE_REF") if command == "diff" else None
        status = _k8slint("fetch", *flags, *([f"--base={target}"] if target else []), *fetched)
    summary = Path(os.environ["GITHUB_STEP_SUMMARY"])
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        flags += [f"--report=markdown={summary}", *([f"--report=json={result}"] if command == "diff" else [])]
        status = max(status, _k8slint(command, "--format=github", *flags, *arguments))
        if command == "diff" and wants_comment and token and (number := dig(event, "pull_request", "number")):
            url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}"
            _comment(PullRequest(url, number, token), summary, result)
    return status


def _choice(name: str, *choices: str) -> str:
    """The first is the default."""
    if (value := os.environ.get(name) or choices[0]) not in choices:
        raise K8slintError(f"the input `{name.lower()}` must be one of {', '.join(choices)}.")
    return value


def _words(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as error:
        raise K8slintError(f"cannot split the input `{name.lower()}` into words: {error}.") from None


def _k8slint(*arguments: str) -> int:
    """-I keeps the repository's own files from being imported."""
    status = subprocess.run([sys.executable, "-I", "-X", "utf8", "-m", "k8slint", *arguments], check=False).returncode
    return status if status >= 0 else _TROUBLE


def _comment(pull_request: PullRequest, summary: Path, result: Path) -> None:
    """A comment that cannot be posted fails nothing: the job summary has the same text."""
    text, has_news = _NO_REPORT, False
    if result.exists() and summary.exists():
        report = json.loads(result.read_bytes())
        has_changes = any(each["changes"] or each["not_compared"] for each in report["environments"])
        has_failures = report["summary"]["troubles"] or any(task["exit_code"] for task in report["tasks"])
        text, has_news = summary.read_text(encoding="utf-8"), bool(has_changes or has_failures or report["findings"])
    # Each use of the action in a repository keeps a comment of its own.
    use = repr([os.environ.get(name) for name in ("GITHUB_WORKFLOW", "GITHUB_JOB", "FOLDER", "ARGS")])
    marker = f"<!-- k8slint diff {hashlib.sha256(use.encode()).hexdigest()[:12]} -->"
    try:
        pull_request.put_comment(marker, text, only_if_present=not has_news)
    except (OSError, ValueError, HTTPException) as error:
        is_denied = isinstance(error, HTTPError) and error.code in (403, 404)
        cure = " A comment needs `pull-requests: write`, which a fork's token never has." if is_denied else ""
        print(
            "::notice title=k8slint::The diff is in the job summary, and not in a comment: "
            f"{printable(str(error))}.{cure}"
        )


if __name__ == "__main__":
    try:
        sys.exit(run_action())
    except K8slintError as failure:
        print(log_line(f"k8slint: {printable(str(failure))}"), file=sys.stderr)
        sys.exit(_TROUBLE)
