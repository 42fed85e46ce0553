"""Bindings that grant everything."""

from collections.abc import Iterator

from k8slint.checks.base import Context, object_check
from k8slint.checks.neighbours import referred_to
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import Json
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.wording import listed, quoted

BINDINGS = ("ClusterRoleBinding", "RoleBinding")


@object_check("cluster-admin-binding", kinds=BINDINGS)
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
