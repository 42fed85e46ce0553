import pytest

from tests.manifests import as_kind, container, deployment, pod, with_spec

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("nginx", ["latest-tag"]),
        ("registry.example:5000/shop/web", ["latest-tag"]),
        ("localhost:5000/web:1.0", []),
        ("[2001:db8::1]:5000/web:1.0", []),
        ("Registry.Example/shop/web__x-y.z:V1_rc.2", []),
        (f"nginx@{DIGEST}", []),
        (f"nginx:latest@{DIGEST}", []),
        ("shop/web:", ["invalid-image"]),
        (":1.4.2", ["invalid-image"]),
        ("/shop/web:1.4.2", ["invalid-image"]),
        ("shop/Web:1.4.2", ["invalid-image"]),
        ("shop/web:1.4:2", ["invalid-image"]),
        ("shop/web:%!s(<nil>)", ["invalid-image"]),
        ("https://registry.example/web:1.4.2", ["invalid-image"]),
        ("shop/web@sha256:abc", ["invalid-image"]),
        ("shop/web:${TAG}", []),
        ("$IMAGE", []),
        ("gcr.io/PROJECT_ID/web", []),
        ("ko://example.com/cmd/web", []),
        ("auto", []),
    ],
)
def test_image_names(fired, image, expected):
    assert fired("images", pod(container(image=image, imagePullPolicy="Always"))) == expected


def test_an_image_that_is_never_pulled_cannot_move(fired):
    assert fired("latest-tag", pod(container(image="web", imagePullPolicy="Never"))) == []


def test_only_openshift_triggers_set_the_image(fired):
    triggered = with_spec(deployment(container(image="web")), triggers=[{"type": "ImageChange"}])
    assert fired("latest-tag", as_kind("apps.openshift.io/v1", "DeploymentConfig", triggered)) == []
    assert fired("latest-tag", as_kind("keda.sh/v1alpha1", "ScaledJob", triggered)) == ["latest-tag"]


@pytest.mark.parametrize("image", [f"nginx:1.27@{DIGEST}", "nginx:latest", "nginx"])
def test_no_pull_policy_is_needed_with_a_digest_or_where_always_is_the_default(fired, image):
    assert fired("pull-policy-not-always", pod(container(image=image))) == []
