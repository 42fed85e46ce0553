"""Writes the files that come from rules/. A test fails when they are out of date."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from k8slint.catalogue import INDEX, PROFILES, Rule, builtin_rules, pages_folder, split_page, summary_of
from k8slint.config.settings import FAIL_LEVELS
from k8slint.engine.selection import checks_in
from k8slint.left_out import LEFT_OUT
from k8slint.parsing.values import build
from k8slint.report.catalogue import by_family
from k8slint.results import SEVERITIES

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Generated from rules/ by scripts/generate.py. -->"
PEERS = {"kube-linter": "kube-linter", "kube-score": "kube-score", "polaris": "Polaris"}

INDEX_HEAD = f"""\
{NOTICE}
# Rules

`k8slint explain RULE` prints a rule's page. A family's name works wherever a rule's id does.

| Column | Values |
|---|---|
| Severity | `error`: refused, or cannot work. `warning`: works, and will hurt. `note`: worth knowing |
| Stage | Where the cluster stops or hurts it: `apply`, `admission`, `scheduling` or `runtime`. Empty for advice |
| Profile | The first that has the rule: `default`, `strict` (production practice) or `all` (contested) |
| Fix | Whether [`--fix`](fixes.md) repairs it, and whether that takes `--unsafe-fixes` |
"""
PEERS_HEAD = f"""\
{NOTICE}
# From other linters

These check ids work wherever ours do: in `--select`, `--ignore`, `explain`, the config and
[suppressions](adopting.md). One that is left out may be ignored or turned off, which does nothing.
"""


def front_matter() -> str:
    """A rule to a line, so that two new rules merge without a conflict."""
    ids = sorted(page.stem for page in Path(pages_folder()).glob("*.md"))
    fronts = {rule_id: build(split_page(rule_id)[0]).value for rule_id in ids}
    lines = (f'"{rule_id}": {json.dumps(front | needs_of(rule_id, front))}' for rule_id, front in fronts.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def needs_of(rule_id: str, front: dict[str, Any]) -> dict[str, list[str]]:
    checks = checks_in(front["check"]) if "check" in front else []
    needs = [check.needs or check.kinds or () for check in checks if rule_id in check.rules]
    return {"needs": sorted(set[str]().union(*needs))} if needs and all(needs) else {}


def link(rule: Rule) -> str:
    return f"[{rule.id}](../rules/{rule.id}.md)"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def rule_index() -> str:
    sections = [INDEX_HEAD]
    for family, rules in by_family(builtin_rules().values()):
        rows = [[link(r), summary_of(r), r.severity, r.stage or "", r.profile, r.fix or ""] for r in rules]
        sections.append(f"## {family}\n\n{table(['Rule', 'Finds', 'Severity', 'Stage', 'Profile', 'Fix'], rows)}")
    return "\n".join(sections)


def peer_tables() -> str:
    sections = [PEERS_HEAD]
    for peer, title in PEERS.items():
        ours = defaultdict(list)
        for rule in builtin_rules().values():
            for check in rule.peers.get(peer, ()):
                ours[check].append(link(rule) + ("" if rule.profile == "default" else f" ({rule.profile})"))
        for left_out in LEFT_OUT.values():
            for check in left_out.peers.get(peer, ()):
                ours[check].append(f"Left out. {left_out.reason}")
        rows = [[f"`{check}`", ", ".join(ours[check])] for check in sorted(ours, key=str.lower)]
        sections.append(f"## {title}\n\n{table(['Check', 'Here'], rows)}")
    return "\n".join(sections)


def option_schema(rule: Rule, name: str) -> dict[str, Any]:
    default = rule.options[name]
    if name in rule.choices:
        return {"enum": rule.choices[name], "default": default}
    if isinstance(default, list):
        return {"$ref": "#/$defs/texts", "default": default}
    kind = "boolean" if isinstance(default, bool) else "string" if isinstance(default, str) else "number"
    return {"type": kind, "default": default}


def rule_setting(rule: Rule | None = None) -> dict[str, Any]:
    level = {"$ref": "#/$defs/level"}
    options = {name: option_schema(rule, name) for name in rule.options} if rule else {}
    return {
        "anyOf": [
            level,
            {"type": "object", "properties": {"severity": level, **options}, "additionalProperties": False},
        ]
    }


def config_schema() -> str:
    """Only `$defs` is generated. The keys above it are written by hand."""
    schema = json.loads((DOCS / "k8slint.schema.json").read_text(encoding="utf-8"))
    rules = {
        rule.id: {
            "description": summary_of(rule),
            **(rule_setting(rule) if rule.options else {"$ref": "#/$defs/setting"}),
        }
        for rule in builtin_rules().values()
    }
    schema["$defs"] |= {
        "profile": {"enum": PROFILES},
        "failOn": {"enum": FAIL_LEVELS},
        "level": {"enum": [*SEVERITIES, "on", "off", True, False]},
        "setting": rule_setting(),
        "rules": {
            "type": "object",
            "properties": rules,
            "additionalProperties": {"type": ["string", "boolean", "object"]},
        },
    }
    return json.dumps(schema, indent=2) + "\n"


# The first is what the others are made from.
GENERATORS = {
    Path(INDEX): front_matter,
    DOCS / "rules.md": rule_index,
    DOCS / "peers.md": peer_tables,
    DOCS / "k8slint.schema.json": config_schema,
}

if __name__ == "__main__":
    for path, generate in GENERATORS.items():
        path.write_text(generate(), encoding="utf-8", newline="\n")
