"""The list of rules, and one rule's page."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import groupby

from k8slint.catalogue import Rule, page_of, summary_of
from k8slint.report.escaping import printable, style
from k8slint.report.json_output import VERSION


def by_family(rules: Iterable[Rule]) -> list[tuple[str, list[Rule]]]:
    ordered = sorted(rules, key=lambda rule: (rule.family, rule.id))
    return [(family, list(members)) for family, members in groupby(ordered, key=lambda rule: rule.family)]


def render_rules_text(rules: Iterable[Rule]) -> str:
    families = by_family(rules)
    width = max(len(rule.id) for _, members in families for rule in members)
    lines = []
    for family, members in families:
        lines.append(style(family, bold=True))
        lines += [printable(f"  {r.id:{width}}  {r.severity:7}  {r.profile:7}  {summary_of(r)}") for r in members]
        lines.append("")
    return "\n".join([*lines, "`k8slint explain RULE` prints a rule's page.\n"])


def render_rules_json(rules: Iterable[Rule]) -> str:
    keys = ("id", "family", "severity", "stage", "profile", "fix", "options", "peers")
    listed = [{**{key: getattr(rule, key) for key in keys}, "summary": summary_of(rule)} for rule in rules]
    return json.dumps({"version": VERSION, "rules": listed}, indent=2) + "\n"


def render_page(rule: Rule) -> str:
    title, *body = map(printable, page_of(rule).splitlines())
    facts = {
        "Family": rule.family,
        "severity": rule.severity,
        "stage": rule.stage,
        "profile": rule.profile,
        "fix": rule.fix,
    }
    lines = [title, "", ", ".join(f"{name}: {value}" for name, value in facts.items() if value), *body]
    if rule.peers:
        lines += ["", "## In other linters", "", *(f"- {peer}: {', '.join(ids)}" for peer, ids in rule.peers.items())]
    return "".join(f"{style(line, bold=True) if line.startswith('#') else line}\n" for line in lines)
