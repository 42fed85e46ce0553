"""Environment variables that do not get the value that they seem to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.checks.base import Context, container_check
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Container, Workload


@container_check("duplicate-env-var")
def repeated(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    """A variable that is used before it is set again, as in `PATH: $(PATH):/bin`, is not lost."""
    unused: dict[str, int] = {}
    for index, variable in enumerate(container.spec.get("env", ())):
        for used in _references(variable.get("value", "")):
            unused.pop(used, None)
        name = variable.get("name", "")
        if name and name in unused:
            yield Problem(
                "duplicate-env-var",
                (*container.path, "env", index, "name"),
                f"{quoted(name)} is set twice, and only this value is used. Remove one.",
                related=(SeeAlso((*container.path, "env", unused[name], "name"), "the value that is lost"),),
            )
        unused[name] = index


@container_check("env-var-order")
def order(container: Container, _workload: Workload, _context: Context) -> Iterator[Problem]:
    if "env" not in container.spec or container.spec.get("envFrom"):
        return
    variables = container.spec["env"]
    first = {variable.get("name"): index for index, variable in reversed(list(enumerate(variables)))}
    for index, variable in enumerate(variables):
        for name in _references(variable.get("value", "")):
            if first.get(name, index) > index:
                yield Problem(
                    "env-var-order",
                    (*container.path, "env", index, "name"),
                    f"{quoted(name)} is set further down, so {quoted(f'$({name})')} stays in this value as plain text. "
                    f"Move {quoted(name)} above it.",
                    related=(SeeAlso((*container.path, "env", first[name], "name"), "where it is set"),),
                )


def _references(value: str) -> list[str]:
    """`$$` is an escaped dollar sign."""
    return [name for name in re.findall(r"\$\$|\$\(([^()$]+)\)", value) if name] if "$(" in value else []
