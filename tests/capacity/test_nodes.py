import json

import pytest

from k8slint.errors import K8slintError
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.scheduling.nodes import ZONE
from tests.capacity.support import THREE, app, counts, daemon, node, plan, spread
from tests.manifests import container, dump, pod


@pytest.mark.parametrize(
    ("pool", "version", "cpu", "memory"),
    [
        ("cpu=4,memory=16Gi", "1.34", "4", "16Gi"),
        ("provider=gke,cpu=4,memory=16Gi", "1.36", "3920m", "13621Mi"),  # 1024 + 819.2 + 819.2 + 100 reserved
        ("provider=gke,cpu=4,memory=16Gi", "1.37", "3920m", "14134Mi"),  # 15 * 110 + 500 + 100
        ("provider=gke,cpu=416,memory=256Gi", "1.37", "415", "259894Mi"),
        ("provider=eks,cpu=2,memory=8Gi,pods=29", "1.34", "1930m", "7518Mi"),  # 11 * 29 + 255 + 100
        ("provider=aks,cpu=2,memory=8Gi,pods=30", "1.34", "1900m", "7442Mi"),  # 20 * 30 + 50 + 100
        ("provider=aks,cpu=64,memory=4Gi,pods=70", "1.34", "63260m", "2972Mi"),  # A quarter + 100
    ],
)
def test_allocatable(project, pool, version, cpu, memory):
    allocatable = plan(project, app(), pools=[pool], kube_version=version)["nodes"][0]["allocatable"]
    assert (allocatable["cpu"], allocatable["memory"]) == (cpu, memory)


@pytest.mark.parametrize(
    ("pool", "complaint"),
    [
        ("cpu=4", "needs `memory`"),
        ("cpu=4,memory=16", "such as 16Gi"),
        ("cpu=4,memory=16GB", "`16GB` is not a node's memory"),
        ("cpus=4,memory=16Gi", "Did you mean `cpu`?"),
        (f"{THREE},cpu=2", "given twice"),
        ("count=1000000000,cpu=4,memory=16Gi", "from 1 to 5000"),
        (f"{THREE},provider=gcp", "gke, eks or aks"),
        (f"{THREE},taint=gpu", "not a taint"),
        ("provider=eks,cpu=1,memory=1Gi", "reserves all"),
    ],
)
def test_a_bad_pool_is_named(project, pool, complaint):
    with pytest.raises(K8slintError, match=complaint):
        plan(project, app(), pools=[pool])


def test_pools_and_files_in_the_config(project):
    project.write("cluster/nodes.yaml", dump(node("old")))
    config = """
        nodes:
          - cluster/nodes.yaml
          - {name: db, count: 2, cpu: 8, memory: 8Gi, zones: [east, west], labels: {ssd: true}, taints: [db:NoSchedule]}
        """
    project.write(".k8slint.yaml", config)
    database = app("db", 2, nodeSelector={"ssd": "true"}, tolerations=[{"key": "db"}])
    report = plan(project, database, app(replicas=2), pools=())
    assert [(each["name"], each["zone"]) for each in report["nodes"]] == [
        ("old", None),
        ("db-1", "east"),
        ("db-2", "west"),
    ]
    assert (counts(report, "db"), counts(report, "web")) == ([0, 1, 1], [2, 0, 0])
    assert len(plan(project, pools=["cpu=1,memory=1Gi"])["nodes"]) == 1


def test_a_fault_in_the_config_has_its_line(project):
    project.write(".k8slint.yaml", "nodes:\n  - cpu: 4\n    memory: 16\n")
    with pytest.raises(K8slintError, match=r"\.k8slint\.yaml:3:13: `16` is not"):
        plan(project, app(), pools=())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nodes_as_kubectl_and_powershell_write_them(project, encoding):
    listing = {"apiVersion": "v1", "kind": "List", "items": [node("a"), node("b")]}
    project.write("../nodes.json", json.dumps(listing, indent=4).replace("\n", "\r\n").encode(encoding))
    assert counts(plan(project, app(replicas=2), pools=(), node_files=["../nodes.json"]), "web") == [1, 1]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("NAME STATUS\na Ready\n", "holds no Node"),
        (dump(node("a")) + "---\napiVersion: v1\nkind: Node\nmetadata: {name: [\n", "cannot read ../nodes.yaml:"),
        (dump(node("a", cpu="four")), "cannot read ../nodes.yaml:10"),
        (dump(node("a")) + dump(node("b")), "`apiVersion` is given twice"),
        (dump(node("")), "has no `metadata.name`"),
        (dump(node("a") | {"status": {}}), "has no `status.allocatable`"),
    ],
)
def test_a_bad_file_of_nodes_is_named(project, text, complaint):
    project.write("../nodes.yaml", text)
    with pytest.raises(K8slintError, match=complaint):
        plan(project, app(), pools=(), node_files=["../nodes.yaml"])


def test_a_pool_has_the_usual_labels_and_a_disk_of_any_size_unless_given(project):
    disk = app(nodeSelector={"kubernetes.io/os": "linux"}, limits={"ephemeral-storage": "50Gi"})
    assert plan(project, disk)["fits"]
    assert not plan(project, disk, pools=[f"{THREE},ephemeral-storage=40Gi"])["fits"]


def unplaced(project, *objects):
    return [finding for finding in project.lint(dump(*objects)) if finding.rule == "fits-no-node"]


def limited(name, cpu):
    return container(name, resources={"limits": {"cpu": cpu}})


@pytest.mark.parametrize(
    ("obj", "path"),
    [
        (app(cpu="5"), "containers[0].resources.requests.cpu"),
        (pod(limited("a", "1"), limited("b", "3500m")), "containers[1].resources.limits.cpu"),
        (pod(initContainers=[limited("init", "5")]), "initContainers[0].resources.limits.cpu"),
        (pod(resources={"requests": {"cpu": "5"}}), "spec.resources.requests.cpu"),
        (app(nodeSelector={"disk": "ssd"}), "nodeSelector.disk"),
        (app(nodeSelector={HOSTNAME: "db"}), "tolerations"),
        (app(topologySpreadConstraints=spread(ZONE)), "topologySpreadConstraints[0].topologyKey"),
        (daemon(cpu="5"), "requests.cpu"),
    ],
)
def test_check_points_at_what_to_edit(project, obj, path):
    (finding,) = unplaced(project, node("a"), node("db", "16", taints=[{"key": "db", "effect": "NoSchedule"}]), obj)
    assert (finding.stage, finding.path[-len(path) :]) == ("scheduling", path)


@pytest.mark.parametrize(
    "obj", [app(replicas=50, cpu="4"), app(replicas=0, cpu="5"), daemon(nodeSelector={"disk": "ssd"})]
)
def test_check_leaves_alone_what_is_not_certain_to_hurt(project, obj):
    assert unplaced(project, node("a"), obj) == []


def test_check_needs_nodes_with_amounts(project):
    assert unplaced(project, node("a") | {"status": {}}, app(cpu="500")) == []


def test_check_does_not_judge_node_names_by_those_of_a_pool(project):
    project.write(".k8slint.yaml", "nodes: {cpu: 4, memory: 16Gi}")
    objects = [app("pinned", nodeSelector={HOSTNAME: "worker-7"}), app("large", cpu="5")]
    assert [finding.object.name for finding in unplaced(project, *objects)] == ["large"]


def test_check_loads_no_scheduler_without_nodes(project):
    project.write("app.yaml", dump(app(cpu="5")))
    imports = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert "kube.scheduling" not in project.run(env=imports).stderr
    with_nodes = project.run("--node", THREE, env=imports)
    assert ("kube.scheduling" in with_nodes.stderr, "fits-no-node" in with_nodes.stdout) == (True, True)
