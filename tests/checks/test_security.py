import pytest

from tests.manifests import SOUND, as_kind, config_map, container, deployment, dump, ingress, make, pod

RBAC = "rbac.authorization.k8s.io"


def confined(name="app", **context):
    return container(name, securityContext=context, resources=SOUND)


def on_host(path, read_only=True, **fields):
    mount = {"name": "node", "mountPath": "/node", "readOnly": read_only}
    volumes = [{"name": "node", "hostPath": {"path": path}}]
    return deployment(container(volumeMounts=[mount], resources=SOUND, **fields), volumes=volumes)


def role(resources, verbs, groups=("",), **fields):
    rule = {"apiGroups": list(groups), "resources": resources, "verbs": verbs, **fields}
    return make(f"{RBAC}/v1", "ClusterRole", "operator", rules=[rule])


def binding(name, subject="web"):
    ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}
    subjects = [
        {"kind": "Group", "name": subject}
        if ":" in subject
        else {"kind": "ServiceAccount", "name": subject, "namespace": "shop"}
    ]
    return make(f"{RBAC}/v1", "ClusterRoleBinding", roleRef=ref, subjects=subjects)


@pytest.mark.parametrize(
    ("of_pod", "of_container", "expected"),
    [
        ({"runAsNonRoot": True}, {}, []),
        ({"runAsUser": 10001}, {}, []),
        ({"runAsUser": 0}, {"runAsUser": 10001, "runAsNonRoot": True}, []),
        ({"runAsUser": 0}, {"runAsNonRoot": True}, ["root-user-conflict"]),
        ({"runAsNonRoot": True}, {"runAsUser": 0, "runAsNonRoot": False}, ["may-run-as-root"]),
        ({"runAsNonRoot": True}, {"runAsNonRoot": False}, ["may-run-as-root"]),
        ({"runAsNonRoot": True, "runAsUser": 0}, {"runAsUser": "${UID}"}, []),
    ],
)
def test_a_container_inherits_its_user_from_the_pod(project, of_pod, of_container, expected):
    workload = pod(confined(**of_container), securityContext=of_pod)
    assert project.rules(dump(workload), select=["root-user-conflict", "may-run-as-root"]) == expected


def test_a_setting_of_the_pod_is_one_finding_for_all_containers(project):
    workload = pod(
        container(), container("log"), securityContext={"runAsUser": 0, "runAsNonRoot": True, "runAsGroup": 5}
    )
    rules = ["low-user-id", "missing-seccomp-profile", "root-user-conflict"]
    assert sorted(project.rules(dump(workload), select=rules)) == rules


@pytest.mark.parametrize(
    "workload",
    [
        pod(os={"name": "windows"}, securityContext={"runAsNonRoot": True}),
        pod(nodeSelector={"kubernetes.io/os": "windows"}),
        as_kind("serving.knative.dev/v1", "Service", deployment()),
    ],
)
def test_hardening_is_not_asked_of_windows_or_of_an_operators_template(fired, workload):
    assert fired("security", workload) == []


def test_a_privileged_container_is_one_finding(fired):
    context = {"privileged": True, "capabilities": {"add": ["SYS_ADMIN"]}}
    assert fired("security", pod(confined(**context))) == ["privileged-container"]
    assert fired("may-run-as-root", pod(confined(**context))) == ["may-run-as-root"]


def test_a_host_process_is_privileged(fired):
    context = {"windowsOptions": {"hostProcess": True}}
    workload = pod(container(), container("log"), securityContext=context, hostNetwork=True)
    assert fired("privileged-container", workload) == ["privileged-container"]


@pytest.mark.parametrize(
    ("name", "spec", "is_found"),
    [("cap_sys_admin", {}, True), ("NET_ADMIN", {}, False), ("NET_ADMIN", {"hostNetwork": True}, True)],
)
def test_capabilities(fired, name, spec, is_found):
    assert bool(fired("dangerous-capability", pod(confined(capabilities={"add": [name]}), **spec))) == is_found


@pytest.mark.parametrize(
    ("name", "version", "is_found"),
    [
        ("net/ipv4/tcp_syncookies", "1.30", False),
        ("net.ipv4.tcp_rmem", "1.31", True),
        ("net.ipv4.tcp_rmem", "1.32", False),
        ("kernel.msgmax", "1.34", False),
    ],
)
def test_sysctls(project, fired, name, version, is_found):
    project.write(".k8slint.yaml", "rules: {unsafe-sysctl: {allowed: [kernel.msg*]}}")
    workload = pod(securityContext={"sysctls": [{"name": name, "value": "1"}]})
    assert bool(fired("unsafe-sysctl", workload, kube_version=version)) == is_found


@pytest.mark.parametrize(
    ("workload", "expected"),
    [
        (on_host("/run/k3s/containerd/containerd.sock"), "runtime-socket-mount"),
        (on_host("/var/run/"), "runtime-socket-mount"),
        (on_host(r"\\.\pipe\docker_engine"), "runtime-socket-mount"),
        (on_host("//etc/"), "sensitive-host-path"),
        (on_host("/root/.ssh"), "sensitive-host-path"),
        (as_kind("apps/v1", "DaemonSet", on_host("/", read_only=False)), "sensitive-host-path"),
        (as_kind("apps/v1", "DaemonSet", on_host("/")), "host-path-volume"),
        (on_host("/etc/localtime"), "host-path-volume"),
        (on_host("/rootless", read_only=False), "writable-host-mount"),
    ],
)
def test_a_host_path_gets_its_gravest_finding(project, workload, expected):
    rules = ["runtime-socket-mount", "sensitive-host-path", "writable-host-mount", "host-path-volume"]
    assert project.rules(dump(workload), select=rules) == [expected]


@pytest.mark.parametrize(
    ("name", "value", "is_found"),
    [
        ("DB_PASSWORD", "hunter2", True),
        ("spring.datasource.password", "hunter2", True),
        ("API_KEY", "sk_test_51h8abcd1234efgh", True),
        ("SESSION_SECRET", "9f86d081884c7d659a2f", True),
        ("DATABASE_URL", "postgres://shop:hunter2@db/shop", True),
        ("SIGNER", "-----BEGIN EC PRIVATE KEY-----\n" + "A" * 64, True),
        ("DATABASE_URL", "postgres://shop:$(DB_PASSWORD)@db/shop", False),
        ("DB_PASSWORD", "", False),
        ("DB_PASSWORD", "$(FROM_ABOVE)", False),
        ("DB_PASSWORD", "vault:secret/data/db#password", False),
        ("DB_PASSWORD", "/run/secrets/db", False),
        ("DB_PASSWORD_FILE", "password.txt", False),
        ("ALLOW_EMPTY_PASSWORD", "yes", False),
        ("PROXY_PASS", "backend", False),
        ("TLS_SECRET", "webhook-cert-7t5hk2m9bf", False),
        ("TOKEN", "GITHUB_TOKEN", False),
        ("TOKEN_URL", "https://login.example/token", False),
    ],
)
def test_credentials(fired, name, value, is_found):
    assert bool(fired("secret-in-env-value", pod(container(env=[{"name": name, "value": value}])))) == is_found
    assert bool(fired("secret-in-config-map", config_map(**{name: value}))) == is_found


@pytest.mark.parametrize("output", ["text", "json", "sarif"])
def test_a_credential_is_never_printed(project, output):
    env = [{"name": "DB_PASSWORD", "value": "hunter2"}]
    project.write("app.yaml", dump(pod(container(env=env)), config_map(password="hunter2")))
    result = project.run("--format", output)
    assert "secret-in-env-value" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ((role(["*"], ["*"], ["*"]), binding("operator")), ["wildcard-role", "cluster-admin-binding"]),
        ((role(["*"], ["get"], ["*"]), binding("operator")), ["wildcard-role"]),
        ((binding("not-in-the-input"),), []),
        ((binding("cluster-admin", "system:masters"),), []),
        ((role(["pods/exec"], ["get"]),), ["role-execs-into-pods"]),
        ((role(["pods/exec"], ["create"], resourceNames=["toolbox"]),), []),
        ((role(["secrets"], ["list"], ["example.com"]),), []),
        ((role(["secrets"], ["create"]),), []),
    ],
)
def test_roles(fired, objects, expected):
    assert fired("access", *objects) == expected


def test_a_token_is_fine_if_it_is_used_or_not_mounted(fired):
    workload, account = deployment(serviceAccountName="web"), make("v1", "ServiceAccount")
    assert fired("access", workload, account) == ["unused-token"]
    assert fired("access", workload, account, binding("view")) == []
    assert fired("access", workload, {**account, "automountServiceAccountToken": False}) == []


def test_a_load_balancer_may_hold_the_certificate(fired):
    annotations = {"alb.ingress.kubernetes.io/certificate-arn": "arn:aws:acm:eu-west-1:1:certificate/1"}
    assert fired("ingress-without-tls", {**ingress(), "metadata": {"name": "web", "annotations": annotations}}) == []


@pytest.mark.parametrize(
    "policy",
    [
        make("networking.k8s.io/v1", "NetworkPolicy", spec={"podSelector": {}}),
        make("cilium.io/v2", "CiliumNetworkPolicy", spec={"endpointSelector": {}}),
    ],
)
def test_a_namespace_wide_or_a_plug_ins_policy_counts(fired, policy):
    assert fired("missing-network-policy", deployment(), policy) == []


def test_a_namespace_that_is_given_at_deployment_is_not_default(fired):
    assert fired("default-namespace", deployment(), namespace="default") == []


def test_the_fixes_harden_a_pod_and_leave_it_valid(project):
    unconfined = confined("proxy", seccompProfile={"type": "Unconfined"}, capabilities={"drop": ["NET_RAW"]})
    project.write("app.yaml", dump(deployment(container(resources=SOUND), unconfined)))
    project.run("--profile", "strict", "--select", "security", "--fix", "--unsafe-fixes")
    assert project.rules(profile="strict", select=["security"]) == []
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    project.write("namespace.yaml", dump(make("v1", "Namespace", "shop", {"labels": labels})))
    assert project.rules(namespace="shop") == []


@pytest.mark.parametrize("name", ["net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_slow_start_after_idle"])
def test_sysctls_that_are_safe_from_1_37(fired, name):
    obj = pod(securityContext={"sysctls": [{"name": name, "value": "0"}]})
    assert fired("unsafe-sysctl", obj, kube_version="1.36") == ["unsafe-sysctl"]
    assert fired("unsafe-sysctl", obj, kube_version="1.37") == []
