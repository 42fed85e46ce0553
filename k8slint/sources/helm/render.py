"""Runs `helm template` for one release."""

import os
import re

from k8slint.config.settings import HelmRelease, Settings
from k8slint.kube.schemas.kinds import served_api_versions
from k8slint.sources.helm.origin import ChartMap
from k8slint.sources.programs import Programs, find_program
from k8slint.sources.redaction import redacted
from k8slint.sources.renders import Rendered, RenderError, Salvage, with_cures

_DEFAULT_NAME = "release-name"
_DEFAULT_NAMESPACE = "default"
# A values schema can refer to a URL, which Helm would fetch.
_FLAGS = ("--include-crds", "--skip-tests", "--skip-schema-validation")
_NOISE = r"(?m)^(?:Use --debug flag.*|.*found symbolic link in path.*|WARNING: Kubernetes configuration file.*|)$\n?"


class HelmRender:
    def __init__(self, release: HelmRelease, settings: Settings) -> None:
        self.folder = release.chart
        self.namespace = release.namespace
        self._release = release
        self._settings = settings

    @property
    def name(self) -> str:
        """Without --set, whose values may be secrets."""
        release = self._release
        words = ["helm template", release.name, release.chart, *(f"-f {path}" for path in release.values)]
        return " ".join(filter(None, [*words, release.namespace and f"-n {release.namespace}"]))

    def inputs(self) -> list[str]:
        return [self.folder, *self._release.values]

    def run(self, programs: Programs) -> Rendered:
        helm = find_program(["helm"], "https://helm.sh/docs/intro/install/")
        try:
            text = programs.run(self._command(helm, self.folder), _environment())
        except RenderError as error:
            raise RenderError(self._explained(error), error.status) from None
        templates = {f"{self.folder}:{name}" for name in re.findall(r"(?m)^# Source: (.+)", text)}
        return Rendered(
            text, ChartMap(self.folder).origin_of, templates, None if self.namespace else _DEFAULT_NAMESPACE
        )

    def salvage(self, error: RenderError) -> Salvage:
        return Salvage()

    def _command(self, helm: str, chart: str) -> list[str]:
        """Paths are absolute, so that Helm takes none for a flag, a URL or a chart in a repository."""
        release, version = self._release, self._settings.kube_version
        return [
            *(helm, "template", *_FLAGS),
            f"--kube-version=1.{version}.0",
            f"--api-versions={','.join((*served_api_versions(version), *release.api_versions))}",
            f"--namespace={release.namespace or _DEFAULT_NAMESPACE}",
            *(f"--values={_csv_field(os.path.abspath(path))}" for path in release.values),
            *(f"--set={assignment}" for assignment in self._settings.set_values),
            *("--", release.name or _DEFAULT_NAME, os.path.abspath(chart)),
        ]

    def _explained(self, error: RenderError) -> str:
        text = redacted(re.sub(_NOISE, "", error.message), ()).replace(os.getcwd() + os.sep, "").strip()
        if "unknown flag" in text:
            return f"{text}\nk8slint needs Helm 3.16 or later."
        if "missing in charts/ directory" in text:
            return with_cures(
                text, self.folder, f"run `helm dependency build {self.folder}` (k8slint downloads nothing)"
            )
        if "execution error at" in text or "nil pointer" in text:
            return with_cures(text, self.folder, "give the values it needs (--values, --set, or `helm` in the config)")
        return text


def _csv_field(text: str) -> str:
    """Helm splits --values at commas."""
    return '"{}"'.format(text.replace('"', '""')) if "," in text or '"' in text else text


def _environment() -> dict[str, str]:
    """No kubeconfig, no plug-in, and no setting that would make one machine's render differ from another's."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HELM_")}
    return kept | {"KUBECONFIG": os.devnull, "HELM_NO_PLUGINS": "1", "HELM_PLUGINS": os.devnull}
