"""Loses one node: its pods look for room on the others, whose own pods stay where they are."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from k8slint.capacity.census import Demand
from k8slint.capacity.placing import Placer
from k8slint.kube.scheduling.pods import Pod


def worst_loss(placer: Placer, rank: Mapping[Pod, int]) -> int:
    """The node whose loss leaves most pods Pending; among equals, the one with most pods."""

    def harm(node: int) -> tuple[int, int]:
        with node_lost(placer, node, rank) as stranded:
            count = sum(stranded.values())
        return count, sum(placer.cluster.residents[node].values())

    return max(range(len(placer.cluster.residents)), key=harm)


@contextmanager
def node_lost(placer: Placer, node: int, rank: Mapping[Pod, int]) -> Iterator[Demand]:
    """Yields the pods that find no other node. Afterwards all is as it was."""
    cluster = placer.cluster
    journal: list[tuple[Pod, int, int]] = []
    placer.journal = journal
    residents = dict(cluster.residents[node])
    for pod, count in residents.items():
        placer.add(pod, node, -count)
    cluster.present ^= 1 << node
    moving = sorted((pod for pod in residents if not pod.is_daemon), key=rank.__getitem__)
    yield placer.place_all({pod: residents[pod] for pod in moving})
    cluster.present ^= 1 << node
    placer.journal = None
    for pod, host, count in reversed(journal):
        placer.add(pod, host, -count)
