import json

import pytest

from tests.manifests import config_map, container, deployment, dump, job, make, with_spec
from tests.sources.support import line_at, write_chart

REPOSITORY = "https://git.example.com/shop/deploy"
ACCOUNT = make("v1", "ServiceAccount", "web")
READS_SECRET = container(envFrom=[{"secretRef": {"name": "keys"}}])


def annotated(obj, annotations, name=None):
    return {**obj, "metadata": {"name": name or obj["metadata"]["name"], "annotations": annotations}}


def hook(obj, events="pre-install", weight=0, name=None):
    return annotated(obj, {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}, name)


def pre_sync(obj, wave=0, name=None):
    return annotated(obj, {"argocd.argoproj.io/hook": "PreSync", "argocd.argoproj.io/sync-wave": str(wave)}, name)


MIGRATE = job(serviceAccountName="web")
CLAIMING = job(
    container(volumeMounts=[{"name": "v", "mountPath": "/v"}]),
    volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "web"}}],
)


@pytest.mark.parametrize(
    ("objects", "count"),
    [
        ((hook(MIGRATE), ACCOUNT), 1),
        ((hook(MIGRATE), hook(ACCOUNT, "post-install", -1)), 1),
        ((hook(MIGRATE), hook(ACCOUNT, weight=1)), 1),
        ((hook(MIGRATE, name="migrate"), hook(ACCOUNT)), 1),
        ((hook(MIGRATE, name="web-migrate"), hook(ACCOUNT)), 0),
        ((hook(MIGRATE, name="release-name-migrate"), hook(ACCOUNT)), 0),
        ((hook(MIGRATE), hook(ACCOUNT, weight=-1), ACCOUNT), 0),
        ((hook(MIGRATE, "post-install,pre-upgrade"), ACCOUNT), 0),
        ((hook(MIGRATE),), 0),
        ((hook(deployment(serviceAccountName="web")), ACCOUNT), 0),
        ((hook(CLAIMING), make("v1", "PersistentVolumeClaim", spec={})), 1),
        ((hook(job(READS_SECRET, READS_SECRET | {"name": "second"})), make("v1", "Secret", "keys")), 1),
        ((hook(job(READS_SECRET)), make("external-secrets.io/v1", "ExternalSecret", "keys", spec={})), 1),
        ((hook(job(container(envFrom=[{"configMapRef": {"name": "settings", "optional": True}}]))), config_map()), 0),
        ((pre_sync(MIGRATE), ACCOUNT), 1),
        ((pre_sync(MIGRATE), pre_sync(ACCOUNT, wave=1)), 1),
        ((pre_sync(MIGRATE, name="migrate"), pre_sync(ACCOUNT)), 0),
    ],
)
def test_a_hook_that_comes_too_early(fired, objects, count):
    assert len(fired("hook-needs-later-object", *objects)) == count


def test_a_claim_is_not_to_become_a_hook_which_would_delete_its_data(project):
    claim = make("v1", "PersistentVolumeClaim", spec={})
    [finding] = project.lint(dump(pre_sync(CLAIMING), claim), select="hook-needs-later-object")
    assert finding.message.endswith("Make this a `Sync` hook, or create the claim outside this release.")


def test_kubectl_agrees_on_the_largest_object_that_it_can_apply(fired, control_plane):
    fits, too_large = (
        config_map(metadata={"namespace": "default"}, text="<é\n" + "x" * size) for size in (261_958, 261_959)
    )
    assert [len(fired("too-large-for-client-apply", obj)) for obj in (fits, too_large)] == [0, 1]
    with control_plane() as cluster:
        runs = [
            cluster.kubectl("apply", "--dry-run=server", "-f-", stdin=json.dumps(obj).encode())
            for obj in (fits, too_large)
        ]
    assert [run.returncode for run in runs] == [0, 1]


@pytest.mark.parametrize(
    "obj", [config_map(text="<" * 44_000), config_map(metadata={"annotations": {"a": "<" * 38_000}}, text="")]
)
def test_an_object_that_is_too_large_only_once_it_is_escaped(fired, obj):
    assert len(fired("too-large-for-client-apply", obj)) == 1


def test_what_no_apply_can_store_is_one_finding(project):
    assert project.rules(json.dumps(config_map(text="x" * 2**21))) == ["too-large"]


def test_helm_installs_a_large_object(project, program):
    program("helm")
    write_chart(project, json.dumps(config_map(text="x" * 300_000)))
    assert project.rules(select="too-large-for-client-apply") == []


def labelled(obj, value):
    obj = json.loads(json.dumps(obj))
    obj["spec"]["template"]["metadata"]["labels"]["version"] = value
    if "selector" in obj["spec"]:
        obj["spec"]["selector"]["matchLabels"]["version"] = value
    return obj


CHART_VERSION = "v{{ .Chart.Version }}"
CLAIMS = [{"metadata": {"name": "data", "annotations": {"made-by": "web-{{ .Chart.Version }}"}}}]


@pytest.mark.parametrize(
    ("obj", "count"),
    [
        (labelled(deployment(), CHART_VERSION), 1),
        (labelled(deployment(), "v{{ .Chart.AppVersion }}"), 1),
        (labelled(deployment(), "v1"), 0),
        (labelled(deployment(), "v11.0.0"), 0),
        (labelled(deployment(name="web-{{ .Chart.Version }}"), CHART_VERSION), 0),
        (with_spec(deployment() | {"kind": "StatefulSet"}, volumeClaimTemplates=CLAIMS), 1),
        (labelled(job(), CHART_VERSION), 1),
        (labelled(hook(job()), CHART_VERSION), 0),
        (labelled(with_spec(job(), ttlSecondsAfterFinished=60), CHART_VERSION), 0),
        (labelled(annotated(job(), {}, "web-{{ .Release.Revision }}"), CHART_VERSION), 0),
    ],
)
def test_a_chart_version_that_cannot_change(project, program, obj, count):
    program("helm")
    write_chart(project, dump(obj), metadata="appVersion: v2.4")
    findings = project.lint(select="version-in-immutable-field")
    assert ["{{ .Chart." in line_at(finding.related[0])[1] for finding in findings] == [True] * count


def deploy_with_argo(project, sync_options=(), **folders):
    """One Application for each folder of objects."""
    project.write(".k8slint.yaml", f"mirrors: {{'{REPOSITORY}': .}}")
    for name, objects in folders.items():
        project.write(f"{name}/objects.yaml", dump(*objects))
        spec = {
            "project": "default",
            "source": {"repoURL": REPOSITORY, "path": name},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"},
            "syncPolicy": {"syncOptions": list(sync_options)},
        }
        project.write(f"apps/{name}.yaml", dump(make("argoproj.io/v1alpha1", "Application", name, spec=spec)))
    return [(finding.rule, finding.severity, finding.environments) for finding in project.lint(select="installs")]


def test_another_application_may_have_installed_what_a_hook_needs(project):
    assert deploy_with_argo(project, web=[pre_sync(MIGRATE)], accounts=[ACCOUNT]) == []
    findings = deploy_with_argo(project, web=[pre_sync(MIGRATE), ACCOUNT], accounts=[config_map()])
    assert findings == [("hook-needs-later-object", "warning", ("in-cluster",))]


def test_argo_cd_orders_helm_hooks_of_one_weight_by_kind(project):
    assert deploy_with_argo(project, web=[hook(MIGRATE, name="migrate"), hook(ACCOUNT)]) == []


@pytest.mark.parametrize(("options", "count"), [([], 1), (["ServerSideApply=true"], 0)])
def test_an_application_says_how_a_large_object_is_applied(project, options, count):
    assert len(deploy_with_argo(project, options, web=[config_map(text="x" * 300_000)])) == count
