"""The PersistentVolumeClaims that an object is, or that are made for its pods."""

from __future__ import annotations

from collections.abc import Iterator

from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject, PodTemplate
from k8slint.kube.paths import FieldPath, Json, dig
from k8slint.kube.quantity import Amounts, parse_amounts
from k8slint.kube.scope import Scope

_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")


class Claim(NamedTuple):
    path: FieldPath
    metadata: Json
    spec: Json

    @property
    def requests(self) -> Amounts:
        return parse_amounts(self.spec.get("resources", {}).get("requests", {}))

    @property
    def storage_class(self) -> str | None:
        """None asks for the cluster's default, and empty text for no class."""
        name: str | None = self.metadata.get("annotations", {}).get(
            _CLASS_ANNOTATION, self.spec.get("storageClassName")
        )
        return name

    def request_path(self, resource: str = "storage") -> FieldPath:
        return (*self.path, "spec", "resources", "requests", resource)


def claims_of(obj: KubeObject) -> Iterator[Claim]:
    if obj.key == "PersistentVolumeClaim":
        yield _claim((), obj.data)
    for pod in obj.pods:
        yield from pod_claims(obj, pod)


def pod_claims(obj: KubeObject, pod: PodTemplate) -> Iterator[Claim]:
    """Those made anew for each pod: a StatefulSet's claim templates, and ephemeral volumes."""
    if obj.key == "StatefulSet":
        for index, template in enumerate(obj.spec.get("volumeClaimTemplates", ())):
            yield _claim(("spec", "volumeClaimTemplates", index), template)
    for index, volume in enumerate(pod.spec.get("volumes", ())):
        if template := volume.get("ephemeral", {}).get("volumeClaimTemplate"):
            yield _claim((*pod.spec_path, "volumes", index, "ephemeral", "volumeClaimTemplate"), template)


def _claim(path: FieldPath, claim: Json) -> Claim:
    return Claim(path, claim.get("metadata", {}), claim.get("spec", {}))


def default_storage_classes(scope: Scope) -> list[KubeObject]:
    classes = scope.of_kind("StorageClass")
    return [obj for obj in classes if any(dig(obj.metadata, "annotations", key) == "true" for key in _DEFAULT_CLASS)]
