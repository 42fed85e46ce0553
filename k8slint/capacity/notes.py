"""Says how the input was counted, wherever a reader could expect otherwise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from k8slint.capacity.census import Member
from k8slint.config.settings import Settings
from k8slint.engine.inventory import Environment, Inventory
from k8slint.engine.linting import run_lint
from k8slint.kube.gitops import DEPLOYERS
from k8slint.kube.objects import KubeObject
from k8slint.kube.operator_kinds import OPERATOR_KINDS
from k8slint.kube.operators import makes_pods
from k8slint.kube.paths import FieldPath, format_path
from k8slint.kube.pod_templates import ROLLOUT, has_resources_block
from k8slint.kube.scaling import HPA, KEDA, VPA, scale_target
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.nodes import nodes_of
from k8slint.kube.scope import may_share
from k8slint.kube.wording import counted, listed, location

_COUNTED_FIELDS = frozenset({"resources", "replicas", "parallelism", "overhead", "allocatable", "hard", "maxReplicas"})


def note_unread_amounts(inventory: Inventory, members: Sequence[Member]) -> None:
    """A plan that takes `memory: 1GB` or `${REPLICAS}` for nothing is not to be trusted, so the run is in trouble."""
    for member in members:
        obj = member.obj
        if member.demands or obj.key in ("Node", "ResourceQuota", "HorizontalPodAutoscaler"):
            pod_sets = filter(None, (workload.pod.pod_set for workload in member.scope.workloads(obj)))
            lost = (*filter(_is_counted, obj.unreadable), *(path for each in pod_sets for path in each.unreadable))
            for path in lost:
                place = member.entry.locate(path)
                where = location(place.file, place.line)
                inventory.troubles.append(
                    f"cannot read {where}: {format_path(path)} of {obj} is not valid, so the plan goes without it. "
                    "`k8slint check` says more."
                )


def _is_counted(path: FieldPath) -> bool:
    return not _COUNTED_FIELDS.isdisjoint(path)


def refused_objects(inventory: Inventory, settings: Settings) -> dict[KubeObject, str]:
    """Each with a rule that says so. A quota's refusals have a place of their own in the plan."""
    rules = settings.catalogue.rules
    refusing = (each for each in rules.values() if each.stage in ("apply", "admission") and each.severity == "error")
    selected = tuple(rule.id for rule in refusing if rule.id != "quota-exceeded")
    not_checked = list(inventory.not_checked)
    lint = run_lint(inventory, settings._replace(select=selected, nodes=(), baseline=None))
    inventory.not_checked = not_checked  # What the rules could not judge has no bearing on a plan.
    return {
        entry.obj: problem.rule for problem, entry, *_ in lint.with_repeats if entry.obj and problem.rule in selected
    }


def refusal_notes(refused: Mapping[KubeObject, str], members: Sequence[Member]) -> Iterator[str]:
    if named := [f"{each.obj} ({refused[each.obj]})" for each in members if each.demands and each.obj in refused]:
        yield (
            f"The cluster refuses {counted(len(named), 'workload')} as written: {listed(named, most=5)}. "
            "Such pods are counted, since they will need room once mended. `k8slint check` says what to change."
        )


def counting_notes(
    environments: Sequence[Environment], settings: Settings, index: NodeIndex, groups: Sequence[Sequence[Member]]
) -> Iterator[str]:
    yield from _copy_notes([group for group in groups if len(group) > 1 and group[0].demands])
    renders = [each for each in environments if each.render and any(each.scope.all_workloads())]
    if len(renders) > 1:
        yield f"{len(renders)} renders are planned as one cluster. If they go to several, give the paths of one."
    pods = {pod: count for group in groups for pod, count in group[0].demands.get("at-rest", {}).items()}
    yield from _autoscaler_notes([member for group in groups for member in group])
    if jobs := sum(pod.workload.is_job for pod, count in pods.items() if count):
        yield f"{counted(jobs, 'Job or CronJob is', 'Jobs and CronJobs are')} counted as running, one run of each."
    if not index.nodes and any(pod.is_daemon for pod in pods):
        yield "With no nodes known, a DaemonSet counts as one pod."
    if idle := [pod for pod, count in pods.items() if pod.is_daemon and not count]:
        yield f"No node matches the selector and tolerations of {listed(idle, 'or', most=5)}, so no pod is made."
    if settings.nodes and {node.name for node in nodes_of(group[0].obj for group in groups)} - {
        node.name for node in index.nodes
    }:
        yield "The Node objects in the input are not used, since flags or the config give the nodes."


def _autoscaler_notes(members: Sequence[Member]) -> Iterator[str]:
    namespaces = defaultdict(set)
    for member in members:
        if member.demands:
            namespaces[member.obj.kind, member.obj.name].add(member.obj.namespace)
    dangling = dict.fromkeys(
        f"{obj} ({'/'.join(scale_target(obj))})"
        for obj in (member.obj for member in members)
        if obj.key in (HPA, KEDA, VPA) and not any(may_share(obj.namespace, n) for n in namespaces[scale_target(obj)])
    )
    if dangling:
        yield (
            f"The target of {counted(len(dangling), 'autoscaler')} is missing from the input, so no pods are counted "
            f"for {listed(dangling, most=5)}."
        )
    raised = dict.fromkeys(
        str(member.obj)
        for member in members
        if any(pod.workload not in member.scope.workloads(member.obj) for pod in member.demands.get("peak", ()))
    )
    if raised:
        yield (
            f"A VerticalPodAutoscaler raises the requests of {listed(raised, most=5)}: to its `minAllowed` as "
            "applied, and to its `maxAllowed` with autoscalers at their maximum."
        )


def is_uncounted(member: Member) -> bool:
    """Whether it is a custom resource that may have pods which are not in the plan."""
    obj, scope = member.obj, member.scope
    if obj.is_builtin or member.demands:
        return False
    if scope.ownership and obj.key in DEPLOYERS:
        return obj not in scope.ownership.rendered
    if obj.key in OPERATOR_KINDS or obj.key in scope.custom_workloads:
        return False  # It is modelled and has none, like a Kafka whose node pools hold all of its pods.
    return makes_pods(obj) or obj.key == ROLLOUT or has_resources_block(obj.spec)


def _copy_notes(groups: Sequence[Sequence[Member]]) -> Iterator[str]:
    if groups:
        described = (f"{group[0].obj} from {group[0].entry.origin.name} (of {len(group)})" for group in groups)
        yield (
            f"{counted(len(groups), 'workload stands', 'workloads stand')} in the input more than once, with the same "
            f"namespace and name. Only the largest copy counts: {listed(described, most=5)}. "
            "To plan one environment, give only its paths."
        )
