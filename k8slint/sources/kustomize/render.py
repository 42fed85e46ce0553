"""Runs `kustomize build` for one overlay."""

import json
import os
import re
from collections.abc import Iterator, Set
from pathlib import Path
from tempfile import TemporaryDirectory

from k8slint.config.settings import display_path
from k8slint.parsing.documents import Document
from k8slint.parsing.source import Source
from k8slint.sources.kustomize.errors import explained
from k8slint.sources.kustomize.kustomizations import Kustomization
from k8slint.sources.kustomize.origin import OverlayOrigin
from k8slint.sources.kustomize.replay import Replay
from k8slint.sources.layout import joined
from k8slint.sources.origins import Origin
from k8slint.sources.programs import Programs, find_program
from k8slint.sources.renders import NOT_INSTALLED, Rendered, RenderError, Salvage, with_cures
from k8slint.sources.written import documents_in, mapping

_ORIGIN = re.compile(r"(?m)^    config\.kubernetes\.io/origin: \|\n((?:      .*\n)+)")
_SEPARATOR = "---\n"
_MOST_OBSTACLES = 5


class KustomizeRender:
    def __init__(self, root: Kustomization, namespace: str | None, changed: Set[str] = frozenset()) -> None:
        """`changed` are the files for whose sake alone it is built, if it was not asked for as a whole."""
        self.name = f"kustomize build {root.folder}"
        self.folder = root.folder
        self.namespace = namespace
        self._root = root
        self._changed = changed

    def inputs(self) -> list[str]:
        return [file for kustomization in self._root.reach() for file in kustomization.files]

    def run(self, programs: Programs) -> Rendered:
        if obstacles := self._root.all_obstacles():
            cause = "\n".join(obstacles[:_MOST_OBSTACLES])
            cures = ["vendor it (`kustomize localize` does that)"] if " is remote" in cause else []
            raise RenderError(with_cures(cause, self.folder, *cures))
        program = find_program(["kustomize", "kubectl"], "https://kubectl.docs.kubernetes.io/installation/kustomize/")
        verb = "kustomize" if Path(program).stem.lower() == "kubectl" else "build"
        with TemporaryDirectory(prefix="k8slint-") as temporary:
            # The wrapper turns on origin annotations without a change to the user's files.
            wrapper = os.path.realpath(temporary)
            target = display_path(self.folder, wrapper)
            content = {"resources": [target], "buildMetadata": ["originAnnotations"]}
            Path(wrapper, "kustomization.yaml").write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
            try:
                text = programs.run([program, verb, wrapper], _environment())
            except RenderError as error:
                raise RenderError(explained(error.message, self._root, target), error.status) from None
        text, files = _without_origins(text, wrapper)
        replay = Replay(self._root)

        def origin_of(source: Source, document: Document) -> Origin:
            return OverlayOrigin(self._root, replay, files.get(document.start), document)

        return Rendered(text, origin_of, set(files.values()))

    def salvage(self, error: RenderError) -> Salvage:
        """The bases that may still build, and the resource files of the kustomizations that cannot."""
        bases, failed = [], [self._root]
        for layer in failed:
            for child in layer.children:
                if not (child.is_component or child.all_obstacles() or error.status == NOT_INSTALLED):
                    bases.append(child)
                elif child not in failed:
                    failed.append(child)
        files = [path for layer in failed for path in layer.resources if os.path.isfile(path)]
        if changed := self._changed:
            bases = [base for base in bases if any(not changed.isdisjoint(layer.files) for layer in base.reach())]
            files = [path for path in files if path in changed]
        return Salvage(tuple(KustomizeRender(base, self.namespace, changed) for base in bases), tuple(files))


def _without_origins(text: str, wrapper: str) -> tuple[str, dict[int, str]]:
    """The text as Kustomize gives it to the user, and by each document's offset the file that it came from."""
    parts, files, offset = [], {}, 0
    for part in re.split(f"(?m)^{_SEPARATOR}", text):
        if annotation := _ORIGIN.search(part):
            before, after = part[: annotation.start()], part[annotation.end() :]
            part = (before if after.startswith("    ") else before.removesuffix("  annotations:\n")) + after
            for path in _paths_in(annotation[1]):
                files[offset] = joined(wrapper, path)
        parts.append(part)
        offset += len(part) + len(_SEPARATOR)
    return _SEPARATOR.join(parts), files


def _paths_in(annotation: str) -> Iterator[str]:
    for origin in documents_in(Source("", annotation)):
        fields = mapping(origin.document.value)
        if path := fields.get("path") or fields.get("configuredIn"):
            yield str(path)


def _environment() -> dict[str, str]:
    """Git is allowed no protocol, in case a later Kustomize knows a remote form that we do not."""
    return {**os.environ, "KUBECONFIG": os.devnull, "KUBERC": "off", "GIT_ALLOW_PROTOCOL": "none"}
