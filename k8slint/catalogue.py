"""The rules as data: the front matter of the pages in rules/."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from functools import cache

from k8slint.errors import K8slintError
from k8slint.hints import TYPE_CHECKING, Any, NamedTuple
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.results import Severity, Stage

if TYPE_CHECKING:
    from k8slint.user_rules import OwnRule

PROFILES = ("default", "strict", "all")

_PACKAGE = os.path.dirname(__file__)
INDEX = os.path.join(_PACKAGE, "rule_index.json")
"""Every page's front matter, from scripts/generate.py. Opening the pages themselves would slow each start."""


class Rule(NamedTuple):
    id: str
    family: str
    severity: Severity
    stage: Stage | None = None
    profile: str = "default"
    """The laxest profile that has the rule."""
    check: str | None = None
    """The module below k8slint.checks with its logic. None for what reading and validation find."""
    fix: str | None = None
    """`safe`, `unsafe` or `both`."""
    options: dict[str, Any] = {}  # noqa: RUF012
    choices: dict[str, list[str]] = {}  # noqa: RUF012
    """The values that an option is limited to."""
    peers: dict[str, list[str]] = {}  # noqa: RUF012
    """Other linters' check ids, by linter."""
    cross_object: bool = False
    """What it finds depends on other objects, so a run on some of the files may find less."""
    needs: Sequence[str] = ()
    """Generated from its checks: without one of these kinds they find nothing, so they need not be imported."""
    own: OwnRule | None = None
    page: str | None = None
    """The text of a team's own rule, which has no page in rules/."""


def pages_folder() -> str:
    """Inside the package in a wheel, and beside it in a checkout."""
    shipped = os.path.join(_PACKAGE, "rules")
    return shipped if os.path.isdir(shipped) else os.path.join(os.path.dirname(_PACKAGE), "rules")


def split_page(rule_id: str) -> tuple[str, str]:
    """The front matter, and the Markdown below it."""
    with open(os.path.join(pages_folder(), f"{rule_id}.md"), "rb") as stream:
        _, front, body = stream.read().decode().replace("\r\n", "\n").split("---\n", 2)
    return front, body.strip()


@cache
def builtin_rules() -> dict[str, Rule]:
    with open(INDEX, "rb") as stream:
        return {rule_id: Rule(rule_id, **front) for rule_id, front in json.load(stream).items()}


def page_of(rule: Rule) -> str:
    return rule.page or split_page(rule.id)[1]


def summary_of(rule: Rule) -> str:
    """The paragraph under the page's title."""
    return " ".join(page_of(rule).split("\n\n")[1].split())


class Catalogue:
    """The built-in rules and a team's own, by any name that they answer to."""

    def __init__(self, own_rules: tuple[Rule, ...] = ()) -> None:
        self.rules = builtin_rules() | {rule.id: rule for rule in own_rules}
        self._aliases: dict[str, tuple[str, ...]] = {}

    def lookup(self, name: str) -> tuple[str, ...]:
        """The rules that a rule id, a family or another linter's check id stands for."""
        if name in self.rules:
            return (name,)
        if not self._aliases:
            for rule in self.rules.values():
                for alias in {rule.family, *(peer for peers in rule.peers.values() for peer in peers)}:
                    self._aliases[alias] = (*self._aliases.get(alias, ()), rule.id)
        return self._aliases.get(name, ())

    def expand(self, name: str) -> tuple[str, ...]:
        """As `lookup`, but an unknown name raises K8slintError."""
        if found := self.lookup(name):
            return found
        raise K8slintError(self.unknown(name))

    def is_left_out(self, name: str) -> bool:
        """Whether it is another linter's check that has no rule here. Turning such a check off is no error."""
        return not self.lookup(name) and _why_left_out(name) is not None

    def unknown(self, name: str) -> str:
        if reason := _why_left_out(name):
            return f"{quoted(name)} is another linter's check, and has no rule here. {reason}"
        hint = did_you_mean(name, [*self.rules, *self._aliases]) or " `k8slint rules` lists them."
        return f"{quoted(name)} is not a rule or a family.{hint}"


def _why_left_out(name: str) -> str | None:
    from k8slint.left_out import LEFT_OUT

    return next((each.reason for each in LEFT_OUT.values() if any(name in ids for ids in each.peers.values())), None)
