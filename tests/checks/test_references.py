import pytest

import k8slint
from tests.manifests import (
    HTTP,
    as_kind,
    autoscaler,
    budget,
    config_map,
    container,
    deployment,
    dump,
    in_namespace,
    ingress,
    make,
    pod,
    scaled_object,
    service,
)

NOTHING = "service-selects-nothing"
DATABASE = make("postgresql.cnpg.io/v1", "Cluster", "db", spec={})
ASTRAY = service({"app": "db"}, name="db")


def labelled(**labels):
    workload = deployment()
    workload["spec"]["template"]["metadata"]["labels"] |= labels
    return workload


def reading(key, source="configMapKeyRef", **fields):
    return deployment(container(env=[{"name": "X", "valueFrom": {source: {"name": "settings", "key": key, **fields}}}]))


def mounting(**source):
    return pod(container(volumeMounts=[{"name": "v", "mountPath": "/v"}]), volumes=[{"name": "v", **source}])


def route(**backend):
    spec = {"rules": [{"backendRefs": [{"name": "web", "port": 80, **backend}]}]}
    return make("gateway.networking.k8s.io/v1", "HTTPRoute", spec=spec)


@pytest.mark.parametrize(
    "objects",
    [
        (service({}),),
        (service(type="ExternalName", externalName="db.example"),),
        (deployment(), in_namespace("shop", service())),
        (deployment(), service({"app": "web", "statefulset.kubernetes.io/pod-name": "web-0"})),
        (deployment(), service({"app": "web", "vault-active": "true"})),
        (as_kind("argoproj.io/v1alpha1", "Rollout", deployment()), service()),
        (as_kind("extensions/v1beta1", "Deployment", deployment()), service()),
        (labelled(version=1), service({"app": "web", "version": "1"})),
        (labelled(app="${APP}"), service()),
        (deployment(), service({"app": "${APP}"})),
        (DATABASE, ASTRAY),
        (make("example.com/v1", "Cache", spec={}), ASTRAY),
        (in_namespace("kube-system", ASTRAY),),
        (
            in_namespace("flux", make("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec={"targetNamespace": "shop"})),
            in_namespace("shop", ASTRAY),
        ),
    ],
)
def test_a_service_that_may_have_pods_is_left_alone(fired, objects):
    assert fired(NOTHING, *objects) == []


@pytest.mark.parametrize(
    "objects",
    [
        (in_namespace("dev", deployment()), in_namespace("prod", service())),
        (in_namespace("dev", DATABASE), in_namespace("prod", ASTRAY)),
        (make("cert-manager.io/v1", "Certificate", spec={}), ASTRAY),
        (DATABASE, deployment(), service({"app": "wbe"})),
        (labelled(role="replica"), service({"app": "web", "role": "master"})),
    ],
)
def test_a_service_that_cannot_have_pods(fired, objects):
    assert fired(NOTHING, *objects) == [NOTHING]


def test_the_message_names_the_label_that_differs(project):
    objects = labelled(tier="front"), service({"app": "web", "tier": "frontend"}, name="shop")
    [finding] = project.lint(dump(*objects), select=[NOTHING])
    assert finding.message.endswith("The pods of Deployment/web have `tier=front`.")


@pytest.mark.parametrize("obj", [service(), budget(maxUnavailable=1), ingress(), autoscaler(2), reading("level")])
def test_absence_is_reported_only_for_whole_folders(fired, fired_on_file, obj):
    assert len(fired("references", obj)) == 1
    assert fired_on_file("references", obj) == []


def test_a_broken_file_may_hold_what_is_missing(project):
    project.write("web.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: [")
    assert project.rules(dump(service()), select=["references"]) == ["invalid-yaml"]


def test_a_plain_file_may_refer_to_what_a_chart_makes(project, program):
    program("helm")
    project.write("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    templated = dump(deployment(), service(name="NAME")).replace("NAME", "{{ .Release.Name }}-web")
    project.write("charts/web/templates/all.yaml", templated)
    project.write("edge/eu/all.yaml", dump(ingress("shop-web"), service(name="metrics"), ASTRAY))
    assert [finding.object.name for finding in project.lint(select=["references"])] == ["db"]


def test_a_budget_with_an_empty_selector_selects_all_and_one_with_none_nothing(fired):
    rule = "budget-selects-nothing"
    assert fired(rule, deployment(), budget(maxUnavailable=1, selector={})) == []
    assert fired(rule, deployment(), budget(maxUnavailable=1, selector=None)) == [rule]


def to_port(target, **fields):
    return service(ports=[{"port": 80, "targetPort": target, **fields}])


@pytest.mark.parametrize(
    ("objects", "is_found"),
    [
        ((deployment(container(ports=HTTP)), to_port("web")), True),
        ((deployment(container(ports=HTTP)), to_port("http", protocol="UDP")), True),
        ((deployment(initContainers=[container("init", ports=HTTP)]), to_port("http")), True),
        ((deployment(initContainers=[container("proxy", ports=HTTP, restartPolicy="Always")]), to_port("http")), False),
        ((deployment(), to_port(8080)), False),
        ((deployment(), to_port("http-envoy-prom")), False),
        ((labelled(**{"sidecar.istio.io/inject": "true"}), to_port("http")), False),
        ((deployment(container(ports=HTTP)), {**deployment(), "metadata": {"name": "worker"}}, to_port("http")), False),
    ],
)
def test_named_target_ports(fired, objects, is_found):
    assert bool(fired("unknown-target-port", *objects)) == is_found


def test_among_single_files_a_bystander_is_not_taken_for_the_backend(project):
    worker = project.write("worker.yaml", dump({**deployment(), "metadata": {"name": "worker"}}))
    web = project.write("web.yaml", dump(deployment()))
    front = project.write("service.yaml", dump(to_port("http")))
    assert not k8slint.lint([worker, front], select=["references"]).findings
    assert k8slint.lint([web, front], select=["references"]).findings


@pytest.mark.parametrize(
    ("front", "expected"),
    [
        (ingress(name="web", number=80), []),
        (ingress(number=8080), ["unknown-service-port"]),
        (route(), []),
        (route(port=8080), ["unknown-service-port"]),
        (route(name="shop"), ["missing-service"]),
        (route(name="shop", namespace="other"), []),
        (route(name="shop", group="example.com", kind="Bucket"), []),
        (route(name=["odd"], port={}), []),
        (ingress("${NAME}"), []),
    ],
)
def test_backends(fired, front, expected):
    assert fired("references", deployment(), to_port(8080), front) == expected


@pytest.mark.parametrize(("port", "expected"), [("use-annotation", []), ("http", ["missing-service"])])
def test_a_load_balancer_action_is_no_service(fired, port, expected):
    front = ingress("redirect")
    front["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] = {"name": port}
    assert fired("references", front) == expected


ITEMS = {"items": [{"key": "other", "path": "other"}]}
SECRET = make("v1", "Secret", "settings", stringData={"level": "hunter2"})


@pytest.mark.parametrize(
    ("objects", "is_found"),
    [
        ((reading("other", "secretKeyRef"), SECRET), True),
        ((reading("level", "secretKeyRef"), SECRET), False),
        ((reading("other"), SECRET), False),
        ((mounting(secret={"secretName": "settings", **ITEMS}), SECRET), True),
        ((mounting(projected={"sources": [{"secret": {"name": "settings", **ITEMS}}]}), SECRET), True),
        ((pod(volumes=[{"name": "unmounted", "secret": {"secretName": "settings", **ITEMS}}]), SECRET), False),
        ((reading("other", optional=True), config_map(level="info")), False),
        ((reading("other"), config_map()), False),
        ((reading("port"), config_map(level="info", port=8080)), False),
        ((reading("logo"), {**config_map(level="info"), "binaryData": {"logo": "AA=="}}), False),
        ((reading("ca"), config_map(metadata={"annotations": {"example.com/inject-ca": "yes"}}, level="info")), False),
        ((in_namespace("dev", reading("other")), in_namespace("prod", config_map(level="info"))), False),
    ],
)
def test_keys(fired, objects, is_found):
    assert bool(fired("missing-key", *objects)) == is_found


def test_a_key_is_looked_up_in_the_nearest_copy(project):
    for folder, data in (("dev", {"debug": "1"}), ("prod", {"level": "info"})):
        project.write(f"{folder}/web.yaml", dump(reading("debug")))
        project.write(f"{folder}/settings.yaml", dump(config_map(**data)))
    assert [finding.file for finding in project.lint(select=["missing-key"])] == ["prod/web.yaml"]


def test_a_sibling_folder_counts_unless_it_is_another_application(project):
    project.write("web/web.yaml", dump(reading("region")))
    project.write("other/settings.yaml", dump(config_map(level="info")))
    assert project.rules(select=["missing-key"]) == ["missing-key"]
    project.write("other/worker.yaml", dump(deployment(name="worker")))
    assert project.rules(select=["missing-key"]) == []


def test_another_environments_copy_is_not_borrowed(project):
    project.write("dev/web.yaml", dump(reading("level"), config_map(level="info")))
    project.write("prod/web.yaml", dump(reading("region")))
    assert project.rules(select=["missing-key"]) == []


@pytest.mark.parametrize(
    "maker",
    [
        make("cert-manager.io/v1", "Certificate", spec={"secretName": "settings"}),
        make("external-secrets.io/v1", "ExternalSecret", spec={"target": {"name": "settings"}}),
        make("bitnami.com/v1alpha1", "SealedSecret", "settings", spec={}),
    ],
)
def test_a_secret_that_a_controller_makes_is_not_missing(fired, maker):
    assert fired("missing-config-source", reading("level", "secretKeyRef"), maker) == []


@pytest.mark.parametrize(
    ("scaler", "is_found"),
    [
        (autoscaler(2, kind="StatefulSet"), True),
        (scaled_object(scaleTargetRef={"name": "shop"}), True),
        (scaled_object(), False),
        (autoscaler(2, apiVersion="apps.kruise.io/v1beta1", kind="StatefulSet"), False),
    ],
)
def test_scale_targets(fired, scaler, is_found):
    assert bool(fired("missing-scale-target", deployment(), scaler)) == is_found


@pytest.mark.parametrize(
    ("second_file", "namespace", "level", "is_found"),
    [
        ("a/two.yaml", "shop", "debug", True),
        ("a/two.yaml", "shop", "info", False),
        ("a/two.yaml", None, "debug", False),
        ("b/two.yaml", "shop", "debug", False),
    ],
)
def test_duplicates_across_files(project, second_file, namespace, level, is_found):
    project.write("a/one.yaml", dump(in_namespace(namespace, config_map(level="info"))))
    project.write(second_file, dump(in_namespace(namespace, config_map(level=level))))
    assert bool(project.rules(select=["duplicate-object"])) == is_found


def test_generated_names_and_other_namespaces_are_no_duplicates(fired):
    generated = {**pod(), "metadata": {"generateName": "web-"}}
    assert fired("duplicate-object", generated, generated, in_namespace("a", pod()), in_namespace("b", pod())) == []


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ([("A", "1"), ("A", "$(A) -v")], []),
        ([("A", "1"), ("B", "$(A)"), ("A", "2")], []),
        ([("A", "1"), ("A", "2"), ("A", "3")], ["duplicate-env-var"] * 2),
        ([("B", "$$(A)"), ("A", "1")], []),
        ([("B", "$(KUBERNETES_SERVICE_HOST)")], []),
        ([("B", "$(A)/$(A)"), ("A", "1")], ["env-var-order"]),
    ],
)
def test_variables(fired, variables, expected):
    env = [{"name": name, "value": value} for name, value in variables]
    assert fired("references", pod(container(env=env))) == expected


@pytest.mark.parametrize(("peer", "count"), [({}, 1), ({"namespaceSelector": {}}, 0)])
def test_peers_in_other_namespaces_are_not_looked_for(fired, peer, count):
    spec = {"podSelector": {}, "ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "edge"}}, **peer}]}]}
    assert len(fired("references", deployment(), make("networking.k8s.io/v1", "NetworkPolicy", spec=spec))) == count


def test_a_monitor_may_look_into_other_namespaces(fired):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "namespaceSelector": {"any": True}}
    assert fired("references", make("monitoring.coreos.com/v1", "ServiceMonitor", spec=spec)) == []


@pytest.mark.parametrize(("names", "count"), [("ab", 2), ("abc", 0)])
def test_releases_of_one_bundle_are_no_duplicates(project, names, count):
    for release in ("1.1", "1.2"):
        bundle = (in_namespace("shop", config_map(name, release=release)) for name in names)
        project.write(f"install-{release}.yaml", dump(*bundle))
    assert len(project.rules(select=["duplicate-object"])) == count
