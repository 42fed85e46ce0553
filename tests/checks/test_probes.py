import pytest

from tests.manifests import HTTP, as_kind, container, deployment, dump, job, pod, service


def get(port, **timing):
    return {"httpGet": {"port": port}, **timing}


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"readinessProbe": get("htpp")}, "never becomes ready"),
        ({"livenessProbe": {"tcpSocket": {"port": "htpp"}}}, "never runs"),
        ({"startupProbe": get("htpp")}, "never counts as started"),
        ({"lifecycle": {"postStart": get("htpp")}}, "is killed"),
    ],
)
def test_an_unknown_port_name_says_what_follows(project, fields, outcome):
    [finding] = project.lint(dump(pod(container(ports=HTTP, **fields))), select=["unknown-probe-port"])
    assert outcome in finding.message
    assert finding.message.endswith("Did you mean `http`?")


@pytest.mark.parametrize("port", ["http", 9440, "8080", "${PORT}"])
def test_only_names_are_looked_up(fired, port):
    assert fired("unknown-probe-port", pod(container(ports=HTTP, readinessProbe=get(port)))) == []


def test_a_probe_cannot_name_another_containers_port(fired):
    two = pod(container(readinessProbe=get("http")), container("proxy", ports=HTTP))
    assert fired("unknown-probe-port", two) == ["unknown-probe-port"]


def test_an_operator_may_add_ports_and_probes(fired):
    workload = deployment(container(livenessProbe=get("http")))
    assert fired("probes", as_kind("example.com/v1", "Cache", workload), service()) == []
    rollout = as_kind("argoproj.io/v1alpha1", "Rollout", workload)
    assert sorted(fired("probes", rollout, service())) == ["missing-readiness-probe", "unknown-probe-port"]


def test_a_job_needs_no_probe(fired):
    assert fired("probes", job(container(ports=HTTP)), service()) == []


def test_readiness_is_asked_for_only_where_traffic_arrives(fired, fired_on_file):
    rule = "missing-readiness-probe"
    assert fired(rule, deployment(container(ports=HTTP))) == []
    assert fired_on_file(rule, deployment(container(ports=HTTP))) == [rule]
    assert fired_on_file(rule, deployment(container())) == []
    assert fired(rule, deployment(container(readinessProbe=get(80)), container("log")), service()) == []


def test_a_sidecar_needs_a_liveness_probe_and_an_init_container_none(project):
    inits = [container("migrate"), container("proxy", restartPolicy="Always")]
    workload = pod(container(livenessProbe=get(80)), initContainers=inits)
    assert [one.container for one in project.lint(dump(workload), select=["missing-liveness-probe"])] == ["proxy"]


@pytest.mark.parametrize(
    ("liveness", "is_found"),
    [(get(80, initialDelaySeconds=60), True), (get(80, periodSeconds=20), False), (get(81), False)],
)
def test_identical_probes(fired, liveness, is_found):
    assert bool(fired("identical-probes", pod(container(readinessProbe=get(80), livenessProbe=liveness)))) == is_found


@pytest.mark.parametrize(
    ("api_version", "kind"), [("keda.sh/v1alpha1", "ScaledJob"), ("apps.kruise.io/v1alpha1", "BroadcastJob")]
)
def test_these_jobs_run_their_template_as_written(fired, api_version, kind):
    workload = as_kind(api_version, kind, deployment(container(livenessProbe=get("http"))))
    assert fired("unknown-probe-port", workload) == ["unknown-probe-port"]
