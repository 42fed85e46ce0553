"""SARIF 2.1.0, within what GitHub code scanning takes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import quote

from k8slint.catalogue import Rule, page_of, summary_of
from k8slint.kube.paths import Json
from k8slint.report.ci import Repository, failures, statement, worst_first
from k8slint.report.escaping import printable
from k8slint.report.json_output import json_text
from k8slint.report.text import fix_hint
from k8slint.results import Finding, LintResult
from k8slint.version import __version__

MOST_RESULTS = 25_000
"""GitHub refuses the whole upload above this."""

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1_024


def render_sarif(result: LintResult, rules: Mapping[str, Rule]) -> str:
    findings = worst_first(result.findings)[:MOST_RESULTS]
    indexes = {rule: index for index, rule in enumerate(sorted({finding.rule for finding in findings}))}
    repository = Repository()
    driver = {"name": "k8slint", "version": __version__, "rules": [_rule(rules[rule_id]) for rule_id in indexes]}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": result.is_complete, "toolExecutionNotifications": _notifications(result)}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding, indexes[finding.rule], repository) for finding in findings],
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    page, summary = page_of(rule).partition("\n\n")[2], summary_of(rule)
    reason = re.search(r"## Why it matters\n\n(.*?)(?:\n\n|\Z)", page, re.DOTALL)
    description = " ".join([summary, *(reason[1].split() if reason else ())])
    return {
        "id": rule.id,
        "name": rule.id.title().replace("-", ""),
        "shortDescription": {"text": summary[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": description[:_LONGEST_DESCRIPTION]},
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": [rule.family]},
    }


def _result(finding: Finding, rule_index: int, repository: Repository) -> Json:
    # GitHub shows a related location only where the message links to it.
    links = (f"See [{_link_text(related.message)}]({number})." for number, related in enumerate(finding.related, 1))
    fix = [_plain(f"{fix_hint(finding.fix)}.")] if finding.fix else []
    place = _location(repository.path(finding.file), finding.line)
    if finding.line and finding.column:
        end = {"endColumn": finding.column + finding._excerpt.width} if finding._excerpt else {}
        place["physicalLocation"]["region"] |= {"startColumn": finding.column, **end}
    related_places = [
        {"id": number, **_location(repository.path(related.file), related.line), "message": _message(related.message)}
        for number, related in enumerate(finding.related, 1)
    ]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": {"text": " ".join([_plain(statement(finding)), *links, *fix])},
        "locations": [place],
        **({"relatedLocations": related_places} if related_places else {}),
        "partialFingerprints": {"k8slint/v1": finding.fingerprint},
    }


def _location(path: str | None, line: int | None) -> Json:
    """Without a region, a location is the whole file."""
    artifact = {"uri": quote(path or "stdin", errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, **({"region": {"startLine": line}} if line else {})}}


def _notifications(result: LintResult) -> list[Json]:
    notices = [("error", failure) for failure in failures(result)]
    if len(result.findings) > MOST_RESULTS:
        notices.append(("warning", f"Only the {MOST_RESULTS:,} worst of {len(result.findings):,} findings are listed."))
    notices += [("note", f"Not checked: {item.file}: {item.reason}") for item in result.not_checked]
    return [{"level": level, "message": _message(text)} for level, text in notices]


def _message(text: str) -> Json:
    return {"text": _plain(text)}


def _plain(text: str) -> str:
    """Even plain text has markup in SARIF: `{0}` is a placeholder, and `[text](target)` a link."""
    return _link_text(text) if "](" in text else _doubled_braces(printable(text))


def _link_text(text: str) -> str:
    return _doubled_braces(re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)))


def _doubled_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
