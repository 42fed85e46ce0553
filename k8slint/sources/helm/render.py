"""Runs `helm template` for one release."""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from k8slint.errors import K8slintError
from k8slint.hints import NamedTuple
from k8slint.kube.paths import FieldPath, dig
from k8slint.kube.problems import Problem
from k8slint.kube.schemas.kinds import served_api_versions
from k8slint.kube.versions import full_version
from k8slint.kube.wording import listed
from k8slint.parsing.encoding import encode_like
from k8slint.parsing.source import Source
from k8slint.results import NotChecked
from k8slint.sources.helm.capabilities import apis_in_crds, apis_named_in, enabled_charts
from k8slint.sources.helm.charts import SCHEMA_FILE, Chart, files_prefixes, packed, read_chart
from k8slint.sources.helm.resources import resources_problems
from k8slint.sources.helm.rewriting import OUTPUT_FOLLOWS, as_installed, failing_with_its_output
from k8slint.sources.helm.trace.origin import ChartOrigin, Tracer, document_ids, file_of
from k8slint.sources.helm.trace.templates import Template, Templates
from k8slint.sources.helm.values import Assignment, Layer, Values, is_from_flag
from k8slint.sources.layout import CHART_FILE
from k8slint.sources.origins import FileOrigin, Written
from k8slint.sources.units import JOB_FOLDER, Job, Program, Rendered, RenderError, Salvage, Tools, Trace, with_cures

HELM = Program(
    (("helm", "template"),),
    "https://helm.sh/docs/intro/install/",
    (("KUBECONFIG", os.devnull), ("HELM_NO_PLUGINS", "1"), ("HELM_PLUGINS", os.devnull)),
)
_DEFAULT_NAME = "release-name"
_DEFAULT_NAMESPACE = "default"
_SCHEMA_REFUSAL = "values don't meet the specifications of the schema"
_NOISE = r"(?m)^(?:Use --debug flag.*|level=(?:WARN|INFO) .*|WARNING: .*|)$\n?"


class HelmUnit(NamedTuple):
    folder: str
    """Or a packed chart."""
    kube_version: int
    layers: tuple[Layer, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    release: str | None = None
    namespace: str | None = None
    api_versions: tuple[str, ...] = ()
    includes_crds: bool = True
    uses_defaults: bool = True
    """False where the layers replace the chart's own values.yaml."""
    is_helm_install: bool = True
    """False under Argo CD and Kustomize. They run `helm template`, whose `.Capabilities` also has removed APIs."""
    checks_schema: bool = True
    lacks_values: bool = False
    """Some of its values are not in the repository."""
    is_deployed: bool = False

    @property
    def name(self) -> str:
        """Without --set, whose values may be secrets."""
        words = ["helm template", self.release, self.folder, *(f"-f {path}" for path in self._values_files)]
        return " ".join(filter(None, [*words, self.namespace and f"-n {self.namespace}"]))

    def inputs(self, tools: Tools) -> frozenset[str]:
        given = frozenset(map(tools.workspace.original, (*self._values_files, *self.set_files)))
        try:
            return given | self._chart_files(tools)
        except (K8slintError, RenderError):
            return given | {tools.workspace.join(self.folder, "Chart.yaml")}

    def render(self, tools: Tools) -> Rendered:
        chart = self.chart(tools)
        absent = [reason for member in chart.family() for reason in member.absent]
        problems = list(self._absent_subcharts_problems(tools)) if chart.absent else []
        try:
            try:
                text = tools.run(self.job(tools, checks_schema=self.checks_schema))
            except RenderError as error:
                if _SCHEMA_REFUSAL not in error.message:
                    raise
                problems += [] if absent else self._schema_problems(error, tools)
                text = tools.run(self.job(tools))
        except RenderError as error:
            if absent and error.status == 1:
                raise RenderError(absent[0], is_out_of_reach=True, problems=problems) from None
            if self.is_deployed and error.status == 1 and (need := self._need_of_the_cluster(error, tools)):
                raise RenderError(need, is_out_of_reach=True, problems=problems) from None
            problems += self._causes(error, tools) if error.status == 1 else ()
            raise RenderError(self._explained(error, tools), error.status, problems=problems) from None
        templates = (file_of(chart, name) for name in set(re.findall(r"\n# Source: ([^\r\n]+)", text)))
        return Rendered(
            (Source(f"{chart.archive or chart.folder}/", text),),
            files=frozenset(member.path(path) for member, path, _ in templates),
            chart_files=self._chart_files(tools) - set(self._values_files),
            chart_versions=frozenset(
                str(each.metadata.get(key, "")) for each in chart.family() for key in ("version", "appVersion")
            ),
            gaps=tuple(NotChecked(f"{chart.folder}/", reason, "remote") for reason in absent),
            is_bare_chart=not (self.layers or self.assignments),
            problems=tuple(problems),
            stand_in_namespace=None if self.namespace else _DEFAULT_NAMESPACE,
        )

    def trace(self, rendered: Rendered, documents: Sequence[FileOrigin], tools: Tools) -> Trace:
        chart = self.chart(tools)
        marked = tools.task(f"trace {self.name}", partial(self._render_marked, tools))
        templates = tools.workspace.once(Templates, chart)
        by_id = dict(zip(document_ids(documents), documents, strict=True))
        tracer = Tracer(templates, chart, partial(self.values, tools), marked, tools.remotes.is_foreign, by_id)
        return Trace(
            [ChartOrigin(tracer, document_id, origin.document.value) for document_id, origin in by_id.items()],
            (marked,),
        )

    def salvage(self, error: RenderError, tools: Tools) -> Salvage:
        return Salvage()

    def secrets(self, tools: Tools, *, for_error: bool) -> Iterator[str]:
        from k8slint.sources.secrets import find_secrets, scalars_in

        values = self.values(tools)
        plain = values.root.plain()
        yield from (secret.text for secret in find_secrets(plain))
        for key in tools.workspace.once(_keys_in_secrets, self.chart(tools)):
            yield from scalars_in(dig(plain, *key))
        for node in filter(is_from_flag, values.key_of) if for_error else ():
            yield from scalars_in(node.plain())

    @property
    def _values_files(self) -> list[str]:
        return [layer for layer in self.layers if isinstance(layer, str)]

    @property
    def set_files(self) -> list[str]:
        return [text.partition("=")[2] for text, flag, _ in self.assignments if flag == "set-file"]

    def chart(self, tools: Tools) -> Chart:
        try:
            return tools.workspace.once(_read_chart, tools, self.folder, self.uses_defaults)
        except K8slintError as error:
            raise RenderError(str(error)) from None

    def values(self, tools: Tools) -> Values:
        return tools.workspace.once(Values, tools.workspace, self.chart(tools), self.layers, self.assignments)

    def _layer_texts(self, tools: Tools) -> list[bytes]:
        return [tools.workspace.once(_layer_text, tools, layer) for layer in self.layers]

    def _prefixes(self, tools: Tools) -> frozenset[str]:
        given = files_prefixes(
            [*self._layer_texts(tools), *(each.text.encode(errors="replace") for each in self.assignments)]
        )
        return tools.workspace.once(_reachable_prefixes, self.chart(tools), given)

    def _chart_files(self, tools: Tools) -> frozenset[str]:
        return tools.workspace.once(_readable_files, self.chart(tools), self._prefixes(tools))

    def _render_marked(self, tools: Tools) -> str:
        """Marks can upset a helper whose text is parsed as JSON or cut up. Then only the other templates get them."""
        for is_marked in (_all_marked, _is_no_helper):
            try:
                return tools.run(self.job(tools, is_marked))
            except RenderError as error:
                if error.status != 1:  # With 1, Helm dislikes our marks, which costs only the lines.
                    raise RenderError(self._explained(error, tools), error.status) from None
        return ""

    def _own_apis(self, tools: Tools) -> list[str]:
        chart = self.chart(tools)
        if not (self.includes_crds and (apis := tools.workspace.once(apis_in_crds, chart))):
            return []
        values = self.values(tools).root.plain() if chart.subcharts else {}
        return [api for member in enabled_charts(chart, values, dig(values, "tags")) for api in apis.get(member, ())]

    def _absent_subcharts_problems(self, tools: Tools) -> Iterator[tuple[Written, Problem]]:
        chart, values = self.chart(tools), self.values(tools).root
        enabled = set(enabled_charts(chart, values.plain(), values.plain("tags")))
        for key, subchart in chart.dependencies().items():
            if subchart in enabled and list(subchart.files) == [CHART_FILE]:
                yield from resources_problems(values.entries[key])

    def _need_of_the_cluster(self, error: RenderError, tools: Tools) -> str | None:
        """A chart may refuse a cluster that lacks an API or an object, which the real one may well have."""
        chart = self.chart(tools)
        if missing := sorted(apis_named_in(chart) - {*self.api_versions, *self._own_apis(tools)}):
            with suppress(RenderError):
                tools.run(self._replace(api_versions=(*self.api_versions, *missing)).job(tools))
                return f"its chart needs a CRD that is not in the input. It looks for {listed(missing)}"
        failed = (file_of(chart, name) for name in re.findall(r"[^\s\"(]+/templates/[^\n:\"]+", error.message))
        looks_up = any(re.search(rb'\blookup\s+"', member.files.get(path, b"")) for member, path, _ in failed)
        if looks_up and self.is_helm_install and ".Values" not in error.message and "parse error" not in error.message:
            return "its chart fails in a template that reads the cluster with `lookup`"
        return None

    def _schema_problems(self, error: RenderError, tools: Tools) -> list[tuple[Written, Problem]]:
        from k8slint.sources.helm.schemas import schema_problems

        return schema_problems(error.message, self.chart(tools), self.values(tools), is_complete=not self.lacks_values)

    def _causes(self, error: RenderError, tools: Tools) -> list[tuple[Written, Problem]]:
        """None where values that we do not know may mend the render."""
        from k8slint.sources.helm.failures import template_problem, unreadable_values

        chart, workspace = self.chart(tools), tools.workspace
        if re.search(r"cannot load values\.yaml|failed to parse /values-", error.message):
            own = [member.source("values.yaml") for member in chart.family()]
            given = [workspace.source(layer) if isinstance(layer, str) else layer for layer in self.layers]
            return list(unreadable_values(workspace, chart, [*own, *given]))
        if self.lacks_values or any("${" in str(layer.value) for layer in self.layers if isinstance(layer, Written)):
            return []
        templates, text = workspace.once(Templates, chart), re.sub(_NOISE, "", error.message)
        found = template_problem(text, chart, templates, self.values(tools), partial(self._output_of, tools))
        return [found] if found else []

    def _output_of(self, tools: Tools, name: str) -> str:
        """Helm shows no text that is not YAML. So the template is made to fail, with its own text as the error."""
        for is_marked in (_all_marked, _is_no_helper):
            try:
                tools.run(self.job(tools, is_marked, failing=name))
            except RenderError as error:
                if encoded := re.search(rf"{OUTPUT_FOLLOWS}([\w+/=]*)", error.message.rpartition("): ")[2]):
                    return base64.b64decode(encoded[1]).decode(errors="replace")
        return ""

    def job(
        self,
        tools: Tools,
        is_marked: Callable[[Template], bool] | None = None,
        *,
        checks_schema: bool = False,
        failing: str | None = None,
    ) -> Job:
        chart = self.chart(tools)
        apis = dict.fromkeys(
            (*served_api_versions(self.kube_version), *self._own_apis(tools), *filter(None, self.api_versions))
        )
        served_apis = len(",".join(apis).split(",")) if self.is_helm_install else None
        files = dict(
            tools.workspace.once(_chart_copy, tools, chart, self._prefixes(tools), is_marked, served_apis, failing)
        )
        flags = [
            "--skip-tests",
            *([] if checks_schema else ["--skip-schema-validation"]),
            *(["--include-crds"] if self.includes_crds else []),
            f"--kube-version={full_version(self.kube_version)}",
            f"--api-versions={','.join(apis)}",
            f"--namespace={self.namespace or _DEFAULT_NAMESPACE}",
        ]
        for number, data in enumerate(self._layer_texts(tools)):
            files[f"values-{number}.yaml"] = data
            flags.append(f'--values="{JOB_FOLDER}/values-{number}.yaml"')  # Helm splits it at commas, as CSV.
        for number, (text, flag, _) in enumerate(self.assignments):
            if flag == "set-file":
                key, _equals, path = text.partition("=")
                files[f"file-{number}"], text = tools.workspace.read(path), f"{key}={JOB_FOLDER}/file-{number}"
            flags.append(f"--{flag}={text}")
        copy = f"{JOB_FOLDER}/{'chart.tgz' if chart.archive else 'chart'}"
        return Job(HELM, (*flags, "--", self.release or _DEFAULT_NAME, copy), files)

    def _explained(self, error: RenderError, tools: Tools) -> str:
        def name_of(use: re.Match[str]) -> str:
            layer = self.layers[int(use[1])] if int(use[1]) < len(self.layers) else None
            return layer if isinstance(layer, str) else "the inline values"

        text = re.sub(r"/values-(\d+)\.yaml", name_of, re.sub(_NOISE, "", error.message)).strip()
        if missing := re.search(r"missing in charts/ directory: (.+)", text):
            cause = f"Dependencies found in Chart.yaml are {missing[0]}"
            return with_cures(cause, self.folder, f"run `helm dependency build {self.folder}`")
        if "chart requires kubeVersion" in text:
            return f"{text}\nIf your cluster is another version, give it with --kube-version, as in 1.33.5."
        if "unknown flag" in text:
            return f"{text}\nk8slint needs Helm 3.16 or later."
        if "YAML parse error on" in text:
            return f"{text}\nHelm counts lines of the rendered text. `helm template --debug {self.folder}` shows it."
        if "execution error at" in text or "nil pointer" in text:
            return with_cures(text, self.folder, "give the values it needs (in the release, the config or --values)")
        return text


def _read_chart(tools: Tools, folder: str, uses_defaults: bool) -> Chart:
    chart = read_chart(tools, folder)
    if not uses_defaults:
        chart.files.pop("values.yaml", None)
    return chart


def _keys_in_secrets(chart: Chart) -> list[FieldPath]:
    """The values that a template names in a Secret's data, whatever they are called."""
    texts = (chart.source(file).text for file in chart.templates() if b"Secret" in chart.files[file])
    documents = (each for text in texts for each in text.split("\n---") if re.search(r"(?m)^kind:\W*Secret\b", each))
    blocks = (block for each in documents for block in re.findall(r"(?m)^(?:data|stringData):.*(?:\n(?!\w).*)*", each))
    own = [tuple(key.split(".")) for block in blocks for key in re.findall(r"\.Values\.([\w.]+)", block)]
    return [*own, *((name, *key) for name, each in chart.dependencies().items() for key in _keys_in_secrets(each))]


def _layer_text(tools: Tools, layer: Layer) -> bytes:
    if isinstance(layer, str):
        return tools.workspace.read(layer)
    text = layer.value if isinstance(layer.value, str) else json.dumps(layer.value, ensure_ascii=False)
    return text.encode(errors="replace")


def _reachable_prefixes(chart: Chart, given: frozenset[str]) -> frozenset[str]:
    """A file that `.Files` reads may be given to `tpl`, and use `.Files` in turn."""
    found = given | files_prefixes(member.files[file] for member in chart.family() for file in member.readable(given))
    return found if found == given else _reachable_prefixes(chart, found)


def _readable_files(chart: Chart, prefixes: frozenset[str]) -> frozenset[str]:
    return frozenset(
        member.archive or member.path(file) for member in chart.family() for file in member.readable(prefixes)
    )


def _chart_copy(
    tools: Tools,
    chart: Chart,
    prefixes: frozenset[str],
    is_marked: Callable[[Template], bool] | None,
    served_apis: int | None,
    failing: str | None,
) -> dict[str, bytes]:
    templates = tools.workspace.once(Templates, chart)

    def rewrite(member: Chart, path: str) -> bytes:
        if path == SCHEMA_FILE:
            from k8slint.sources.helm.schemas import offline_schema

            return offline_schema(member.files[path])
        template = templates.by_file[member, path]
        text = template.text(is_marked=bool(is_marked and is_marked(template)))
        if failing and file_of(chart, failing)[:2] == (member, path):
            text = failing_with_its_output(text, failing)
        return encode_like(as_installed(text, f"{member.name}/{path}", served_apis), template.data)

    files = chart.contents(prefixes, rewrite)
    return {"chart.tgz": packed(files)} if chart.archive else {f"chart/{path}": data for path, data in files.items()}


def _all_marked(_: Template) -> bool:
    return True


def _is_no_helper(template: Template) -> bool:
    return not template.is_helper
