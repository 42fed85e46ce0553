"""Loses a node or a zone: its pods look for room on the other nodes, whose own pods stay where they are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from k8slint.capacity.census import Demand, identify
from k8slint.capacity.placement import Placer
from k8slint.capacity.records import BrokenBudget, Loss, Outage
from k8slint.kube.objects import KubeObject
from k8slint.kube.scaling import scaled
from k8slint.kube.scheduling.node_index import NodeIndex, NodeSet, members
from k8slint.kube.scheduling.nodes import ZONE
from k8slint.kube.scheduling.pods import Pod, PodIndex, PodSelector, requirements
from k8slint.kube.workloads import Workload


def failure_domains(index: NodeIndex, loss: Loss) -> Mapping[str, NodeSet]:
    """What can be lost at once, by name."""
    if loss == "zone-lost":
        return index.domains(ZONE)
    return {node.name: 1 << number for number, node in enumerate(index.nodes)}


class Losses:
    """The loss of each node, or of each zone, in turn. Afterwards the placer is as it was."""

    def __init__(self, placer: Placer, loss: Loss, rank: Mapping[Pod, int]) -> None:
        self.domains = failure_domains(placer.cluster.index, loss)
        self._placer = placer
        self._loss = loss
        self._rank = rank
        self._residents = {name: self._pods_on(nodes) for name, nodes in self.domains.items()}
        self.stranded: dict[str, Demand] = {}
        """By domain, its pods that find no other node."""
        for name in self.domains:
            with self.losing(name) as stranded:
                self.stranded[name] = stranded

    @property
    def worst(self) -> str:
        """The domain whose loss leaves most pods Pending; among equals, the one with most pods."""
        return max(self.domains, key=lambda name: (sum(self.stranded[name].values()), self._residents[name].total()))

    @contextmanager
    def losing(self, domain: str) -> Iterator[Demand]:
        """Yields the pods that find no other node."""
        placer, cluster, nodes = self._placer, self._placer.cluster, self.domains[domain]
        journal: list[tuple[Pod, int, int]] = []
        placer.journal = journal
        for node in members(nodes):
            for pod, count in list(cluster.residents[node].items()):
                placer.add(pod, node, -count)
        cluster.present ^= nodes
        # A lost node is soon deleted. In an outage of a zone, nothing can confirm that its machines are gone.
        cluster.unreachable = nodes if self._loss == "zone-lost" else 0
        residents = self._residents[domain]
        moving = sorted((pod for pod in residents if not pod.is_daemon), key=self._rank.__getitem__)
        yield placer.place_all({pod: residents[pod] for pod in moving})
        cluster.present ^= nodes
        cluster.unreachable = 0
        placer.journal = None
        for pod, host, count in reversed(journal):
            placer.add(pod, host, -count)

    def outages(self) -> list[Outage]:
        """Those that do not recover come first, and then those that have replicas in vain."""
        running = Counter[Workload]()
        for residents in self._placer.cluster.residents:
            for pod, count in residents.items():
                running[pod.workload] += count
        found = []
        for name, residents in self._residents.items():
            lost, stranded = _by_workload(residents), _by_workload(self.stranded[name])
            for workload, count in lost.items():
                if count == running[workload] and workload.replicas is not None and not workload.is_job:
                    recovers = stranded[workload] < count and workload.obj.key != "Pod"
                    found.append(Outage(**identify(workload), count=count, where=name, recovers=recovers))
        return sorted(found, key=lambda each: (each.recovers, -each.count, each.namespace or "", each.name))

    def broken_budgets(self, budgets: Iterable[KubeObject], demand: Demand, pods: PodIndex) -> Iterator[BrokenBudget]:
        spread: dict[Pod, Counter[str]] = defaultdict(Counter)
        for name, residents in self._residents.items():
            for pod, count in residents.items():
                spread[pod][name] = count
        for budget in budgets:
            selector = PodSelector(requirements(budget.spec.get("selector")), (budget.namespace or "default",))
            covered = sorted((pod for pod in pods.matching(selector) if pod in demand), key=self._rank.__getitem__)
            by_domain = sum((spread[pod] for pod in covered), Counter[str]())
            needs = _pods_needed(budget, sum(demand[pod] for pod in covered if not pod.is_surge))
            running = sum(demand[pod] - self._placer.pending.get(pod, 0) for pod in covered)
            for name, lost in by_domain.most_common(1):
                if running - lost < needs:
                    yield BrokenBudget(budget.name, budget.namespace, needs, running - lost, name)

    def _pods_on(self, nodes: NodeSet) -> Counter[Pod]:
        found = Counter[Pod]()
        for node in members(nodes):
            found.update(self._placer.cluster.residents[node])
        return found


def _by_workload(pods: Mapping[Pod, int]) -> Counter[Workload]:
    """A rollout's extra pods count with the others."""
    counts = Counter[Workload]()
    for pod, count in pods.items():
        counts[pod.workload] += count
    return counts


def _pods_needed(budget: KubeObject, expected: int) -> int:
    if "maxUnavailable" in budget.spec:
        return expected - (scaled(budget.spec["maxUnavailable"], expected, round_up=True) or 0)
    return scaled(budget.spec.get("minAvailable", 0), expected, round_up=True) or 0
