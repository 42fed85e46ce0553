"""How a check is declared: a generator of problems, under a decorator that names its rules and its subject."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping

from k8slint.hints import TYPE_CHECKING, Any, Literal, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import Json
from k8slint.kube.problems import Problem
from k8slint.kube.scope import Scope
from k8slint.kube.workloads import Container, Workload

if TYPE_CHECKING:
    from k8slint.kube.scheduling.fit import EmptyNodes

WORKLOADS = "workloads"
"""In place of a kind: every object that holds a pod template."""
CUSTOM = "custom"
"""In place of a kind: every custom resource."""
ENVIRONMENTS = "environments"
"""In place of a kind that a check needs: the repository has environments."""


class Unchecked(NamedTuple):
    """Yielded for an object, or a part of one, that cannot be judged offline."""

    category: Literal["no-schema", "indirect-pods", "cel", "cel-extra", "policy"]
    reason: str


class Installer(NamedTuple):
    """What puts an object into the cluster."""

    deployer: KubeObject | None = None
    """The Application, HelmRelease or Flux Kustomization that deploys it."""
    chart_versions: Collection[str] = ()
    """The `version` and `appVersion` of the charts that it was rendered with."""
    is_helm_release: bool = False
    """It comes straight from a chart, and not through Kustomize."""


class Context(NamedTuple):
    scope: Scope
    options: Mapping[str, Mapping[str, Any]]
    """The options of each rule that is on."""
    selected: Collection[str] = ()
    """The rules of `--select`, if it was given."""
    nodes: EmptyNodes | None = None
    """None if no node is known."""
    json_schema: Callable[[str, str], Json | None] = lambda api_version, kind: None
    """The plain JSON Schema that `--schemas` has for an apiVersion and a kind."""
    catalog_schema: Callable[[str, str], tuple[Json | None, bool]] = lambda api_version, kind: (None, False)
    """That of a schema catalog, and if there is none, whether `k8slint fetch` may bring one."""
    installer: Installer = Installer()
    old: KubeObject | None = None
    """What the cluster holds, if the object is judged as an update of it."""

    @property
    def version(self) -> int:
        return self.scope.version

    def is_selected(self, rule: str) -> bool:
        """False only if `--select` leaves the rule out. Then its one finding cannot stand in for narrower ones."""
        return not self.selected or rule in self.selected


ObjectCheck = Callable[[KubeObject, Context], Iterable[Problem | Unchecked]]
WorkloadCheck = Callable[[Workload, Context], Iterable[Problem]]
ContainerCheck = Callable[[Container, Workload, Context], Iterable[Problem]]
Condition = Callable[[Scope], object]


class Check(NamedTuple):
    """Runs if any of its rules is on. Problems of the others are dropped."""

    rules: tuple[str, ...]
    kinds: Collection[str] | None
    """Values of `KubeObject.key`, or None for every object."""
    run: ObjectCheck
    needs: Collection[str] = ()
    """Kinds, of which the scope must hold one. Else the check could find nothing, so no object is shown to it."""
    when: Condition | None = None
    """As `needs`, for what the kinds alone do not tell."""
    is_own: bool = False
    """A team's own rule, whose logic may change while k8slint stays the same."""


def holds_any(scope: Scope, kinds: Collection[str]) -> bool:
    return any(map(scope.of_kind, kinds)) or (ENVIRONMENTS in kinds and bool(scope.ownership or scope.is_undeployed))


def object_check(
    *rules: str, kinds: Collection[str] | None = None, needs: Collection[str] = (), when: Condition | None = None
) -> Callable[[ObjectCheck], Check]:
    return lambda function: Check(rules, kinds, function, needs, when)


def workload_check(
    *rules: str, with_operators: bool = False, needs: Collection[str] = (), when: Condition | None = None
) -> Callable[[WorkloadCheck], Check]:
    """`with_operators` adds the templates that operators build, of which only resources and placement are known."""

    def declare(function: WorkloadCheck) -> Check:
        def run(obj: KubeObject, context: Context) -> list[Problem]:
            scope, problems = context.scope, []
            for workload in scope.workloads(obj) if with_operators else scope.written_workloads(obj):
                if workload.pod.pod_set:
                    from k8slint.kube.operator_pods import problems_as_written

                    problems += problems_as_written(function(workload, context), workload)
                else:
                    problems += function(workload, context)
            return problems

        return Check(rules, (WORKLOADS, CUSTOM) if with_operators else (WORKLOADS,), run, needs, when)

    return declare


def container_check(*rules: str, with_operators: bool = False) -> Callable[[ContainerCheck], Check]:
    """For every container: init containers and sidecars too."""

    def declare(function: ContainerCheck) -> Check:
        def each_container(workload: Workload, context: Context) -> list[Problem]:
            problems: list[Problem] = []
            for container in workload.containers:
                problems += function(container, workload, context)
            return problems

        return workload_check(*rules, with_operators=with_operators)(each_container)

    return declare
