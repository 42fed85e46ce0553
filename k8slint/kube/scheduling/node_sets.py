"""Sets of nodes as the bits of an integer, so that a rule filters all the nodes in one operation."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple, TypeAlias

NodeSet: TypeAlias = int
"""Bit `n` stands for node number `n`."""

ALL: NodeSet = -1


class Hurdle(NamedTuple):
    """One rule as it holds for one pod, and the nodes that pass it."""

    kind: Literal[
        "name", "label", "node-affinity", "taint", "port", "resource", "key", "spread", "affinity", "anti", "shunned"
    ]
    subject: str
    """The name, label key, taint, port or resource that it is about."""
    passed: NodeSet


def passing(hurdles: Iterable[Hurdle]) -> NodeSet:
    nodes = ALL
    for hurdle in hurdles:
        nodes &= hurdle.passed
    return nodes


def union(sets: Iterable[NodeSet]) -> NodeSet:
    return reduce(or_, sets, 0)


def first(nodes: NodeSet) -> int:
    return (nodes & -nodes).bit_length() - 1


def members(nodes: NodeSet) -> Iterator[int]:
    while nodes:
        yield first(nodes)
        nodes &= nodes - 1
