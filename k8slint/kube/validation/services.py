"""Services."""

from __future__ import annotations

from k8slint.kube.validation import gates
from k8slint.kube.validation.blocks import Block, check_unique
from k8slint.kube.validation.formats import DNS_LABEL, HOST_NAME, QUALIFIED_NAME, SOURCE_RANGES_ANNOTATION
from k8slint.kube.validation.metadata import check_labels
from k8slint.kube.validation.ports import PROTOCOLS, check_port, check_port_number, require_port

_TYPES = ("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
_TRAFFIC_POLICIES = ("Cluster", "Local")
_KUBELET_PORT = 10250
_PORT_NAME = DNS_LABEL.called("port name", "invalid-port")
_EXTERNAL_NAME = HOST_NAME._replace(accepts=lambda text: HOST_NAME.accepts(text.removesuffix(".")))
_ADDRESS_FIELDS = frozenset({"clusterIPs", "externalIPs", "ipFamilies", "ipFamilyPolicy", "loadBalancerSourceRanges"})


def check_service(root: Block) -> None:
    spec, annotations = root["spec"], root["metadata"]["annotations"]
    service_type = spec.get("type") or "ClusterIP"
    spec.one_of("type", _TYPES)
    check_labels(spec, "selector")
    _check_ports(spec, service_type)
    _check_traffic(spec)
    _check_topology_annotations(annotations)
    if service_type not in _TYPES or not spec.is_readable("type"):
        return
    _check_fields_of_type(spec, service_type)
    if (
        spec.get("clusterIP") not in (None, "", "None")
        or not _ADDRESS_FIELDS.isdisjoint(spec.data)
        or SOURCE_RANGES_ANNOTATION in annotations
    ):
        from k8slint.kube.validation.service_addresses import check_addresses

        check_addresses(spec, annotations, service_type)


def _check_ports(spec: Block, service_type: str) -> None:
    ports = spec.each("ports")
    for port in ports:
        require_port(port, "port")
        if len(ports) > 1:
            port.require("name", when="where a Service has several ports")
        port.matches("name", _PORT_NAME)
        port.one_of("protocol", PROTOCOLS)
        port.matches("appProtocol", QUALIFIED_NAME, strict=True)
        if port.get("targetPort"):
            check_port(port, "targetPort")
        is_reserved = port.get("port") == _KUBELET_PORT and spec.version < gates.KUBELET_PORT_FREED
        if is_reserved and service_type == "LoadBalancer":
            fault = f"Before Kubernetes 1.{gates.KUBELET_PORT_FREED} a load balancer cannot expose the kubelet's port"
            port.refuse("invalid-port", "port", fault, "Choose another.")
    check_unique(ports, "name", "ports")
    check_unique(ports, "port", "ports of the Service", also_by=[("protocol", "TCP")])
    if exposed := [port for port in ports if port.get("nodePort")]:
        _check_node_ports(exposed, spec, service_type)


def _check_node_ports(ports: list[Block], spec: Block, service_type: str) -> None:
    if service_type == "ClusterIP":
        cure = "Write `type: NodePort` or `type: LoadBalancer`, or remove each `nodePort`."
        also = spec.see("type", "the type")
        ports[0].refuse("conflicting-fields", "nodePort", "A ClusterIP Service has no node ports", cure, also)
        return
    check_unique(ports, "nodePort", "ports of the Service", also_by=[("protocol", "TCP")])
    # Only the protocols of one port may share a node port.
    holders = {spec.get("healthCheckNodePort"): (None, spec.see("healthCheckNodePort", "its other use"))}
    for port in ports:
        check_port_number(port, "nodePort")
        number = port.get("nodePort")
        holder, also = holders.setdefault(number, (port.get("port"), port.see("nodePort", "its other use")))
        if holder != port.get("port") and service_type != "ExternalName":
            port.refuse("duplicate-entry", "nodePort", f"The node port {number} is taken twice", "Change one.", also)


def _check_traffic(spec: Block) -> None:
    spec.one_of("sessionAffinity", ("None", "ClientIP"))
    if spec.get("sessionAffinity") == "ClientIP":
        spec["sessionAffinityConfig"]["clientIP"].between("timeoutSeconds", 1, 86400)
    spec.one_of("externalTrafficPolicy", _TRAFFIC_POLICIES)
    spec.one_of("internalTrafficPolicy", _TRAFFIC_POLICIES, strict=True)
    if spec.version >= gates.TRAFFIC_DISTRIBUTION:
        newer = ("PreferSameZone", "PreferSameNode") if spec.version >= gates.SAME_NODE_TRAFFIC else ()
        spec.one_of("trafficDistribution", ("PreferClose", *newer), strict=True)


def _check_topology_annotations(annotations: Block) -> None:
    old, new = "service.kubernetes.io/topology-aware-hints", "service.kubernetes.io/topology-mode"
    if old in annotations and annotations.get(new, annotations.get(old)) != annotations.get(old):
        also = annotations.see(new, "its successor")
        annotations.refuse("invalid-annotation", old, f"This differs from `{new}`", "Remove it.", also)


def _check_fields_of_type(spec: Block, service_type: str) -> None:
    is_exposed = service_type in ("NodePort", "LoadBalancer")
    if service_type == "ExternalName":
        spec.require_match("externalName", _EXTERNAL_NAME)
        spec.forbid_filled("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", when="on an ExternalName Service")
    elif spec.get("clusterIP") != "None":
        spec.require("ports", cure="Add a port, or make the Service headless with `clusterIP: None`.")
    if is_exposed and spec.get("clusterIP") == "None":
        fault, also = f"A {service_type} Service cannot be headless", spec.see("type", "the type")
        spec.refuse("conflicting-fields", "clusterIP", fault, "Remove this, or write `type: ClusterIP`.", also)
    if not is_exposed and not (service_type == "ClusterIP" and spec.get("externalIPs")):
        spec.forbid_filled("externalTrafficPolicy", when="on a Service that is not reached from outside")
    if service_type == "LoadBalancer":
        spec.matches("loadBalancerClass", QUALIFIED_NAME, strict=True)
    elif "loadBalancerClass" in spec or "allocateLoadBalancerNodePorts" in spec:
        spec.forbid("loadBalancerClass", "allocateLoadBalancerNodePorts", when="unless `type` is `LoadBalancer`")
    if spec.get("healthCheckNodePort"):
        check_port_number(spec, "healthCheckNodePort")
        if (service_type, spec.get("externalTrafficPolicy")) != ("LoadBalancer", "Local"):
            spec.forbid("healthCheckNodePort", when="except on a LoadBalancer with `externalTrafficPolicy: Local`")
