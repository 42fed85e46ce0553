"""Builds the pod template that an operator makes of a custom resource, and remembers where each field is written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from k8slint.hints import Any, Protocol
from k8slint.kube.labels import HOSTNAME
from k8slint.kube.objects import KubeObject, PodSet, PodTemplate
from k8slint.kube.operator_kinds import OPERATOR_KINDS, ContainerDescription, Descriptions, FieldIs, PodDescription
from k8slint.kube.paths import FieldPath, Json, dig, overlap
from k8slint.kube.pod_templates import REQUIRED, ROLLOUT
from k8slint.kube.problems import Problem
from k8slint.kube.schemas.walker import Walker
from k8slint.kube.workloads import Workload

_SIDES = ("requests", "limits")
_PLACEMENT = (
    "affinity",
    "hostNetwork",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "tolerations",
    "topologySpreadConstraints",
)
_UNWRITTEN = "(pod)"
"""The last step of a built template's path. No object has such a field, so a line is found at the step before."""


class ScopeLookup(Protocol):
    """What is needed of a Scope."""

    version: int

    def of_kind(self, key: str) -> list[KubeObject]: ...

    def find(self, key: str, name: str, near: KubeObject) -> list[KubeObject]: ...


def operator_templates(obj: KubeObject, scope: ScopeLookup, custom: Descriptions) -> list[PodTemplate] | None:
    """None for an object whose pods are not modelled. `custom` has the user's own descriptions, which win."""
    descriptions = custom.get(obj.key) or OPERATOR_KINDS.get(obj.key)
    if descriptions is None:
        return _referenced_template(obj, scope) if obj.key == ROLLOUT and not obj.pods else None
    built = (
        _TemplateBuilder(obj, description, root, scope).template()
        for description in descriptions
        if not _holds(description.absent_if, obj) and not _is_replaced(obj, description, scope)
        for root in _roots(obj, description.root)
    )
    return [template for template in built if template.spec["containers"]]


def referenced_workload(rollout: KubeObject, scope: ScopeLookup) -> KubeObject | None:
    """The Deployment that lends its template to an Argo Rollout."""
    kind, name = (dig(rollout.spec, "workloadRef", key) for key in ("kind", "name"))
    found = scope.find(kind, name, rollout) if isinstance(kind, str) and isinstance(name, str) else []
    return next((obj for obj in found if obj.pods), None)


def _referenced_template(rollout: KubeObject, scope: ScopeLookup) -> list[PodTemplate] | None:
    if not (holder := referenced_workload(rollout, scope)):
        return None
    lent, count = holder.pods[0], rollout.spec.get("replicas")
    path = ("spec", "workloadRef", _UNWRITTEN)
    pod_set = PodSet(rollout.name, "", max(count, 0) if type(count) is int else 1, holder, {path: lent.path})
    return [PodTemplate(path, lent.metadata, lent.spec, pod_set)]


def problems_as_written(problems: Iterable[Problem], workload: Workload) -> list[Problem]:
    """Moves the problems of a built template to the custom resource's own fields."""
    pod_set, obj = workload.pod.pod_set, workload.obj
    if pod_set is None:
        return list(problems)
    if pod_set.holder is not obj:  # They are reported on the object that lends the template.
        return []

    def written(path: FieldPath) -> FieldPath | None:
        source = pod_set.source(path)
        return source if source and dig(obj.data, *source) is not None else None

    # Init containers that copy the main one's resources repeat its problems, with no line of their own.
    with_line: dict[tuple[str, FieldPath], Problem] = {}
    without_line: dict[str, Problem] = {}
    for problem in problems:
        own = [also for also in problem.related if not also.owner]
        paths = [problem.path, *(also.path for also in own)]
        if any(overlap(pod_set.source(path) or path, lost) for path in paths for lost in pod_set.unreadable):
            continue
        path = next(filter(None, map(written, paths)), None)
        related = [also._replace(path=at) for also in own if (at := written(also.path)) and at != path]
        edits = [edit._replace(path=written(edit.path) or ()) for edit in (problem.fix.edits if problem.fix else ())]
        moved = problem._replace(
            path=path or pod_set.source(problem.path) or workload.pod.path[:-1],
            related=(*related, *(also for also in problem.related if also.owner)),
            fix=problem.fix._replace(edits=tuple(edits)) if problem.fix and all(e.path for e in edits) else None,
        )
        if path:
            with_line.setdefault((problem.rule, path), moved)
        else:
            without_line.setdefault(problem.message, moved)
    messages = {problem.message for problem in with_line.values()}
    return [*with_line.values(), *(problem for message, problem in without_line.items() if message not in messages)]


def _holds(conditions: Sequence[FieldIs], obj: KubeObject) -> bool:
    def value(condition: FieldIs) -> object:
        written = dig(obj.data, *condition.path)
        return condition.default if written is None else written

    return bool(conditions) and all(value(condition) == condition.value for condition in conditions)


def _is_replaced(obj: KubeObject, description: PodDescription, scope: ScopeLookup) -> bool:
    if not description.replaced_by:
        return False
    [child_description] = OPERATOR_KINDS[description.replaced_by]
    return any(obj in _parents(child, child_description, scope) for child in scope.of_kind(description.replaced_by))


def _parent_name(obj: KubeObject, description: PodDescription) -> str:
    return obj.metadata.get("labels", {}).get(description.parent.label, "") if description.parent else ""


def _parents(obj: KubeObject, description: PodDescription, scope: ScopeLookup) -> list[KubeObject]:
    return scope.find(description.parent.key, _parent_name(obj, description), obj) if description.parent else []


def _steps(dotted: str) -> FieldPath:
    return tuple(dotted.split(".")) if dotted else ()


def _roots(obj: KubeObject, dotted: str) -> list[FieldPath]:
    path = _steps(dotted.removesuffix("[]"))
    value = dig(obj.data, *path)
    if dotted.endswith("[]"):
        items = enumerate(value if isinstance(value, list) else ())
        return [(*path, index) for index, item in items if isinstance(item, dict)]
    return [path] if isinstance(value, dict) else []


class _TemplateBuilder:
    def __init__(self, obj: KubeObject, description: PodDescription, root: FieldPath, scope: ScopeLookup) -> None:
        self._obj = obj
        self._description = description
        self._root = root
        self._path = (*root, _UNWRITTEN)
        self._version = scope.version
        self._sources: dict[FieldPath, FieldPath] = {}
        self._unreadable: list[FieldPath] = []
        self._inherited: Any = None
        if description.parent and (parents := _parents(obj, description, scope)):
            self._inherited = dig(parents[0].data, *_steps(description.parent.root))
        item_name = dig(obj.data, *root, "name") or root[-1] if root and isinstance(root[-1], int) else ""
        self._part = description.part or str(item_name)
        self._words = {"{name}": obj.name, "{part}": self._part, "{parent}": _parent_name(obj, description)}

    def template(self) -> PodTemplate:
        description = self._description
        own_labels = {key: self._filled(value) for key, value in description.labels.items()}
        extra = self._decoded(_steps(description.extra_labels), "{}string") if description.extra_labels else None
        spec = self._placement(own_labels) | self._containers()
        shards = max(1, self._count((description.shards,), 1))
        replicas = self._count(description.replicas, description.default_replicas) * shards
        if _holds(description.stopped_if, self._obj):
            replicas = 0
        pod_set = PodSet(
            name=self._filled(description.pod_name),
            part=self._part,
            replicas=None if _holds(description.on_each_node_if, self._obj) else replicas,
            holder=self._obj,
            sources=self._sources,
            shards=shards if description.shards else None,
            unreadable=tuple(dict.fromkeys(self._unreadable)),
        )
        return PodTemplate(self._path, {"labels": (extra or {}) | own_labels}, spec, pod_set)

    def _filled(self, text: str) -> str:
        for word, value in self._words.items():
            text = text.replace(word, value)
        return text

    def _own(self, path: FieldPath) -> Any:
        return dig(self._obj.data, *self._root, *path)

    def _value(self, path: FieldPath) -> Any:
        own = self._own(path)
        return dig(self._inherited, *path) if own is None else own

    def _decoded(self, path: FieldPath, type_name: str) -> Any:
        if (value := self._value(path)) is None:
            return None
        walker = Walker(self._version, explain=False)
        decoded = walker.decode(value, type_name, (*self._root, *path))
        self._unreadable += (lost for lost in walker.lost if "resources" in lost or "Resource" in type_name)
        return decoded

    def _note_source(self, in_spec: FieldPath, path: FieldPath) -> None:
        self._sources[(*self._path, "spec", *in_spec)] = (*self._root, *path)

    def _count(self, candidates: Sequence[str], default: int) -> int:
        for path in map(_steps, filter(None, candidates)):
            value = self._own(path)
            if type(value) is int:
                return max(value, 0)
            if value is not None:
                self._unreadable.append((*self._root, *path))
        return default

    def _placement(self, own_labels: Json) -> Json:
        description = self._description
        paths: dict[FieldPath, FieldPath] = {}
        for base in map(_steps, description.pod_specs):
            # Beside the operator's own fields, `resources` is the main container's and not the pod's.
            fields = (*_PLACEMENT, "resources") if base else _PLACEMENT
            paths |= {(field,): (*base, field) for field in fields if self._value((*base, field)) is not None}
        paths |= {_steps(field): _steps(path) for field, path in description.fields.items()}
        written: Any = {}
        for field, path in paths.items():
            self._note_source(field, path)
            parent = written.setdefault(field[0], {}) if len(field) > 1 else written
            parent[field[-1]] = self._value(path)
        spec: Json = Walker(self._version, explain=False).decode(written, "core.v1.PodSpec", ())
        if _holds(description.apart_if, self._obj):
            key = self._own(_steps(description.topology_key))
            term = {"labelSelector": {"matchLabels": own_labels}, "topologyKey": str(key or HOSTNAME)}
            affinity = spec.get("affinity", {})
            others = dig(affinity, "podAntiAffinity", REQUIRED) or ()
            spec["affinity"] = affinity | {"podAntiAffinity": {REQUIRED: [*others, term]}}
        return spec

    def _containers(self) -> Json:
        apps = list(self._merged("containers", is_init=False))
        inits = list(self._merged("initContainers", is_init=True))
        if self._description.init_inherits and apps:
            inherited = {"resources": apps[0]["resources"]}
            inits = [each if any(each["resources"].values()) else each | inherited for each in inits]
        return {"containers": apps, "initContainers": inits}

    def _merged(self, field: str, *, is_init: bool) -> Iterator[Json]:
        """The operator's containers, and then those that only the custom resource has."""
        patches: dict[str, tuple[FieldPath, Json]] = {}
        for base in map(_steps, self._description.pod_specs):
            for index, patch in enumerate(self._decoded((*base, field), "[]core.v1.Container") or ()):
                patches[patch.get("name", "")] = (*base, field, index), patch
        described = {
            self._filled(each.name): each
            for each in self._description.containers
            if each.is_init == is_init and (not each.only_with or self._value(_steps(each.only_with)) is not None)
        }
        for index, name in enumerate(described | patches):
            description = described.get(name) or ContainerDescription(name)
            patch_path, patch = patches.get(name, ((), {}))
            at = (field, index)
            container = patch | {"name": name, "resources": self._resources(at, description, patch_path)}
            if patch_path:
                self._note_source(at, patch_path)
            if description.heap and (heap := self._value(_steps(description.heap))) is not None:
                container["args"] = [f"-Xmx{heap}"]
                if self._own(_steps(description.heap)) is not None:
                    self._note_source((*at, "args", 0), _steps(description.heap))
            yield container

    def _resources(self, at: FieldPath, description: ContainerDescription, patch_path: FieldPath) -> Json:
        patched = (*patch_path, "resources") if patch_path else ()
        own, overrides = _steps(description.resources), _steps(description.overrides)
        blocks = {
            path: self._decoded(path, "core.v1.ResourceRequirements") for path in (own, patched, overrides) if path
        }
        resources: Json = {side: dict(description.defaults.get(side, {})) for side in _SIDES}
        for path, block in blocks.items():
            for side in _SIDES:
                for name, quantity in (dig(block, side) or {}).items():
                    resources[side][name] = quantity
                    self._note_source((*at, "resources", side, name), (*path, side, name))
        given = [path for path, block in blocks.items() if block is not None]
        if home := given[-1] if given else own or patched:
            self._note_source((*at, "resources"), home)
        is_unset = blocks[own] is None if own else not any(side in blocks[path] for path in given for side in _SIDES)
        if is_unset:
            resources = {side: description.fallback.get(side, {}) | resources[side] for side in _SIDES}
        return resources
