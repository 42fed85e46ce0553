"""Faults in how Flux's and Argo CD's own objects are wired together."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from k8slint.checks.base import ENVIRONMENTS, Context, object_check
from k8slint.hints import Any
from k8slint.kube import gitops
from k8slint.kube.objects import KubeObject
from k8slint.kube.operators import is_hook
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope, may_share
from k8slint.kube.wording import did_you_mean, quoted

_NAME = ("metadata", "name")
_SECRET_TYPE = "argocd.argoproj.io/secret-type"


@object_check("missing-dependency", "dependency-cycle", kinds=(gitops.FLUX_KUSTOMIZATION, gitops.HELM_RELEASE))
def depends_on(obj: KubeObject, context: Context) -> Iterator[Problem]:
    scope = context.scope
    for index, entry in enumerate(_items(obj.spec, "dependsOn") if scope.ownership else ()):
        path = ("spec", "dependsOn", index, "name")
        if others := _meant(scope, obj.key, entry, obj):
            if cycle := _way_back(others[0], obj, scope):
                names = " → ".join(each.name for each in (obj, *cycle))
                yield Problem("dependency-cycle", path, f"These wait for each other, so none ever syncs: {names}.")
        elif _is_absent(scope, entry):
            message = f"{obj} never syncs: it waits for {quoted(entry['name'])}, which this cluster does not have."
            yield Problem("missing-dependency", path, message + _hint(scope, obj.key, entry["name"]))


def _way_back(start: KubeObject, goal: KubeObject, scope: Scope) -> list[KubeObject]:
    """Empty unless `goal` is the first of the cycle by name, so that one cycle is one finding."""
    ways = {start: [start]}
    for obj in (pending := [start]):
        if obj is goal:
            return ways[obj] if min(ways[obj], key=lambda each: (each.name, each.namespace or "")) is goal else []
        for other in (each for entry in _items(obj.spec, "dependsOn") for each in _meant(scope, obj.key, entry, obj)):
            if other not in ways:
                ways[other] = [*ways[obj], other]
                pending.append(other)
    return []


@object_check("missing-source", kinds=(gitops.FLUX_KUSTOMIZATION, gitops.HELM_RELEASE))
def source(obj: KubeObject, context: Context) -> Iterator[Problem]:
    for path in (("spec", "sourceRef"), ("spec", "chartRef"), ("spec", "chart", "spec", "sourceRef")):
        ref = dig(obj.data, *path)
        if (
            _is_absent(context.scope, ref)
            and ref["name"] != gitops.BOOTSTRAP_SOURCE
            and ref.get("kind") != "ExternalArtifact"
        ):
            key = f"{ref.get('kind')}.{gitops.FLUX_SOURCES}"
            if not _meant(context.scope, key, ref, obj):
                message = f"This cluster has no {ref.get('kind')} {quoted(ref['name'])}, so {obj} never syncs."
                yield Problem("missing-source", (*path, "name"), message + _hint(context.scope, key, ref["name"]))


def _is_absent(scope: Scope, ref: Any) -> bool:
    """Whether it would mean anything not to find it. Those that lack this very source can hide nothing."""
    if not (scope.ownership and scope.ownership.is_whole and isinstance(dig(ref, "name"), str)) or "${" in str(ref):
        return False
    return all(obj.spec.get("sourceRef") == ref for obj in scope.ownership.unseen)


def _meant(scope: Scope, key: str, ref: Any, near: KubeObject) -> list[KubeObject]:
    namespace = dig(ref, "namespace") or near.namespace
    return [
        obj
        for obj in scope.derived(_control_plane).get(key, {}).get(str(dig(ref, "name")), ())
        if may_share(obj.namespace, namespace)
    ]


def _hint(scope: Scope, key: str, name: str) -> str:
    names = scope.derived(_control_plane).get(key, {})
    if name in names:
        return f" There is one in the namespace {quoted(names[name][0].namespace)}: add that as `namespace`."
    return did_you_mean(name, names)


def _control_plane(scope: Scope) -> dict[str, dict[str, list[KubeObject]]]:
    """By kind and name."""
    index: dict[str, dict[str, list[KubeObject]]] = {}
    for obj in scope.ownership.control_plane if scope.ownership else ():
        index.setdefault(obj.key, {}).setdefault(obj.name, []).append(obj)
    return index


@object_check("duplicate-application", kinds=(gitops.APPLICATION,))
def duplicate_application(obj: KubeObject, context: Context) -> Iterator[Problem]:
    namesakes = _meant(context.scope, obj.key, {"name": obj.name}, obj)
    earlier = namesakes[: namesakes.index(obj)] if obj in namesakes else []
    if rival := next((each for each in earlier if _share_a_cluster(each, obj, context.scope)), None):
        message = f"Another Application is named {quoted(obj.name)}. Argo CD keeps only one of them. Rename this one."
        yield Problem("duplicate-application", _NAME, message, (SeeAlso(_NAME, "the other", rival),))


@object_check("two-deployers", needs=(ENVIRONMENTS,))
def two_deployers(obj: KubeObject, context: Context) -> Iterator[Problem]:
    ownership = context.scope.ownership
    if ownership and (rival := context.scope.derived(_rivals).get(obj)):
        first, second = ownership.deployer_of[rival], ownership.deployer_of[obj]
        message = (
            f"Both {first} and {second} deploy {obj}, so they fight over it, and either may prune it. "
            "Remove it from one."
        )
        yield Problem(
            "two-deployers",
            _NAME,
            message,
            (SeeAlso(_NAME, "deploys it", first), SeeAlso(_NAME, "deploys it too", second)),
        )


def _rivals(scope: Scope) -> dict[KubeObject, KubeObject]:
    """For an object, the earlier one of its name that another deployer owns. Many declare a Namespace or a CRD."""
    deployer_of = scope.ownership.deployer_of if scope.ownership else {}
    copies = defaultdict(list)
    for obj in scope.objects:
        is_shared = obj.key in ("Namespace", "CustomResourceDefinition", gitops.APPLICATION) or is_hook(obj)
        is_left_alone = "kustomize.toolkit.fluxcd.io/ssa" in obj.metadata.get("annotations", ())
        if (
            obj in deployer_of
            and obj.metadata.get("name")
            and "{" not in f"{obj.name}{obj.namespace}"
            and not (is_shared or is_left_alone)
        ):
            copies[obj.key, obj.namespace, obj.name].append(obj)
    rivals = {}
    for first, *others in copies.values():
        for obj in others:
            one, other = deployer_of[first], deployer_of[obj]
            if (one.key, one.namespace, one.name) != (other.key, other.namespace, other.name) and _share_a_cluster(
                one, other, scope
            ):
                rivals[obj] = first
    return rivals


def _share_a_cluster(one: KubeObject, other: KubeObject, scope: Scope) -> bool:
    """Roots in prod/ and dev/, or in clusters/eu/ and clusters/us/, may each be for an Argo CD of its own."""
    roots = scope.ownership.root_of if scope.ownership else {}
    stages = [gitops.stage_in(roots.get(obj, "")) for obj in (one, other)]
    return not all(stages) or stages[0] == stages[1]


@object_check("forbidden-by-project", kinds=(gitops.APPLICATION,))
def project_allows_application(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if (project := _project_of(obj, context.scope)) is None:
        return
    paths: list[FieldPath] = [("spec", "sources", index) for index in range(len(_items(obj.spec, "sources")))]
    for path in paths or [("spec", "source")]:
        url = dig(obj.data, *path, "repoURL")
        if isinstance(url, str) and not _allows(
            [_repository(each) for each in _items(project.spec, "sourceRepos")], _repository(url)
        ):
            yield from _forbidden(project, (*path, "repoURL"), "this repository", "sourceRepos", context.scope)
    if not _allows_destination(project, obj.spec.get("destination"), dig(obj.spec, "destination", "namespace")):
        yield from _forbidden(
            project, ("spec", "destination", "namespace"), "this destination", "destinations", context.scope
        )


@object_check("forbidden-by-project", needs=(ENVIRONMENTS,))
def project_allows_object(obj: KubeObject, context: Context) -> Iterator[Problem]:
    application = context.scope.ownership.deployer_of.get(obj) if context.scope.ownership else None
    if not (
        application and application.key == gitops.APPLICATION and (project := _project_of(application, context.scope))
    ):
        return
    # Whether a custom kind is namespaced is not always known, so it must be forbidden either way.
    scopes = (
        ("namespace", "cluster")
        if not obj.is_builtin
        else ("namespace",)
        if _is_namespaced(obj, context)
        else ("cluster",)
    )
    if all(keys := [_forbidding_key(project, obj, scope) for scope in scopes]):
        yield from _forbidden(project, ("kind",), f"the kind {obj.kind}", keys[0], context.scope)
    destination, namespace = application.spec.get("destination"), obj.metadata.get("namespace")
    is_elsewhere = scopes == ("namespace",) and namespace and namespace != dig(destination, "namespace")
    if is_elsewhere and not _allows_destination(project, destination, namespace):
        yield from _forbidden(
            project, ("metadata", "namespace"), f"the namespace {quoted(namespace)}", "destinations", context.scope
        )


def _is_namespaced(obj: KubeObject, context: Context) -> bool:
    from k8slint.kube.schemas.kinds import find_kind

    kind = find_kind(obj.api_version, obj.kind, context.version)
    return kind is None or kind.is_namespaced


def _project_of(application: KubeObject, scope: Scope) -> KubeObject | None:
    projects = scope.derived(_control_plane).get(gitops.APP_PROJECT, {}).get(str(application.spec.get("project")), [])
    return projects[0] if projects and all(each.spec == projects[0].spec for each in projects) else None


def _forbidden(project: KubeObject, path: FieldPath, what: str, key: str, scope: Scope) -> Iterator[Problem]:
    # A repository or a cluster can also be granted to a project by a Secret, and a global project adds to any.
    if "{" not in "".join(map(str, _items(project.spec, "sourceRepos"))) and not scope.derived(_grants_elsewhere):
        message = (
            f"The project {quoted(project.name)} does not allow {what}, so Argo CD refuses to sync. Add it to `{key}`."
        )
        yield Problem("forbidden-by-project", path, message, (SeeAlso(("spec", key), "the project", project),))


def _grants_elsewhere(scope: Scope) -> bool:
    secrets = (obj for obj in scope.of_kind("Secret") if _SECRET_TYPE in obj.metadata.get("labels", ()))
    has_scoped = any("project" in obj.data.get(field, ()) for obj in secrets for field in ("data", "stringData"))
    return has_scoped or any("globalProjects" in obj.data.get("data", ()) for obj in scope.of_kind("ConfigMap"))


def _forbidding_key(project: KubeObject, obj: KubeObject, scope: str) -> str:
    def lists(key: str, *, surely: bool) -> bool:
        entries = (each for each in _items(project.spec, key) if not (surely and dig(each, "name")))
        return any(
            fnmatchcase(obj.group, str(dig(each, "group") or "")) and fnmatchcase(obj.kind, str(dig(each, "kind")))
            for each in entries
        )

    allowed, denied = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
    is_open = scope == "namespace" and not _items(project.spec, allowed)
    return denied if lists(denied, surely=True) else "" if is_open or lists(allowed, surely=False) else allowed


def _allows_destination(project: KubeObject, destination: Any, namespace: Any) -> bool:
    """A name and a server may stand for one cluster, so an entry that gives only the other counts as a match."""
    namespaces = []
    for entry in _items(project.spec, "destinations"):
        pairs = [
            (str(dig(entry, key)), str(dig(destination, key)))
            for key in ("server", "name")
            if dig(entry, key) and dig(destination, key)
        ]
        if not pairs or any(
            pattern.startswith("!") or _may_match(pattern.rstrip("/"), text.rstrip("/")) for pattern, text in pairs
        ):
            pattern = str(dig(entry, "namespace") or "")
            namespaces.append(pattern if pairs or not pattern.startswith("!") else "*")
    return bool(namespaces) and (not isinstance(namespace, str) or not namespace or _allows(namespaces, namespace))


def _allows(patterns: Sequence[str], text: str) -> bool:
    """One must match, and none with `!` may exclude it."""
    denials = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    is_matched = bool(denials) or any(_may_match(pattern, text) for pattern in patterns)
    return "{" in text or (is_matched and not any(fnmatchcase(text, pattern) for pattern in denials))


def _may_match(pattern: str, text: str) -> bool:
    """`{a,b}` is taken for any text."""
    return fnmatchcase(text, re.sub(r"\{.*\}", "*", pattern))


def _repository(url: Any) -> str:
    return (
        re.sub(r"^(!?)(?:\w+://)?(?:[\w-]+@)?", r"\1", str(url).lower())
        .replace(":", "/")
        .rstrip("/")
        .removesuffix(".git")
    )


@object_check("undeployed-manifest", needs=(ENVIRONMENTS,), when=lambda scope: scope.is_undeployed)
def undeployed(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if context.scope.derived(_first_of_each_file).get(obj.home) is obj:
        yield Problem(
            "undeployed-manifest", _NAME, "No environment deploys this file. List it in a kustomization, or remove it."
        )


def _first_of_each_file(scope: Scope) -> dict[object, KubeObject]:
    return {obj.home: obj for obj in reversed(scope.objects)}


def _items(holder: Any, key: str) -> list[Any]:
    items = dig(holder, key)
    return items if isinstance(items, list) else []
