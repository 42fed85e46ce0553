"""An API object, decoded so that rules can trust the type of every field."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from k8slint.hints import Any, NamedTuple
from k8slint.kube.paths import FieldPath, FieldPaths, Json, dig
from k8slint.kube.secrets import is_secret

_NO_PATHS = FieldPaths()


class PodSet(NamedTuple):
    """The pods that an operator makes from a template which it builds itself."""

    name: str
    """What their names start with."""
    part: str
    """Tells the sets of one custom resource apart. Empty if its kind has only one."""
    replicas: int | None
    holder: KubeObject
    """The object that the template's fields are written in."""
    sources: Mapping[FieldPath, FieldPath]
    shards: int | None = None
    """For a kind whose autoscaler sets the shards. `replicas` counts the pods of all."""
    unreadable: tuple[FieldPath, ...] = ()
    """The counts and resources in `holder` that have the wrong type."""

    def source(self, path: FieldPath) -> FieldPath | None:
        """Where a field of the template is written in `holder`, or would be. None if the operator alone sets it."""
        for depth in range(len(path), 0, -1):
            if (start := self.sources.get(path[:depth])) is not None:
                return (*start, *path[depth:])
        return None


class PodTemplate(NamedTuple):
    """A pod template, or a Pod itself. Decoded even where the object around it is a custom resource."""

    path: FieldPath
    metadata: Json
    spec: Json
    pod_set: PodSet | None = None
    """If set, `path` and the paths below it are not in the object: `PodSet.source` translates them."""

    @property
    def spec_path(self) -> FieldPath:
        return (*self.path, "spec")

    @property
    def labels(self) -> dict[str, str]:
        labels: dict[str, str] = self.metadata.get("labels", {})
        return labels


class Home(NamedTuple):
    """Where an object lives, as far as that decides which other objects it meets."""

    folder: tuple[str, ...] = ()
    unit: str = ""
    """Equal for objects that are deployed together: those of one file, or of one render."""


class KubeObject:
    """In `data`, each field of a built-in kind has its schema's type, or is absent.

    A null field is absent, a null item or map value is its zero value, and a quantity is valid text.
    In a custom resource only `metadata` and `pods` are decoded: read the rest with `dig`.
    """

    __slots__ = (
        "api_version",
        "data",
        "home",
        "is_secret",
        "is_served",
        "key",
        "kind",
        "name",
        "namespace",
        "pods",
        "raw",
        "unreadable",
    )

    def __init__(self, raw: Json, api_version: str, kind: str, home: Home) -> None:
        self.raw = raw
        self.data = raw
        self.api_version = api_version
        self.kind = kind
        self.home = home
        self.key = f"{kind}.{self.group}"
        """What rules select by: `Service` if built in, else with the group, as in `Service.serving.knative.dev`."""
        self.is_secret = is_secret(raw)
        self.is_served = False
        """The target version has this kind under this apiVersion."""
        self.name = ""
        self.namespace: str | None = None
        """None where it is only given at deployment, and for cluster-scoped kinds."""
        self.pods: tuple[PodTemplate, ...] = ()
        self.unreadable = _NO_PATHS
        """Fields whose value was lost in decoding or is encrypted. Nothing more is reported about them."""

    def __repr__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def is_builtin(self) -> bool:
        return "." not in self.key

    @property
    def is_job(self) -> bool:
        return self.key in ("Job", "CronJob")

    @property
    def controllers(self) -> list[Json]:
        """The owner references to whatever made it, as a dump of a cluster has them."""
        return [owner for owner in self.metadata.get("ownerReferences", ()) if owner.get("controller")]

    @property
    def defined_key(self) -> str:
        """For a CustomResourceDefinition: the key of its resources."""
        return f"{dig(self.spec, 'names', 'kind')}.{self.spec.get('group')}"

    @property
    def metadata(self) -> Json:
        metadata: Json = self.data.get("metadata", {})
        return metadata

    @property
    def spec(self) -> Json:
        spec: Any = self.data.get("spec")
        return spec if isinstance(spec, dict) else {}

    def is_readable(self, path: FieldPath) -> bool:
        return not self.unreadable or not self.unreadable.overlap(path)

    def mark_unreadable(self, paths: Sequence[FieldPath]) -> None:
        if paths:
            self.unreadable = FieldPaths((*self.unreadable, *paths))
