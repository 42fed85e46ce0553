"""The Prometheus operator's monitors, whose selectors and ports must match what they are to scrape."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from k8slint.checks.absence import has_unseen_neighbours, is_system_namespace, may_be_made_in, may_be_rendered
from k8slint.checks.base import Context, object_check
from k8slint.checks.neighbours import applied_together, is_meant, nearest_copies, referred_to, selected_by
from k8slint.checks.pods import declared_ports, has_placeholder
from k8slint.checks.references.ports import MESH_PORTS, has_known_ports, mappings_in
from k8slint.checks.references.selectors import may_match_pods
from k8slint.hints import Any
from k8slint.kube.labels import LabelIndex
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope
from k8slint.kube.wording import listed, quoted

_MONITORS = ("ServiceMonitor.monitoring.coreos.com", "PodMonitor.monitoring.coreos.com")
_MESH_PORT_NUMBERS = (4191, 15090)
_API_SERVER_LABELS = {"component": "apiserver", "provider": "kubernetes"}


class Monitor:
    def __init__(self, obj: KubeObject, selector: Json, scope: Scope) -> None:
        self.obj = obj
        self.selector = selector
        self.scope = scope
        self.is_for_pods = obj.kind == "PodMonitor"
        self.watches_all = dig(obj.spec, "namespaceSelector", "any") is True
        names = dig(obj.spec, "namespaceSelector", "matchNames")
        named: list[str | None] = [*map(str, names)] if isinstance(names, list) else []
        self.namespaces: list[str | None] = [None] if self.watches_all else named or [obj.namespace]
        """None stands for any."""

    def matches(self, selector: Json, namespaces: list[str | None]) -> Iterator[KubeObject]:
        """The Services, or the workloads."""
        selectors = [(selector, namespace) for namespace in namespaces]
        if self.is_for_pods:
            return (workload.obj for workload in self.scope.selected_by_any(selectors))
        return self.scope.derived(_services_by_label).matching_any(selectors)

    def targets(self) -> list[KubeObject]:
        """Of several copies of one, the nearest."""
        question = repr((self.obj.kind, self.selector, self.namespaces))
        matches = partial(self.matches, self.selector, self.namespaces)
        return nearest_copies(question, matches, self.obj, self.scope)

    def pods_behind(self, targets: list[KubeObject]) -> list[KubeObject]:
        """The workloads that the targets lead to. Empty unless they are known for each."""
        if self.is_for_pods:
            return targets
        selectors = [(target, target.spec.get("selector")) for target in targets]
        behind = [
            selected_by({"matchLabels": labels}, each, self.scope) if labels else [] for each, labels in selectors
        ]
        return [workload.obj for workloads in behind for workload in workloads] if all(behind) else []

    def see_labels(self, target: KubeObject) -> SeeAlso:
        return SeeAlso((*(target.pods[0].path if self.is_for_pods else ()), "metadata", "labels"), "the labels", target)

    def may_have_unseen_targets(self) -> bool:
        return any(
            has_unseen_neighbours(self.obj, self.scope)
            if namespace is None or namespace == self.obj.namespace or self.obj.namespace is None
            else is_system_namespace(namespace) or may_be_made_in(namespace, self.scope)
            for namespace in self.namespaces
        )


@object_check("monitor-selects-nothing", "unknown-monitor-port", kinds=_MONITORS)
def scrape_targets(obj: KubeObject, context: Context) -> Iterator[Problem]:
    selector: Any = obj.spec.get("selector")
    if not _is_narrowing(selector) or has_placeholder(selector, obj.spec.get("namespaceSelector"), obj.namespace):
        return
    monitor = Monitor(obj, selector, context.scope)
    if targets := monitor.targets():
        yield from _unknown_ports(monitor, targets)
    elif context.scope.is_complete(obj) and not _may_match_later(monitor):
        yield from _unmatched(monitor)


def _is_narrowing(selector: Any) -> bool:
    """Whether it is a sound selector that asks for some label. One that asks for none is a catch-all."""
    if not isinstance(selector, dict):
        return False
    labels, needs = selector.get("matchLabels", {}), selector.get("matchExpressions", [])
    if not isinstance(labels, dict) or not isinstance(needs, list):
        return False
    if not all(isinstance(need, dict) and isinstance(need.get("values", []), list) for need in needs):
        return False
    texts = [*labels.values(), *(text for need in needs for text in (need.get("key"), *need.get("values", ())))]
    is_sound = all(isinstance(text, str) for text in texts)
    return is_sound and (bool(labels) or any(need.get("operator") == "In" for need in needs))


def _may_match_later(monitor: Monitor) -> bool:
    scope, labels = monitor.scope, monitor.selector.get("matchLabels", {})
    if monitor.is_for_pods and any(may_match_pods(monitor.selector, each, scope) for each in monitor.namespaces):
        return True
    if labels and labels.items() <= _API_SERVER_LABELS.items():
        return True
    needs = monitor.selector.get("matchExpressions", ())
    wanted = [*labels.items(), *((need["key"], value) for need in needs for value in need.get("values", ()))]
    return any(may_be_rendered(key, value, scope) for key, value in wanted)


def _unmatched(monitor: Monitor) -> Iterator[Problem]:
    obj, path = monitor.obj, ("spec", "selector")
    noun = "pod" if monitor.is_for_pods else "Service"
    place = "the input" if None in monitor.namespaces else f"namespace {listed(map(quoted, monitor.namespaces), 'or')}"
    message = f"No {noun} in {place} matches this selector, so Prometheus scrapes nothing."
    elsewhere = next(monitor.matches(monitor.selector, [None]), None)
    is_uncertain = monitor.may_have_unseen_targets()
    if elsewhere and (applied_together(obj, elsewhere, monitor.scope) or not is_uncertain):
        cure = f"{elsewhere} matches, in {quoted(elsewhere.namespace)}: add that to `namespaceSelector`."
        yield Problem("monitor-selects-nothing", path, f"{message} {cure}", (monitor.see_labels(elsewhere),))
    elif not is_uncertain and _watches_the_input(monitor):
        cure = "a pod template" if monitor.is_for_pods else "the Service itself, not those of its pods"
        yield Problem("monitor-selects-nothing", path, f"{message} Select the labels of {cure}.")


def _watches_the_input(monitor: Monitor) -> bool:
    """False where what it scrapes is probably deployed from somewhere else."""
    obj, scope = monitor.obj, monitor.scope
    if monitor.watches_all:
        return any(
            referred_to(key, obj.name, obj, scope) for key in ("Service", "Deployment", "StatefulSet", "DaemonSet")
        )
    workloads = scope.selected_by_any([({}, namespace) for namespace in monitor.namespaces])
    return any(monitor.matches({}, monitor.namespaces)) or any(workloads)


def _unknown_ports(monitor: Monitor, targets: list[KubeObject]) -> Iterator[Problem]:
    obj = monitor.obj
    if not any(is_meant(target, obj, monitor.scope) for target in targets):
        return
    is_own = all(target.home.unit == obj.home.unit for target in targets)
    if not is_own and (monitor.watches_all or monitor.may_have_unseen_targets()):
        return
    for path, wanted in _endpoint_ports(monitor):
        owners = targets if path[-1] == "port" else monitor.pods_behind(targets)
        known = [_ports_of(owner, monitor.scope) for owner in owners]
        field = "name" if isinstance(wanted, str) else "containerPort"
        offered = list(dict.fromkeys(port[field] for ports in known for port in ports or () if port.get(field)))
        if known and None not in known and wanted not in offered:
            yield _unknown_port(path, wanted, offered, owners[0])


def _unknown_port(path: FieldPath, wanted: str | int, offered: list[object], owner: KubeObject) -> Problem:
    subject = f"The pods of {owner} declare" if owner.pods else f"{owner} has"
    described = f"port named {quoted(wanted)}" if isinstance(wanted, str) else f"port {wanted}"
    cure = f"Use {listed(map(quoted, offered), 'or')}." if offered else "Give the port a name, and use that."
    ports = (*owner.pods[0].spec_path, "containers") if owner.pods else ("spec", "ports")
    message = f"{subject} no {described}, so Prometheus scrapes nothing here. {cure}"
    return Problem("unknown-monitor-port", path, message, related=(SeeAlso(ports, "the ports", owner),))


def _ports_of(owner: KubeObject, scope: Scope) -> list[Json] | None:
    """None if there may be more than are written. Those of a Service with no selector are in its Endpoints."""
    if workloads := scope.written_workloads(owner):
        ports = [port for workload in workloads for _, port in declared_ports(workload)]
        return ports if all(map(has_known_ports, workloads)) else None
    ports = owner.spec.get("ports", [])
    is_known = owner.spec.get("selector") and owner.is_readable(("spec", "ports")) and not has_placeholder(ports)
    return ports if is_known else None


def _endpoint_ports(monitor: Monitor) -> Iterator[tuple[FieldPath, str | int]]:
    """Of the fields that can name an endpoint's port, the operator takes the first that is set, as a pattern."""
    key = "podMetricsEndpoints" if monitor.is_for_pods else "endpoints"
    fields = ("port", "portNumber", "targetPort") if monitor.is_for_pods else ("port", "targetPort")
    for index, endpoint in mappings_in(monitor.obj.spec.get(key)):
        field = next((field for field in fields if endpoint.get(field)), "port")
        wanted = endpoint.get(field)
        is_name = isinstance(wanted, str) and field != "portNumber" and wanted not in MESH_PORTS
        is_number = isinstance(wanted, int) and field != "port" and wanted not in _MESH_PORT_NUMBERS
        if wanted and (is_name or is_number) and re.fullmatch(r"[\w-]+", str(wanted)):
            yield ("spec", key, index, field), wanted


def _services_by_label(scope: Scope) -> LabelIndex[KubeObject]:
    return LabelIndex((obj, obj.namespace, obj.metadata.get("labels", {})) for obj in scope.of_kind("Service"))
