"""Objects that are valid, and still stop the tool that installs or upgrades them."""

from __future__ import annotations

import json
import marshal
import re
from collections.abc import Iterator

from k8slint.checks.base import CUSTOM, Context, Installer, object_check, workload_check
from k8slint.checks.neighbours import applied_together
from k8slint.checks.pods import hook_events, used_volumes
from k8slint.checks.references.config import Need, needs_of
from k8slint.kube.gitops import APPLICATION, FLUX_KUSTOMIZATION, HELM_RELEASE
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem, SeeAlso
from k8slint.kube.scope import Scope, closest
from k8slint.kube.validation import validate
from k8slint.kube.validation.metadata import MOST_ANNOTATION_BYTES, byte_length
from k8slint.kube.wording import quoted
from k8slint.kube.workloads import Workload

_FIRST_EVENTS = {"pre-install", "PreSync"}
_ASSUMED_RELEASE = "release-name"
_SELECTING_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
_CHART_LABELS = ("helm.sh/chart", "chart")
_MANAGED_BY = "app.kubernetes.io/managed-by"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_BULKY_KINDS = ("ConfigMap", "Secret", "CustomResourceDefinition", CUSTOM)
_compact_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


@workload_check("hook-needs-later-object")
def hook_order(workload: Workload, context: Context) -> Iterator[Problem]:
    """Helm waits for a hook only if it is a Job or a Pod."""
    hook = workload.obj
    event = min(hook_events(hook) & _FIRST_EVENTS, default=None) if hook.key in ("Job", "Pod") else None
    if event is None or not (runner := _runner_of(event, context.installer)):
        return
    seen = set()
    for need in (*_own_needs(workload), *needs_of(workload)):
        makers = _makers(need, hook, context.scope)
        if (
            makers
            and makers[0] not in seen
            and all(_comes_after(maker, hook, is_argo=runner == APPLICATION) for maker in makers)
        ):
            seen.add(maker := makers[0])
            yield Problem(
                "hook-needs-later-object",
                need.name_path,
                f"This `{event}` hook needs {maker}, which is created only after the hook has finished. On a first "
                f"install {need.outcome}, and the install hangs. {_cure(maker, event)}",
                related=(SeeAlso(("metadata", "name"), f"the {maker.kind}", maker),),
                # What Flux or Argo CD deploys has most likely been installed before.
                is_certain=runner == HELM_RELEASE and not context.installer.deployer,
            )


def _cure(needed: KubeObject, event: str) -> str:
    order = "sync wave" if event == "PreSync" else "weight"
    if hook_events(needed) & _FIRST_EVENTS:
        return f"Give the {needed.kind} a lower {order} than this hook."
    if needed.key == "PersistentVolumeClaim":  # As a hook, it would be deleted with its data before each run.
        later = "`Sync` hook" if event == "PreSync" else "`post-install` hook"
        return f"Make this a {later}, or create the claim outside this release."
    return f"Make the {needed.kind} a `{event}` hook too, with a lower {order}."


def _runner_of(event: str, installer: Installer) -> str | None:
    """The kind of deployer that runs this hook. None where kubectl or Flux applies it as an ordinary object."""
    if installer.deployer:
        is_run = installer.deployer.key == APPLICATION or (
            installer.deployer.key == HELM_RELEASE and event == "pre-install"
        )
        return installer.deployer.key if is_run else None
    if event == "PreSync":
        return APPLICATION
    is_kustomized = installer.chart_versions and not installer.is_helm_release
    return None if is_kustomized else HELM_RELEASE


def _own_needs(workload: Workload) -> Iterator[Need]:
    """Beside ConfigMaps and Secrets."""
    spec, path = workload.pod.spec, workload.pod.spec_path
    account = "serviceAccountName" if "serviceAccountName" in spec else "serviceAccount"
    for kind, field in (
        ("ServiceAccount", account),
        ("PriorityClass", "priorityClassName"),
        ("RuntimeClass", "runtimeClassName"),
    ):
        if (name := spec.get(field)) and (kind, name) != ("ServiceAccount", "default"):
            yield Need(kind, name, (*path, field), {}, "its pod is refused")
    for volume_path, volume in used_volumes(workload, "persistentVolumeClaim"):
        name_path = (*volume_path, "persistentVolumeClaim", "claimName")
        name = volume["persistentVolumeClaim"].get("claimName", "")
        yield Need("PersistentVolumeClaim", name, name_path, {}, "its pod stays Pending")


def _makers(need: Need, hook: KubeObject, scope: Scope) -> list[KubeObject]:
    """The needed object or what it is made from. Empty unless all are installed together with the hook."""
    makers = scope.find(need.kind, need.name, hook)
    if need.kind == "Secret":
        from k8slint.checks.references.products import secret_makers

        makers = [*makers, *closest(secret_makers(need.name, hook, scope), hook)]
    return makers if all(applied_together(maker, hook, scope) for maker in makers) else []


def _comes_after(needed: KubeObject, hook: KubeObject, *, is_argo: bool) -> bool:
    if not hook_events(needed) & _FIRST_EVENTS:
        return True
    if _weight(needed) != _weight(hook) or is_argo:
        return _weight(needed) > _weight(hook)
    # Helm breaks a tie by name, whatever the kinds. The real release's name could turn that order round.
    is_settled = hook.name.find(_ASSUMED_RELEASE) == needed.name.find(_ASSUMED_RELEASE)
    return is_settled and needed.name > hook.name


def _weight(hook: KubeObject) -> int:
    annotations = hook.metadata.get("annotations", {})
    try:
        return int(annotations.get("argocd.argoproj.io/sync-wave") or annotations.get("helm.sh/hook-weight", "0"))
    except ValueError:
        return 0


@object_check("version-in-immutable-field", kinds=(*_SELECTING_KINDS, "Job"))
def frozen_versions(obj: KubeObject, context: Context) -> Iterator[Problem]:
    """A version with no dot, such as `v1`, is as likely a name for a track of releases."""
    versions = [version.removeprefix("v") for version in context.installer.chart_versions if "." in version]
    for path, field in _frozen_labels(obj):
        for key, value in (dig(obj.data, *path) or {}).items():
            held = [version for version in versions if _has_version(value, version)]
            held += re.findall(r"-v?(\d+\.\d+\.\d+)", value) if key in _CHART_LABELS else ()
            # An object that is named after the version is replaced, not changed.
            if held and re.sub(r"\W", "", held[0]) not in re.sub(r"\W", "", obj.name):
                yield Problem(
                    "version-in-immutable-field",
                    path,
                    f"{quoted(f'{key}: {value}')} changes with each version of the chart, but {field} is immutable. "
                    "The API server will refuse every later upgrade. Use only labels that stay the same here.",
                    related=(SeeAlso((*path, key), "the version"),),
                    on_key=True,
                )
                break


def _frozen_labels(obj: KubeObject) -> Iterator[tuple[FieldPath, str]]:
    """The labels and annotations that no update may change, each with the name of the field that holds them."""
    if obj.key == "Job":
        if _outlives_upgrades(obj):
            yield ("spec", "template", "metadata", "labels"), "a Job's pod template"
        return
    yield ("spec", "selector", "matchLabels"), "a selector"
    for index, _ in enumerate(obj.spec.get("volumeClaimTemplates", ())):
        for key in ("labels", "annotations"):
            yield ("spec", "volumeClaimTemplates", index, "metadata", key), "a volume claim template"


def _outlives_upgrades(job: KubeObject) -> bool:
    """Not if it is deleted or replaced, nor if its name may end in a revision, a hash or random letters."""
    marks = job.metadata.get("annotations", {})
    is_replaced = any(key.endswith(("/force", "/sync-options")) for key in marks)
    if hook_events(job) or is_replaced or "ttlSecondsAfterFinished" in job.spec or "name" not in job.metadata:
        return False
    ending = job.name.rpartition("-")[2]
    return ending.isalpha() and any(ending in str(pod.spec.get("containers")) for pod in job.pods)


def _has_version(text: str, version: str) -> bool:
    """In a label, Helm's charts write `_` for a version's `+`."""
    return bool(re.search(rf"(?<!\d)(?<!\d\.){re.escape(version.replace('+', '_'))}(?!\.?\d)", text.replace("+", "_")))


@object_check("unnamed-helm-object")
def unnamed_in_release(obj: KubeObject, context: Context) -> Iterator[Problem]:
    """Helm 3 never looks up a hook that it need not delete first."""
    installer, metadata = context.installer, obj.metadata
    is_argo = installer.deployer is not None and installer.deployer.key == APPLICATION
    if is_argo or not installer.is_helm_release or metadata.get("name") or not metadata.get("generateName"):
        return
    policy = metadata.get("annotations", {}).get("helm.sh/hook-delete-policy") or "before-hook-creation"
    if "before-hook-creation" in policy or not hook_events(obj):
        message = (
            "Helm finds each object by its name, so it refuses one that has only a `generateName`. "
            "Give it a `name`, with `{{ .Release.Revision }}` in it if each release needs a new object."
        )
        yield Problem("unnamed-helm-object", ("metadata", "generateName"), message, on_key=True)


@object_check("too-large-for-client-apply", kinds=_BULKY_KINDS)
def applied_size(obj: KubeObject, context: Context) -> Iterator[Problem]:
    if not _is_applied_on_client(obj, context) or _is_plainly_small(obj):
        return
    size = _annotation_bytes(obj)
    if size > MOST_ANNOTATION_BYTES and all(each.rule != "too-large" for each in validate(obj, context.version)):
        yield Problem(
            "too-large-for-client-apply",
            ("metadata", "name"),
            f"Client-side apply copies an object into an annotation. That takes {size:,} bytes here, and the limit is "
            f"{MOST_ANNOTATION_BYTES:,}, so the API server refuses it. Use `kubectl apply --server-side`, "
            "or Argo CD's `ServerSideApply=true`.",
        )


def _is_plainly_small(obj: KubeObject) -> bool:
    """`marshal` is far quicker than `json`. Escapes make JSON at most six times as long, and annotations count again.

    A CRD is seldom small, so it is not tried.
    """
    return obj.key != "CustomResourceDefinition" and 7 * len(marshal.dumps(obj.raw, 2)) < MOST_ANNOTATION_BYTES


def _is_applied_on_client(obj: KubeObject, context: Context) -> bool:
    """Helm and Flux keep no copy in the object."""
    deployer = context.installer.deployer
    options = obj.metadata.get("annotations", {}).get("argocd.argoproj.io/sync-options", "")
    if deployer and deployer.key == APPLICATION and "ServerSideApply=false" not in options:
        options += str(dig(deployer.spec, "syncPolicy", "syncOptions"))
    if "ServerSideApply=true" in options or "Replace=true" in options:
        return False
    if deployer:
        return deployer.key == APPLICATION
    is_helms = context.installer.is_helm_release or obj.metadata.get("labels", {}).get(_MANAGED_BY) == "Helm"
    return not is_helms and not context.scope.of_kind(FLUX_KUSTOMIZATION)


def _annotation_bytes(obj: KubeObject) -> int:
    """With the copy, which is JSON as Go writes it."""
    others = {key: value for key, value in obj.metadata.get("annotations", {}).items() if key != _LAST_APPLIED}
    copy = {**obj.raw, "metadata": {**obj.metadata, "annotations": others}}
    data = _compact_json(copy).encode(errors="replace")
    escapes = sum(5 * data.count(mark) for mark in b"<>&" if mark in data)
    return len(data) + escapes + byte_length("".join([_LAST_APPLIED, "\n", *others, *others.values()]))
