"""The `resources` block of a container or a pod."""

from collections.abc import Iterator

from k8slint.kube.paths import FieldPath, Json
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.quantity import format_quantity
from k8slint.kube.workloads import written_resources


def validate_resources(owner: Json, owner_path: FieldPath) -> Iterator[Problem]:
    path = (*owner_path, "resources")
    requests, limits = written_resources(owner)
    for side, amounts in (("requests", requests), ("limits", limits)):
        for name, amount in amounts.items():
            if amount < 0:
                message = f"The {name} {side[:-1]} is negative, so the API server refuses this."
                yield Problem("invalid-quantity", (*path, side, name), message)
    for name, request in requests.items():
        if 0 <= limits.get(name, request) < request:
            yield Problem(
                "request-above-limit",
                (*path, "requests", name),
                f"The {name} request ({format_quantity(name, request)}) is above the limit "
                f"({format_quantity(name, limits[name])}), so the API server refuses this. "
                "Lower the request or raise the limit.",
                related=(SeeAlso((*path, "limits", name), "the limit"),),
            )
