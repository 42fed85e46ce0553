import pytest

from tests.manifests import SOUND, container, deployment, dump, make, pod


@pytest.fixture
def found(project):
    return lambda *objects, **options: project.rules(dump(*objects), **{"select": ["resources"], **options})


def sized(requests=None, limits=None, **fields):
    resources = {"requests": {**SOUND["requests"], **(requests or {})}, "limits": {**SOUND["limits"], **(limits or {})}}
    return container(resources=resources, **fields)


@pytest.mark.parametrize(
    ("requests", "limits", "expected"),
    [
        ({"memory": "256m"}, {}, ["memory-in-millibytes"]),
        ({}, {"ephemeral-storage": "500m"}, ["memory-in-millibytes"]),
        ({}, {"memory": "1288490188800m"}, []),
        ({"memory": "512Ki"}, {"memory": "512Ki"}, ["memory-too-small"]),
        ({"memory": "4Mi"}, {"memory": "4Mi"}, []),
        ({"memory": 256}, {}, ["missing-unit"]),
        ({"memory": 0, "cpu": 0}, {}, []),
        ({"cpu": "100M"}, {}, ["cpu-with-memory-unit"]),
        ({}, {"cpu": "1Gi"}, ["cpu-with-memory-unit"]),
        ({"cpu": 500}, {}, ["missing-unit"]),
        ({"cpu": "1k"}, {}, ["missing-unit"]),
        ({"cpu": 192, "memory": "1500Gi"}, {"memory": "1500Gi"}, []),
        ({"cpu": 16}, {}, []),
        ({}, {"memory": "10E"}, ["quantity-overflow"]),
        ({}, {"cpu": "1e11"}, ["quantity-overflow"]),
        ({"cpu": "10m"}, {"cpu": "99m"}, ["tiny-cpu-quota"]),
        ({}, {"cpu": "100m"}, []),
    ],
)
def test_units(found, requests, limits, expected):
    assert found(pod(sized(requests, limits))) == expected


def test_no_fix_puts_a_request_above_its_limit(project):
    [finding] = project.lint(dump(pod(sized({"memory": "512m"}))), select=["resources"])
    assert (finding.rule, finding.fix) == ("memory-in-millibytes", None)


def test_best_effort_is_one_finding_for_all_containers(found):
    bare = pod(container(), container("log"), initContainers=[container("init")])
    assert found(bare) == ["best-effort-pod"]
    assert found(bare, ignore=["best-effort-pod"]) == []


def test_a_narrower_rule_speaks_when_it_alone_is_selected(found):
    assert found(pod(container()), select=["missing-memory-limit"]) == ["missing-memory-limit"]


def test_a_bare_container_among_others_is_one_finding(found):
    assert found(pod(sized(), container("log"))) == ["missing-request"]


def test_a_bad_quantity_is_not_also_a_missing_one(found):
    assert found(pod(container(), container("log", resources={"limits": {"memory": "1GB"}}))) == ["invalid-quantity"]


def test_limits_alone_and_pod_level_resources_are_enough(found):
    limits = {"limits": {"cpu": 1, "memory": "1Gi"}}
    assert found(pod(container(resources=limits))) == []
    assert found(pod(container(), resources=limits)) == []


@pytest.mark.parametrize(("version", "expected"), [("1.34", ["best-effort-pod"]), ("1.37", [])])
def test_empty_pod_level_resources(found, version, expected):
    assert found(pod(resources={}), kube_version=version) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"command": ["sh", "-c", "java -Xmx2G -jar app.jar"]}, ["heap-above-limit"]),
        ({"args": ["-Xmx2g", "-Xmx512m"]}, []),
        ({"args": ["-Xmx512m"], "env": [{"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx2g"}]}, []),
        ({"env": [{"name": "ES_JAVA_OPTS", "value": "-Xms1g -Xmx1g"}]}, ["no-heap-headroom"]),
        ({"env": [{"name": "MAVEN_OPTS", "value": "-Xmx2g"}]}, []),
        ({"args": ["-XX:MaxRAMPercentage=80.0"]}, []),
        ({"args": ["-XX:MaxRAMPercentage=95.0"]}, ["no-heap-headroom"]),
        ({"args": ["-Xmx$(HEAP)m"]}, []),
        ({"env": [{"name": "NODE_OPTIONS", "value": "--max-old-space-size=4096"}]}, ["no-heap-headroom"]),
    ],
)
def test_heap_under_a_limit_of_1gi(found, fields, expected):
    assert found(pod(sized(limits={"memory": "1Gi"}, **fields))) == expected


def autoscaler(api_version="autoscaling/v2", **spec):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 5, **spec}
    return make(api_version, "HorizontalPodAutoscaler", spec=spec)


UTILISATION = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
AVERAGE = {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "100m"}}


@pytest.mark.parametrize(
    ("scaler", "fires"),
    [
        (autoscaler(), True),
        (autoscaler("autoscaling/v1", targetCPUUtilizationPercentage=70), True),
        (autoscaler(metrics=[{"type": "Resource", "resource": UTILISATION}]), True),
        (autoscaler(metrics=[{"type": "Resource", "resource": AVERAGE}]), False),
        (
            autoscaler(
                metrics=[{"type": "ContainerResource", "containerResource": {**UTILISATION, "container": "app"}}]
            ),
            False,
        ),
    ],
)
def test_autoscaler_with_a_sidecar_that_has_no_request(found, scaler, fires):
    workload = deployment(initContainers=[container("proxy", restartPolicy="Always"), container("init")])
    assert len(found(workload, scaler, select=["autoscaler-without-request"])) == fires


def test_a_family_keeps_to_the_profile(found):
    assert found(pod()) == []
    assert "missing-cpu-limit" not in found(pod(), profile="strict")
    assert "missing-cpu-limit" in found(pod(), profile="all")


@pytest.mark.parametrize(
    ("workloads", "scaler", "blamed"),
    [
        (["shop/deployments"], "shop/autoscalers", ["shop/deployments"]),
        (["dev", "prod"], "prod", ["prod"]),
        (["tracing/demo"], "costs/api/testdata", []),
    ],
)
def test_an_autoscaler_does_not_reach_a_namesake_of_its_target(project, workloads, scaler, blamed):
    for folder in workloads:
        project.write(f"{folder}/web.yaml", dump(deployment(container())))
    project.write(f"{scaler}/hpa.yaml", dump(autoscaler()))
    findings = project.lint(select=["autoscaler-without-request"])
    assert [finding.file.removesuffix("/web.yaml") for finding in findings] == blamed


def options(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "jvm"}, "data": data}


IMPORTED = {"envFrom": [{"configMapRef": {"name": "jvm"}}]}
PICKED = {"name": "JAVA_OPTS", "valueFrom": {"configMapKeyRef": {"name": "jvm", "key": "JAVA_OPTS"}}}
FROM_SECRET = {"name": "JAVA_OPTS", "valueFrom": {"secretKeyRef": {"name": "jvm", "key": "JAVA_OPTS"}}}


@pytest.mark.parametrize(
    ("fields", "fires"),
    [
        (IMPORTED, True),
        ({"env": [PICKED]}, True),
        ({**IMPORTED, "env": [{"name": "JAVA_OPTS", "value": "-Xmx512m"}]}, False),
        ({**IMPORTED, "env": [FROM_SECRET]}, False),
        ({"envFrom": [{"configMapRef": {"name": "other"}}]}, False),
    ],
)
def test_a_heap_from_a_config_map(project, fields, fires):
    findings = project.lint(dump(options(JAVA_OPTS="-Xmx2g"), pod(sized(limits={"memory": "1Gi"}, **fields))))
    assert [(finding.rule, finding.related[0].line) for finding in findings] == [("heap-above-limit", 6)] * fires


@pytest.mark.parametrize(("size", "fires"), [("500m", True), ("500Mi", False), ("1288490188800m", False)])
def test_millibytes_in_claims_and_quotas(found, size, fires):
    def make(kind, spec):
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "data"}, "spec": spec}

    claim = make(
        "PersistentVolumeClaim", {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    )
    stateful = {**deployment(), "kind": "StatefulSet"}
    stateful["spec"]["volumeClaimTemplates"] = [claim]
    quota = make("ResourceQuota", {"hard": {"requests.memory": size, "requests.cpu": "500m"}})
    for obj in (claim, stateful, quota):
        assert found(obj) == ["memory-in-millibytes"] * fires
