"""The kinds with which Flux and Argo CD deploy, and what is known of how an environment's objects get there."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence, Set

from k8slint.hints import NamedTuple
from k8slint.kube.objects import KubeObject
from k8slint.kube.paths import dig

APPLICATION = "Application.argoproj.io"
APPLICATION_SET = "ApplicationSet.argoproj.io"
APP_PROJECT = "AppProject.argoproj.io"
FLUX_KUSTOMIZATION = "Kustomization.kustomize.toolkit.fluxcd.io"
HELM_RELEASE = "HelmRelease.helm.toolkit.fluxcd.io"
ARTIFACT_GENERATOR = "ArtifactGenerator.source.extensions.fluxcd.io"
DEPLOYERS = (APPLICATION, APPLICATION_SET, FLUX_KUSTOMIZATION, HELM_RELEASE)

FLUX_SOURCES = "source.toolkit.fluxcd.io"
BOOTSTRAP_SOURCE = "flux-system"
"""The source that Flux makes for its own repository when it is installed."""
IN_CLUSTER = "in-cluster"
"""Argo CD's name for the cluster that it runs in."""
IN_CLUSTER_SERVER = "https://kubernetes.default.svc"
_STAGES = "prod(?:uction)?|prd|stag(?:e|ing)|stg|dev(?:elopment)?|test|qa|uat|sandbox|preprod|local"


class Ownership(NamedTuple):
    deployer_of: Mapping[KubeObject, KubeObject]
    root_of: Mapping[KubeObject, str]
    """For each deployer, the file or folder from which it descends."""
    rendered: Set[KubeObject]
    """The deployers of which every object was seen."""
    control_plane: Sequence[KubeObject]
    """Flux's and Argo CD's own objects, also those that are for other clusters."""
    unseen: Sequence[KubeObject]
    """Those of them that may deploy more such, and could not be rendered."""
    is_whole: bool
    """False where only some files were given, or no deployer could be rendered."""


def stage_in(path: str) -> str:
    """The cluster that a path hints at, if any: `prod` for apps/prod.yaml, and `eu` for clusters/eu/web.yaml."""
    folders = re.findall(r"(?:^|/)clusters/([^/]+)/", path)
    stages = set(re.findall(rf"(?<![a-z])({_STAGES})(?![a-z])", path.lower()))
    return "-".join([*folders, *sorted(stage for stage in stages if stage not in "/".join(folders))])


def is_merged(obj: KubeObject, deployer: KubeObject) -> bool:
    """Whether it is applied as a patch, which need not have every required field."""
    annotations = obj.metadata.get("annotations", {})
    if deployer.key == FLUX_KUSTOMIZATION:
        return str(annotations.get("kustomize.toolkit.fluxcd.io/ssa")).lower() == "merge"
    options = f"{dig(deployer.spec, 'syncPolicy', 'syncOptions')} {annotations.get('argocd.argoproj.io/sync-options')}"
    return deployer.key == APPLICATION and "ServerSideApply=true" in options and "Validate=false" in options
