"""Gathers the nodes of a run: those of the flags or the config, or else the Node objects in the input."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.config.settings import Settings
from k8slint.engine.findings import parse_problem
from k8slint.engine.inventory import Inventory, entries_of
from k8slint.errors import K8slintError
from k8slint.kube.scheduling.nodes import Node, nodes_of
from k8slint.kube.scheduling.pools import Pool
from k8slint.kube.wording import quoted
from k8slint.sources.manifests import LoadOptions, load_file


def known_nodes(inventory: Inventory, settings: Settings, environment: str | None = None) -> list[Node]:
    """Two Node objects of one name are one node."""
    scopes = (each.scope for each in inventory.environments if each.name == environment)
    nodes = (
        _given_nodes(settings)
        if settings.nodes
        else nodes_of(dict.fromkeys(obj for scope in scopes for obj in scope.of_kind("Node")))
    )
    return list({node.name: node for node in nodes}.values())


def _given_nodes(settings: Settings) -> Iterator[Node]:
    listed = [node for path in settings.nodes if isinstance(path, str) for node in _read_nodes(path, settings)]
    yield from listed
    names = {node.name for node in listed}
    pools = [source for source in settings.nodes if isinstance(source, Pool)]
    for number, pool in enumerate(pools, 1):
        name = pool.name or ("node" if len(settings.nodes) == 1 else f"pool{number}")
        for node in pool._replace(name=name).nodes(settings.kube_version):
            if min(node.allocatable["cpu"], node.allocatable["memory"]) <= 0:
                raise K8slintError(f"{pool.provider} reserves all of a machine in the pool {quoted(name)}.")
            if node.name in names:
                raise K8slintError(f"two nodes are named {quoted(node.name)}. Give each pool a `name` of its own.")
            names.add(node.name)
            yield node


def _read_nodes(path: str, settings: Settings) -> list[Node]:
    """A file that is read in part would make pods Pending for no reason, so any fault in it stops the run."""
    loaded = load_file(settings.workspace, path, LoadOptions(settings.kube_version))
    if loaded.troubles:
        raise K8slintError(loaded.troubles[0])
    nodes = []
    for entry in entries_of(loaded):
        for error in entry.errors:
            message = error.message if error.kind == "syntax" else parse_problem(error, entry).message
            raise K8slintError(f"cannot read {path}:{entry.locate_error(error).line}: {message}")
        if entry.obj and entry.obj.key == "Node":
            for problem in entry.problems:
                if problem.path[:2] in (("status", "allocatable"), ("spec", "taints"), ("metadata", "labels")):
                    raise K8slintError(f"cannot read {path}:{entry.locate(problem.path).line}: {problem.message}")
            if not (found := entry.obj.name and nodes_of([entry.obj])):
                missing = "status.allocatable" if entry.obj.name else "metadata.name"
                raise K8slintError(f"{path}:{entry.locate(()).line}: this Node has no `{missing}`.")
            nodes += found
    if not nodes:
        raise K8slintError(f"{path} holds no Node. Write it with `kubectl get nodes -o yaml`.")
    return nodes
