"""Makes the plan of each environment: counts the pods, places them in each scenario, and sums up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from k8slint.capacity.census import Member, copies, take_census
from k8slint.capacity.losses import failure_domains
from k8slint.capacity.node_plans import node_plans
from k8slint.capacity.notes import counting_notes, is_uncounted, note_unread_amounts, refusal_notes, refused_objects
from k8slint.capacity.pricing import nodes_cost, size_candidate
from k8slint.capacity.records import ClusterPlan, PlanResult, Uncounted, WhatIf
from k8slint.capacity.scenarios import Simulation
from k8slint.capacity.totals import namespace_plans, plan_totals, quota_uses, workload_plans
from k8slint.config.settings import Settings
from k8slint.engine.inventory import Environment, Inventory
from k8slint.engine.masking import masked
from k8slint.engine.measuring import note_broken_documents
from k8slint.engine.nodes import known_nodes
from k8slint.errors import K8slintError
from k8slint.kube.gitops import DEPLOYERS
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import makes_pods
from k8slint.kube.scheduling.node_index import NodeIndex
from k8slint.kube.scheduling.pools import Pool
from k8slint.kube.wording import quoted
from k8slint.results import NotChecked


def make_plan(
    inventory: Inventory, settings: Settings, required: Sequence[WhatIf] = (), candidates: Sequence[Pool] = ()
) -> PlanResult:
    """`required` must fit beside `at-rest`, and `candidates` are sized for all of them."""
    required = list(dict.fromkeys((WhatIf(), *required)))
    refused = refused_objects(inventory, settings)
    note_broken_documents(inventory)
    plans = tuple(
        _plan(inventory, environments, settings.for_environment(name), required, candidates, refused)
        for name, environments in _clusters(inventory).items()
    )
    return masked(PlanResult(plans=plans, **inventory.accounts()), inventory)


def _clusters(inventory: Inventory) -> dict[str | None, list[Environment]]:
    """Those with something to plan. The repository may have others, which the given paths do not reach."""
    clusters: dict[str | None, list[Environment]] = defaultdict(list)
    for environment in inventory.environments:
        clusters[environment.name].append(environment)
    in_use = {name: parts for name, parts in clusters.items() if any(map(_has_something_to_plan, parts))}
    return in_use or clusters


def _has_something_to_plan(environment: Environment) -> bool:
    return bool(environment.entries) if environment.name else any(environment.scope.all_workloads())


def _plan(
    inventory: Inventory,
    environments: Sequence[Environment],
    settings: Settings,
    required: Sequence[WhatIf],
    candidates: Sequence[Pool],
    refused: Mapping[KubeObject, str],
) -> ClusterPlan:
    """`environments` is one with a name, or all that have none."""
    name = environments[0].name
    index = NodeIndex(known_nodes(inventory, settings, name))
    _refuse_impossible(required, index, candidates, settings.kube_version, name)
    everyone = take_census(inventory, environments, index)
    groups = copies(everyone)
    members = [group[0] for group in groups]
    uses = quota_uses(everyone)
    simulation = Simulation(index, members, uses)
    unseen = list(filter(is_uncounted, members))
    inventory.not_checked += (_not_checked(member) for member in unseen if _has_no_gap_yet(member))
    note_unread_amounts(inventory, members)
    return ClusterPlan(
        environment=name,
        nodes=tuple(node_plans(simulation.placed("at-rest").cluster)) if index.nodes else (),
        namespaces=tuple(namespace_plans(members, uses, inventory.entry_of)),
        scenarios=simulation.scenarios(required),
        required=tuple(what_if.name for what_if in required),
        workloads=tuple(workload_plans(members)),
        totals=plan_totals(members),
        uncounted=tuple(map(_uncounted, unseen)),
        cost=nodes_cost(index.nodes),
        candidates=tuple(size_candidate(pool, settings.kube_version, members, required) for pool in candidates),
        notes=(*refusal_notes(refused, members), *counting_notes(environments, settings, index, groups)),
    )


def _refuse_impossible(
    required: Sequence[WhatIf], index: NodeIndex, candidates: Sequence[Pool], version: int, environment: str | None
) -> None:
    for pool in candidates:
        if min(pool.allocatable(version)[resource] for resource in ("cpu", "memory")) <= 0:
            raise K8slintError(f"{pool.provider} reserves all of a machine of the candidate {quoted(pool.name)}.")
    for what_if in required:
        flag = f"--require {what_if.name}" + (f", in {environment}," if environment else "")
        if what_if.loss and not index.nodes and not candidates:
            raise K8slintError(f"{flag} needs nodes. Give --nodes or --node.")
        if what_if.loss != "zone-lost":
            continue
        if index.nodes and not failure_domains(index, what_if.loss):
            raise K8slintError(f"{flag} needs zones. Add zones=N to --node, or give nodes that have a zone label.")
        if zoneless := next((pool for pool in candidates if not pool.zones), None):
            raise K8slintError(f"{flag} needs zones. Add zones=N to the candidate {quoted(zoneless.name)}.")


def _has_no_gap_yet(member: Member) -> bool:
    """An environment itself says why a deployer was not rendered."""
    return makes_pods(member.obj) and not (member.scope.ownership and member.obj.key in DEPLOYERS)


def _not_checked(member: Member) -> NotChecked:
    reason = f"{member.obj}: a controller makes its pods, so they are not in the plan"
    return NotChecked(member.entry.origin.name, reason, "indirect-pods")


def _uncounted(member: Member) -> Uncounted:
    obj, found = member.obj, member.entry.locate(())
    return Uncounted(obj.kind, obj.name, obj.namespace, found.file, found.line, is_deployer=obj.key in DEPLOYERS)
