"""The objects that will meet in one cluster, indexed so that no lookup scans them all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from k8slint.hints import TYPE_CHECKING, Any, TypeVar
from k8slint.kube.labels import LabelIndex
from k8slint.kube.objects import Home, KubeObject, PodTemplate
from k8slint.kube.paths import Json
from k8slint.kube.quantity import parse_amounts
from k8slint.kube.workloads import Workload

if TYPE_CHECKING:
    from k8slint.kube.gitops import Ownership
    from k8slint.kube.operator_kinds import Descriptions

T = TypeVar("T")

_ANY_NAMESPACE = ""
_FEW_COPIES = 8


class Scope:
    """One cluster, the plain files, or one render. A render sees the plain files (`outer`) and never another render."""

    def __init__(
        self,
        objects: Sequence[KubeObject],
        version: int,
        *,
        outer: Scope | None = None,
        is_whole: bool = False,
        blind_spots: Iterable[Home] = (),
        context: Iterable[KubeObject] = (),
        custom_workloads: Descriptions | None = None,
        ownership: Ownership | None = None,
    ) -> None:
        self.objects = objects
        """This scope's own objects, without those of `outer`."""
        self.context = frozenset(context)
        """Those of them that are never reported on."""
        self.version = version
        self.outer = outer
        self.ownership = ownership
        """For one cluster's objects: how they get there."""
        self.is_undeployed = False
        """The repository has environments, and none of them deploys these objects."""
        self.custom_workloads: Descriptions = custom_workloads or (outer.custom_workloads if outer else {})
        self.renders: list[Scope] = []
        """The scopes that have this one as their `outer`. It cannot see into them."""
        if outer:
            outer.renders.append(self)
        self._is_whole = is_whole
        self._blind_spots = {home.folder[:-1] for home in blind_spots}
        self._by_key: dict[str, list[KubeObject]] = defaultdict(list)
        self._by_name: dict[str, dict[str, list[KubeObject]]] = {}
        self._copies: dict[tuple[str, str], Namesakes] = {}
        self._workloads: dict[KubeObject, list[Workload]] = {}
        self._operated: dict[KubeObject, list[Workload]] = {}
        self._policies: dict[tuple[str, str | None, Home], list[KubeObject]] = {}
        self._derived: dict[Callable[[Scope], Any], Any] = {}
        for obj in objects:
            self._by_key[obj.key].append(obj)

    def derived(self, build: Callable[[Scope], T]) -> T:
        """`build(self)`, computed once. For an index that a rule would otherwise rebuild for each object."""
        if build not in self._derived:
            self._derived[build] = build(self)
        value: T = self._derived[build]
        return value

    def is_complete(self, near: KubeObject) -> bool:
        """Whether "X is not in the input" means anything: whole folders were read, and all nearby parsed."""
        return self._is_whole and near.home.folder[:-1] not in self._blind_spots

    def of_kind(self, key: str) -> list[KubeObject]:
        own = self._by_key.get(key, [])
        return own + self.outer.of_kind(key) if self.outer else own

    def own_of_kind(self, *keys: str) -> list[KubeObject]:
        """Without those of `outer`."""
        return [obj for key in keys for obj in self._by_key.get(key, ())]

    def find(self, key: str, name: str, near: KubeObject, namespace: str | None = None) -> list[KubeObject]:
        """The object that `near` means by this name, in its own namespace unless another is given.

        Of several copies the nearest counts; copies that are equally near are all returned.
        """
        namespace = namespace or near.namespace
        if (key, name) not in self._copies:
            self._copies[key, name] = Namesakes(self._names_of(key).get(name, []))
        found = self._copies[key, name].nearest(near, namespace)
        return self.outer.find(key, name, near, namespace) if self.outer and not found else found

    def find_one(self, key: str, name: str, near: KubeObject) -> KubeObject | None:
        """As `find`, but None unless the answer is certain."""
        return _agreed(self.find(key, name, near))

    def has_namesake(self, obj: KubeObject) -> bool:
        """Whether another of this scope's own objects has its kind, its name and its folder."""
        return obj in self.derived(_with_namesakes)

    def policies(self, key: str, obj: KubeObject) -> list[KubeObject]:
        """The LimitRanges or ResourceQuotas that are certain to govern `obj`, by name."""
        if key not in self._by_key:
            return self.outer.policies(key, obj) if self.outer else []
        cache_key = (key, obj.namespace, obj.home)
        if cache_key not in self._policies:
            copies = defaultdict(list)
            for policy in self.derived(_policies_by_namespace).get((key, obj.namespace), ()):
                if policy.namespace or _is_within(obj.home.folder, policy.home.folder):
                    copies[policy.name].append(policy)
            found = {policy.name: policy for policy in self.outer.policies(key, obj)} if self.outer else {}
            found |= {name: one for name, group in copies.items() if (one := _agreed(closest(group, obj)))}
            self._policies[cache_key] = [found[name] for name in sorted(found)]
        return self._policies[cache_key]

    def workloads(self, obj: KubeObject) -> list[Workload]:
        """One for each set of pods that `obj` leads to, also where an operator builds the template."""
        if obj.is_builtin:
            return self.written_workloads(obj)
        if obj not in self._operated:
            from k8slint.kube.operator_pods import operator_templates

            built = operator_templates(obj, self, self.custom_workloads)
            made = self.written_workloads(obj) if built is None else [self._workload(obj, pod) for pod in built]
            self._operated[obj] = made
        return self._operated[obj]

    def written_workloads(self, obj: KubeObject) -> list[Workload]:
        """One for each whole pod template in `obj`. For rules that judge more than resources and placement."""
        if not obj.pods:
            return []
        if obj not in self._workloads:
            self._workloads[obj] = [self._workload(obj, pod) for pod in obj.pods]
        return self._workloads[obj]

    def all_workloads(self) -> Iterator[Workload]:
        for obj in self.objects:
            yield from self.workloads(obj)

    def selected(self, selector: Json, near: KubeObject) -> Iterator[Workload]:
        """The workloads that may share a namespace with `near` and whose pods a LabelSelector matches."""
        return self.selected_by_any([(selector, near.namespace)])

    def selected_by_any(self, selectors: Sequence[tuple[Json, str | None]]) -> Iterator[Workload]:
        """Each selector comes with its namespace."""
        yield from self.derived(_workloads_by_label).matching_any(selectors)
        if self.outer:
            yield from self.outer.selected_by_any(selectors)

    def _names_of(self, key: str) -> dict[str, list[KubeObject]]:
        if key not in self._by_name:
            by_name = self._by_name[key] = {}
            for obj in self._by_key.get(key, ()):
                by_name.setdefault(obj.name, []).append(obj)
        return self._by_name[key]

    def _workload(self, obj: KubeObject, pod: PodTemplate) -> Workload:
        name = pod.spec.get("runtimeClassName")
        runtime = name and self.find_one("RuntimeClass", name, obj)
        overhead = parse_amounts(runtime.data.get("overhead", {}).get("podFixed", {})) if runtime else None
        return Workload(obj, pod, self.version, self.policies("LimitRange", obj), overhead)


class Namesakes:
    """Objects of one name. There may be thousands: one in each tenant's namespace or folder."""

    __slots__ = ("_objects", "_shelves")

    def __init__(self, objects: list[KubeObject]) -> None:
        self._objects = objects
        self._shelves: dict[str | None, dict[object, list[KubeObject]]] = {}
        """By namespace, then by place."""

    def nearest(self, near: KubeObject, namespace: str | None) -> list[KubeObject]:
        """The closest to `near` of those that may be in the namespace."""
        if len(self._objects) <= _FEW_COPIES:
            return closest([obj for obj in self._objects if may_share(obj.namespace, namespace)], near)
        shelves = [self._shelf(name) for name in _shelves_for(namespace)]
        for place in _places(near.home):
            found: list[KubeObject] = []
            for shelf in shelves:
                found += shelf.get(place, ())
            if found:
                return closest(found, near)
        return []

    def _shelf(self, name: str | None) -> dict[object, list[KubeObject]]:
        """The shelf for any namespace is filled when it is first asked for, and so are all the others together."""
        is_any = name == _ANY_NAMESPACE
        if (marker := _ANY_NAMESPACE if is_any else None) not in self._shelves:
            self._shelves[marker] = {}
            for obj in self._objects:
                shelf = self._shelves.setdefault(_ANY_NAMESPACE if is_any else obj.namespace, {})
                for place in _places(obj.home):
                    shelf.setdefault(place, []).append(obj)
        return self._shelves.get(name, {})


@lru_cache(maxsize=4096)
def _places(home: Home) -> list[object]:
    """Its file or render, then each folder up to the root."""
    return [home.unit, *(home.folder[:depth] for depth in range(len(home.folder), -1, -1))]


def _shelves_for(namespace: str | None) -> tuple[str | None, ...]:
    """Where an index by namespace holds the objects that may share this one."""
    return (_ANY_NAMESPACE,) if namespace is None else (namespace, None)


def may_share(namespace: str | None, other: str | None) -> bool:
    """An object with no namespace may be deployed into any."""
    return namespace == other or namespace is None or other is None


def closest(candidates: list[KubeObject], near: KubeObject) -> list[KubeObject]:
    """The candidates that are nearest to `near` in the folder tree."""
    if len(candidates) < 2:
        return candidates
    scores = [_closeness(obj, near) for obj in candidates]
    best = max(scores)
    return [obj for obj, score in zip(candidates, scores, strict=True) if score == best]


def _closeness(obj: KubeObject, near: KubeObject) -> tuple[bool, int, bool, bool]:
    folder, other = obj.home.folder, near.home.folder
    shared = 0
    while shared < min(len(folder), len(other)) and folder[shared] == other[shared]:
        shared += 1
    return obj.home.unit == near.home.unit, shared, shared == len(folder), obj.namespace == near.namespace


def _agreed(copies: list[KubeObject]) -> KubeObject | None:
    return copies[0] if copies and all(copy.data == copies[0].data for copy in copies[1:]) else None


def _is_within(folder: tuple[str, ...], top: tuple[str, ...]) -> bool:
    return folder[: len(top)] == top


def _with_namesakes(scope: Scope) -> set[KubeObject]:
    first: dict[object, KubeObject] = {}
    found: set[KubeObject] = set()
    for obj in scope.objects:
        if (earlier := first.setdefault((obj.key, obj.name, obj.home.folder), obj)) is not obj:
            found |= {earlier, obj}
    return found


def _policies_by_namespace(scope: Scope) -> dict[tuple[str, str | None], list[KubeObject]]:
    index = defaultdict(list)
    for obj in scope.own_of_kind("LimitRange", "ResourceQuota"):
        index[obj.key, obj.namespace].append(obj)
    return index


def _workloads_by_label(scope: Scope) -> LabelIndex[Workload]:
    workloads = (workload for obj in scope.objects if obj.pods for workload in scope.written_workloads(obj))
    return LabelIndex((workload, workload.obj.namespace, workload.pod.labels) for workload in workloads)
