"""From an Ingress or a route to a Service's port, and from there to a container's."""

from __future__ import annotations

import re
from collections.abc import Iterator

from k8slint.checks.base import Context, object_check
from k8slint.checks.images import split_image
from k8slint.checks.neighbours import deployed_together, referred_to, selected_by
from k8slint.checks.pods import declared_ports, has_placeholder, hook_events, is_long_running
from k8slint.checks.probes import is_port_name
from k8slint.hints import Any, NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.pod_templates import is_verbatim
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.wording import did_you_mean, listed, quoted
from k8slint.kube.workloads import Container, Workload

_ROUTES = tuple(f"{kind}Route.gateway.networking.k8s.io" for kind in ("HTTP", "GRPC", "TLS", "TCP", "UDP"))
# A whole namespace can opt in to a mesh, which leaves no mark on the pod.
MESH_PORTS = ("http-envoy-prom", "linkerd-admin", "linkerd-proxy")
_MOST_SUGGESTIONS = 50
_EVENTS_WHILE_SERVING = ("post-install", "pre-upgrade", "post-upgrade", "PreSync", "Sync", "PostSync")


class Backend(NamedTuple):
    service: str
    name_path: FieldPath
    port: object
    port_path: FieldPath


@object_check("unknown-target-port", kinds=("Service",))
def target_ports(service: KubeObject, context: Context) -> Iterator[Problem]:
    named = [(index, port) for index, port in enumerate(service.spec.get("ports", ())) if _names_own_port(port)]
    if not named or not service.spec.get("selector") or service.spec.get("type") == "ExternalName":
        return
    workloads = selected_by({"matchLabels": service.spec["selector"]}, service, context.scope)
    declared = {(port.get("name", ""), _protocol(port)) for one in workloads for _, port in declared_ports(one)}
    unmet = [(index, port) for index, port in named if (port["targetPort"], _protocol(port)) not in declared]
    if unmet and workloads and all(map(has_known_ports, workloads)):
        names = {other for other, _ in declared}
        suggestions = sorted(names) if len(names) <= _MOST_SUGGESTIONS else []
        for index, port in unmet:
            name, protocol = port["targetPort"], _protocol(port)
            target = workloads[0]
            yield Problem(
                "unknown-target-port",
                ("spec", "ports", index, "targetPort"),
                f"The pods of {target.obj} declare no {f'{protocol} ' if name in names else ''}port named "
                f"{quoted(name)}, so port {port.get('port')} of the Service has no endpoints."
                + (
                    did_you_mean(name, (other for other in suggestions if other != name))
                    or " Declare it, or give the number."
                ),
                related=(SeeAlso((*target.pod.spec_path, "containers"), "the containers", target.obj),),
            )


def _names_own_port(port: Json) -> bool:
    return is_port_name(port.get("targetPort")) and port["targetPort"] not in MESH_PORTS


def _protocol(port: Json) -> str:
    return str(port.get("protocol") or "TCP")


def has_known_ports(workload: Workload) -> bool:
    """Not where a webhook is asked to inject a container, which may bring ports."""
    marks = {**workload.pod.labels, **workload.pod.metadata.get("annotations", {})}
    if any("inject" in key and value not in ("false", "disabled") for key, value in marks.items()):
        return False
    return is_verbatim(workload.obj) and all(
        workload.obj.is_readable((*container.path, "ports")) and not has_placeholder(container.spec.get("ports"))
        for container in workload.containers
    )


@object_check("service-selects-other-pods", kinds=("Service",))
def bystanders(service: KubeObject, context: Context) -> Iterator[Problem]:
    """Under a named `targetPort`, a pod without that port gets no traffic. Under a number, every selected pod does."""
    numbers = [port.get("targetPort") or port.get("port") for port in service.spec.get("ports", ())]
    numbers = [number for number in numbers if isinstance(number, int)]
    if not numbers or not service.spec.get("selector") or service.spec.get("type") == "ExternalName":
        return
    if len(selected := selected_by({"matchLabels": service.spec["selector"]}, service, context.scope)) < 2:
        return
    selected = [
        each
        for each in selected
        if _takes_traffic(each, service) and deployed_together(service, each.obj, context.scope)
    ]
    if context.scope.ownership is None and service.namespace == "default":
        # `helm template` prints this namespace if it is given none, so it does not join the folders of saved renders.
        selected = [each for each in selected if each.obj.home.folder == service.home.folder] or selected
    for number in numbers if len(selected) > 1 else ():
        if strays := list(_not_serving(number, selected, service)):
            names = listed(dict.fromkeys(str(each.obj) for each in strays), most=4)
            yield Problem(
                "service-selects-other-pods",
                ("spec", "selector"),
                f"This Service also selects the pods of {names}, which do not declare port {number}. Requests "
                "that are sent to them fail. Select a label that only the serving pods have, "
                "or use a named `targetPort`.",
                related=(SeeAlso((*strays[0].pod.path, "metadata", "labels"), "their labels", strays[0].obj),),
                on_key=True,
            )
            return


def _takes_traffic(workload: Workload, service: KubeObject) -> bool:
    """Whether its pods run while the Service is in use, and are not selected only to get a DNS name."""
    obj = workload.obj
    if (events := hook_events(obj)) and events.isdisjoint(_EVENTS_WHILE_SERVING):
        return False
    if workload.replicas == 0 or obj.spec.get("suspend") or obj.controllers:
        return False
    return workload.pod.spec.get("subdomain") != service.name


def _not_serving(number: int, selected: list[Workload], service: KubeObject) -> Iterator[Workload]:
    """A port need not be declared. So a pod that lasts counts only if another program than its own declares it."""
    listeners = {each: [c for c in each.running if _shows_port(c, number)] for each in selected}
    servers = {_program(container) for containers in listeners.values() for container in containers}
    has_lasting_pods = any(map(is_long_running, selected))
    for workload in selected:
        if listeners[workload] or not has_known_ports(workload):
            continue
        if not is_long_running(workload):
            if servers or has_lasting_pods:
                yield workload
        elif servers and servers.isdisjoint(map(_program, workload.running)) and not is_headless(service):
            yield workload


def _shows_port(container: Container, number: int) -> bool:
    """In its `ports`, in a probe, or as an address to listen on, like `--port=80` or `0.0.0.0:80`."""
    spec = container.spec
    ports = [port.get("containerPort") for port in spec.get("ports", ())]
    ports += [dig(action, "port") for key in spec if key.endswith("Probe") for action in spec[key].values()]
    words = (*spec.get("command", ()), *spec.get("args", ()))
    words += tuple(each.get("value", "") for each in spec.get("env", ()) if "PORT" in each.get("name", ""))
    return number in ports or any(re.search(rf"(?:^|[= ]|(?<![a-z]):){number}\b", word) for word in words)


def _program(container: Container) -> tuple[str, ...]:
    repository = split_image(container.spec.get("image", ""))[0]
    return (repository, *container.spec.get("command", ()), *container.spec.get("args", ()))


def is_headless(service: KubeObject) -> bool:
    return "None" in (service.spec.get("clusterIP"), *service.spec.get("clusterIPs", ()))


@object_check("missing-service", "unknown-service-port", kinds=("Ingress", *_ROUTES))
def backends(obj: KubeObject, context: Context) -> Iterator[Problem]:
    from k8slint.checks.absence import is_absent

    for backend in _ingress_backends(obj) if obj.key == "Ingress" else _route_backends(obj):
        services = referred_to("Service", backend.service, obj, context.scope)
        if services and all(_lacks_port(service, backend.port) for service in services):
            field = "name" if isinstance(backend.port, str) else "port"
            offered = [quoted(port[field]) for port in services[0].spec.get("ports", ()) if field in port]
            yield Problem(
                "unknown-service-port",
                backend.port_path,
                f"{services[0]} has no port {quoted(backend.port)}, so requests to this backend fail. "
                + (f"Use {listed(offered, 'or')}." if offered else "Give the port's number."),
                related=(SeeAlso(("spec", "ports"), "its ports", services[0]),),
            )
        elif is_absent("Service", backend.service, obj, context.scope):
            yield Problem(
                "missing-service",
                backend.name_path,
                f"The input has no Service {quoted(backend.service)} in this namespace, so requests to this "
                "backend fail. Correct the name, or add the Service.",
            )


def _lacks_port(service: KubeObject, wanted: object) -> bool:
    ports = service.spec.get("ports", ())
    if not wanted or not ports or service.spec.get("type") == "ExternalName":
        return False
    is_known = service.is_readable(("spec", "ports")) and not has_placeholder(ports)
    return is_known and all(wanted not in (port.get("name"), port.get("port")) for port in ports)


def _ingress_backends(ingress: KubeObject) -> Iterator[Backend]:
    paths: list[FieldPath] = [("spec", "defaultBackend", "service")]
    for rule_index, rule in enumerate(ingress.spec.get("rules", ())):
        for index, _ in enumerate(dig(rule, "http", "paths") or ()):
            paths.append(("spec", "rules", rule_index, "http", "paths", index, "backend", "service"))
    for path in paths:
        if service := dig(ingress.data, *path):
            field = "name" if dig(service, "port", "name") else "number"
            port = dig(service, "port", field)
            if port != "use-annotation":  # The AWS load balancer controller's name for an action.
                yield Backend(service.get("name", ""), (*path, "name"), port, (*path, "port", field))


def _route_backends(route: KubeObject) -> Iterator[Backend]:
    for rule_index, rule in mappings_in(route.spec.get("rules")):
        for index, ref in mappings_in(rule.get("backendRefs")):
            is_service = ref.get("kind", "Service") == "Service" and not ref.get("group")
            if is_service and isinstance(ref.get("name"), str) and ref.get("namespace") in (None, route.namespace):
                path = ("spec", "rules", rule_index, "backendRefs", index)
                port = ref.get("port") if isinstance(ref.get("port"), int) else None
                yield Backend(ref["name"], (*path, "name"), port, (*path, "port"))


def mappings_in(items: Any) -> list[tuple[int, Json]]:
    """A custom resource is not decoded, so anything may stand where a list should."""
    return [pair for pair in enumerate(items) if isinstance(pair[1], dict)] if isinstance(items, list) else []
