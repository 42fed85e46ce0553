"""What a deployer asks for. Flux's and Argo CD's kinds each fill in a `Sync`, and the engine renders it."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from contextlib import suppress

from k8slint.config.settings import Settings
from k8slint.hints import Literal, NamedTuple, Protocol
from k8slint.kube.objects import KubeObject
from k8slint.kube.problems import Problem
from k8slint.kube.wording import did_you_mean, quoted
from k8slint.sources.helm.resources import resources_problems
from k8slint.sources.helm.values import Layer, layer_documents, merged
from k8slint.sources.layout import CHART_FILE
from k8slint.sources.origins import Written, documents_at
from k8slint.sources.traced import Traced, trace
from k8slint.sources.units import Tools, Unit
from k8slint.store import Remote, RemoteChart, RemoteGit
from k8slint.workspace.base import file_name, folder_of
from k8slint.workspace.views import is_mounted

_MAIN_LINES = ("", "HEAD", "main", "master")
_EXACT_VERSION = r"\d+\.\d+\.\d+(-[\w.-]+)?"


class Known(NamedTuple):
    """An object that is deployed already, or is a root."""

    obj: KubeObject
    at: Written


class Neighbours(Protocol):
    def of_kind(self, key: str) -> Sequence[Known]: ...

    def named(self, key: str, name: str) -> Sequence[Known]: ...


class Tree(NamedTuple):
    """A repository's files."""

    top: str
    is_certain: bool = True
    """False where it only stands in for the branch or the version that is meant, which may have other paths."""
    ignore: tuple[str, ...] = ()
    """Patterns for what a Flux source leaves out."""


class Sync:
    def __init__(self, deployer: Known, neighbours: Neighbours, top: str, settings: Settings, tools: Tools) -> None:
        self.obj = deployer.obj
        self.at = deployer.at
        self.spec = deployer.at.below("spec")
        self.neighbours = neighbours
        self.top = top
        """That of the repository which is being checked."""
        self.settings = settings
        self.tools = tools
        self.workspace = tools.workspace

        self.units: list[Unit] = []
        self.cluster: str | None = None
        """None for the one that the deployer itself is in."""
        self.problems: list[tuple[Written, Problem]] = []
        self.gaps: list[tuple[Literal["remote", "deployer"], str]] = []
        self.uses: list[KubeObject] = []
        self.reads: set[str] = set()
        """The files that it names, whether or not a unit comes of them."""
        self.lacks: list[str] = []
        """The names of the objects that it did not find. Another render may yet bring them."""
        self.lacks_values = False
        self.other_version: str | None = None

    def find(self, key: str, name: str, namespace: str | None = None) -> Known | None:
        """In the deployer's own namespace, unless another is given."""
        wanted = namespace or self.obj.namespace
        named = self.neighbours.named(key, name)
        found = [each for each in named if each.obj.namespace == wanted]
        found = found or [each for each in named if None in (each.obj.namespace, wanted)]
        if not found:
            self.lacks.append(name)
            return None
        self.uses.append(found[-1].obj)
        return found[-1]

    def data_of(self, kind: str, name: str) -> dict[str, Written | None] | None:
        """The keys of a ConfigMap or a Secret, with None for an encrypted value. None if it is not there."""
        found = self.find(kind, name)
        return found and data_in(found)

    def report(self, at: Written, rule: str, message: str) -> None:
        self.problems.append((at, Problem(rule, (), message)))

    def skip(self, reason: str) -> None:
        self.gaps.append(("deployer", reason))

    def miss(self, remote: Remote) -> None:
        self.gaps.append(("remote", self.tools.remotes.why_missing(remote)))

    def has_placeholder(self, *texts: str) -> bool:
        """A variable that is not known leaves the whole deployer open."""
        if unknown := next((text for text in texts if "${" in text), None):
            self.skip(f"{quoted(unknown)} holds a variable that is not known. Give it under `variables`")
        elif unknown := next((text for text in texts if "{{" in text), None):
            self.skip(f"{quoted(unknown)} holds a placeholder that nothing fills in")
        return bool(unknown)

    def chart(self, remote: RemoteChart) -> str | None:
        if self.has_placeholder(*remote):
            return None
        if (chart := self.tools.remotes.chart(remote)) is None:
            self.miss(remote)
        elif not is_mounted(chart) and self.workspace.is_file(file := f"{chart}/{CHART_FILE}"):
            versions = (top.text("version") for top in documents_at(self.workspace, file))
            held, asked = next(versions, "").removeprefix("v"), remote.version.removeprefix("v")
            if re.fullmatch(_EXACT_VERSION, asked) and held and held != asked:
                self.other_version = f"The mirror holds version {held} of the chart, and {asked} may differ."
        return chart

    def git_tree(self, url: str, ref: str, *, is_pinned: bool | None = None) -> Tree | None:
        if self.has_placeholder(url):
            return None
        remote, remotes = RemoteGit(url, "" if ref == "HEAD" else ref), self.tools.remotes
        if top := remotes.tree(remote, self.top, is_pinned=is_pinned):
            return self.own_tree(ref) if top == self.top else Tree(top, is_certain=is_mounted(top))
        reason = remotes.why_missing(remote)
        if not remotes.urls_of(self.top):
            reason += ". Your files have no Git remote. If they are that repository, its folder is `.`"
        self.gaps.append(("remote", reason))
        return None

    def own_tree(self, branch: str) -> Tree:
        return Tree(self.top, is_certain=branch in _MAIN_LINES or branch == self.tools.remotes.branch_of(self.top))

    def path_in(self, tree: Tree, folder: str, text: str, at: Written, *, is_optional: bool = False) -> str | None:
        """`text` leads on from a folder of the tree. None, with a finding, if nothing is there."""
        if self.has_placeholder(text):
            return None
        workspace = self.workspace
        path = workspace.join(folder, text.lstrip("/"))
        if not workspace.below(path, tree.top) or not workspace.below(
            workspace.resolve(path), workspace.resolve(tree.top)
        ):
            self.report(at, "missing-path", f"{quoted(text)} leads out of the repository, so {self.obj} never syncs.")
        elif workspace.type_of(path):
            return path
        elif reason := workspace.refusal(path):
            self.skip(f"cannot read {path}: {reason}")
        elif is_optional:
            pass
        elif tree.is_certain:
            siblings = workspace.list(folder_of(path)) if workspace.is_folder(folder_of(path)) else ()
            hint = did_you_mean(file_name(path), siblings)
            self.report(at, "missing-path", f"{quoted(text)} does not exist, so {self.obj} never syncs.{hint}")
        else:
            self.skip(f"{path} is not in the files at hand, which only stand in for the version that it names")
        return None

    def judge_values(self, layers: Sequence[Layer]) -> None:
        """For a chart that is out of reach: some `resources` are wrong for any chart."""
        values = Traced({})
        for root in (root for layer in layers for root in layer_documents(self.workspace, layer)):
            values = merged(values, trace(root.value, root)) if isinstance(root.value, dict) else values
        self.problems += resources_problems(values)


def data_in(known: Known) -> dict[str, Written | None]:
    data: dict[str, Written | None] = {}
    for field in ("data", "stringData"):
        for key, at in known.at.entries(field).items():
            data[key] = at if isinstance(at.value, str) and not at.value.startswith("ENC[") else None
            if data[key] and field == "data" and known.obj.kind == "Secret":
                data[key] = None
                with suppress(ValueError):
                    text = base64.b64decode(at.value).decode()
                    data[key] = None if "ENC[" in text else at.causing(text)
    return data
