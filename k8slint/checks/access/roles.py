"""Rules of a role that grant more than they seem to. Each gets one finding: the gravest whose rule is on."""

from collections.abc import Iterator
from typing import NamedTuple

from k8slint.checks.base import Context, object_check
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem


class Grant(NamedTuple):
    rule: str
    verbs: tuple[str, ...]
    resources: dict[str, tuple[str, ...]]
    """By API group."""
    message: str


_GRANTS = (
    Grant(
        "role-execs-into-pods",
        ("create", "get"),
        {"": ("pods/exec", "pods/attach", "*/exec", "*/attach")},
        "This allows commands in running pods, and so the use of their Secrets and tokens. "
        "Remove it, or name the pods in `resourceNames`.",
    ),
    Grant(
        "role-reads-secrets",
        ("get", "list", "watch"),
        {"": ("secrets",)},
        "This allows reading every Secret where the role is bound. Name those that are needed in `resourceNames`.",
    ),
    Grant(
        "role-creates-pods",
        ("create",),
        {
            "": ("pods", "replicationcontrollers"),
            "apps": ("deployments", "statefulsets", "daemonsets", "replicasets"),
            "batch": ("jobs", "cronjobs"),
        },
        "This allows creating pods, which can mount any Secret and run as any service account of their namespace. "
        "Grant it to controllers alone.",
    ),
)


@object_check("wildcard-role", *(grant.rule for grant in _GRANTS), kinds=("Role", "ClusterRole"))
def role_rules(role: KubeObject, context: Context) -> Iterator[Problem]:
    for index, rule in enumerate(role.data.get("rules", ())):
        problems = _problems(rule, ("rules", index))
        if gravest := next((problem for problem in problems if problem.rule in context.options), None):
            yield gravest


def _problems(rule: Json, path: FieldPath) -> Iterator[Problem]:
    for field, noun in (("resources", "resource"), ("verbs", "verb"), ("apiGroups", "API group")):
        if "*" in rule.get(field, ()):
            message = f"`*` grants every {noun}, also those that are added later. List the ones that are needed."
            yield Problem("wildcard-role", (*path, field, rule[field].index("*")), message)
    for grant in () if rule.get("resourceNames") else _GRANTS:
        if _covers(rule, "verbs", grant.verbs) and any(
            _covers(rule, "apiGroups", (group,)) and _covers(rule, "resources", resources)
            for group, resources in grant.resources.items()
        ):
            yield Problem(grant.rule, (*path, "resources"), grant.message)


def _covers(rule: Json, field: str, wanted: tuple[str, ...]) -> bool:
    return any(value == "*" or value in wanted for value in rule.get(field, ()))
