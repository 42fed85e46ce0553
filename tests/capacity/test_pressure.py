from tests.capacity.support import app, plan
from tests.manifests import container, pod, priority_class

ONE = ["cpu=4,memory=16Gi"]


def only_node(project, *objects):
    return plan(project, *objects, pools=ONE)["nodes"][0]


def shares(node):
    return {
        f"{resident['name']}/{each['name']}": (each["cpu_when_busy"], each["throttled"])
        for resident in node["pods"]
        for each in resident["containers"]
    }


def test_cpu_goes_by_requests_and_what_a_limit_leaves_goes_to_the_others(project):
    node = only_node(project, app("capped", limits={"cpu": "1"}), app("large"), app("small", 2, cpu="250m"))
    assert shares(node) == {"capped/app": ("1", True), "large/app": ("2", False), "small/app": ("500m", False)}


def test_best_effort_pods_split_two_shares_between_them(project):
    node = only_node(project, app(cpu="389m"), app("idle", 2, cpu=None, memory=None))
    assert shares(node) == {"web/app": ("3980m", False), "idle/app": ("10m", False)}


def test_a_pod_level_limit_is_shared_and_finished_init_containers_get_nothing(project):
    one, three = (container(name, resources={"requests": {"cpu": cpu}}) for name, cpu in (("a", "250m"), ("b", "750m")))
    node = only_node(project, pod(one, three, initContainers=[container("init")], resources={"limits": {"cpu": "2"}}))
    assert {name: share for name, (share, _) in shares(node).items()} == {"web/a": "500m", "web/b": "1500m"}


def test_eviction_goes_by_excess_and_priority_and_not_by_class(project):
    node = only_node(
        project,
        priority_class("high", 9),
        app("guaranteed", limits={"cpu": "1", "memory": "1Gi"}),
        app("critical", cpu=None, memory=None, priorityClassName="system-cluster-critical"),
        app("favoured", cpu=None, memory=None, priorityClassName="high"),
        app("little-over", limits={"memory": "2Gi"}),
        app("far-over", limits={"memory": "8Gi"}),
        app("best-effort", cpu=None, memory=None),
    )
    order = ["best-effort", "far-over", "little-over", "favoured", "guaranteed"]
    assert [each["name"] for each in node["eviction_order"]] == order
    assert [each["name"] for each in node["pods"]] == [*order, "critical"]


def test_overcommit_and_the_pods_that_it_leaves_out(project):
    node = only_node(project, app(replicas=2, limits={"memory": "12Gi"}), app("free"))
    assert node["limits"] == {"cpu": "0", "memory": "24Gi"}
    assert (node["overcommit"]["memory"], node["unlimited"]) == (1.5, {"cpu": 3, "memory": 1})
