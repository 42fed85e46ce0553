"""Custom resources against their schemas, and the definitions themselves."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.base import CUSTOM, Context, Unchecked, object_check
from k8slint.hints import TYPE_CHECKING
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.wording import REFUSED, counted, quoted

if TYPE_CHECKING:
    from k8slint.kube.custom.definitions import UndecidedRule


@object_check("invalid-crd", kinds=("CustomResourceDefinition",))
def definition(obj: KubeObject, context: Context) -> Iterator[Problem | Unchecked]:
    if obj.is_served:
        from k8slint.kube.custom.crd_rules import crd_problems

        found = list(crd_problems(obj, context.version))
        yield from (each for each in found if isinstance(each, Problem))
        yield from _unchecked([each for each in found if not isinstance(each, Problem)])


@object_check("invalid-custom-resource", kinds=(CUSTOM,))
def custom_resource(obj: KubeObject, context: Context) -> Iterator[Problem | Unchecked]:
    from k8slint.kube.apis.history import is_builtin_api
    from k8slint.kube.custom.definitions import UnusableSchemaError, definitions_of
    from k8slint.kube.gitops import DEPLOYERS
    from k8slint.kube.operators import makes_pods

    if obj.key in DEPLOYERS:
        if not context.scope.ownership:
            cure = "To render it, name its file or chart under `environments` in the config"
            yield Unchecked("indirect-pods", f"it belongs to no environment, so what it deploys is not seen. {cure}")
    elif makes_pods(obj) and not context.scope.workloads(obj):
        yield Unchecked("indirect-pods", "its pods are made by a controller, from a source that is not in the input")
    try:
        if definitions_of(obj, context.scope):
            from k8slint.kube.custom.resources import judge_resource

            verdict = judge_resource(obj, context.scope, context.old)
            yield from verdict.problems
            yield from _unchecked(verdict.undecided)
        elif (schema := context.json_schema(obj.api_version, obj.kind)) is not None:
            from k8slint.kube.custom.resources import json_schema_problems

            yield from json_schema_problems(obj, schema, context.scope)
        elif not is_builtin_api(obj.api_version):
            yield from _judge_by_catalog(obj, context)
    except UnusableSchemaError as error:
        yield Unchecked("no-schema", str(error))


def _judge_by_catalog(obj: KubeObject, context: Context) -> Iterator[Problem | Unchecked]:
    schema, awaits_fetch = context.catalog_schema(obj.api_version, obj.kind)
    if schema is None:
        cure = ". `k8slint fetch` looks for its schema" if awaits_fetch else ""
        yield Unchecked("no-schema", f"no definition of {obj.key} is in the input or under --schemas{cure}")
        return
    from k8slint.kube.custom.resources import json_schema_problems

    for problem in json_schema_problems(obj, schema, context.scope):
        message = problem.message.replace(REFUSED, "so the API server will probably refuse this")
        message = f"{message.removesuffix(' Remove it.')} The schema is a catalog's, and your operator's may differ."
        yield problem._replace(message=message, fix=problem.fix and problem.fix._replace(safe=False), is_certain=False)


def _unchecked(rules: list[UndecidedRule]) -> Iterator[Unchecked]:
    from k8slint.kube.cel import MissingExtraError

    if rules and isinstance(rules[0].cause, MissingExtraError):
        yield Unchecked(
            "cel-extra", f"evaluating {counted(len({rule.text for rule in rules}), 'CEL rule')} {rules[0].cause}"
        )
        return
    for text, cause in rules:
        yield Unchecked("cel", f"the rule {quoted(' '.join(text.split()))} {cause}" if text else f"its rules {cause}")
