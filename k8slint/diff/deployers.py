"""How Helm, Argo CD and Flux treat an object that changes or goes. Each reads only its own settings."""

from __future__ import annotations

import re

from k8slint.hints import NamedTuple
from k8slint.kube.gitops import APPLICATION, FLUX_KUSTOMIZATION, HELM_RELEASE
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import FieldPath, dig

_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
_FLUX = "kustomize.toolkit.fluxcd.io"
_HELM_KEEP = "helm.sh/resource-policy"


class Handling(NamedTuple):
    """One object, and the resource that deploys it. With no such resource, any tool may."""

    obj: KubeObject
    deployer: KubeObject | None
    is_in_crds_folder: bool = False
    """Of a chart that Helm itself installs."""

    @property
    def is_hook(self) -> bool:
        """It is made anew for each release or sync."""
        by_helm = self._may_be(HELM_RELEASE, APPLICATION) and self._mark("helm.sh/hook")
        return bool(by_helm or (self._may_be(APPLICATION) and self._mark("argocd.argoproj.io/hook")))

    @property
    def is_installed_once(self) -> bool:
        return self.is_in_crds_folder and self._setting(HELM_RELEASE, "upgrade", "crds") != "CreateReplace"

    @property
    def is_updated(self) -> bool:
        """False where it is replaced, or left alone, so that the server never judges the step between two versions."""
        if self.is_hook or self.is_installed_once:
            return False
        if self._has_option("Replace=true") or self._has_option("Force=true"):
            return False
        if self._mark("kapp.k14s.io/update-strategy") or self._setting(HELM_RELEASE, "upgrade", "force"):
            return False
        is_forced = self._setting(FLUX_KUSTOMIZATION, "force") or self._flux_mark("force") == "enabled"
        is_skipped = self._flux_mark("ssa") in ("ifnotpresent", "ignore") or self._flux_mark("reconcile") == "disabled"
        return not (is_forced or is_skipped)

    @property
    def is_server_side(self) -> bool:
        is_by_argo = self._has_option("ServerSideApply=true") and not self._has_option("ServerSideApply=false")
        return is_by_argo or bool(self.deployer and self.deployer.key == FLUX_KUSTOMIZATION)

    def keeps_live_value(self, path: FieldPath) -> bool:
        """Argo CD can be told to send the value that the cluster has, in place of the one in Git."""
        rules = self._setting(APPLICATION, "ignoreDifferences")
        if not (isinstance(rules, list) and self._has_option("RespectIgnoreDifferences=true")):
            return False
        keys = [step for step in path if isinstance(step, str)]
        ignored = (_keys_in(text) for rule in rules if _selects(rule, self.obj) for text in _ignored_paths(rule))
        return any(keys[: len(start)] == start for start in ignored)

    def is_uninstalled_before(self, successor: Handling) -> bool:
        """Whether it moves to another release of Flux's, so that the old release deletes it."""
        old, new = self._release(), successor._release()
        return bool(old and new and old != new) and not self.kept_by(goes_with_deployer=True)

    def kept_by(self, *, goes_with_deployer: bool) -> str | None:
        """The setting that leaves it in the cluster once it is no longer deployed."""
        honours_keep = self._may_be(HELM_RELEASE) or (goes_with_deployer and self._may_be(APPLICATION))
        if honours_keep and self._mark(_HELM_KEEP) == "keep":
            return f"`{_HELM_KEEP}: keep`"
        if self.is_in_crds_folder:
            return "its place in the chart's `crds/` folder"
        cleans_up = "hook-succeeded" in self._mark("helm.sh/hook-delete-policy")
        if self._may_be(HELM_RELEASE) and self._mark("helm.sh/hook") and not cleans_up:
            return "`helm.sh/hook`"
        is_suspended = self._setting(HELM_RELEASE, "suspend") or self._setting(FLUX_KUSTOMIZATION, "suspend")
        if goes_with_deployer and is_suspended:
            return f"`suspend: true` in {self.deployer}"
        for name in ("prune", "reconcile"):
            if self._flux_mark(name) == "disabled":
                return f"`{_FLUX}/{name}: disabled`"
        if self._has_option(option := "Delete=false" if goes_with_deployer else "Prune=false"):
            return f"`{option}`"
        if self.deployer and self.deployer.key == FLUX_KUSTOMIZATION:
            return self._kept_by_kustomization(self.deployer, goes_with_deployer)
        if self.deployer and self.deployer.key == APPLICATION:
            return self._kept_by_application(self.deployer, goes_with_deployer)
        return None

    def _kept_by_kustomization(self, deployer: KubeObject, is_deleted: bool) -> str | None:
        policy = deployer.spec.get("deletionPolicy") if is_deleted else None
        if policy == "Orphan":
            return f"`deletionPolicy: Orphan` in {deployer}"
        is_pruned = policy in ("Delete", "WaitForTermination") or deployer.spec.get("prune")
        return None if is_pruned else f"`prune: false` in {deployer}"

    def _kept_by_application(self, deployer: KubeObject, is_deleted: bool) -> str | None:
        if is_deleted:
            finalizers = deployer.metadata.get("finalizers", ())
            cascades = any(name.startswith("resources-finalizer.argocd.argoproj.io") for name in finalizers)
            return None if cascades else f"the lack of a `resources-finalizer` on {deployer}"
        automated = dig(deployer.spec, "syncPolicy", "automated")
        if automated is None or dig(automated, "prune"):  # Without automated sync, whoever syncs decides.
            return None
        return f"the lack of `prune: true` in {deployer}"

    def _release(self) -> tuple[object, ...] | None:
        """Flux uninstalls a release when any of these changes."""
        if self.deployer is None or self.deployer.key != HELM_RELEASE:
            return None
        spec, name, namespace = self.deployer.spec, self.deployer.name, self.deployer.namespace
        target = spec.get("targetNamespace")
        release = spec.get("releaseName") or (f"{target}-{name}" if target else name)
        return name, namespace, release, spec.get("storageNamespace") or namespace

    def _may_be(self, *keys: str) -> bool:
        return self.deployer is None or self.deployer.key in keys

    def _mark(self, name: str) -> str:
        text: str = self.obj.metadata.get("annotations", {}).get(name, "")
        return text

    def _flux_mark(self, name: str) -> str:
        if not self._may_be(FLUX_KUSTOMIZATION):
            return ""
        key = f"{_FLUX}/{name}"
        text: str = self._mark(key) or self.obj.metadata.get("labels", {}).get(key, "")
        return text.lower()

    def _setting(self, key: str, *path: str) -> object:
        return dig(self.deployer.spec, *path) if self.deployer and self.deployer.key == key else None

    def _has_option(self, option: str) -> bool:
        shared = self._setting(APPLICATION, "syncPolicy", "syncOptions")
        options = [*map(str.strip, self._mark(_SYNC_OPTIONS).split(",")), *(shared if isinstance(shared, list) else ())]
        return self._may_be(APPLICATION) and option in options


def _selects(rule: object, obj: KubeObject) -> bool:
    """`rule` is an item of an Application's `ignoreDifferences`."""
    group = obj.data["apiVersion"].rpartition("/")[0]
    is_of_kind = (dig(rule, "group") or "") in ("*", group) and dig(rule, "kind") in ("*", obj.kind)
    is_named = dig(rule, "name") in (None, "", obj.name) and dig(rule, "namespace") in (None, "", obj.namespace)
    return is_of_kind and is_named


def _ignored_paths(rule: object) -> list[str]:
    lists = (dig(rule, "jsonPointers"), dig(rule, "jqPathExpressions"))
    return [str(path) for paths in lists if isinstance(paths, list) for path in paths]


def _keys_in(path: str) -> list[str]:
    """Of a JSON pointer, or of a jq expression up to its first pipe. Indexes are left out."""
    if path.startswith("/"):
        return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:] if not step.isdigit()]
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|\.(\w+)', path.partition("|")[0])]
