"""The policies of a scope, how each is bound, and whether their expressions compile."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from k8slint.hints import NamedTuple
from k8slint.kube.admission.pods import is_sound
from k8slint.kube.cel import CompileError, UndecidedError, sentence
from k8slint.kube.cel.checking import DYN
from k8slint.kube.cel.programs import CelProgram
from k8slint.kube.cel.signatures import USER_RULES
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.policies import BINDING, KYVERNO_POLICIES, POLICY
from k8slint.kube.problems import Problem
from k8slint.kube.schemas.walker import Walker
from k8slint.kube.scope import Scope
from k8slint.kube.wording import REFUSED

_VARIABLES = ("object", "oldObject", "request", "namespaceObject", "authorizer")
_EXPRESSIONS = (
    ("variables", "expression", "dyn"),
    ("matchConditions", "expression", "bool"),
    ("validations", "expression", "bool"),
    ("validations", "messageExpression", "string"),
    ("auditAnnotations", "valueExpression", "dyn"),
)
_RESULTS = {(field, key): gives for field, key, gives in _EXPRESSIONS}
_EXCEPTION = "PolicyException.policies.kyverno.io"


class AdmissionPolicy:
    """Of Kubernetes, or of Kyverno. A Kyverno PolicyException is one too, with match conditions alone."""

    def __init__(self, obj: KubeObject, version: int) -> None:
        self.obj = obj
        self.spec: Json = obj.spec
        self._version = version
        if not obj.is_builtin:
            spec_type = f"admissionregistration.v1.{POLICY}Spec"
            self.spec, self._version = Walker(version, explain=False).decode(obj.spec, spec_type, ()), USER_RULES
        self._programs: dict[FieldPath, CelProgram | CompileError | UndecidedError] = {}

    @property
    def fails_closed(self) -> bool:
        return self.spec.get("failurePolicy") != "Ignore"

    def program(self, field: str, index: int, key: str = "expression") -> CelProgram:
        if (field, index, key) not in self._programs:
            try:
                self._programs[field, index, key] = self._compile(field, index, key)
            except (CompileError, UndecidedError) as error:
                self._programs[field, index, key] = error
        if isinstance(program := self._programs[field, index, key], Exception):
            raise program.with_traceback(None)
        return program

    def _compile(self, field: str, index: int, key: str) -> CelProgram:
        variables = dict.fromkeys((*_VARIABLES, *(["params"] if "paramKind" in self.spec else [])), DYN)
        earlier = self.spec.get("variables", [])[: index if field == "variables" else None]
        definitions = {each.get("name", ""): each.get("expression", "") for each in earlier}
        text = self.spec[field][index].get(key, "")
        return CelProgram(text, variables, self._version, gives=_RESULTS[field, key], definitions=definitions)

    @cached_property
    def problems(self) -> list[Problem]:
        """Of a ValidatingAdmissionPolicy. A broken variable is not reported again wherever it is used."""
        problems: list[Problem] = []
        for field, key, _ in _EXPRESSIONS:
            for index, entry in enumerate(self.spec.get(field, ())):
                try:
                    if entry.get(key, "").strip():
                        self.program(field, index, key)
                except CompileError as error:
                    message = f"This expression does not compile, {REFUSED}. The cause: {sentence(str(error))}"
                    problems.append(Problem("invalid-policy", ("spec", field, index, key), message))
                    if field == "variables":
                        return problems
                except UndecidedError:
                    continue
        return problems


class Binding(NamedTuple):
    obj: KubeObject
    """A Kyverno policy is its own binding."""
    policy: AdmissionPolicy
    action: str
    """`Deny` or `Warn`."""
    resources: Json
    parameters: Json | None = None
    exceptions: tuple[AdmissionPolicy, ...] = ()


def policy_of(obj: KubeObject, scope: Scope) -> AdmissionPolicy:
    """Compiled once for all renders."""
    policies = (scope.outer or scope).derived(_policies)
    if obj not in policies:
        policies[obj] = AdmissionPolicy(obj, scope.version)
    return policies[obj]


def _policies(_: Scope) -> dict[KubeObject, AdmissionPolicy]:
    return {}


def bindings(scope: Scope) -> list[Binding]:
    """Those that deny or warn. One that only audits changes nothing for whoever applies an object."""
    return [binding for binding in (*_bound(scope), *_of_kyverno(scope)) if binding.action]


def _action(actions: object) -> str:
    return next((each for each in ("Deny", "Warn") if isinstance(actions, list) and each in actions), "")


def _bound(scope: Scope) -> Iterator[Binding]:
    for obj in scope.of_kind(BINDING):
        found = scope.find_one(POLICY, obj.spec.get("policyName", ""), obj)
        if found and is_sound(found, scope) and is_sound(obj, scope):
            action, resources = _action(obj.spec.get("validationActions")), obj.spec.get("matchResources", {})
            yield Binding(obj, policy_of(found, scope), action, resources, obj.spec.get("paramRef"))


def _of_kyverno(scope: Scope) -> Iterator[Binding]:
    for obj in (each for key in KYVERNO_POLICIES for each in scope.of_kind(key)):
        policy, evaluation = policy_of(obj, scope), obj.spec.get("evaluation")
        is_on = dig(evaluation, "admission", "enabled") is not False and dig(evaluation, "mode") in (None, "Kubernetes")
        if is_on and dig(policy.spec, "matchConstraints", "resourceRules"):
            exceptions = tuple(policy_of(each, scope) for each in scope.of_kind(_EXCEPTION) if _excepts(each, obj))
            yield Binding(obj, policy, _action(obj.spec.get("validationActions") or ["Deny"]), {}, None, exceptions)


def _excepts(exception: KubeObject, policy: KubeObject) -> bool:
    references = exception.spec.get("policyRefs")
    return isinstance(references, list) and any(dig(each, "name") == policy.name for each in references)
