"""Rules in CEL, the expression language of Kubernetes' own admission policies."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.hints import Any
from k8slint.kube.cel import CompileError, EvaluationError, UndecidedError
from k8slint.kube.cel.checking import DYN
from k8slint.kube.cel.programs import Activation, CelProgram
from k8slint.kube.cel.runtime import cel_value
from k8slint.kube.cel.signatures import USER_RULES
from k8slint.kube.paths import dig
from k8slint.user_rules import SUBJECTS, Subject, Test, Violation

# These are k8slint's own figures. Any other value may be a secret, and is never quoted.
_COMPUTED = r"\b(?:pod\.(?:qos_class|replicas)|(?:pod|container)\.(?:requests|limits)\.(?:cpu|memory))\b"


def cel_test(expression: str, subject: Subject) -> Test:
    """Raises ValueError with the cause."""
    try:
        program = CelProgram(expression, dict.fromkeys(SUBJECTS[: SUBJECTS.index(subject) + 1], DYN), USER_RULES)
    except CompileError as error:
        raise ValueError(f"the expression does not compile: {error}") from None
    except UndecidedError as error:
        raise ValueError(f"the expression {error}") from None
    shown = " ".join(expression.split())

    def test(variables: dict[str, Any]) -> Iterator[Violation]:
        try:
            if program.evaluate(Activation(cel_value(variables))) is not True:
                yield Violation((), f"`{shown}` is not true{_actual(expression, variables)}.")
        except EvaluationError as error:  # Kubernetes fails a policy that cannot be evaluated, and so do we.
            yield Violation((), f"`{shown}` cannot be evaluated: {error}.")

    return test


def _actual(expression: str, variables: dict[str, Any]) -> str:
    values = {name: dig(variables, *name.split(".")) for name in re.findall(_COMPUTED, expression)}
    facts = ", ".join(f"`{name}` is {value}" for name, value in values.items() if value is not None)
    return facts and f": {facts}"
