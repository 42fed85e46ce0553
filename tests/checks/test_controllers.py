"""What the rules say of disruption budgets and Services, put to the real controllers."""

import re

import pytest

from tests.checks.test_availability import BUDGETS
from tests.manifests import HTTP, budget, container, pod, replicated, service

_READY = {
    "phase": "Running",
    "podIPs": [{"ip": "192.0.2.1"}],
    "podIP": "192.0.2.1",
    "conditions": [{"type": "Ready", "status": "True"}],
}
_COLLECTIONS = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "PodDisruptionBudget": "/apis/policy/v1/namespaces/{}/poddisruptionbudgets",
    "Service": "/api/v1/namespaces/{}/services",
    "Pod": "/api/v1/namespaces/{}/pods",
    "Endpoints": "/api/v1/namespaces/{}/endpoints",
}


@pytest.fixture(scope="module")
def cluster(control_plane):
    with control_plane(controllers=["deployment", "replicaset", "disruption", "endpoint"]) as running:
        yield running


class Namespace:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        cluster.ensure_namespace(name, "default")

    def path(self, kind, *rest):
        return "/".join((_COLLECTIONS[kind].format(self.name), *rest))

    def items(self, kind):
        return self.cluster.request("GET", self.path(kind)).body["items"]

    def create(self, obj):
        reply = self.cluster.request("POST", self.path(obj["kind"]), obj)
        assert reply.ok, reply.body

    def start_pods(self, count):
        """Does the kubelet's part, and returns the pods' names."""
        self.cluster.wait_for("the pods", lambda: len(self.items("Pod")) == count)
        names = [item["metadata"]["name"] for item in self.items("Pod")]
        for name in names:
            assert self.cluster.request("PATCH", self.path("Pod", name, "status"), {"status": _READY}).ok
        return names

    def can_evict(self, replicas, *budgets):
        self.create(replicated(replicas))
        name = self.start_pods(replicas)[0]
        for obj in budgets:
            self.create(obj)
        self.cluster.wait_for(
            "the budgets",
            lambda: all(item["status"]["currentHealthy"] == replicas for item in self.items("PodDisruptionBudget")),
        )
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        reply = self.cluster.request("POST", self.path("Pod", name, "eviction"), eviction)
        assert reply.ok or re.search("disruption budget|PodDisruptionBudget", reply.body["message"]), reply.body
        return reply.ok


@pytest.mark.parametrize("case", range(len(BUDGETS)))
def test_which_budgets_block_eviction(cluster, case):
    replicas, bounds, blocks = BUDGETS[case]
    assert Namespace(cluster, f"budget-{case}").can_evict(replicas, budget(**bounds)) != blocks


def test_a_pod_under_two_budgets_cannot_be_evicted(cluster):
    assert not Namespace(cluster, "two").can_evict(3, budget(maxUnavailable=1), budget("all", maxUnavailable=1))


def test_a_target_port_must_be_declared_with_its_protocol_by_a_running_container(cluster):
    namespace = Namespace(cluster, "ports")
    init = container("init", ports=[{"name": "setup", "containerPort": 81}])
    metadata = {"labels": {"app": "web"}}
    namespace.create(pod(container(ports=HTTP), metadata=metadata, initContainers=[init], nodeName="node"))
    namespace.start_pods(1)
    targets = [("http", "TCP"), ("http", "UDP"), ("web", "TCP"), ("setup", "TCP"), (9000, "TCP")]
    ports = [
        {"name": f"{target}-{protocol.lower()}", "port": number, "targetPort": target, "protocol": protocol}
        for number, (target, protocol) in enumerate(targets, 1)
    ]
    namespace.create(service(ports=ports))
    cluster.wait_for("the endpoints", lambda: any(item.get("subsets") for item in namespace.items("Endpoints")))
    [endpoints] = namespace.items("Endpoints")
    assert {port["name"] for subset in endpoints["subsets"] for port in subset["ports"]} == {"http-tcp", "9000-tcp"}
