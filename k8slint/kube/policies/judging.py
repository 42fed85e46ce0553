"""What the bound policies say to an object, and to the pods that it makes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.hints import NamedTuple
from k8slint.kube.cel import CompileError, EvaluationError, UndecidedError, sentence
from k8slint.kube.cel.culprits import culprit
from k8slint.kube.cel.programs import Activation, CelProgram, message_of
from k8slint.kube.cel.reads import expand
from k8slint.kube.cel.runtime import cel_value, require_library
from k8slint.kube.labels import selects
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.policies.definitions import AdmissionPolicy, Binding, bindings
from k8slint.kube.policies.matching import Match, all_of, any_of, matches, negated
from k8slint.kube.policies.mutators import mutator_of
from k8slint.kube.policies.requests import NO_NAMESPACE, AdmissionRequest, requests_of
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.schemas.kinds import find_kind
from k8slint.kube.scope import Scope, may_share
from k8slint.kube.wording import quoted

_PLACEHOLDER = r"\$\{[A-Za-z_][^{}]{0,200}\}"
_LEFT_OUT_BY_KYVERNO = ("kube-node-lease", "kube-public", "kube-system", "kyverno")


class NoVerdict(NamedTuple):
    policy: KubeObject
    cause: UndecidedError


class _Failure(NamedTuple):
    field: str
    position: int
    activation: Activation
    error: EvaluationError | None = None


def judge(obj: KubeObject, scope: Scope, *, by_helm: bool, old: KubeObject | None) -> Iterator[Problem | NoVerdict]:
    """An expression gives one finding, though it may fail for several bindings, and for a workload and its pods."""
    if obj.is_builtin and "AdmissionPolicy" in obj.kind:  # The server lets nothing stand in the way of mending one.
        return
    seen = set()
    for request in requests_of(obj, scope, by_helm=by_helm, old=old):
        for binding in scope.derived(bindings):
            match = _applies(binding, request)
            for outcome in _outcomes(binding, request, match) if match is not False else ():
                if not isinstance(outcome, _Failure):
                    yield NoVerdict(binding.policy.obj, outcome)
                elif (key := (binding.policy.obj.name, binding.action, outcome.field, outcome.position)) not in seen:
                    seen.add(key)
                    yield _problem(outcome, binding, request)


def _applies(binding: Binding, request: AdmissionRequest) -> Match:
    match = matches(binding.policy.spec["matchConstraints"], request)
    if match is False or binding.obj not in (copies := _nearest_copies(binding, request)):
        return False
    conditions = [match, matches(binding.resources, request)]
    if any(copy.spec != binding.obj.spec for copy in copies):
        conditions.append(f"one {binding.obj}, and the input has several that differ")
    if not binding.obj.is_builtin and request.namespace in _LEFT_OUT_BY_KYVERNO:
        conditions.append("Kyverno's settings, which leave this namespace out by default")
    if binding.obj.kind.startswith("Namespaced"):
        is_known = request.is_namespaced is False or (request.namespace and binding.obj.namespace)
        conditions.append(
            request.is_namespaced is not False and request.namespace == binding.obj.namespace
            if is_known
            else NO_NAMESPACE
        )
    return all_of(conditions)


def _nearest_copies(binding: Binding, request: AdmissionRequest) -> list[KubeObject]:
    """A repository may hold a binding once for each of its clusters."""
    return request.scope.find(binding.obj.key, binding.obj.name, request.obj, binding.obj.namespace)


def _outcomes(binding: Binding, request: AdmissionRequest, match: Match) -> Iterator[_Failure | UndecidedError]:
    """Nothing for what passes, even if it is not certain that the policy applies."""
    policy = binding.policy
    try:
        require_library()
    except UndecidedError as cause:
        yield cause
        return
    if policy.obj.is_builtin and policy.problems:
        return
    for parameters in _parameters(binding, request):
        forms = [_with_parameters(form, parameters, request.scope) for form in request.forms]
        excepted = any_of(_conditions_hold(each, forms[0], request)[0] for each in binding.exceptions)
        conditions, error = _conditions_hold(policy, forms[0], request)
        applies = all_of((match, negated(excepted), conditions, parameters if isinstance(parameters, str) else True))
        if applies is False or (error and not policy.fails_closed):
            continue
        indexes = range(len(policy.spec.get("validations", ())))
        for outcome in [error] if error else filter(None, (_validate(policy, n, forms, request) for n in indexes)):
            is_certain = applies is True or not isinstance(outcome, _Failure)
            yield outcome if is_certain else UndecidedError(f"fails if it applies, and to tell that needs {applies}")


def _parameters(binding: Binding, request: AdmissionRequest) -> list[KubeObject | str | None]:
    """Text stands for parameters that are not known, and says what is needed."""
    kind, reference = binding.policy.spec.get("paramKind"), binding.parameters
    if not kind or not reference:
        return [None]
    scope, api_version = request.scope, kind["apiVersion"]
    is_builtin = find_kind(api_version, kind["kind"], scope.version)
    key = kind["kind"] if is_builtin else f"{kind['kind']}.{api_version.rpartition('/')[0]}"
    namespace = reference.get("namespace") or request.namespace
    if name := reference.get("name"):
        found = scope.find(key, name, binding.obj, namespace)
        if any(each.data != found[0].data for each in found):
            return [f"one {kind['kind']}/{name}, and the input has several that differ"]
    else:
        candidates = (each for each in scope.of_kind(key) if may_share(each.namespace, namespace))
        found = [each for each in candidates if selects(reference["selector"], each.metadata.get("labels", {}))]
    if not namespace and any(AdmissionRequest(each, scope).namespace for each in found):
        return [NO_NAMESPACE]
    if any(each.unreadable for each in found):
        return ["its parameters, which are encrypted or not valid"]
    return [*(found[:1] if name else found)] or [f"its parameters, a {kind['kind']} that is not in the input"]


def _with_parameters(form: Activation, parameters: KubeObject | str | None, scope: Scope) -> Activation:
    if isinstance(parameters, str):
        return Activation(form.values, {**form.unknown, ("params",): parameters})
    if parameters is None:
        return form
    stored = scope.derived(_stored_parameters)
    if parameters not in stored:
        stored[parameters] = cel_value(AdmissionRequest(parameters, scope).stored)
    return Activation({**form.values, "params": stored[parameters]}, form.unknown)


def _stored_parameters(_: Scope) -> dict[KubeObject, object]:
    return {}


def _conditions_hold(
    policy: AdmissionPolicy, activation: Activation, request: AdmissionRequest
) -> tuple[Match, _Failure | None]:
    """A condition that is false outweighs one that fails."""
    results: list[Match] = []
    failure = None
    for index in range(len(policy.spec.get("matchConditions", ()))):
        try:
            results.append(_evaluate(policy.program("matchConditions", index), activation, request))
        except EvaluationError as error:
            failure = failure or _Failure("matchConditions", index, activation, error)
        except (CompileError, UndecidedError) as cause:
            text = str(cause)
            results.append(
                text.removeprefix("needs ")
                if text.startswith("needs ")
                else "a match condition that k8slint cannot evaluate"
            )
    return all_of(results), failure


def _validate(
    policy: AdmissionPolicy, index: int, forms: list[Activation], request: AdmissionRequest
) -> _Failure | UndecidedError | None:
    failures = []
    for activation in forms:
        try:
            if not _evaluate(policy.program("validations", index), activation, request):
                failures.append(_Failure("validations", index, activation))
        except EvaluationError as error:
            failures += [_Failure("validations", index, activation, error)] if policy.fails_closed else []
        except CompileError as error:
            return UndecidedError(f"uses what k8slint does not have: {error}")
        except UndecidedError as cause:
            return cause
    if failures and len(failures) < len(forms):
        return UndecidedError("depends on a ServiceAccount that is not in the input, or on the order of LimitRanges")
    return failures[0] if failures else None


def _evaluate(program: CelProgram, activation: Activation, request: AdmissionRequest) -> bool:
    program.require_readable(request.unreadable)
    try:
        if program.evaluate(activation) is True:
            return True
    except EvaluationError:
        _require_filled_in(program, activation)
        raise
    _require_filled_in(program, activation)
    return False


def _require_filled_in(program: CelProgram, activation: Activation) -> None:
    for pattern in program.patterns:
        for path, value in expand(pattern, activation.values):
            # In a command, `${NAME}` is the shell's.
            if isinstance(value, str) and re.search(_PLACEHOLDER, value) and not {"args", "command"} & {*path}:
                raise UndecidedError("needs the value of a `${NAME}` placeholder: give it under `variables`")


def _problem(failure: _Failure, binding: Binding, request: AdmissionRequest) -> Problem:
    policy = binding.policy
    program = policy.program(failure.field, failure.position)
    path = _in_manifest(culprit(program, failure.activation, "object"), request)
    related = [SeeAlso(("spec", failure.field, failure.position, "expression"), "the expression", policy.obj)]
    if binding.obj is not policy.obj:
        related.append(SeeAlso(("spec", "validationActions"), "its binding", binding.obj))
    subject = f"the pods of this {request.obj.kind}" if request.workload else f"this {request.kind}"
    start, reason = f"The policy {quoted(policy.obj.name)}", _reason(failure, policy, request)
    if binding.action == "Warn":
        return Problem("policy-warning", path, f"{start} warns of {subject}: {reason}", tuple(related))
    if mutator := mutator_of(request, program.patterns):
        related.append(SeeAlso(("metadata", "name"), "may change it", mutator))
        doubt = f"{mutator} changes it first"
    elif _may_lack_defaults(program, failure.activation, request):
        doubt = "its definition, which is not in the input, has a default that mends it"
    else:
        return Problem("policy-violation", path, f"{start} refuses {subject}: {reason}", tuple(related))
    return Problem("policy-warning", path, f"{start} refuses {subject}, unless {doubt}: {reason}", tuple(related))


def _reason(failure: _Failure, policy: AdmissionPolicy, request: AdmissionRequest) -> str:
    entry = policy.spec[failure.field][failure.position]
    shown = quoted(" ".join(entry["expression"].split()))
    message = entry.get("message", "").strip()
    if failure.error:
        return f"{shown} cannot be evaluated, since {failure.error}. {message and sentence(message)}".rstrip()
    if entry.get("messageExpression") and request.obj.key != "Secret":  # It could print the secret.
        unknown = {
            path: what for path, what in failure.activation.unknown.items() if path != ("object", "metadata", "name")
        }
        activation = Activation(failure.activation.values, unknown)
        message = (
            message_of(lambda: policy.program("validations", failure.position, "messageExpression"), activation)
            or message
        )
    return sentence(" ".join(message.split()) or f"{shown} is not true")


def _may_lack_defaults(program: CelProgram, activation: Activation, request: AdmissionRequest) -> bool:
    if request.workload or request.obj.is_builtin or request.definitions:
        return False
    roots = ("object", "oldObject") if request.old else ("object",)
    fields = (each for each in program.patterns if each[0] in roots and each[1:2] != ("metadata",))
    return any(next(expand(field, activation.values), None) is None for field in fields)


def _in_manifest(path: FieldPath, request: AdmissionRequest) -> FieldPath:
    data, path = request.obj.data, (*request.path, *path)
    if request.obj.key == "Secret" and path[:1] == ("data",) and dig(data, *path) is None and "stringData" in data:
        return ("stringData", *path[1:])
    return path
