"""What the API server checks in code, beyond the schema, for one object on its own."""

from collections.abc import Iterator

from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.validation.resources import validate_resources
from k8slint.kube.workloads import written_containers


def validate(obj: KubeObject, version: int) -> Iterator[Problem]:
    for pod in obj.pods:
        for container in written_containers(pod):
            yield from validate_resources(container.spec, container.path)
