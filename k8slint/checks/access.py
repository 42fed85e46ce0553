"""Who may do what through the API server: roles, bindings, and the identity that a pod carries."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.checks.absence import is_all_seen, may_be_made_in
from k8slint.checks.base import Context, object_check, workload_check
from k8slint.checks.neighbours import referred_to
from k8slint.checks.pods import has_placeholder
from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, SeeAlso, set_value
from k8slint.kube.scope import Scope
from k8slint.kube.wording import listed, quoted
from k8slint.kube.workloads import Workload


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
        "This allows running commands in any pod, which exposes the pod's Secrets and tokens. "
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
        "Grant it only to controllers.",
    ),
)


@object_check("wildcard-role", *(grant.rule for grant in _GRANTS), kinds=("Role", "ClusterRole"))
def role_rules(role: KubeObject, context: Context) -> Iterator[Problem]:
    """Each rule of the role gets one finding: the gravest that is turned on."""
    for index, rule in enumerate(role.data.get("rules", ())):
        problems = _problems(rule, ("rules", index))
        if gravest := next((problem for problem in problems if problem.rule in context.options), None):
            yield gravest


def _problems(rule: Json, path: FieldPath) -> Iterator[Problem]:
    for field, noun in (("resources", "resource"), ("verbs", "verb"), ("apiGroups", "API group")):
        if "*" in rule.get(field, ()):
            message = f"`*` grants every {noun}, including those that are added later. List the ones that are needed."
            yield Problem("wildcard-role", (*path, field, rule[field].index("*")), message)
    for grant in () if rule.get("resourceNames") else _GRANTS:
        if _covers(rule, "verbs", grant.verbs) and any(
            _covers(rule, "apiGroups", (group,)) and _covers(rule, "resources", resources)
            for group, resources in grant.resources.items()
        ):
            yield Problem(grant.rule, (*path, "resources"), grant.message)


def _covers(rule: Json, field: str, wanted: tuple[str, ...]) -> bool:
    return any(value == "*" or value in wanted for value in rule.get(field, ()))


_BINDINGS = ("ClusterRoleBinding", "RoleBinding")


@object_check("cluster-admin-binding", kinds=_BINDINGS)
def admin_binding(binding: KubeObject, context: Context) -> Iterator[Problem]:
    ref = binding.data.get("roleRef", {})
    kind, name = ref.get("kind"), ref.get("name", "")
    # system:masters passes every check, with or without a binding.
    subjects = [one for one in binding.data.get("subjects", ()) if one.get("name") != "system:masters"]
    if not subjects or kind not in ("ClusterRole", "Role"):
        return
    roles = referred_to(kind, name, binding, context.scope)
    is_equal = roles and all(any(map(_grants_everything, role.data.get("rules", ()))) for role in roles)
    if is_equal or (kind, name) == ("ClusterRole", "cluster-admin"):
        who = listed(f"{one.get('kind')} {quoted(one.get('name'))}" for one in subjects)
        where = "the cluster" if binding.key == "ClusterRoleBinding" else "the namespace"
        yield Problem(
            "cluster-admin-binding",
            ("roleRef", "name"),
            f"{who} can do anything in {where}, and read all its Secrets. Bind a role with just the verbs needed.",
            related=tuple(SeeAlso(("rules",), "the role", role) for role in roles[:1]),
        )


def _grants_everything(rule: Json) -> bool:
    wild = all("*" in rule.get(field, ()) for field in ("apiGroups", "resources", "verbs"))
    return wild and not rule.get("resourceNames")


_AUTOMOUNT = "automountServiceAccountToken"


@workload_check("default-service-account", "unused-token")
def account(workload: Workload, context: Context) -> Iterator[Problem]:
    obj, spec, scope = workload.obj, workload.pod.spec, context.scope
    name = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    accounts = scope.find("ServiceAccount", name, obj)
    choice = spec.get(_AUTOMOUNT, accounts[0].data.get(_AUTOMOUNT) if accounts else None)
    if choice is False or not is_verbatim(workload.obj):
        return
    is_known = is_all_seen(obj, scope) and (accounts or name == "default")
    if name == "default" and "default-service-account" in context.options:
        yield Problem(
            "default-service-account",
            (*workload.pod.spec_path, "serviceAccountName"),
            "The pod runs as the `default` ServiceAccount, so it gets every role that is bound to it for other pods. "
            f"Give the pod its own ServiceAccount, or set `{_AUTOMOUNT}: false`.",
        )
    elif choice is None and is_known and name not in scope.derived(_bound_accounts):
        path = (*workload.pod.spec_path, _AUTOMOUNT)
        message = f"No binding in the input gives {quoted(name)} a role, so the pod probably does not need its token. "
        yield Problem("unused-token", path, f"{message}Set `{_AUTOMOUNT}: false`.", fix=set_value(path, False))


def _bound_accounts(scope: Scope) -> set[str]:
    subjects = (subject for key in _BINDINGS for obj in scope.of_kind(key) for subject in obj.data.get("subjects", ()))
    return {subject.get("name", "") for subject in subjects if subject.get("kind") == "ServiceAccount"}


@object_check("binding-misses-account", kinds=_BINDINGS)
def subjects(binding: KubeObject, context: Context) -> Iterator[Problem]:
    scope = context.scope
    for index, name, namespace in _accounts_in(binding):
        if name == "default" or has_placeholder(namespace) or scope.find("ServiceAccount", name, binding, namespace):
            continue
        namesakes = scope.derived(_accounts_by_place)
        meant = namesakes.get((name, binding.home.unit))
        if not meant and scope.is_complete(binding):
            nearby = referred_to("ServiceAccount", name, binding, scope)
            meant = namesakes.get((name, binding.home.folder)) or next(iter(nearby), None)
        if not meant or has_placeholder(meant.namespace) or may_be_made_in(namespace, scope):
            continue
        if _grant(binding, name, meant.namespace) not in scope.derived(_grants):
            yield Problem(
                "binding-misses-account",
                ("subjects", index, "namespace"),
                f"{meant} is in namespace {quoted(meant.namespace)}, not in {quoted(namespace)}, so it does not get "
                f"this role and its requests are forbidden. Name the account's own namespace.",
                related=(SeeAlso(("metadata", "name"), "the account", meant),),
            )


def _accounts_in(binding: KubeObject) -> Iterator[tuple[int, str, str]]:
    """The index, name and namespace of each subject that is a ServiceAccount in a known namespace."""
    for index, subject in enumerate(binding.data.get("subjects", ())):
        if subject.get("kind") == "ServiceAccount" and (namespace := subject.get("namespace") or binding.namespace):
            yield index, subject.get("name", ""), namespace


def _accounts_by_place(scope: Scope) -> dict[tuple[str, object], KubeObject]:
    """By name, and by file or render as well as by folder."""
    accounts = scope.own_of_kind("ServiceAccount")
    return {(obj.name, place): obj for obj in accounts for place in (obj.home.unit, obj.home.folder)}


def _grant(binding: KubeObject, name: str, namespace: str | None) -> tuple[str | None, ...]:
    role = binding.data.get("roleRef", {})
    return binding.namespace, role.get("kind"), role.get("name"), name, namespace


def _grants(scope: Scope) -> set[tuple[str | None, ...]]:
    bindings = scope.own_of_kind(*_BINDINGS)
    return {_grant(obj, name, namespace) for obj in bindings for _, name, namespace in _accounts_in(obj)}
