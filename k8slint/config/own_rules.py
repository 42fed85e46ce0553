"""Reads the folders of a team's own rules. docs/own-rules.md describes a rule's file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from k8slint.catalogue import Rule
from k8slint.config.cursor import Cursor, open_cursors
from k8slint.errors import K8slintError
from k8slint.kube.cel import sentence
from k8slint.kube.paths import FieldPath
from k8slint.kube.schemas.kinds import builtin_kinds, plural_of
from k8slint.results import SEVERITIES
from k8slint.user_rules import PREFIX, SUBJECTS, OwnRule, Subject, Test
from k8slint.workspace.base import Workspace

_KEYS = ("version", "for", "kinds", "namespaces", "severity", "message", "why", "field", "schema", "cel")
_SUFFIXES = (".yaml", ".yml", ".json")


def read_own_rules(workspace: Workspace, folders: tuple[str, ...]) -> tuple[Rule, ...]:
    rules: dict[str, Rule] = {}
    for folder in folders:
        for path in _rule_files(workspace, folder):
            rule = _read_rule(workspace, path)
            if rules.setdefault(rule.id, rule) is not rule:
                raise K8slintError(f"{path}: another file already defines {rule.id}. Rename one.")
    return tuple(rules.values())


def _rule_files(workspace: Workspace, folder: str) -> Iterator[str]:
    names = sorted(name for name in workspace.list(folder) if name.lower().endswith(_SUFFIXES) and name[0] != ".")
    if not names:
        raise K8slintError(f"there is no rule in {folder}. Each is a .yaml file directly in that folder.")
    return (f"{folder}/{name}" for name in names)


def _read_rule(workspace: Workspace, path: str) -> Rule:
    name = os.path.splitext(os.path.basename(path))[0]
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise K8slintError(f"{path}: the file's name is the rule's id, so it takes only letters, digits, and - _ .")
    source = workspace.source(path)
    documents = open_cursors(source)
    if len(documents) != 1:
        raise K8slintError(f"{path}: a file holds one rule, and this has {len(documents)} documents.")
    keys = documents[0].mapping(_KEYS)
    if "version" in keys and keys["version"].text() != "1":
        keys["version"].fail("a rule of this version needs a newer k8slint.")
    subject = keys["for"].choice(SUBJECTS) if "for" in keys else "object"
    message = " ".join(keys["message"].text().split()) if "message" in keys else ""
    own = OwnRule(
        subject,
        kinds=_kinds(keys["kinds"]) if "kinds" in keys else (),
        namespaces=keys["namespaces"].texts() if "namespaces" in keys else (),
        message=message,
        field=_field(keys["field"]) if "field" in keys else (),
        test=_test(documents[0], keys, subject),
    )
    why = f"## Why it matters\n\n{keys['why'].text().strip()}\n\n" if "why" in keys else ""
    page = f"# {PREFIX}{name}\n\n{message or 'A rule of this repository.'}\n\n{why}## Definition\n\nIn {path}:\n\n"
    page += "\n".join(f"    {line}" for line in source.text.splitlines())
    severity = keys["severity"].choice(SEVERITIES) if "severity" in keys else "warning"
    return Rule(PREFIX + name, "own", severity, cross_object=subject != "object", page=page, own=own)


def _kinds(entry: Cursor) -> tuple[str, ...]:
    for item in entry.items():
        if meant := _builtin_meant(item.text()):
            item.fail(
                f"there is no built-in kind `{item.text()}`, so the rule would never run. Did you mean `{meant}`? "
                "If it is a custom kind, add its group, as in `Rollout.argoproj.io`."
            )
    return entry.texts()


def _builtin_meant(text: str) -> str | None:
    """Any other name may be a custom kind's, so only the smallest slips count."""
    name, _, group = text.partition(".")
    if "." in group:  # A custom kind's group always has a dot.
        return None
    if name in builtin_kinds():
        groups = {api_version.rpartition("/")[0] for api_version in builtin_kinds()[name]}
        return name if group and group not in groups else None
    return next((kind for kind in builtin_kinds() if _is_slip(name.lower(), kind.lower())), None)


def _is_slip(written: str, meant: str) -> bool:
    """Another case, the plural, two letters swapped, or in a long name one letter too many, too few or wrong."""
    if written in (meant, plural_of(meant)):
        return True
    start = len(os.path.commonprefix([written, meant]))  # noqa: RUF071
    written, rest = written[start:], meant[start:]
    is_one_off = len(meant) > 5 and (written[1:] in (rest, rest[1:]) or written == rest[1:])
    return is_one_off or written == rest[1:2] + rest[:1] + rest[2:]


def _field(entry: Cursor) -> FieldPath:
    steps = re.findall(r"\[([^\]]+)\]|([^.\[\]]+)", entry.text())
    return tuple(int(inner) if re.fullmatch(r"[0-9]{1,9}", inner) else inner or plain for inner, plain in steps)


def _test(document: Cursor, keys: dict[str, Cursor], subject: Subject) -> Test:
    if ("cel" in keys) == ("schema" in keys):
        document.fail("a rule needs either `schema` or `cel`.")
    entry = keys.get("cel") or keys["schema"]
    try:
        if "cel" in keys:
            from k8slint.user_rules.cel import cel_test

            return cel_test(entry.text(), subject)
        from k8slint.user_rules.json_schema import schema_test

        return schema_test(entry.value, subject)
    except ValueError as error:
        entry.fail(sentence(str(error)))
