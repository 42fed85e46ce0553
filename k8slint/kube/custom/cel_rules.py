"""The CEL rules in a definition's `x-kubernetes-validations`: whether they compile, and what they say of a resource."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from k8slint.hints import Any, NamedTuple
from k8slint.kube.cel import CompileError, EvaluationError, UndecidedError, sentence
from k8slint.kube.cel.checking import Type, schema_type
from k8slint.kube.cel.programs import Activation, CelProgram, message_of
from k8slint.kube.cel.reads import Pattern, expand
from k8slint.kube.custom.cel_values import typed_value
from k8slint.kube.custom.correlation import child_schema, is_ratcheted, old_child
from k8slint.kube.custom.definitions import ServedVersion, UndecidedRule
from k8slint.kube.custom.schema_rules import refusal, review_schema
from k8slint.kube.custom.structure import RULE, VALIDATIONS
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig, overlap
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.wording import REFUSED, listed, quoted

_REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")
_LONGEST_REMEMBERED = 500
_STEP = r"\.([^.\[\]']+)|\['((?:\\.|[^'\\])*)'\]"


class _ValidationRule:
    def __init__(self, spec: Json, path: FieldPath, subject: Type, version: int) -> None:
        self.spec, self.path, self._version = spec, path, version
        self.is_optional = spec.get("optionalOldSelf") is True
        self._variables = {"self": subject, "oldSelf": Type("optional", inner=subject) if self.is_optional else subject}
        self._programs: dict[str, CelProgram | CompileError | UndecidedError] = {}

    def text(self, key: str) -> str:
        value = self.spec.get(key)
        return value.strip() if isinstance(value, str) else ""

    def program(self, key: str = "rule") -> CelProgram:
        if key not in self._programs:
            try:
                gives = "bool" if key == "rule" else "string"
                self._programs[key] = CelProgram(self.text(key), self._variables, self._version, gives=gives)
            except (CompileError, UndecidedError) as error:
                self._programs[key] = error
        if isinstance(program := self._programs[key], Exception):
            raise program.with_traceback(None)
        return program

    @cached_property
    def is_transition(self) -> bool:
        return "oldSelf" in self.text("rule") and self.program().uses("oldSelf")

    def holds(self, activation: Activation, unreadable: list[Pattern]) -> bool:
        if self.is_transition and activation.values["oldSelf"] is None:
            return True
        self.program().require_readable(unreadable)
        return self.program().evaluate(activation) is True


class RuleTree(NamedTuple):
    """The parts of a schema that have rules in or below them."""

    schema: Json
    rules: list[_ValidationRule]
    properties: dict[str, RuleTree]
    others: RuleTree | None
    """For a list's items, or a map's values."""
    accepted: set[str]
    """Values that passed. Most parts of a resource, such as its defaults, come again in the next one."""


@lru_cache(maxsize=256)
def rule_tree(crd: KubeObject, path: FieldPath, version: int) -> RuleTree | None:
    """For a schema that `review_schema` accepts. Nothing is compiled yet."""
    ways = review_schema(crd, path).ways_to_rules

    def build(schema: Any, at: FieldPath) -> RuleTree | None:
        if at not in ways:
            return None
        rules = [
            _ValidationRule(spec, (*at, VALIDATIONS, index), schema_type(schema, is_root=at == path), version)
            for index, spec in enumerate(schema.get(VALIDATIONS) or ())
            if isinstance(spec, dict)
        ]
        children = (schema.get("properties") or {}).items()
        properties = {key: tree for key, child in children if (tree := build(child, (*at, "properties", key)))}
        keyword = "items" if schema.get("items") else "additionalProperties"
        others = build(schema.get(keyword), (*at, keyword))
        return RuleTree(schema, rules, properties, others, set()) if rules or properties or others else None

    return build(dig(crd.data, *path), path)


# The definition


def rule_problems(tree: RuleTree, *, has_old: bool = True) -> Iterator[Problem | UndecidedRule]:
    """`has_old` is false inside a list whose items cannot be paired with old ones."""
    for rule in tree.rules:
        try:
            yield from _form_problems(rule, tree.schema)
            yield from _compile_problems(rule, has_old)
        except UndecidedError as cause:
            yield UndecidedRule(rule.text("rule"), cause)
    for child in tree.properties.values():
        yield from rule_problems(child, has_old=has_old)
    if tree.others:
        is_paired = tree.schema.get("type") != "array" or tree.schema.get("x-kubernetes-list-type") == "map"
        yield from rule_problems(tree.others, has_old=has_old and is_paired)


def _form_problems(rule: _ValidationRule, schema: Json) -> Iterator[Problem]:
    if not rule.text("rule"):
        yield refusal((*rule.path, "rule"), "This has no `rule`", "Write a CEL expression.")
    elif "\n" in rule.text("message"):
        yield refusal((*rule.path, "message"), "A rule's message cannot have a line break", "Write one line.")
    elif "\n" in rule.text("rule") and not rule.text("message"):
        yield refusal((*rule.path, "message"), "A rule of several lines has no `message`", "Add one.")
    if rule.spec.get("reason") not in (None, *_REASONS):
        yield refusal((*rule.path, "reason"), f"`reason` must be {listed(map(quoted, _REASONS), 'or')}")
    if rule.text("fieldPath") and _field_path(rule.text("fieldPath"), schema) is None:
        cure = "Write a path such as `.tls.secretName`, from where the rule stands."
        yield refusal((*rule.path, "fieldPath"), "`fieldPath` names no field of the schema", cure)


def _compile_problems(rule: _ValidationRule, has_old: bool) -> Iterator[Problem]:
    for key in filter(rule.text, ("rule", "messageExpression")):
        try:
            rule.program(key)
        except CompileError as error:
            yield refusal((*rule.path, key), "This expression does not compile", f"The cause: {sentence(str(error))}")
            return
    if rule.is_transition and not has_old:
        cure = "Give the list `x-kubernetes-list-type: map`, or move the rule up to the list."
        yield refusal((*rule.path, "rule"), "The items of this list have no `oldSelf`", cure)
    elif rule.is_optional and not rule.is_transition:
        yield refusal((*rule.path, "optionalOldSelf"), "The rule does not use `oldSelf`", "Remove this.", on_key=True)


def _field_path(text: str, schema: Json) -> FieldPath | None:
    if not re.fullmatch(f"(?:{_STEP})*", text):
        return None
    path = tuple(plain or re.sub(r"\\(.)", r"\1", in_quotes) for plain, in_quotes in re.findall(_STEP, text))
    for step in path:
        if step not in (schema.get("properties") or ()) and not schema.get("additionalProperties"):
            return None
        schema = child_schema(schema, step)
    return path


# A resource


def broken_rules(
    tree: RuleTree, served: ServedVersion, data: Json, old: Json | None, unreadable: tuple[FieldPath, ...]
) -> Iterator[Problem | UndecidedRule]:
    """`data` and `old` are shaped, and have the types of their schema."""
    unknown: dict[Pattern, str] = {}
    if not dig(data, "metadata", "name"):
        unknown["self", "metadata", "name"] = "the name that the server generates"
    if old is not None and dig(served.spec, "subresources", "status") is not None:
        unknown["self", "status"] = unknown["oldSelf", "status"] = "the status that a controller writes"
    try:
        root, old_root = typed_value(data, tree.schema), typed_value(old, tree.schema)
    except UndecidedError as cause:
        yield UndecidedRule("", cause)
        return
    for part, path, value, old_value in _parts(tree, (), root, old_root):
        if (key := repr((value, old_value))) in part.accepted:
            continue
        activation = Activation({"self": value, "oldSelf": old_value}, None if path else unknown)
        lost: list[Pattern] = [("self", *each[len(path) :]) for each in unreadable if overlap(each, path)]
        faults = list(_faults(part, activation, lost))
        if path and not faults and len(key) < _LONGEST_REMEMBERED:
            part.accepted.add(key)
        for rule, used, error in faults:
            if isinstance(error, UndecidedError):
                yield UndecidedRule(rule.text("rule"), error)
            elif error:
                message = f"The rule {_shown(rule)} cannot be evaluated, since {error}, {REFUSED}."
                yield Problem(RULE, path, message, _related(rule, served, path, value))
            elif old_root is None or rule.is_transition or not is_ratcheted(old_root, root, path, tree.schema):
                at = (*path, *(_field_path(rule.text("fieldPath"), part.schema) or ()))
                yield Problem(RULE, at, _message(rule, used), _related(rule, served, path, value))


def _faults(
    part: RuleTree, plain: Activation, unreadable: list[Pattern]
) -> Iterator[tuple[_ValidationRule, Activation, Exception | None]]:
    """The rules that do not hold. One that is simply false has no exception."""
    for rule in part.rules:
        activation, old = plain, plain.values["oldSelf"]
        if rule.is_optional:
            activation = Activation({**plain.values, "oldSelf": [] if old is None else [old]}, plain.unknown)
        try:
            if not rule.holds(activation, unreadable):
                yield rule, activation, None
        except CompileError:
            yield rule, activation, UndecidedError("does not compile")
        except (EvaluationError, UndecidedError) as error:
            yield rule, activation, error


def _parts(tree: RuleTree, path: FieldPath, value: Any, old: Any) -> Iterator[tuple[RuleTree, FieldPath, Any, Any]]:
    if value is not None and tree.rules:
        yield tree, path, value, old
    if isinstance(value, (dict, list)):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if child := tree.properties.get(str(step)) or tree.others:
                yield from _parts(child, (*path, step), item, old_child(old, value, step, tree.schema))


def _message(rule: _ValidationRule, activation: Activation) -> str:
    computed = rule.text("messageExpression") and message_of(lambda: rule.program("messageExpression"), activation)
    if message := computed or rule.text("message"):
        return f"The API server refuses this: {sentence(message)}"
    return f"This breaks the rule {_shown(rule)}, {REFUSED}."


def _shown(rule: _ValidationRule) -> str:
    return quoted(" ".join(rule.text("rule").split()))


def _related(rule: _ValidationRule, served: ServedVersion, path: FieldPath, value: Any) -> tuple[SeeAlso, ...]:
    """With the values that may be placeholders, since those leave the verdict open."""
    texts = (found for pattern in rule.program().patterns for found in expand(pattern, {"self": value}))
    doubtful = sorted(
        {at[1:] for at, text in texts if isinstance(text, str) and ("$" in text or "{{" in text)}, key=str
    )
    source = SeeAlso((*rule.path, "rule"), "the rule", served.crd)
    return source, *(SeeAlso((*path, *at), "a value that it reads") for at in doubtful if at)
